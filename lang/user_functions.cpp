// Assignments, and the functions that a text defines.

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "lang/grammar.hpp"

namespace vecfuse::lang {
namespace {

void skip_line_ends(Lexer& lexer) {
  while (lexer.peek().kind == Token::Kind::EndOfLine) lexer.take();
}

/// The names up to the `=`, which is taken too.
std::vector<Token> parse_targets(Lexer& lexer, const Token& first) {
  std::vector names{first};
  while (lexer.accept(",")) names.push_back(lexer.expect_name("a name"));
  if (!lexer.accept("=")) throw lexer.unexpected("'=' after " + quote(names.back().text));
  return names;
}

/// Reads a body, and leaves each line of it to `assign(first name)` or `give()`.
void walk_body(Lexer& lexer, const Token& function, auto assign, auto give) {
  if (lexer.accept("=")) return give();
  const Token open = lexer.peek();
  if (!lexer.accept("{")) throw lexer.unexpected("'=' or '{' after the parameters");
  for (;;) {
    skip_line_ends(lexer);
    if (lexer.peek().is("}") || lexer.peek().ends_line())
      throw Fault(lexer.peek().place, "function {} must end with a line 'return ...'", quote(function.text));
    const Token first = lexer.expect_name("'name =' or 'return'");
    if (first.is("return") && !lexer.peek().is("=") && !lexer.peek().is(",")) break;
    if (lexer.peek().is_name())
      throw Fault(first.place, "a function holds only lines 'name = ...', and then one 'return ...'");
    assign(first);
  }
  give();
  skip_line_ends(lexer);
  if (lexer.peek().kind == Token::Kind::EndOfText) throw Fault(open.place, "this '{' is never closed");
  if (!lexer.accept("}")) throw lexer.unexpected("'}' after the return");
}

/// Shapes are known only in a call, but a wrong name or a missing operand need not wait for one.
void check_line(Lexer& lexer, const Scope& scope, const Token& function,
                const std::unordered_set<std::string_view>& locals) {
  Token before;
  Token callee;
  const auto follows_value = [&] {
    return before.is_name() || before.is_number() || before.is(")") || before.is("]") || before.is(".T");
  };
  while (!lexer.peek().ends_line() && !lexer.peek().is("}")) {
    const Token token = lexer.peek();
    const bool fits = follows_value() ? token.kind == Token::Kind::Symbol : !infix_precedence(token) || token.is("-");
    if (!fits || token.kind == Token::Kind::Invalid)
      throw lexer.unexpected(follows_value() ? "an operator" : "a value");
    lexer.take();
    const bool is_keyword = before.is("=") || lexer.peek().is("=") || token.is("None");
    const bool is_step = before.is("(") && is_recurrence(std::exchange(callee, {}), scope);
    if (token.is_name() && (is_step || lexer.peek().is("("))) {
      if (token.is(function.text)) throw Fault(token.place, "a function cannot call itself");
      require_function(token, scope);
      if (!is_step) callee = token;
    } else if (token.is_name() && !is_keyword && !locals.contains(token.text)) {
      scope.get(token, lexer);
    }
    before = token;
  }
  if (!follows_value()) throw lexer.unexpected("a value");
}

}  // namespace

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void parse_assignment(Lexer& lexer, Scope& scope, const Token& first) {
  const std::vector<Token> names = parse_targets(lexer, first);
  for (const Token& name : names) scope.require_new(name);
  const Place place = lexer.peek().place;
  const std::vector<Value> values = parse_values(lexer, scope);
  if (values.size() != names.size())
    throw Fault(place, "this has {} on the left, but {} on the right", count_of(names.size(), "name"),
                count_of(values.size(), "value"));
  for (std::size_t k = 0; k < names.size(); ++k) {
    scope.require_new(names[k]);
    scope.define(names[k], values[k]);
  }
}

void parse_function(Lexer& lexer, Scope& scope) {
  const Token name = lexer.expect_name("the function's name");
  if (const UserFunction* earlier = scope.find_function(name.text))
    throw Fault(name.place, "function {} is already defined on line {}", quote(name.text), earlier->name.place.line);
  const Token open = lexer.peek();
  lexer.expect("(", "after the function's name");
  std::vector<Token> parameters;
  std::unordered_set<std::string_view> locals;
  const auto add_local = [&](const Token& local) {
    const Scope::Symbol* symbol = scope.find(local.text);
    if (symbol != nullptr && symbol->role == Scope::Role::Constant) scope.require_new(local);
    if (!locals.insert(local.text).second)
      throw Fault(local.place, "{} is already defined in this function", quote(local.text));
  };
  if (!lexer.peek().is(")")) {
    do add_local(parameters.emplace_back(lexer.expect_name("the name of a parameter")));
    while (lexer.accept(","));
  }
  lexer.close(open, "',' or ");

  UserFunction function{name, std::move(parameters), lexer};
  const auto check_values = [&] { check_line(lexer, scope, name, locals); };
  const auto check_assignment = [&](const Token& first) {
    const std::vector<Token> names = parse_targets(lexer, first);
    check_values();
    std::ranges::for_each(names, add_local);
  };
  walk_body(lexer, name, check_assignment, check_values);
  if (!lexer.peek().ends_line()) throw lexer.unexpected("the end of the line");
  scope.define_function(std::move(function));
}

std::vector<Value> call_function(const UserFunction& function, const Token& call, std::span<const Value> arguments,
                                 Scope& scope) {
  if (arguments.size() != function.parameters.size()) {
    throw Fault(call.place, "function {} on line {} takes {}, found {}", quote(call.text), function.name.place.line,
                count_of(function.parameters.size(), "argument"), arguments.size());
  }
  scope.enter(function, call);
  for (std::size_t k = 0; k < arguments.size(); ++k) scope.define(function.parameters[k], arguments[k]);
  Lexer lexer = function.body;
  std::vector<Value> results;
  walk_body(
      lexer, function.name, [&](const Token& first) { parse_assignment(lexer, scope, first); },
      [&] { results = parse_values(lexer, scope); });
  scope.graph().limiter.add_call_text(static_cast<std::size_t>(lexer.position() - function.body.position()));
  scope.leave();
  return results;
}

}  // namespace vecfuse::lang
