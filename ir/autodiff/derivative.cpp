#include "ir/autodiff/derivative.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/autodiff/routines.hpp"
#include "ir/vector/fold.hpp"

namespace vecfuse::ir {
namespace {

bool is_unit(Value x) { return std::abs(constant_of(x).value_or(0)) == 1; }

/// A constant by which no normal number can be taken far into the subnormal ones.
bool is_mild(Value x) {
  const double size = std::abs(constant_of(x).value_or(0));
  return size >= 1.0 / 16 && size <= 16;
}

}  // namespace

Value Derivative::multiply(Value a, Value b) const {
  return guarded_ || guarded_while_scalar_ ? guarded_mul(a, b) : a * b;
}
Value Derivative::divide(Value a, Value b) const {
  return guarded_ || guarded_while_scalar_ ? guarded_div(a, b) : a / b;
}

/// An extreme constant would fail the assumptions on every call. So might a long product, whose checks also take more
/// code than its rows would.
bool Derivative::defers(Value operand) const {
  constexpr int kMostFactors = 6;
  if (factors_ >= kMostFactors && !is_unit(operand)) return false;
  const double size = std::abs(constant_of(operand).value_or(1));
  const double most = std::sqrt(kModerate);
  return speculation_.moves_factors && size_of(operand) == kScalar && size <= most && size >= 1 / most;
}

Derivative Derivative::with(Value value) const {
  Derivative result = Derivative(value, speculation_).merged(*this);
  result.guarded_while_scalar_ = false;
  return result;
}

Derivative Derivative::merged(const Derivative& other) const {
  Derivative result = guarded_if(other.guarded_).speculative_if(other.speculative_);
  result.saturated_ |= other.saturated_;
  return result;
}

Derivative Derivative::guarded_if(bool guards) const {
  Derivative result = *this;
  result.guarded_ |= guards;
  return result;
}

Derivative Derivative::speculative_if(bool speculates) const {
  Derivative result = *this;
  result.speculative_ |= speculates;
  return result;
}

Derivative Derivative::entering_body() const {
  Derivative result = guarded_if(!speculation_.finite_values);
  result.saturated_ = true;
  return result;
}

bool Derivative::is_guarded_by(const Partial& slope) const {
  return guarded_ || slope.guards || (slope.saturates && !speculation_.finite_values);
}

Derivative Derivative::summed() const {
  Derivative result = with(sum(value()));
  result.guarded_while_scalar_ = true;
  return result;
}

Derivative Derivative::summed_in_range() const {
  Derivative result = summed();
  if (speculation_.moves_factors) return result.speculative_if(true);
  constexpr double kAboveAnyCount = 0x1p64;
  const Value fits = abs(result.core_) < std::numeric_limits<double>::infinity();
  result.core_ = select(fits, result.core_, sum(value() * (1 / kAboveAnyCount)));
  result.factor_ = select(fits, 1, kAboveAnyCount);
  return result;
}

Derivative Derivative::widened(Graph& graph, SizeId size) const {
  if (size_of(core_) == size) return *this;
  if (!defers(core_)) return with(broadcast(graph, value(), size));
  return with(broadcast(graph, 1, size)).deferring(core_, core_);
}

// The core is the derivative over the factor. Where that overflows, the result shows it. Where it underflows nothing
// does, so a factor may not be large. Nor may it underflow itself.
Derivative Derivative::deferring(Value factor, Value operand) const {
  Derivative result = speculative_if(!is_unit(operand));
  result.factor_ = is_unit(operand) ? factor : assume_moderate(factor, factor);
  result.factors_ += is_unit(operand) ? 0 : 1;
  if (is_mild(factor_) || is_mild(operand)) return result;
  const Value is_tiny = abs(factor) < std::numeric_limits<double>::min();
  const Value unless_zero = select(factor_, select(operand, std::numeric_limits<double>::infinity(), 0), 0);
  result.factor_ = assume_finite(result.factor_, select(is_tiny, unless_zero, 0));
  return result;
}

Derivative Derivative::times(Value factor) const {
  if (constant_of(factor) == 1) return *this;
  if (size_of(core_) != kScalar && defers(factor)) return deferring(multiply(factor_, factor), factor);
  Derivative result = *this;
  result.core_ = multiply(core_, factor);
  return result;
}

Derivative Derivative::times(const Partial& slope) const {
  Derivative result = guarded_if(is_guarded_by(slope));
  result.saturated_ |= slope.saturates;
  result.speculative_ |= slope.saturates && !result.guarded_;
  result = result.times(slope.scale).times(slope.factor);
  if (slope.only_if) result.core_ = select(*slope.only_if, result.core_, 0);
  if (slope.unless) result.core_ = select(*slope.unless, 0, result.core_);
  return result;
}

// An impossible part of a mixture is no rare case, so a pole behind a saturated slope is guarded even in speculation.
Derivative Derivative::pulled_through(const Partial& slope) const {
  Derivative result = guarded_if(saturated_ && slope.has_pole).times(slope).over(slope.divisor);
  result.guarded_ = is_guarded_by(slope);
  result.speculative_ |= result.saturated_ && !result.guarded_;
  return result;
}

Derivative Derivative::over(Value divisor) const {
  if (constant_of(divisor) == 1) return *this;
  if (size_of(core_) == kScalar || !defers(divisor)) {
    Derivative result = *this;
    result.core_ = divide(core_, divisor);
    return result;
  }
  Derivative result = constant_of(divisor_) == 1 ? *this : deferring(divide(factor_, divisor_), divisor_);
  result.divisor_ = assume_moderate(divisor, 1 / divisor);
  return result.speculative_if(true);
}

Derivative Derivative::plus(const Derivative& other) const {
  Derivative result = merged(other);
  result.guarded_while_scalar_ |= other.guarded_while_scalar_;
  if (!identical(divisor_, other.divisor_)) return result.with(value() + other.value());
  if (identical(factor_, other.factor_)) {
    result.core_ = core_ + other.core_;
  } else if (size_of(core_) == kScalar) {
    result.factor_ = max(factor_, other.factor_);
    result.core_ = core_ * (factor_ / result.factor_) + other.core_ * (other.factor_ / result.factor_);
  } else {
    result.core_ = multiply(core_, factor_) + other.multiply(other.core_, other.factor_);
    result.factor_ = 1;
    result.factors_ = 0;
  }
  return result;
}

Partial slope_of_maximum(Value v, Value top) {
  const Value is_top = !(v < top);
  return {.divisor = sum(is_top), .only_if = is_top, .guards = true};
}

Derivative leaving_routine(Value value, const RoutineUse& use, const Derivative& history) {
  return history.with(value).guarded_if(true).speculative_if(use.routine.body && use.speculation.finite_values);
}

std::vector<bool> active_nodes(const Program& body, const std::vector<bool>& active_inputs) {
  std::vector<bool> active;
  for (const Node& node : body.nodes) {
    const bool is_flat = node.op == Op::StopGradient || node.op == Op::Floor || has_trait(node.op, kCompares);
    const auto is_active = [&](NodeId operand) { return active[operand]; };
    active.push_back(node.op == Op::Input ? active_inputs[node.input()]
                                          : !is_flat && std::ranges::any_of(node.operands(), is_active));
  }
  return active;
}

InputSet inputs_behind_slopes(const Program& program) {
  std::vector<bool> reached(program.nodes.size());
  for (const Output& output : program.outputs) reached[output.node] = true;
  InputSet inputs;
  for (NodeId id = program.node_count(); id-- > 0;) {
    const Node& node = program[id];
    if (node.op == Op::Input && (reached[id] || program.input_of(id).role != Input::Role::Derived))
      inputs.insert(node.input());
    if (!reached[id] || node.op == Op::StopGradient) continue;
    for (const NodeId operand : node.operands()) reached[operand] = true;
  }
  return inputs;
}

}  // namespace vecfuse::ir
