#pragma once

#include "ir/vector/program.hpp"

namespace vecfuse::ir {

/// What a pass may take for granted. It states what must then hold with `assume_finite` and `assume_moderate`.
struct Speculation {
  bool moves_factors = false;     ///< Factors and divisors can be applied in any order without overflow or underflow.
  bool shares_divisions = false;  ///< The same for vector divisors. Its checks pay only inside a fused loop.
  bool finite_values = false;     ///< No operand is infinite, so the zero slope of a function's tail needs no guard.
};

/// The inputs whose infinities would break `finite_values` on every call. That leaves out work on data that serves only
/// a value with stated slopes, such as the logarithm of a count, which is -inf for every count of 0.
InputSet inputs_behind_slopes(const Program& program);

/// States the slope of exp(log(w) + rest), 1 / (1 / w + rest) and their kin where w is 0, or assumes that it is not.
/// `twice` is for a program that will be differentiated twice.
Program state_slopes_at_zero_weights(Program program, Speculation speculation, bool twice);

// Differentiation. Each takes the program's first output and drops the others; derivatives are with respect to the
// flat parameter vector. Results are ordinary programs, which can be differentiated again.

/// Outputs: the value, and its derivative along a direction that becomes the program's seed.
Program jvp(const Program& program, Speculation speculation = {});
/// Output: a cotangent of the value, which becomes the program's seed, pulled back to the parameters.
Program vjp(const Program& program, Speculation speculation = {});
/// Outputs: the value, which must be a scalar, and its gradient.
Program gradient(const Program& program, Speculation speculation = {});

}  // namespace vecfuse::ir
