#include <fmt/format.h>

#include <array>
#include <set>
#include <vector>

#include "ir/lower/program.hpp"
#include "lang/fault.hpp"
#include "lang/grammar.hpp"
#include "lang/hints.hpp"
#include "lang/lexer.hpp"
#include "lang/scope.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/parse.hpp"

namespace vecfuse {
namespace lang {
namespace {

class StatementParser {
 public:
  StatementParser(std::string_view text, Scope& scope) : lexer_(text), scope_(scope) {}

  void read_all() {
    while (lexer_.peek().kind != Token::Kind::EndOfText) {
      const Lexer start = lexer_;
      try {
        if (!lexer_.peek().ends_line()) statement();
      } catch (const Fault& fault) {
        throw scope_.is_in_call() ? fault : stan_hint(start).value_or(fault);
      }
      lexer_.take();
    }
    if (outputs_.empty()) throw Fault(lexer_.peek().place, "the program has no output; add 'output name = ...'");
  }

 private:
  void statement() {
    if (const Token& next = lexer_.peek(); next.is("+") || next.is("-") || next.is("*") || next.is("/"))
      throw Fault(next.place, "a statement cannot start with " + quote(next.text) +
                                  "; a line continues only while a bracket is open");
    const Token first = lexer_.expect_name("a statement");
    if (lexer_.peek().is("=") || lexer_.peek().is(",")) {
      parse_assignment(lexer_, scope_, first);
    } else if (first.is("data")) {
      declarations(&StatementParser::data);
    } else if (first.is("param")) {
      constraint_ = constraint();
      declarations(&StatementParser::param);
    } else if (first.is("function")) {
      parse_function(lexer_, scope_);
    } else if (first.is("index")) {
      declarations(&StatementParser::index);
    } else if (first.is("output")) {
      output();
    } else {
      throw unknown_statement(first);
    }
  }

  Fault unknown_statement(const Token& first) const {
    if (!lexer_.peek().is_name()) return lexer_.unexpected("'=' after " + quote(first.text));
    constexpr std::array<std::string_view, 5> kKeywords{"data", "index", "param", "function", "output"};
    std::string hint = first.text.starts_with("param") ? did_you_mean("param") : did_you_mean(first.text, kKeywords);
    if (hint.empty()) hint = "; a line starts with data, index, param, function, output or 'name ='";
    return {first.place, "unknown statement " + quote(first.text) + hint};
  }

  void output() {
    const Token name = lexer_.expect_name("the output's name");
    if (!lexer_.peek().is("=") && !lexer_.peek().ends_line()) throw lexer_.unexpected("'=' or the end of the line");
    if (lexer_.peek().is("=")) parse_assignment(lexer_, scope_, name);
    const Value value = scope_.get(name, lexer_).value;
    if (!outputs_.insert(name.text).second) throw Fault(name.place, quote(name.text) + " is already an output");
    scope_.at(name).output(std::string(name.text), value);
  }

  void declarations(void (StatementParser::*declare)(const Token&, const Shape&)) {
    do {
      const Token name = lexer_.expect_name("a name to declare");
      (this->*declare)(name, dimensions());
    } while (lexer_.accept(","));
    if (!lexer_.peek().ends_line()) throw lexer_.unexpected("',' or the end of the line", {"from"});
  }

  Shape dimensions() {
    Shape sizes;
    if (!lexer_.peek().is("[")) return sizes;
    const Token open = lexer_.take();
    do {
      if (sizes.size() == array::kMostAxes)
        throw Fault(lexer_.peek().place, "an array has at most {} axes", array::kMostAxes);
      sizes.push_back(parse_size(lexer_, scope_));
    } while (lexer_.accept(","));
    lexer_.close(open, "',' or ");
    return sizes;
  }

  void data(const Token& name, const Shape& sizes) {
    // As `data N, y[N]` is allowed, so is `data y[N], N`.
    const Scope::Symbol* earlier = scope_.find(name.text);
    if (earlier == nullptr || earlier->role != Scope::Role::Size || !sizes.empty()) scope_.require_new(name);

    scope_.define(name, scope_.at(name).data(std::string(name.text), sizes),
                  sizes.empty() ? Scope::Role::DataScalar : Scope::Role::Plain);
  }

  /// What stands in brackets after `param`, and holds for each name of the line.
  Constraint constraint() {
    Constraint read;
    if (!lexer_.peek().is("(")) return read;
    const Token open = lexer_.take();
    std::set<std::string_view> seen;
    do {
      const Token word = lexer_.expect_name("a constraint, such as lower=0 or simplex");
      if (!seen.insert(word.text).second) throw Fault(word.place, quote(word.text) + " is given twice");
      if (word.is("lower") || word.is("upper")) {
        lexer_.expect("=", "and the bound");
        (word.is("lower") ? read.lower : read.upper) = parse_expression(lexer_, scope_);
      } else if (word.is("by_columns")) {
        read.by_columns = true;
      } else {
        scope_.at(word);
        if (std::exchange(read.kind, parse_constraint(std::string(word.text))) != Constraint::Kind::None)
          throw Fault(word.place, "a parameter has only one such constraint");
      }
    } while (lexer_.accept(","));
    lexer_.close(open, "',' or ");
    return read;
  }

  void param(const Token& name, const Shape& sizes) {
    scope_.require_new(name);
    scope_.define(name, scope_.at(name).param(std::string(name.text), sizes, constraint_));
  }

  void index(const Token& name, const Shape& sizes) {
    lexer_.expect("into", "and the size that the index points into");
    const Size into = parse_size(lexer_, scope_);
    int from = 0;
    if (lexer_.accept("from") && !lexer_.accept("0")) {
      if (!lexer_.accept("1")) throw lexer_.unexpected("0 or 1 after 'from'");
      from = 1;
    }
    scope_.require_new(name);
    scope_.define(name, scope_.at(name).index(std::string(name.text), sizes, into, from));
  }

  Lexer lexer_;
  Scope& scope_;
  std::set<std::string_view> outputs_;
  Constraint constraint_;  ///< Of the line that is being read.
};

}  // namespace
}  // namespace lang

Program parse(std::string_view text, const std::string& source) {
  if (text.size() > lang::kMostTextBytes) {
    array::fail(fmt::format("{}: the program is too large: the limit for its text is {} MiB", source,
                            lang::kMostTextBytes >> 20));
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());

  lang::Scope scope(source);
  try {
    lang::StatementParser(text, scope).read_all();
    return ir::ProgramAccess::make(std::move(scope.graph()), text);
  } catch (const lang::Fault& fault) {
    array::fail(lang::report(text, scope.graph(),
                             {fault.place.line, fault.place.column, scope.graph().position.context}, fault.what()));
  } catch (const Error& error) {
    array::fail(lang::report(text, scope.graph(), scope.graph().position, error.what()));
  }
}

}  // namespace vecfuse
