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

/// What each operation takes and gives, as one strategy computes it. The operations are computed in batches, so that
/// memory stays bounded however long the vectors are.
class Trace {
 public:
  /// Without a direction, all derivatives are 0.
  Trace(const DependenceGraph& graph, Options options, std::optional<Direction> along);

  const Options& options() const { return options_; }
  const std::optional<Direction>& direction() const { return along_; }

  /// Makes the operands and the result of this operation the ones that can be read.
  void visit(NodeId operation);
  double value(Element element) const;
  double derivative(Element element) const;

 private:
  bool is_value(NodeId node) const;
  /// The vector nodes of an operation and its operands.
  std::vector<ir::NodeId> values_at(NodeId id) const;
  std::size_t offset_of(Element element) const;
  void compute(std::size_t batch);

  const DependenceGraph& graph_;
  Options options_;
  std::optional<Direction> along_;
  std::vector<NodeId> batch_ends_;
  std::optional<std::size_t> batch_;
  std::unordered_map<ir::NodeId, std::size_t> offsets_;
  std::vector<double> values_;
  std::vector<double> derivatives_;
};

}  // namespace vecfuse::api
