#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "ir/lower/context.hpp"

// Arrays as scalars and vectors of the vector IR. Lowering and the library's array functions are written in these
// operations, which check nothing: the array graph has done that. An axis of length 1 broadcasts.
namespace vecfuse::ir {

using array::Axes;
using array::consecutive_axes;

/// Each axis is in one of the two lists, and in each the last runs fastest.
struct Layout {
  Axes unrolled;
  Axes flat;

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// A lowered array has a piece for each position along its unrolled axes, whose lengths are constants. A piece is a
/// vector over the flat axes, or a scalar if there are none.
struct Tensor {
  LoweringContext* context;
  Shape shape;
  Layout layout;
  std::vector<Value> pieces;

  std::size_t rank() const { return shape.size(); }
  bool varies() const;
  bool is_unrolled(std::size_t axis) const;
  /// The product of the lengths of some axes.
  Size count(const Axes& axes) const;
  /// Of each piece.
  SizeId piece_size() const;
  /// By axis: a piece's position along it, or 0 if it is flat.
  std::vector<std::int64_t> coordinates(std::size_t piece) const;
  std::size_t piece_at(std::span<const std::int64_t> coordinates) const;
  /// By axis: the step in a piece, or 0 if it is unrolled or has length 1.
  Shape strides() const;
};

// ---- Layouts (tensor.cpp) ----

/// From one vector in which the last axis runs fastest, or from a scalar that fills it.
Tensor from_flat(LoweringContext& context, Value flat, Shape shape);
Value to_flat(const Tensor& t);
/// With new first axes, if it has too few.
Tensor with_rank(Tensor t, std::size_t rank);
Tensor iota(LoweringContext& context, const Size& length);

/// Short axes are unrolled, as are those in `keep` if they fit, and the longest of the rest runs fastest.
Layout choose_layout(LoweringContext& context, const Shape& shape, const Axes& keep = {});
/// A layout that unrolls just these axes, and keeps the order of the others after any that it joins.
Layout layout_unrolling(const Tensor& t, const Axes& unrolled);
Tensor arrange(const Tensor& t, const Layout& layout);
/// With its short axes unrolled, as work along an axis wants.
Tensor unroll(const Tensor& t);
/// The pieces that `t` has when it is broadcast to a shape and a layout. One that is the same throughout is a scalar.
std::vector<Value> pieces_in(const Tensor& t, const Shape& shape, const Layout& layout);
/// Fills up the pieces that are scalars.
Tensor assemble(LoweringContext& context, Shape shape, Layout layout, std::vector<Value> pieces);
Shape common_shape(std::span<const Tensor> operands);

/// An elementwise function, with broadcasting.
Tensor map_all(std::span<const Tensor> operands, const std::function<Value(std::span<const Value>)>& function);
template <class Function, class... Tensors>
Tensor map(Function function, const Tensors&... operands) {
  return map_all(std::array{operands...}, [&](std::span<const Value> values) -> Value {
    return [&]<std::size_t... k>(std::index_sequence<k...>) {
      return function(values[k]...);
    }(std::index_sequence_for<Tensors...>());
  });
}

/// `result`, whose logarithm is `of_logs(log(operand))` if the operand is a link. That is computed only if it is asked
/// for.
Tensor with_logarithm(Tensor result, const Tensor& operand, std::function<Tensor(const Tensor&)> of_logs);

// ---- Moving elements (rearrange.cpp) ----

/// Axis k of the result is `axes[k]` of `t`.
Tensor transpose(const Tensor& t, const Axes& axes);
Tensor reshape(const Tensor& t, const Shape& shape);
Tensor insert_axis(const Tensor& t, std::size_t axis);
/// It has length 1.
Tensor drop_axis(const Tensor& t, std::size_t axis);
Tensor broadcast_to(const Tensor& t, const Shape& shape);
Tensor slice(const Tensor& t, std::size_t axis, const Size& begin, const Size& count, std::int64_t step = 1);
Tensor concat(std::span<const Tensor> parts, std::size_t axis);

// ---- Indices (indexing.cpp). Positions are in range, and but for `pick` depend on data alone. ----

/// One index for each of `axes`. Their common axes stand among the other axes of `t` from `at` on.
Tensor take(const Tensor& t, const Axes& axes, std::span<const Tensor> indices, std::size_t at);
/// `function(t)`, for one that works on each line along the last axis and keeps the other axes. If the lines are taken
/// from fewer, it works on those.
Tensor on_lines(const Tensor& t, const std::function<Tensor(const Tensor&)>& function);
/// Whether they are.
bool repeats_lines(const Tensor& t);
/// One element of each line along the last axis. `position` broadcasts with the other axes.
Tensor pick(const Tensor& t, const Tensor& position);
/// The first axes of `t` are those of the index, and become one.
Tensor scatter_add(const Tensor& t, const Tensor& index, const Size& groups);

// ---- Work along axes (reductions.cpp). A reduction keeps its axes, with length 1. ----

Tensor sum(const Tensor& t, const Axes& axes);
/// By an associative op of two operands.
Tensor reduce(const Tensor& t, const Axes& axes, Op op, double identity);
Tensor cumsum(const Tensor& t, std::size_t axis, bool backwards = false);
Tensor matmul(const Tensor& a, const Tensor& b);

}  // namespace vecfuse::ir
