#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/array/graph.hpp"

namespace vecfuse::array {

// The registry of the process. Any thread may use it.

/// Null unless the host has registered one by this name.
std::shared_ptr<const ir::RegisteredFunction> find_host_function(std::string_view name);
/// Gives the one that had the name. Null removes it.
std::shared_ptr<const ir::RegisteredFunction> exchange_host_function(
    std::string_view name, std::shared_ptr<const ir::RegisteredFunction> function);
std::vector<std::string> host_function_names();

Value call_host(const std::shared_ptr<const ir::RegisteredFunction>& function, std::span<const Value> arguments);
/// The names of those that a graph calls, each once.
std::vector<std::string> host_functions_in(const Graph& graph);

}  // namespace vecfuse::array
