#pragma once

#include <memory>
#include <string_view>

#include "jit/runtime/code_pool.hpp"

namespace vecfuse::jit {

/// Puts the code and constants of an object file side by side in the pool, and gives the address of a function in it.
/// Generated code calls by address and has no variables, so there is nothing else to link.
std::shared_ptr<void> link_object(std::string_view object, std::string_view function, CodePool& pool);

}  // namespace vecfuse::jit
