#pragma once

#include "ir/plan/backend.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse::ir {

/// One mode of one output, ready for a back end. The results are the value for Mode::Value; the value and the
/// derivative for Gradient and Jvp; and the product alone for Vjp and Hvp.
struct EntryPlans {
  Plan setup;  ///< Runs once for each data set. Its results are the last inputs of `call`.
  Plan call;
};
/// If the program has been rewritten for its data, `original` is what it was, and is run where an assumption fails.
EntryPlans plan_entry(const Program& program, Mode mode, std::size_t output, const Target& target,
                      const Variant& variant = {}, const Program* original = nullptr);

/// The plan for a program of data alone, one op a stage.
Plan plan_setup(const Program& setup, const std::string& split = {});

}  // namespace vecfuse::ir
