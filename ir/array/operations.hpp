#pragma once

#include <optional>
#include <span>

#include "ir/array/graph.hpp"

// The shape that each operation gives. All throw Error for operands that do not fit.
namespace vecfuse::array {

/// The function's node; or its value, if all the arguments are literals. A Reduce takes the whole array, an Along
/// takes it flattened, and a Batch gives these last axes.
Value call(const Function& function, std::span<const Value> arguments, const Shape& core = {});
/// For a Reduce or an Along.
Value call(const Function& function, Value v, const Axis& axis);

Value count(Graph& graph, const Size& size);
Value iota(Graph& graph, const Size& size);

/// NumPy's rule, in which only a literal 1 stretches.
std::optional<Shape> common_shape(const Graph& graph, const Shape& a, const Shape& b);
/// From 0, for a number that may count from the end.
std::size_t checked_axis(const Graph& graph, int number, const Shape& shape);
/// `a scalar`, `a vector of size N` or `an array of shape [N, K]`.
std::string describe(const Graph& graph, const Shape& shape);

}  // namespace vecfuse::array
