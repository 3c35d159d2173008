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

bool is_matrix(const Operand& operand) { return std::holds_alternative<ScaledMatrix>(operand.meaning); }

Operand scale(Operand operand, const Token& op, Value by) {
  if (by.size())
    throw Fault(op.place, "only a scalar can scale the matrix {}; put the product in brackets, as in w * ({} @ v)",
                quote(operand.token.text), operand.token.text);
  auto& matrix = std::get<ScaledMatrix>(operand.meaning);
  std::optional<Value>& held = op.is("/") ? matrix.divisor : matrix.factor;
  held = held ? *held * by : by;
  return operand;
}

Value matrix_product(const Token& op, const Operand& left, const Operand& right) {
  if (is_matrix(left) == is_matrix(right)) {
    const bool vectors = !is_matrix(left) && left.value().size() && right.value().size();
    throw Fault(op.place, std::string("'@' needs a data matrix on one side and a vector on the other") +
                              (vectors ? "; for two vectors, use dot(a, b)" : ""));
  }
  const auto& [matrix, factor, divisor] = std::get<ScaledMatrix>((is_matrix(left) ? left : right).meaning);
  Value product = is_matrix(left) ? matmul(matrix, right.value()) : matmul(left.value(), matrix);
  if (factor) product = *factor * product;
  return divisor ? product / *divisor : product;
}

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

Operand apply_prefix(const Token& op, const Operand& operand) {
  return op.is("-") && is_matrix(operand) ? scale(operand, op, -1) : Operand{call(op, {&operand, 1}), op};
}

Operand apply_infix(const Token& op, const Operand& left, const Operand& right) {
  if (op.is("@")) return {matrix_product(op, left, right), op};
  if (is_matrix(left) && (op.is("*") || op.is("/"))) return scale(left, op, right.value());
  const Value first = left.value();
  if (is_matrix(right) && op.is("*")) return scale(right, op, first);
  return {op.is("^") ? pow(first, right.value()) : call(op, std::array{left, right}), op};
}

}  // namespace vecfuse::lang
