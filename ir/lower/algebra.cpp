#include "ir/lower/algebra.hpp"

#include <algorithm>

#include "ir/vector/matrices.hpp"

namespace vecfuse::ir {
namespace {

using Kind = Dense::Kind;

Axes operator+(Axes a, const Axes& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Shape without_last(Shape shape, std::size_t axes) {
  shape.resize(shape.size() - axes);
  return shape;
}

/// An array as a batch of matrices, whose rows and columns may each stand for several axes.
struct Grouped {
  Axes batch;
  Axes rows;
  Axes columns;

  Layout layout(bool is_transposed) const {
    return {{}, is_transposed ? batch + columns + rows : batch + rows + columns};
  }

  /// Whether only the transposes lie in memory as they are, once the pieces are joined.
  bool is_transposed(const Tensor& t) const {
    const auto own = [&t](Axes axes) {
      std::erase_if(axes, [&t](std::size_t axis) { return t.shape[axis] == 1; });
      return axes;
    };
    const Axes flat = own(t.layout.flat);
    const auto needs_no_gather = [&](bool transposes) {
      const Axes order = own(layout(transposes).flat);
      return std::equal(flat.rbegin(), flat.rend(), order.rbegin());
    };
    return !needs_no_gather(false) && needs_no_gather(true);
  }

  Value flat(const Tensor& t, bool transposes) const { return arrange(t, layout(transposes)).pieces[0]; }
};

/// The kernels that take a batch of square matrices.
class Squares {
 public:
  Squares(const Tensor& a, const std::string& name)
      : context_(*a.context), name_(name), matrix_(to_flat(a)), shape_(a.shape) {}

  /// The matrices go before the other operands.
  Values run(Dense dense, Values operands = {}) const {
    dense.batch = array::element_count(without_last(shape_, 2));
    dense.rows = shape_.back();
    operands.insert(operands.begin(), matrix_);
    return call(context_.graph(), name_, dense, std::move(operands));
  }

  Value factor(Structure structure) const {
    if (structure == Structure::Positive) return run({Kind::Cholesky})[0];
    return structure == Structure::General ? run({Kind::Lu})[0] : matrix_;
  }

  /// With `core` axes of the matrices' own.
  Tensor shaped(Value result, std::size_t core) const {
    return from_flat(context_, result, without_last(shape_, 2 - core));
  }

 private:
  LoweringContext& context_;
  const std::string& name_;
  Value matrix_;
  Shape shape_;
};

}  // namespace

Tensor transposed(const Tensor& a) {
  return transpose(a, consecutive_axes(a.rank() - 2) + Axes{a.rank() - 1, a.rank() - 2});
}

Tensor diagonal(const Tensor& a) {
  const std::size_t last = a.rank() - 1;
  if (a.shape[last] == 1) return drop_axis(a, last);
  Tensor source = small::fits(a) ? unroll(a) : a;
  const bool is_unrolled = source.is_unrolled(last - 1) && source.is_unrolled(last);
  if (!is_unrolled) {
    Axes others = source.layout.unrolled;
    std::erase_if(others, [last](std::size_t axis) { return axis + 1 >= last; });
    source = arrange(source, layout_unrolling(source, others));
  }
  Tensor result{a.context, without_last(a.shape, 1), source.layout, {}};
  std::erase(is_unrolled ? result.layout.unrolled : result.layout.flat, last);
  Shape strides = source.strides();
  strides[last - 1] = strides[last - 1] + strides[last];
  View view;
  for (const std::size_t axis : result.layout.flat) view.axes.push_back({a.shape[axis], strides[axis]});
  for (std::int64_t piece = 0; piece < result.count(result.layout.unrolled).constant(); ++piece) {
    std::vector<std::int64_t> at = result.coordinates(static_cast<std::size_t>(piece));
    at.push_back(at.back());
    result.pieces.push_back(a.context->view(source.pieces[source.piece_at(at)], view));
  }
  return assemble(*a.context, result.shape, result.layout, result.pieces);
}

Tensor diag_matrix(const Tensor& v) {
  const Tensor k = iota(*v.context, v.shape.back());
  return map([](Value i, Value j, Value x) { return select(i == j, x, 0); }, insert_axis(k, 1), k,
             insert_axis(v, v.rank() - 1));
}

Tensor mirrored(const Tensor& a, const std::string& name) {
  if (small::fits(a)) return small::mirrored(a);
  const Squares squares(a, name);
  return squares.shaped(squares.run({.kind = Kind::Blend, .shares = reading(Structure::Positive)})[0], 2);
}

Tensor cholesky(const Tensor& a, const std::string& name) {
  if (small::fits(a)) return small::cholesky(a);
  const Squares squares(a, name);
  return squares.shaped(squares.factor(Structure::Positive), 2);
}

Tensor solve_lines(Structure structure, const Tensor& a, const Tensor& b, const std::string& name) {
  if (small::fits(a)) return small::solve_lines(structure, a, b);
  const Tensor lines{a.context, without_last(a.shape, 1)};
  const Tensor right = broadcast_to(b, common_shape(std::array{lines, b}));
  const std::size_t last = right.rank() - 1;
  const Tensor matrices = with_rank(a, last + 2);
  Grouped axes{.rows = {last}};
  for (std::size_t axis = 0; axis < last; ++axis)
    (matrices.shape[axis] == 1 ? axes.columns : axes.batch).push_back(axis);

  const bool transposes = right.varies() && axes.is_transposed(right);
  const Squares squares(a, name);
  const Dense solve{.kind = Kind::Solve,
                    .columns = right.count(axes.columns),
                    .structure = structure,
                    .transposes_right = transposes};
  return assemble(*a.context, right.shape, axes.layout(transposes),
                  squares.run(solve, {squares.factor(structure), axes.flat(right, transposes)}));
}

Tensor inverse(Structure structure, const Tensor& a, const std::string& name) {
  if (small::fits(a)) return small::inverse(structure, a);
  const Squares squares(a, name);
  return squares.shaped(squares.run({.kind = Kind::Inverse, .structure = structure}, {squares.factor(structure)})[0],
                        2);
}

Tensor log_determinant(Structure structure, const Tensor& a, const std::string& name) {
  if (small::fits(a)) return small::log_determinant(structure, a);
  const Squares squares(a, name);
  const Dense dense{.kind = Kind::LogDeterminant, .structure = structure};
  return squares.shaped(squares.run(dense, {squares.factor(structure)})[0], 0);
}

Eigensystem eigh(const Tensor& a, const std::string& name) {
  const Squares squares(a, name);
  const Values results = squares.run({Kind::Eigh});
  return {squares.shaped(results[0], 1), squares.shaped(results[1], 2)};
}

Tensor multiply_by_kernel(const Tensor& a, const Tensor& b) {
  const std::size_t last = std::max(a.rank(), b.rank()) - 1;
  const Tensor left = with_rank(a, last + 1);
  const Tensor right = with_rank(b, last + 1);
  // An axis that only one operand has joins its rows or its columns, so that the other is not repeated.
  Grouped axes;
  Shape shape = left.shape;
  for (std::size_t axis = 0; axis + 1 < last; ++axis) {
    Axes& if_right_has_it = left.shape[axis] == 1 ? axes.columns : axes.batch;
    (right.shape[axis] == 1 ? axes.rows : if_right_has_it).push_back(axis);
    if (shape[axis] == 1) shape[axis] = right.shape[axis];
  }
  // The same groups serve both operands, since each has the length 1 along the other's own axes.
  axes.rows.push_back(last - 1);
  axes.columns.push_back(last);
  shape[last] = right.shape[last];

  Dense product{.kind = Kind::Product,
                .batch = left.count(axes.batch),
                .rows = left.count(axes.rows),
                .depth = left.shape[last],
                .columns = right.count(axes.columns),
                .transposes_left = axes.is_transposed(left),
                .transposes_right = right.varies() && axes.is_transposed(right)};
  Values operands{axes.flat(left, product.transposes_left), axes.flat(right, product.transposes_right)};
  // The kernel's vectors run along the rows of the right operand, so those should be long and contiguous.
  const bool swaps = product.transposes_left && !a.context->sizes().is_at_least(product.columns, product.rows);
  if (swaps) {
    std::swap(operands[0], operands[1]);
    std::swap(product.rows, product.columns);
    product.transposes_left = !std::exchange(product.transposes_right, false);
  }
  return assemble(*a.context, shape, axes.layout(swaps), call(a.context->graph(), "@", product, operands));
}

}  // namespace vecfuse::ir
