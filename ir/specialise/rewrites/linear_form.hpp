#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ir/specialise/rewrites/row_work.hpp"

namespace vecfuse::ir {

/// `coefficient * column`, or `(matrix @ coefficient) * column`, with a sign. The column is 1 or a vector of data.
/// Without a matrix, the coefficient is a scalar or a row-local vector.
struct Term {
  Value coefficient;
  Value column = 1;
  std::optional<Value> matrix{};
  double sign = 1;      ///< Apart from the coefficient, where it would cost each call an instruction.
  Value remainder = 0;  ///< What rounding took from a coefficient that is a sum which the program does not compute.

  /// Its coefficient is data.
  bool is_known(Graph& graph) const { return !matrix && !differs_by_row() && !graph.node(coefficient).varies; }
  bool differs_by_row() const { return !matrix && size_of(coefficient) != kScalar; }
};

/// A vector as a sum of terms.
struct LinearForm {
  std::vector<Term> terms;
  /// Some coefficient or column is rounded in a way that the program's own work is not.
  bool is_regrouped = false;
  /// A sum was multiplied out by something that varies. Where that sum cancels, as `x - m` may, the terms are far
  /// larger than anything that the program rounds.
  bool is_expanded = false;
};

using MaybeForm = std::optional<LinearForm>;

/// Finds how vectors depend linearly on columns of data.
class LinearForms {
 public:
  LinearForms(BoundData& data, RowWork& rows) : data_(data), graph_(data.graph()), rows_(rows) {}

  /// Work that is not linear becomes a coefficient, so there is a form unless that work is not row-local.
  const MaybeForm& of(Value value);

 private:
  MaybeForm opaque(Value value);
  MaybeForm expand(const Node& node);
  MaybeForm quotient(LinearForm form, Value divisor);
  MaybeForm logarithm(const Node& argument);
  bool may_copy(const LinearForm& form);
  MaybeForm picked(LinearForm form, const Node& node);
  MaybeForm running_sum(LinearForm form, const Node& node);
  MaybeForm padded(LinearForm form, const Node& node, std::size_t part);

  BoundData& data_;
  Graph& graph_;
  RowWork& rows_;
  std::map<NodeId, MaybeForm> forms_;
  std::size_t columns_copied_ = 0;
};

}  // namespace vecfuse::ir
