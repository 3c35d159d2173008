#pragma once

#include <vector>

#include "ir/array/graph.hpp"
#include "vecfuse/data.hpp"

// The array graph, computed element by element. It shares no code with lowering or with differentiation.
namespace vecfuse::test {

/// A number with its first two derivatives along one direction.
struct Jet {
  double value = 0;
  double first = 0;
  double second = 0;
};

/// Each output, row by row. The data states every size.
std::vector<std::vector<Jet>> evaluate_naively(const array::Graph& graph, const Data& data,
                                               const std::vector<double>& x, const std::vector<double>& direction);

}  // namespace vecfuse::test
