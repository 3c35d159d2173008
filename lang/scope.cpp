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
  if (!frames_.empty() && frames_.back().locals.contains(name)) return &frames_.back().locals.at(name);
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
  if (find_function(name.text) != nullptr || (hint.empty() && is_function(name.text)))
    hint = fmt::format("; the function is called as {}(...)", name.text);
  throw Fault(name.place, "unknown name " + quote(name.text) + hint);
}

void Scope::require_new(const Token& name) const {
  const Symbol* symbol = find(name.text);
  if (symbol == nullptr || !frames_.empty()) return;  // A function's names were checked with its definition.
  if (symbol->role == Role::Constant) throw Fault(name.place, quote(name.text) + " is a constant; choose another name");
  throw Fault(name.place, "{} is already defined{} on line {}", quote(name.text),
              symbol->role == Role::Size ? ", as a size," : "", symbol->line);
}

void Scope::define(const Token& name, Value value, Role role) {
  if (!frames_.empty()) return void(frames_.back().locals.insert_or_assign(name.text, Symbol{value, role}));
  if (symbols_.size() >= kMostNames)
    throw Fault(name.place, "the program is too large: the limit is {} names", kMostNames);
  const bool can_be_probed = role != Role::Size && !graph()[graph().id(value)].is_index();
  symbols_.insert_or_assign(
      name.text, Symbol{can_be_probed ? graph().let(std::string(name.text), value) : value, role, name.place.line});
}

const UserFunction* Scope::find_function(std::string_view name) const {
  const auto found = functions_.find(name);
  const bool is_visible =
      found != functions_.end() && (frames_.empty() || found->second.number < frames_.back().function);
  return is_visible ? &found->second : nullptr;
}

void Scope::define_function(UserFunction function) {
  if (functions_.size() >= kMostNames)
    throw Fault(function.name.place, "the program is too large: the limit is {} names", kMostNames);
  function.number = functions_.size();
  functions_.emplace(function.name.text, std::move(function));
}

void Scope::enter(const UserFunction& function, const Token& call) {
  nest(call);
  at(call);
  graph().position.context = graph().add_context({std::string(call.text), graph().position});
  frames_.push_back({function.number});
}

void Scope::leave() {
  frames_.pop_back();
  graph().position = graph().context(graph().position).call.value_or(array::Position());
  unnest();
}

void Scope::nest(const Token& token) {
  constexpr int kMostNesting = 40;
  if (++nesting_ > kMostNesting)
    throw Fault(token.place, "subscripts and calls of your functions are nested more than {} levels deep",
                kMostNesting);
}

}  // namespace vecfuse::lang
