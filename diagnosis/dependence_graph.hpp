#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "api/bind/bind.hpp"
#include "ir/lower/lower.hpp"
#include "vecfuse/diagnose.hpp"

namespace vecfuse::api {

using array::NodeId;

/// One number of a node of the array graph. The last axis runs fastest.
struct Element {
  NodeId node;
  std::size_t position;

  friend auto operator<=>(const Element&, const Element&) = default;
};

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

  /// The elements of its operands that an operation reads for one position of its result.
  std::vector<Element> sources(const array::Node& operation, std::size_t position) const;
  /// For a Subscript: the elements of its indices that it reads there.
  std::vector<Element> index_sources(const array::Node& operation, std::size_t position) const;
  /// The inverse of `sources`: the positions of an operation's result that read an element.
  std::vector<std::size_t> readers(const array::Node& operation, Element source) const;
  /// Whether the element is one of that value's.
  bool belongs_to(Element element, NodeId value) const { return element.node == origins_[value]; }

 private:
  using Coordinates = std::vector<std::size_t>;

  /// The last coordinates go with the last axes, and an axis of length 1 stretches.
  std::size_t position_at(NodeId id, std::span<const std::size_t> coordinates) const;
  /// Adds every element that differs from these coordinates only along `axes`.
  void add_lines(NodeId id, Coordinates coordinates, std::span<const std::size_t> axes,
                 std::vector<Element>& found) const;
  /// The entries of an index, from 0.
  const std::vector<double>& positions_in(NodeId index) const;
  Coordinates index_coordinates(const array::Node& subscript, const Coordinates& at) const;
  Element subscript_source(const array::Node& subscript, const Coordinates& at) const;
  std::vector<Element> product_sources(const array::Node& product, Coordinates at) const;

  const Evaluation& evaluation_;
  const array::Graph& source_;
  ResolvedInputs data_;
  SizeValues sizes_;
  ir::Lowered lowered_;
  std::vector<std::size_t> lengths_;  ///< By size.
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
