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
        throw stan_hint(start).value_or(fault);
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
    if (lexer_.accept("=")) {
      assignment(first);
    } else if (first.is("data")) {
      declarations(&StatementParser::data);
    } else if (first.is("param")) {
      declarations(&StatementParser::param);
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
    constexpr std::array<std::string_view, 4> kKeywords{"data", "index", "param", "output"};
    std::string hint = first.text.starts_with("param") ? did_you_mean("param") : did_you_mean(first.text, kKeywords);
    if (hint.empty()) hint = "; a line starts with data, index, param, output or 'name ='";
    return {first.place, "unknown statement " + quote(first.text) + hint};
  }

  Value assignment(const Token& name) {
    scope_.require_new(name);
    const Value value = parse_expression(lexer_, scope_);
    if (!lexer_.peek().ends_line()) throw lexer_.unexpected("an operator or the end of the line", {"and", "or"});
    scope_.define(name, value);
    return std::get<Value>(scope_.find(name.text)->meaning);
  }

  void output() {
    const Token name = lexer_.expect_name("the output's name");
    if (!lexer_.peek().is("=") && !lexer_.peek().ends_line()) throw lexer_.unexpected("'=' or the end of the line");
    const Value value = lexer_.accept("=") ? assignment(name) : Operand{scope_.get(name, lexer_).meaning, name}.value();
    if (!outputs_.insert(name.text).second) throw Fault(name.place, quote(name.text) + " is already an output");
    scope_.at(name).output(std::string(name.text), value);
  }

  void declarations(void (StatementParser::*declare)(const Token&, const std::vector<Size>&)) {
    do {
      const Token name = lexer_.expect_name("a name to declare");
      (this->*declare)(name, dimensions());
    } while (lexer_.accept(","));
    if (!lexer_.peek().ends_line()) throw lexer_.unexpected("',' or the end of the line", {"from"});
  }

  std::vector<Size> dimensions() {
    std::vector<Size> sizes;
    if (!lexer_.peek().is("[")) return sizes;
    const Token open = lexer_.take();
    do {
      Size size = parse_size(lexer_, scope_);
      if (sizes.size() < 3) sizes.push_back(std::move(size));  // Three are too many already.
    } while (lexer_.accept(","));
    lexer_.close(open, "',' or ");
    return sizes;
  }

  void data(const Token& name, const std::vector<Size>& sizes) {
    // As `data N, y[N]` is allowed, so is `data y[N], N`.
    const Scope::Symbol* earlier = scope_.find(name.text);
    if (earlier == nullptr || earlier->role != Scope::Role::Size || !sizes.empty()) scope_.require_new(name);

    const std::string text(name.text);
    Builder& builder = scope_.at(name);
    switch (sizes.size()) {
      case 0: scope_.define(name, builder.data(text), Scope::Role::DataScalar); break;
      case 1: scope_.define(name, builder.data(text, sizes[0])); break;
      case 2: scope_.define(name, ScaledMatrix{builder.matrix(text, sizes[0], sizes[1])}); break;
      default: throw Fault(name.place, "data has at most two dimensions");
    }
  }

  void param(const Token& name, const std::vector<Size>& sizes) {
    scope_.require_new(name);
    if (sizes.size() > 1) throw Fault(name.place, "a parameter is a scalar or a vector; only data can be a matrix");
    const std::string text(name.text);
    Builder& builder = scope_.at(name);
    scope_.define(name, sizes.empty() ? builder.param(text) : builder.param(text, sizes[0]));
  }

  void index(const Token& name, const std::vector<Size>& sizes) {
    if (sizes.size() != 1) throw Fault(name.place, "an index is a vector, as in 'index {}[N] into J'", name.text);
    lexer_.expect("into", "and the size that the index points into");
    const Size into = parse_size(lexer_, scope_);
    int from = 0;
    if (lexer_.accept("from") && !lexer_.accept("0")) {
      if (!lexer_.accept("1")) throw lexer_.unexpected("0 or 1 after 'from'");
      from = 1;
    }
    scope_.require_new(name);
    scope_.define(name, scope_.at(name).index(std::string(name.text), sizes[0], into, from));
  }

  Lexer lexer_;
  Scope& scope_;
  std::set<std::string_view> outputs_;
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
    array::fail(lang::report(text, source, fault.place, fault.what()));
  } catch (const Error& error) {
    array::fail(lang::report(text, source, {scope.graph().position.line, scope.graph().position.column}, error.what()));
  }
}

}  // namespace vecfuse
