#include "lang/scope.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numbers>
#include <vector>

#include "lang/grammar.hpp"
#include "lang/hints.hpp"

namespace vecfuse::lang {
namespace {

constexpr std::size_t kMostNames = 500'000;

std::optional<int> line_that_assigns(std::string_view name, Lexer rest) {
  while (rest.peek().kind != Token::Kind::EndOfText)
    if (const Token token = rest.take(); token.is(name) && rest.peek().is("=")) return token.place.line;
  return std::nullopt;
}

}  // namespace

Value Operand::value() const {
  if (const auto* value = std::get_if<Value>(&meaning)) return *value;
  const std::string name = quote(token.text);
  if (std::holds_alternative<Index>(meaning))
    throw Fault(token.place, "{0} is an index, not a value; it is used as in v[{1}] or scatter_add(v, {1})", name,
                token.text);
  throw Fault(token.place, "{0} is a matrix, not a value; it is used as in {1} @ v or v @ {1}", name, token.text);
}

Scope::Scope(const std::string& source) : builder_(source) {
  const auto constant = [&](std::string_view name, double number) {
    symbols_.emplace(name, Symbol{builder_.constant(number), Role::Constant});
  };
  constant("pi", std::numbers::pi);
  constant("inf", std::numeric_limits<double>::infinity());
  constant("nan", std::numeric_limits<double>::quiet_NaN());
}

Builder& Scope::at(const Token& token) {
  builder_.locate(token.place.line, token.place.column);
  return builder_;
}

const Scope::Symbol* Scope::find(std::string_view name) const {
  const auto found = symbols_.find(name);
  return found == symbols_.end() ? nullptr : &found->second;
}

const Scope::Symbol& Scope::get(const Token& name, const Lexer& rest) const {
  if (const Symbol* symbol = find(name.text)) return *symbol;
  if (const auto line = line_that_assigns(name.text, rest))
    throw Fault(name.place, "{} is used before its definition on line {}", quote(name.text), *line);

  std::vector<std::string_view> names;
  names.reserve(symbols_.size());
  std::string typed(name.text);
  std::ranges::transform(typed, typed.begin(), io::lower);
  // A constant fits wherever it is put, so a wrong hint such as `pi` for `phi` would go unnoticed.
  for (const auto& [known, symbol] : symbols_)
    if (symbol.role != Role::Constant || is_slip(typed, known)) names.push_back(known);
  std::string hint = did_you_mean(name.text, names);
  if (hint.empty() && is_function(name.text)) hint = fmt::format("; the function is called as {}(...)", name.text);
  throw Fault(name.place, "unknown name " + quote(name.text) + hint);
}

void Scope::require_new(const Token& name) const {
  const Symbol* symbol = find(name.text);
  if (symbol == nullptr) return;
  if (symbol->role == Role::Constant) throw Fault(name.place, quote(name.text) + " is a constant; choose another name");
  throw Fault(name.place, "{} is already defined{} on line {}", quote(name.text),
              symbol->role == Role::Size ? ", as a size," : "", symbol->line);
}

void Scope::define(const Token& name, const Meaning& meaning, Role role) {
  if (symbols_.size() >= kMostNames)
    throw Fault(name.place, "the program is too large: the limit is {} names", kMostNames);
  const auto* value = std::get_if<Value>(&meaning);
  Symbol& symbol = symbols_.insert_or_assign(name.text, Symbol{meaning, role, name.place.line}).first->second;
  if (value != nullptr && role != Role::Size) symbol.meaning = graph().let(std::string(name.text), *value);
}

}  // namespace vecfuse::lang
