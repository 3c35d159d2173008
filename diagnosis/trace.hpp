#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "diagnosis/dependence_graph.hpp"

// The numbers inside an evaluation, and the searches through them.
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

  void forget_direction() {
    along_.reset();
    batch_.reset();
  }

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

/// The objective's derivatives by some nodes, in ascending order, of the evaluation's program or its text.
/// Those nodes are computed as they are written, where folding might have looked through them.
std::vector<std::vector<double>> adjoints_of(const Evaluation& evaluation, const Options& options,
                                             const Program& program, const std::vector<array::NodeId>& nodes);

/// The evaluation's model with a further parameter added to each of some nodes, in ascending order.
struct PerturbedModel {
  PerturbedModel(const Evaluation& evaluation, const Options& options, const Program& program,
                 const std::vector<array::NodeId>& nodes);

  Model model;
  std::vector<Variable> additions;  ///< By node.
  std::vector<double> x;            ///< The evaluation's point, with nothing added.
};

/// An element of an operation at which reverse mode has a finite adjoint, and passes on one that is not.
struct NonFinitePartial {
  NodeId node;
  std::size_t position;
  double slope;         ///< Its own partial derivative; or what it passes on, unless it works element by element.
  double adjoint;       ///< Of its result.
  std::string cause{};  ///< If a routine gave one.
};

/// The one behind an element of the objective's gradient that is not finite. Forward mode misses it if the operand's
/// tangent is 0. There is none if finite adjoints overflow in their sum.
std::optional<NonFinitePartial> find_non_finite_partial(const DependenceGraph& graph, Trace& trace,
                                                        std::size_t flat_position);

/// Lines that name the first operation behind an output at which a strategy differs from `arena`. With `along`, a
/// position in the flat parameter vector, the derivatives by that parameter are compared too.
std::string find_first_divergence(const Evaluation& evaluation, const Options& options, std::size_t output,
                                  std::optional<std::size_t> along);

}  // namespace vecfuse::api
