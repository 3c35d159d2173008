#include "ir/vector/facts.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vecfuse::ir {
namespace {

using Sign = Facts::Sign;
using Functions = Facts::Functions;

Sign opposite(Sign sign) { return static_cast<Sign>(-static_cast<int>(sign)); }
Sign product(Sign a, Sign b) { return static_cast<Sign>(static_cast<int>(a) * static_cast<int>(b)); }
Sign common(Sign a, Sign b) { return a == b ? a : Sign::Unknown; }

Sign sign_of(const Program& program, const Node& node, const std::vector<Facts>& facts) {
  const auto [a, b, c] = node.args;
  switch (node.op) {
    case Op::Constant: return node.constant() < 0 ? Sign::NonPositive : Sign::NonNegative;
    case Op::Neg: return opposite(facts[a].sign);
    case Op::Add:
    case Op::AddTerm:
    case Op::Min:
    case Op::Max:
    case Op::Concat: return common(facts[a].sign, facts[b].sign);
    case Op::Sub:
      if (program[a].op == Op::Constant && program[a].constant() >= 1 && program[b].op == Op::Logistic)
        return Sign::NonNegative;
      return common(facts[a].sign, opposite(facts[b].sign));
    case Op::Mul:
    case Op::Div: return a == b ? Sign::NonNegative : product(facts[a].sign, facts[b].sign);
    case Op::Pow: return common(facts[a].sign, Sign::NonNegative);
    case Op::Select: return common(facts[b].sign, facts[c].sign);
    case Op::Floor:
    case Op::Broadcast:
    case Op::Gather:
    case Op::Slice:
    case Op::Sum:
    case Op::ScatterAdd:
    case Op::Cumsum:
    case Op::StopGradient:
    case Op::WithPartial: return facts[a].sign;
    default: return has_trait(node.op, kNonNegative) ? Sign::NonNegative : Sign::Unknown;
  }
}

Functions functions_of(const Node& node, const std::vector<Facts>& facts) {
  // A constant with more digits than people type is taken for a function that has been folded, such as log(3).
  constexpr std::size_t kTypedDigits = 14;
  if (node.op == Op::Constant)
    return fmt::formatted_size("{}", node.constant()) > kTypedDigits ? Functions::Scalar : Functions::None;
  if (is_function(node.op))
    return node.varies && (!node.is_scalar() || node.op == Op::Pow) ? Functions::Vector : Functions::Scalar;
  Functions most = Functions::None;
  for (const NodeId operand : node.operands()) most = std::max(most, facts[operand].functions);
  return most;
}

bool may_be_product(const Node& node, const std::vector<Facts>& facts) {
  const auto [a, b, c] = node.args;
  switch (node.op) {
    case Op::Mul:
    case Op::GuardedMul: return true;
    case Op::Neg:
    case Op::Abs:
    case Op::Broadcast:
    case Op::Gather:
    case Op::Slice:
    case Op::Maximum: return facts[a].may_be_product;
    case Op::Min:
    case Op::Max:
    case Op::Concat: return facts[a].may_be_product || facts[b].may_be_product;
    default: return false;
  }
}

}  // namespace

std::vector<Facts> infer_facts(const Program& program) {
  std::vector<Facts> facts;
  facts.reserve(program.nodes.size());
  for (const Node& node : program.nodes) {
    const bool is_derived = node.op == Op::Input && program.derived_facts.contains(node.input());
    facts.push_back(is_derived
                        ? program.derived_facts.at(node.input())
                        : Facts{sign_of(program, node, facts), functions_of(node, facts), may_be_product(node, facts)});
  }
  return facts;
}

}  // namespace vecfuse::ir
