#pragma once

#include <memory>
#include <vector>

#include "vecfuse/size.hpp"

namespace vecfuse::ir {

struct RegisteredFunction;

/// A call of the host's function or of a derivative of it. The operands start with its arguments `x`, and for a
/// derivative its value `y` follows. That only saves the host work: every derivative is a total one in `x`.
struct HostCall {
  enum class Rule {
    Value,
    Vjp,        ///< (x, y, cotangent) gives the adjoints.
    Jvp,        ///< (x, y, tangents) gives the tangent of `y`.
    Hvp,        ///< (x, y, cotangent, tangents) gives the tangents of the adjoints.
    SecondJvp,  ///< (x, y, weights, tangents) gives the tangent of the jvp along the weights.
  };

  std::shared_ptr<const RegisteredFunction> function;
  std::vector<Shape> shapes;  ///< Of each argument, and then of the value.
  Rule rule = Rule::Value;
  std::vector<std::size_t> active{};  ///< The arguments that have an adjoint or a weight.
  std::vector<std::size_t> moved{};   ///< Those that have a tangent.

  std::size_t arity() const { return shapes.size() - 1; }

  friend bool operator==(const HostCall&, const HostCall&) = default;
};

}  // namespace vecfuse::ir
