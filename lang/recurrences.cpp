// The calls of `scan` and `ode`, whose first argument is a function.

#include "vecfuse/recurrences.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "lang/grammar.hpp"

namespace vecfuse::lang {
namespace {

/// Round brackets that are empty, or hold a comma of their own.
bool starts_tuple(Lexer lexer) {
  if (!lexer.accept("(")) return false;
  if (lexer.peek().is(")")) return true;
  for (int depth = 1; depth > 0 && !lexer.peek().ends_line();) {
    const Token token = lexer.take();
    if (depth == 1 && token.is(",")) return true;
    depth += (token.is("(") || token.is("[") ? 1 : 0) - (token.is(")") || token.is("]") ? 1 : 0);
  }
  return false;
}

class RecurrenceParser {
 public:
  RecurrenceParser(Lexer& lexer, Scope& scope, const Token& name) : lexer_(lexer), scope_(scope), name_(name) {}

  std::vector<Value> parse() {
    const Token open = lexer_.take();
    function_name_ = lexer_.expect_name("the name of a function");
    function_ = scope_.find_function(function_name_.text);
    if (function_ == nullptr) {
      throw Fault(function_name_.place, "{} needs a function that the text has defined before, and {} is none",
                  name_.text, quote(function_name_.text));
    }
    scope_.nest(name_);
    while (lexer_.accept(",")) {
      if (starts_keyword(lexer_)) {
        keyword();
      } else if (!keywords_.empty()) {
        throw Fault(lexer_.peek().place, "the arguments with names come last");
      } else {
        positional_.push_back(tuple());
      }
    }
    lexer_.close(open, "an operator, ',' or ");
    scope_.unnest();
    scope_.at(name_);
    return name_.is("scan") ? build_scan() : build_ode();
  }

 private:
  /// Or one value.
  std::vector<Value> tuple() {
    if (!starts_tuple(lexer_)) return {parse_expression(lexer_, scope_)};
    const Token open = lexer_.take();
    std::vector<Value> values;
    while (!lexer_.peek().is(")")) {
      values.push_back(parse_expression(lexer_, scope_));
      if (!lexer_.accept(",")) break;
    }
    lexer_.close(open, "an operator, ',' or ");
    return values;
  }

  double number() {
    if (!lexer_.peek().is_number()) throw lexer_.unexpected("a number");
    return number_of(lexer_.take());
  }

  void keyword() {
    const Token word = lexer_.take();
    lexer_.take();
    if (!keywords_.insert(word.text).second) throw Fault(word.place, quote(word.text) + " is given twice");
    const bool is_scan = name_.is("scan");
    if (word.is("args")) {
      further_ = tuple();
    } else if (is_scan && word.is("axis")) {
      axis_ = parse_axis_number(lexer_);
    } else if (!is_scan && (word.is("rtol") || word.is("atol"))) {
      (word.is("rtol") ? options_.rtol : options_.atol) = number();
    } else if (!is_scan && word.is("max_steps")) {
      const double steps = number();
      if (steps != std::floor(steps)) throw Fault(word.place, "max_steps must be a whole number");
      options_.max_steps = static_cast<std::int64_t>(std::min(steps, static_cast<double>(ir::kLargestSize)));
    } else {
      throw Fault(word.place, "{} takes only {} by name", name_.text,
                  is_scan ? "'args' and 'axis'" : "'args', 'rtol', 'atol' and 'max_steps'");
    }
  }

  /// `given` describes the arguments.
  std::vector<Value> call(std::vector<Value> arguments, const std::string& given) {
    arguments.insert(arguments.end(), further_.begin(), further_.end());
    if (arguments.size() != function_->parameters.size()) {
      throw Fault(function_name_.place, "{} gives {} {}{}, but it takes {}", name_.text, quote(function_name_.text),
                  given, further_.empty() ? "" : fmt::format(", and then {} from args", further_.size()),
                  count_of(function_->parameters.size(), "argument"));
    }
    return call_function(*function_, function_name_, arguments, scope_);
  }

  std::vector<Value> build_scan() {
    if (positional_.empty()) throw Fault(name_.place, "expected scan(step, initial, sequence, ...)");
    std::vector<Value> sequences;
    for (const std::vector<Value>& each : std::span(positional_).subspan(1))
      sequences.insert(sequences.end(), each.begin(), each.end());
    const auto step = [&](std::vector<Value> states, const std::vector<Value>& rows) {
      const std::string given = count_of(states.size(), "state") + " and " + count_of(rows.size(), "row");
      states.insert(states.end(), rows.begin(), rows.end());
      return call(std::move(states), given);
    };
    return scan(step, positional_[0], sequences, axis_);
  }

  std::vector<Value> build_ode() {
    if (positional_.size() != 3) throw Fault(name_.place, "expected ode(rate, y0, t0, times)");
    if (std::ranges::any_of(positional_, [](const std::vector<Value>& each) { return each.size() != 1; }))
      throw Fault(name_.place, "the state and the times of ode are arrays, written in square brackets as in [1, 2]");
    const auto rate = [&](Value time, Value state) {
      const std::vector<Value> results = call({time, state}, "the time and the state");
      if (results.size() != 1)
        throw Fault(function_name_.place, "the rate must be one value; join several as in [a, b]");
      return results[0];
    };
    return {ode(rate, positional_[0][0], positional_[1][0], positional_[2][0], options_)};
  }

  Lexer& lexer_;
  Scope& scope_;
  Token name_;
  Token function_name_;
  const UserFunction* function_ = nullptr;
  std::vector<std::vector<Value>> positional_;
  std::set<std::string_view> keywords_;
  std::vector<Value> further_;  ///< What `args` gives the function after its own arguments.
  int axis_ = 0;
  OdeOptions options_;
};

}  // namespace

bool is_recurrence(const Token& name, const Scope& scope) {
  return (name.is("scan") || name.is("ode")) && scope.find_function(name.text) == nullptr;
}

std::vector<Value> parse_recurrence(Lexer& lexer, Scope& scope, const Token& name) {
  return RecurrenceParser(lexer, scope, name).parse();
}

}  // namespace vecfuse::lang
