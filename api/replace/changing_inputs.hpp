#pragma once

#include "ir/array/interface.hpp"
#include "ir/passes/passes.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse::api {

/// The declarations that Options::changing names. Throws Error if it cannot be met.
ir::InputSet changing_declarations(const array::Interface& interface, const Options& options);
/// Those, and all the inputs of the program that are made of them.
ir::InputSet changing_inputs(const array::Interface& interface, const ir::Hoisted& program, const Options& options);

}  // namespace vecfuse::api
