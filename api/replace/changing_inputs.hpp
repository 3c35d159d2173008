#pragma once

#include "ir/passes/passes.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse::api {

/// The inputs of `program.rest` that Options::changing names, and those derived from them.
/// Throws Error for a name that is no such input, and for options with which data cannot be replaced.
ir::InputSet changing_inputs(const ir::Hoisted& program, const Options& options);

}  // namespace vecfuse::api
