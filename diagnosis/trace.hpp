#pragma once

#include <cstddef>
#include <optional>
#include <unordered_map>
#include <vector>

#include "diagnosis/dependence_graph.hpp"

namespace vecfuse::api {

/// Along which a trace differentiates.
struct Direction {
  std::vector<double> flat;
  bool twice = false;

  static Direction of_parameter(const Evaluation& evaluation, std::size_t flat_position);
};

/// What each call of a graph takes and gives, as one strategy computes it. The calls are computed in batches, so that
/// memory stays bounded however long the vectors are.
class Trace {
 public:
  /// Without a direction, all derivatives are 0.
  Trace(const DependenceGraph& graph, Options options, std::optional<Direction> along);

  const Options& options() const { return options_; }
  const std::optional<Direction>& direction() const { return along_; }

  /// Makes the arguments and the result of this call the ones that can be read.
  void visit(std::size_t call);
  double value(Element element) const;
  double derivative(Element element) const;

 private:
  bool is_computed(ir::NodeId node) const;
  void compute(std::size_t batch);

  const DependenceGraph& graph_;
  Options options_;
  std::optional<Direction> along_;
  std::vector<std::size_t> batch_ends_;
  std::optional<std::size_t> batch_;
  std::unordered_map<ir::NodeId, std::size_t> offsets_;
  std::vector<double> values_;
  std::vector<double> derivatives_;
};

}  // namespace vecfuse::api
