#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "vecfuse/size.hpp"

// Functions of your own that programs call by name, from text or through `call` (docs/host-functions.md).
//
//     register_function("cube", {.value = [](HostInputs x, HostOutput y) {
//       for (std::size_t k = 0; k < y.size(); ++k) y[k] = x[0][k] * x[0][k] * x[0][k];
//     }});
namespace vecfuse {

/// A scalar or an array, whose last axis runs fastest. It is valid only during the call that gets it.
template <class T>
struct HostArray {
  std::span<T> values;
  std::span<const std::size_t> shape;
  /// False for a tangent that is always 0, and for an adjoint that nothing reads. A rule may skip those.
  bool is_active = true;

  std::size_t size() const { return values.size(); }
  T& operator[](std::size_t position) const { return values[position]; }
};

using HostInput = HostArray<const double>;
using HostOutput = HostArray<double>;
/// One for each argument, with its shape.
using HostInputs = std::span<const HostInput>;
using HostOutputs = std::span<const HostOutput>;

inline constexpr std::size_t kMostHostArguments = 32;

/// A function `y = f(x...)` and its derivatives. All must be pure, and safe to call from several threads at once.
/// What one throws comes out of the user's call as Error::Kind::Host, with the original nested in it.
struct HostFunction {
  std::size_t arity = 1;
  /// The shape of `y`, from those of `x`; it throws for shapes that it refuses. Without this rule, the arguments are
  /// broadcast to one shape, which `y` has too.
  std::function<Shape(const std::vector<Shape>& x)> shape{};

  /// Writes all of `y`, which starts as NaN.
  std::function<void(HostInputs x, HostOutput y)> value{};

  // A mode is refused if it needs one of these that is missing. Their results start as zeros.

  /// The cotangent of `y` times the Jacobian in each argument.
  std::function<void(HostInputs x, HostInput y, HostInput cotangent, HostOutputs adjoints)> vjp{};
  /// The derivative of `y` along the tangents of the arguments.
  std::function<void(HostInputs x, HostInput y, HostInputs tangents, HostOutput slope)> jvp{};
  /// The derivative of the adjoints along the tangents, as `y` follows `x` and the cotangent stays fixed.
  std::function<void(HostInputs x, HostInput y, HostInput cotangent, HostInputs tangents, HostOutputs products)> hvp{};
};

/// For the whole process, in place of any function registered by that name. A program keeps the ones it was made with.
/// Throws Error for a name that the language has or cannot spell.
void register_function(const std::string& name, HostFunction function);
/// Whether there was one.
bool unregister_function(std::string_view name);

}  // namespace vecfuse
