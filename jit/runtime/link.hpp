#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "jit/runtime/code_pool.hpp"

namespace vecfuse::jit {

struct NativeFunctions {
  std::shared_ptr<void> memory;  ///< Executable. The last copy releases it without waiting for a lock.
  std::vector<void*> addresses;
};

/// Puts the code and constants of an object file side by side in the pool, and gives the addresses of functions in it.
/// Generated code calls by address and has no variables, so there is nothing else to link.
NativeFunctions link_object(std::string_view object, std::span<const std::string_view> names, CodePool& pool);

}  // namespace vecfuse::jit
