#include <cstddef>
#include <vector>

#include "ir/array/host.hpp"
#include "ir/array/limits.hpp"
#include "lang/grammar.hpp"
#include "stats/array_functions.hpp"

namespace vecfuse::lang {
namespace {

/// Of brackets, prefix operators and powers together.
constexpr int kMaxDepth = 10'000;

/// What a part of an expression stands for.
struct Operand {
  enum class Kind {
    Single,
    List,     ///< In brackets: an array, unless it is all of a function's further arguments.
    Results,  ///< Of a function that has several.
  };

  Value single{};
  Kind kind = Kind::Single;
  Token token{};
  std::vector<Value> items{};
};

Operand results_of(const Token& function, std::vector<Value> results) {
  return results.size() == 1 ? Operand{results[0]} : Operand{{}, Operand::Kind::Results, function, std::move(results)};
}

/// Operator precedence parsing on stacks of its own: generated text nests deeply, and a host's threads may have
/// little call stack.
class ExpressionParser {
 public:
  ExpressionParser(Lexer& lexer, Scope& scope) : lexer_(lexer), scope_(scope) {}

  Operand parse() {
    do read_operand();
    while (read_up_to_next_operand());
    return operands_.back();
  }

  Value value(const Operand& operand) {
    if (operand.kind == Operand::Kind::Results) {
      throw Fault(operand.token.place, "{0} has {1} results; name them first, as in 'a, b = {2}(...)'",
                  quote(operand.token.text), operand.items.size(), operand.token.text);
    }
    if (operand.kind == Operand::Kind::Single) return operand.single;
    if (operand.token.is("(")) throw Fault(operand.token.place, "an array is written in square brackets, as in [1, 2]");
    scope_.at(operand.token);
    return stack(operand.items);
  }

 private:
  /// An operator or an open bracket that waits for what is on its right.
  struct Pending {
    enum class Kind { Prefix, Infix, Group, List, Call };
    Kind kind;
    Token token;
    Precedence precedence = Precedence::Bracket;
    Token function{};
    std::size_t first_argument = 0;  ///< Its place in `operands_`.
    int depth = 0;
  };
  using Kind = Pending::Kind;

  /// Reads prefix operators and open brackets up to a number or a name.
  void read_operand() {
    if (operands_.size() >= array::kMostNodes)
      throw Fault(lexer_.peek().place, "the program is too large: the limit is {} nodes", array::kMostNodes);
    for (;;) {
      const Token token = lexer_.peek();
      if (const auto precedence = prefix_precedence(token)) {
        if (*precedence == Precedence::Not && waiting() > Precedence::Not)
          throw Fault(token.place,
                      "'not' binds more loosely than " + quote(pending_.back().token.text) + "; write (not ...) here");
        push({Kind::Prefix, lexer_.take(), *precedence});
      } else if (token.is("(")) {
        push({.kind = Kind::Group, .token = lexer_.take(), .first_argument = operands_.size()});
      } else if (token.is("[")) {
        push({.kind = Kind::List, .token = lexer_.take(), .first_argument = operands_.size()});
      } else if (token.is_number()) {
        operands_.push_back({scope_.at(token).constant(number_of(lexer_.take()))});
        return;
      } else if (!token.is_name()) {
        throw missing_operand();
      } else if (lexer_.take(); lexer_.peek().is("(")) {
        if (is_recurrence(token, scope_))
          return operands_.push_back(results_of(token, parse_recurrence(lexer_, scope_, token)));
        require_function(token, scope_);
        push({Kind::Call, lexer_.take(), Precedence::Bracket, token, operands_.size()});
        if (lexer_.peek().is(")") || starts_keyword(lexer_)) return close_bracket();
      } else {
        operands_.push_back({scope_.get(token, lexer_).value, Operand::Kind::Single, token});
        return;
      }
    }
  }

  /// Reads subscripts and closing brackets up to an infix operator or a comma. False where the expression ends instead.
  bool read_up_to_next_operand() {
    for (;;) {
      while (lexer_.peek().is("[") || lexer_.peek().is(".T")) read_postfix();
      if (const auto precedence = infix_precedence(lexer_.peek())) {
        push_infix(lexer_.take(), *precedence);
        return true;
      }
      reduce_tighter_than(Precedence::Bracket);
      if (pending_.empty()) return false;
      if (takes_commas() && lexer_.accept(",") && !(pending_.back().kind == Kind::Call && starts_keyword(lexer_)))
        return true;
      close_bracket();
    }
  }

  /// In a call, round brackets may hold a shape, as in NumPy.
  bool takes_commas() const {
    return pending_.back().kind != Kind::Group || (pending_.size() > 1 && pending_.end()[-2].kind == Kind::Call);
  }

  Fault missing_operand() const {
    if (lexer_.peek().kind == Token::Kind::EndOfLine && !pending_.empty())
      return {lexer_.peek().place, "expected a value after " + quote(pending_.back().token.text) +
                                       "; a line continues only while a bracket is open"};
    return lexer_.unexpected("a value");
  }

  Precedence waiting() const { return pending_.empty() ? Precedence::Bracket : pending_.back().precedence; }

  void push(Pending pending) {
    const bool nests = pending.kind != Kind::Infix || pending.precedence == Precedence::Power;
    pending.depth = (pending_.empty() ? 0 : pending_.back().depth) + (nests ? 1 : 0);
    if (pending.depth > kMaxDepth)
      throw Fault(pending.token.place, "this expression is nested more than {} levels deep; give its parts names",
                  kMaxDepth);
    pending_.push_back(pending);
  }

  void push_infix(const Token& op, Precedence precedence) {
    reduce_tighter_than(precedence);
    if (waiting() == precedence) {
      if (precedence == Precedence::Comparison)
        throw Fault(op.place, "comparisons do not chain; join them with 'and', as in a < b and b < c");
      if (precedence != Precedence::Power) reduce();
    }
    push({Kind::Infix, op, precedence});
  }

  void reduce_tighter_than(Precedence precedence) {
    while (waiting() > precedence) reduce();
  }

  /// Applies the latest operator.
  void reduce() {
    const Pending op = pending_.back();
    pending_.pop_back();
    const std::size_t first = operands_.size() - (op.kind == Kind::Infix ? 2 : 1);
    refuse_indices(first);
    const std::vector<Value> values = take_values(first);
    scope_.at(op.token);
    operands_.push_back({call(op.token.text, values)});
  }

  /// The operation would too, but could not point at the name.
  void refuse_indices(std::size_t first) {
    for (const Operand& operand : std::span(operands_).subspan(first)) {
      if (operand.kind != Operand::Kind::Single || !operand.token.is_name()) continue;
      scope_.at(operand.token);
      scope_.graph().number(operand.single);
    }
  }

  std::vector<Value> take_values(std::size_t first) {
    std::vector<Value> values;
    for (const Operand& operand : std::span(operands_).subspan(first)) values.push_back(value(operand));
    operands_.resize(first);
    return values;
  }

  void close_bracket() {
    const Pending open = pending_.back();
    pending_.pop_back();
    const bool has_keywords = open.kind == Kind::Call && starts_keyword(lexer_);
    const std::optional<Axis> axis = has_keywords ? std::optional(parse_keywords(lexer_)) : std::nullopt;
    lexer_.close(open.token, open.kind == Kind::Group ? "an operator or " : "an operator, ',' or ");
    if (open.kind == Kind::Call) return operands_.push_back(finish_call(open.function, open.first_argument, axis));
    if (open.kind == Kind::List || operands_.size() > open.first_argument + 1)
      operands_.push_back({{}, Operand::Kind::List, open.token, take_values(open.first_argument)});
  }

  Operand finish_call(const Token& name, std::size_t first, const std::optional<Axis>& axis) {
    if (const UserFunction* function = scope_.find_function(name.text)) {
      if (axis) throw Fault(name.place, "function {} takes no axis", quote(name.text));
      return results_of(name, call_function(*function, name, take_values(first), scope_));
    }
    if (array::find_host_function(name.text)) {
      refuse_indices(first);
      const std::vector<Value> arguments = take_values(first);
      scope_.at(name);
      return {call(name.text, arguments, axis)};
    }
    std::vector<Value> items;
    if (operands_.size() > first && operands_.back().kind == Operand::Kind::List &&
        takes_list(name, operands_.size() - first)) {
      items = std::move(operands_.back().items);
      operands_.pop_back();
    }
    scope_.at(name);
    if (stats::find_function(name.text, operands_.size() - first + items.size()).expand != nullptr)
      refuse_indices(first);
    std::vector<Value> arguments = take_values(first);
    arguments.insert(arguments.end(), items.begin(), items.end());
    scope_.at(name);
    return {call(name.text, arguments, axis)};
  }

  /// Whether the last of so many arguments is the only one of those that the function takes any number of.
  bool takes_list(const Token& name, std::size_t count) {
    scope_.at(name);
    const std::string_view parameters = stats::find_function(name.text, count).parameters;
    return parameters.ends_with("...") && count == (parameters.starts_with("v,") ? 2U : 1U);
  }

  void read_postfix() {
    const Value array = value(operands_.back());
    if (lexer_.peek().is("[")) {
      operands_.back() = {parse_subscript(lexer_, scope_, array)};
    } else {
      scope_.at(lexer_.take());
      operands_.back() = {transpose(array)};
    }
  }

  Lexer& lexer_;
  Scope& scope_;
  std::vector<Operand> operands_;
  std::vector<Pending> pending_;
};

}  // namespace

Value parse_expression(Lexer& lexer, Scope& scope) {
  ExpressionParser parser(lexer, scope);
  return parser.value(parser.parse());
}

std::vector<Value> parse_values(Lexer& lexer, Scope& scope) {
  ExpressionParser parser(lexer, scope);
  const Operand first = parser.parse();
  const bool is_whole = first.kind == Operand::Kind::Results && !lexer.peek().is(",");
  std::vector<Value> values = is_whole ? first.items : std::vector{parser.value(first)};
  while (lexer.accept(",")) values.push_back(parse_expression(lexer, scope));
  if (!lexer.peek().ends_line() && !(lexer.peek().is("}") && scope.is_in_call()))
    throw lexer.unexpected("an operator or the end of the line", {"and", "or"});
  return values;
}

}  // namespace vecfuse::lang
