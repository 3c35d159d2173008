#include <array>
#include <utility>

#include "lang/grammar.hpp"

namespace vecfuse::lang {
namespace {

constexpr auto kInfixes = std::to_array<std::pair<std::string_view, Precedence>>({
    {"or", Precedence::Or},
    {"and", Precedence::And},
    {"<", Precedence::Comparison},
    {"<=", Precedence::Comparison},
    {">", Precedence::Comparison},
    {">=", Precedence::Comparison},
    {"==", Precedence::Comparison},
    {"!=", Precedence::Comparison},
    {"+", Precedence::Sum},
    {"-", Precedence::Sum},
    {"*", Precedence::Product},
    {"/", Precedence::Product},
    {"@", Precedence::Product},
    {"^", Precedence::Power},
});

}  // namespace

std::optional<Precedence> prefix_precedence(const Token& token) {
  if (token.is("-")) return Precedence::Negation;
  if (token.is("not")) return Precedence::Not;
  return std::nullopt;
}

std::optional<Precedence> infix_precedence(const Token& token) {
  for (const auto& [spelling, precedence] : kInfixes)
    if (token.is(spelling)) return precedence;
  return std::nullopt;
}

}  // namespace vecfuse::lang
