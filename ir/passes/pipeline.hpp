#pragma once

#include <functional>
#include <optional>

#include "ir/plan/plan.hpp"
#include "ir/plan/variant.hpp"
#include "ir/vector/program.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse::ir {

/// What bind must know of a back end to choose a Variant.
struct Tailoring {
  int lanes = 1;
  std::size_t cache_bytes = 0;
};

/// What a back end wants of its plans.
struct Target {
  bool fuse = true;           ///< Or else one op a stage.
  bool contract = true;       ///< Multiplications go into MulAdd, Dot and their kin.
  bool speculates = true;     ///< Runs on the host, where the C library and a plan's fallback are at hand.
  bool reciprocals = false;   ///< With `speculates`: multiply where a loop would divide by an invariant.
  bool log_products = false;  ///< Takes a sum of Log1pUnit as the logarithm of a product.
  /// If set, code is made to suit the data.
  std::optional<Tailoring> tailoring{};
  /// If set, the size name whose rows are split across ranks.
  std::string split{};
  /// If set, replaces the primitive ops that the back end lacks.
  std::function<Program(const Program&)> legalise{};
  /// If set, is shown the program after each pass.
  std::function<void(std::string_view pass, const Program&)> after_pass{};
};

/// One mode of one output, ready for a back end. The results are the value for Mode::Value; the value and the
/// derivative for Gradient and Jvp; and the product alone for Vjp and Hvp.
struct Lowered {
  Plan setup;  ///< Runs once for each data set. Its results are the last inputs of `call`.
  Plan call;
};
Lowered lower(const Program& program, Mode mode, std::size_t output, const Target& target, const Variant& variant = {});

/// The plan for a program of data alone, one op a stage.
Plan lower_setup(const Program& setup, const std::string& split = {});

}  // namespace vecfuse::ir
