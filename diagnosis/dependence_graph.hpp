#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "api/bind/bind.hpp"
#include "ir/lower/lower.hpp"
#include "vecfuse/diagnose.hpp"

namespace vecfuse::api {

using array::NodeId;

/// One number of a node of the array graph. A matrix counts row by row.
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
  /// As against being an input or a literal.
  bool is_computed(Element element) const { return is_computed_[element.node]; }
  /// The operations that an output is computed by, in order.
  std::vector<NodeId> operations_behind(std::size_t output) const;
  /// Null unless the node comes to an input.
  const ir::Input* input_of(NodeId id) const;
  /// Null unless it comes to an input from the data.
  const Array* array_of(NodeId id) const;
  /// Null unless the elements of such vectors are groups with labels.
  const Grouping* grouping(ir::SizeId size) const { return find_grouping(data_.groupings(), size); }

  /// The elements of its operands that an operation reads for one position of its result.
  std::vector<Element> sources(const array::Node& operation, std::size_t position) const;
  /// The inverse: the positions of an operation's result that read an element.
  std::vector<std::size_t> readers(const array::Node& operation, Element source) const;
  /// Whether the element is one of that value's.
  bool belongs_to(Element element, NodeId value) const { return element.node == origins_[value]; }

 private:
  std::size_t points_to(NodeId index, std::size_t row) const;
  std::vector<std::size_t> rows_pointing_to(NodeId index, std::size_t position) const;

  const Evaluation& evaluation_;
  const array::Graph& source_;
  ir::Lowered lowered_;
  ResolvedInputs data_;
  SizeValues sizes_;
  std::vector<NodeId> origins_;  ///< By node: the one whose value it passes on, or itself.
  std::vector<bool> is_computed_;
};

/// `name` for a scalar, and else `name[position]`.
std::string element_name(const Variable& variable, std::size_t position);
/// The same for a position in the flat parameter vector.
std::string parameter_name(const Model& model, std::size_t flat_position);

}  // namespace vecfuse::api
