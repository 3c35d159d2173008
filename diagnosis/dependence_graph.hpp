#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "api/bind/bind.hpp"
#include "ir/array/scan_nesting.hpp"
#include "ir/lower/lower.hpp"
#include "vecfuse/diagnose.hpp"

namespace vecfuse::api {

using array::NodeId;

/// One number of a node of the array graph. The last axis runs fastest. A node in scans is computed once for each
/// *frame*, which is one step of each of them, and those steps count as its first axes.
struct Element {
  NodeId node;
  std::size_t position;

  friend auto operator<=>(const Element&, const Element&) = default;
};

/// Nothing is known of which elements of its operands it reads.
inline bool is_opaque(const array::Node& operation) {
  return operation.op == array::Op::Ode || operation.op == array::Op::Host;
}

/// It only passes values into the steps of a scan, between them, or out of them.
inline bool crosses_steps(const array::Node& operation) {
  return operation.op == array::Op::Argument || operation.op == array::Op::Scan;
}

/// The array graph of an evaluation, with its sizes and indices known: which element is computed from which.
class DependenceGraph {
 public:
  /// The evaluation outlives this.
  explicit DependenceGraph(const Evaluation& evaluation);

  const Evaluation& evaluation() const { return evaluation_; }
  const array::Graph& source() const { return source_; }
  const array::Node& operator[](NodeId id) const { return source_[id]; }
  const ir::Lowered& lowered() const { return lowered_; }

  std::size_t length(ir::SizeId size) const;
  /// Its node is never one that only passes a value on, as a name does or a product with 1.
  Element element(NodeId value, std::size_t position) const;
  /// The element of an operand at a position within the frame of `position`, which is the operation's.
  Element operand_element(const array::Node& operation, std::size_t position, NodeId operand, std::size_t within) const;
  Element output_element(std::size_t output, std::size_t position) const;
  Element parameter_element(std::size_t flat_position) const;
  std::size_t flat_position(Element parameter) const;
  /// By axis.
  std::vector<std::size_t> lengths(const array::Node& node) const;
  std::vector<std::size_t> coordinates(const array::Node& node, std::size_t position) const;
  /// Such as `3, 0 ("Cass")`.
  std::string places(const array::Node& node, std::size_t position) const;
  /// Those in brackets, or nothing for a scalar. A vector's has no label.
  std::string subscript(Element element) const;
  /// Null unless the node is one that a parameter's constraint has added, its free numbers included.
  const array::Constrained* constraint_of(NodeId id) const;
  /// As against being an input or a literal.
  bool is_computed(Element element) const { return is_computed_[element.node]; }
  /// The operations that an output is computed by, in order.
  std::vector<NodeId> operations_behind(std::size_t output) const;
  /// Null unless the node comes to an input.
  const array::Declaration* input_of(NodeId id) const;
  /// Null unless it comes to an input from the data.
  const Array* array_of(NodeId id) const;
  /// Null unless the elements of such vectors are groups with labels.
  const Grouping* grouping(ir::SizeId size) const { return find_grouping(data_.groupings(), size); }

  const array::ScanNesting& nesting() const { return nesting_; }
  std::size_t frames(const array::Node& node) const { return frames_.at(node.body); }
  /// In all its frames.
  std::size_t element_count(const array::Node& node) const { return frames(node) * length(node.size); }
  /// The step of each scan around the node, from the outermost.
  std::vector<std::size_t> steps(const array::Node& node, std::size_t position) const;
  /// Whether it is the argument for a state of a scan.
  bool is_state(const array::Node& node) const;

  /// The nodes that an operation reads. For a scan and its states, the results of its step are among them.
  std::vector<NodeId> source_nodes(const array::Node& operation) const;
  /// The elements of its operands that an operation reads for one position of its result.
  std::vector<Element> sources(const array::Node& operation, std::size_t position) const;
  /// The same without what a Batch ignores of its operands: a triangle, or the other columns of a right-hand side.
  std::vector<Element> used_sources(const array::Node& operation, std::size_t position) const;
  /// For a Subscript: the elements of its indices that it reads there.
  std::vector<Element> index_sources(const array::Node& operation, std::size_t position) const;
  /// The inverse of `sources`: the positions of an operation's result that read an element.
  std::vector<std::size_t> readers(const array::Node& operation, Element source) const;
  /// Whether the element is one of that value's.
  bool belongs_to(Element element, NodeId value) const { return element.node == origins_[value]; }
  /// For a Batch, an ode or a host function: how many last axes of an operand it takes whole.
  std::size_t core_rank(const array::Node& operation, std::size_t operand) const;
  /// The sources of such an operation, operand by operand.
  std::vector<std::span<const Element>> by_operand(const array::Node& operation,
                                                   std::span<const Element> sources) const;
  /// The entries of an operation's index, from 0, in the frame of one of its positions.
  std::span<const double> positions_in(NodeId index, const array::Node& operation, std::size_t position) const;

 private:
  using Coordinates = std::vector<std::size_t>;

  /// The last coordinates go with the last axes, and an axis of length 1 stretches.
  std::size_t position_at(NodeId id, std::span<const std::size_t> coordinates) const;
  /// Adds every element that differs from these coordinates only along `axes`.
  void add_lines(NodeId id, Coordinates coordinates, std::span<const std::size_t> axes,
                 std::vector<Element>& found) const;
  const std::vector<double>& all_positions_in(NodeId index) const;
  /// `element` counts within its own frame, which is around this one of a body.
  Element in_frame(Element element, std::uint32_t body, std::size_t frame) const;
  /// The first of a body's frames that lie in the element's, and their end.
  std::pair<std::size_t, std::size_t> frames_within(Element element, std::uint32_t body) const;
  std::size_t step_count(std::uint32_t body) const;
  /// Among those of its body.
  std::size_t argument_number(const array::Node& argument) const;
  /// For an operation that crosses steps.
  Element source_across_steps(const array::Node& operation, std::size_t position) const;
  std::vector<std::size_t> readers_across_steps(const array::Node& operation, Element source) const;
  /// Their positions count within their frames.
  std::vector<Element> sources_in_frame(const array::Node& operation, std::size_t position) const;
  /// Likewise, for the frame that starts at the position `start`.
  std::vector<std::size_t> readers_in_frame(const array::Node& operation, std::size_t start, Element source) const;
  Coordinates index_coordinates(const array::Node& subscript, const Coordinates& at) const;
  Element subscript_source(const array::Node& subscript, std::size_t position) const;
  std::vector<Element> product_sources(const array::Node& product, Coordinates at) const;

  const Evaluation& evaluation_;
  const array::Graph& source_;
  array::ScanNesting nesting_;
  ResolvedInputs data_;
  SizeValues sizes_;
  ir::Lowered lowered_;
  std::vector<std::size_t> lengths_;                     ///< By size.
  std::map<std::uint32_t, std::size_t> frames_{{0, 1}};  ///< By body that has a history.
  std::vector<NodeId> input_nodes_;
  mutable std::map<NodeId, std::vector<double>> positions_;
  std::vector<NodeId> origins_;  ///< By node: the one whose value it passes on, or itself.
  std::vector<bool> is_computed_;
};

/// Such as `alpha[3]`, or with more axes `B[0, 2 ("Cass")]`.
std::string element_name(const Model& model, const Variable& variable, std::size_t position);
/// The same for a position in the flat parameter vector.
std::string parameter_name(const Model& model, std::size_t flat_position);
/// That, after `the free number` if the parameter has a constraint.
std::string describe_parameter(const Program& program, const Model& model, std::size_t flat_position);

}  // namespace vecfuse::api
