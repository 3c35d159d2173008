#pragma once

#include <span>
#include <string>

#include "ir/array/graph.hpp"

namespace vecfuse::lang {

/// An operation as text spells it, with these words for its operands.
std::string spell(const array::Graph& graph, const array::Node& node, std::span<const std::string> operands);

}  // namespace vecfuse::lang
