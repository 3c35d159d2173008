#pragma once

#include <functional>

#include "ir/plan.hpp"
#include "ir/program.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse::ir {

/// What a back end wants of its plans.
struct Target {
  bool fuse = true;          ///< Or else one op a stage.
  bool contract = true;      ///< Multiplications go into MulAdd, Dot and their kin.
  bool reciprocals = false;  ///< With `contract`: multiply where a loop would divide by an invariant.
  /// If set, replaces the primitive ops that the back end lacks.
  std::function<Program(const Program&)> legalise{};
};

/// One mode of one output, ready for a back end. The results are the value for Mode::Value; the value and the
/// derivative for Gradient and Jvp; and the product alone for Vjp and Hvp.
struct Lowered {
  Plan setup;  ///< Runs once for each data set. Its results are the last inputs of `call`.
  Plan call;
};
Lowered lower(const Program& program, Mode mode, std::size_t output, const Target& target);

/// The plan for a program of data alone, one op a stage.
Plan lower_setup(const Program& setup);

}  // namespace vecfuse::ir
