#include "ir/derivative.hpp"

#include <cmath>

#include "ir/fold.hpp"

namespace vecfuse::ir {

Value Derivative::multiply(Value a, Value b) const {
  return guarded_ || guarded_while_scalar_ ? guarded_mul(a, b) : a * b;
}
Value Derivative::divide(Value a, Value b) const {
  return guarded_ || guarded_while_scalar_ ? guarded_div(a, b) : a / b;
}

Derivative Derivative::guarded_if(bool guards) const {
  Derivative result = *this;
  result.guarded_ |= guards;
  return result;
}

Derivative Derivative::summed() const {
  Derivative result(sum(value()), guarded_);
  result.guarded_while_scalar_ = true;
  return result;
}

Derivative Derivative::widened(Graph& graph, SizeId size) const {
  if (size_of(core_) == size) return *this;
  Derivative result(broadcast(graph, 1, size), guarded_);
  result.factor_ = core_;
  return result;
}

Derivative Derivative::times(Value factor) const {
  if (constant_of(factor) == 1) return *this;
  Derivative result = *this;
  Value& part = defers(factor) ? result.factor_ : result.core_;
  part = multiply(part, factor);
  return result;
}

Derivative Derivative::times(const Slope& slope) const {
  Derivative result = guarded_if(slope.guards).times(slope.scale).times(slope.factor);
  if (slope.only_if) result.core_ = select(*slope.only_if, result.core_, 0);
  if (slope.unless) result.core_ = select(*slope.unless, 0, result.core_);
  return result;
}

Derivative Derivative::over(Value divisor) const {
  if (constant_of(divisor) == 1) return *this;
  Derivative result = *this;
  if (defers(divisor)) {
    result.factor_ = divide(factor_, divisor_);
    result.divisor_ = divisor;
  } else {
    result.core_ = divide(core_, divisor);
  }
  return result;
}

Derivative Derivative::plus(const Derivative& other) const {
  Derivative result = guarded_if(other.guarded_);
  result.guarded_while_scalar_ |= other.guarded_while_scalar_;
  if (!identical(divisor_, other.divisor_)) return Derivative(value() + other.value(), result.guarded_);
  if (identical(factor_, other.factor_)) {
    result.core_ = core_ + other.core_;
  } else {
    result.core_ = multiply(core_, factor_) + other.multiply(other.core_, other.factor_);
    result.factor_ = 1;
  }
  return result;
}

Slope slope_of_maximum(Value v, Value top) {
  const Value is_top = !(v < top);
  return {.divisor = sum(is_top), .only_if = is_top, .guards = true};
}

}  // namespace vecfuse::ir
