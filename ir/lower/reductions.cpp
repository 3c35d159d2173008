// Along a flat axis, what the vector IR has no op for is composed of slices, in a logarithmic number of steps. That
// needs no further derivative rule, and runs on every back end.

#include <algorithm>

#include "ir/lower/algebra.hpp"
#include "ir/lower/tensor.hpp"
#include "ir/vector/fold.hpp"

namespace vecfuse::ir {
namespace {

Tensor reduce_unrolled(const Tensor& t, std::size_t axis, Op op) {
  Tensor result{t.context, t.shape, t.layout, {}};
  result.shape[axis] = 1;
  for (std::size_t piece = 0; piece < t.pieces.size(); ++piece) {
    const std::vector<std::int64_t> coordinates = t.coordinates(piece);
    if (coordinates[axis] == 0) {
      result.pieces.push_back(t.pieces[piece]);
    } else {
      Value& total = result.pieces[result.piece_at(coordinates)];
      // Zeros, which masks leave, would hide a link from its logarithm.
      if (op == Op::Add && constant_of(t.pieces[piece]) == 0) continue;
      total = op == Op::Add && constant_of(total) == 0 ? t.pieces[piece] : apply(op, total, t.pieces[piece]);
    }
  }
  return result;
}

/// Without its pieces.
Tensor reduced_over_flat(const Tensor& t, const Axes& axes) {
  Tensor result{t.context, t.shape, t.layout, {}};
  for (const std::size_t axis : axes) {
    if (std::erase(result.layout.flat, axis) == 0) continue;
    result.shape[axis] = 1;
    result.layout.unrolled.insert(std::ranges::find_if(result.layout.unrolled, [axis](auto k) { return k > axis; }),
                                  axis);
  }
  return result;
}

/// Pieces whose slowest axis is the one to work along, so that a range of it is a slice.
class Lines {
 public:
  Lines(const Tensor& t, std::size_t axis) : tensor(t), length(t.shape[axis]) {
    Layout layout = t.layout;
    std::erase(layout.flat, axis);
    stride_ = t.count(layout.flat);
    layout.flat.insert(layout.flat.begin(), axis);
    tensor = arrange(t, layout);
  }

  Value range(Value piece, const Size& begin, const Size& end) const {
    Graph& graph = tensor.context->graph();
    return slice_at(piece, begin * stride_, graph.size_id((end - begin) * stride_));
  }
  Value joined(Value a, Value b) const { return join(tensor.context->graph(), std::array{a, b}); }
  bool has_at_least(std::int64_t count) const { return tensor.context->sizes().is_at_least(length, count); }

  Tensor tensor;
  Size length;

 private:
  Size stride_;
};

Tensor reduce_flat(const Tensor& t, std::size_t axis, Op op, double identity) {
  constexpr std::int64_t kRadix = 8;
  const Lines lines(t, axis);
  std::int64_t power = 1;
  while (lines.has_at_least(2 * power)) power *= 2;
  const Size excess = lines.length - power;
  Tensor result = reduced_over_flat(lines.tensor, {axis});
  for (Value piece : lines.has_at_least(1) ? lines.tensor.pieces : std::vector<Value>()) {
    // First down to a power of two. A maximum may see an element twice.
    if (op == Op::Max) {
      piece = max(lines.range(piece, 0, power), lines.range(piece, excess, lines.length));
    } else if (excess != 0) {
      piece = lines.joined(apply(op, lines.range(piece, 0, excess), lines.range(piece, power, lines.length)),
                           lines.range(piece, excess, power));
    }
    for (std::int64_t count = power; count > 1;) {
      const std::int64_t part = std::max<std::int64_t>(count / kRadix, 1);
      Value total = lines.range(piece, 0, part);
      for (std::int64_t at = part; at < count; at += part) total = apply(op, total, lines.range(piece, at, at + part));
      piece = total;
      count = part;
    }
    result.pieces.push_back(piece);
  }
  result.pieces.resize(t.pieces.size(), identity);
  return assemble(*t.context, result.shape, result.layout, result.pieces);
}

bool reduces_all_flat(const Tensor& t, const Axes& axes) {
  return std::ranges::all_of(t.layout.flat, [&](auto k) { return t.shape[k] == 1 || std::ranges::count(axes, k) > 0; });
}

/// Along its flat axes, each piece gives a scalar.
Tensor reduce_pieces(const Tensor& t, Op reduction) {
  Tensor result = reduced_over_flat(t, t.layout.flat);
  for (const Value piece : t.pieces) result.pieces.push_back(apply(reduction, piece));
  return result;
}

Tensor sum_flat(const Tensor& t, const Axes& axes) {
  Tensor result = reduced_over_flat(t, axes);
  if (result.shape == t.shape) return t;
  LoweringContext& context = *t.context;
  // No variant makes a scatter quick in a body.
  if (context.is_in_body() && context.multiplies_by_kernel() && t.layout.flat.size() == 2 &&
      result.layout.flat.size() == 1) {
    const bool sums_rows = result.layout.flat[0] == t.layout.flat[1];
    const Shape shape{t.shape[t.layout.flat[0]], t.shape[t.layout.flat[1]]};
    const Tensor ones = from_flat(context, 1, sums_rows ? Shape{1, shape[0]} : Shape{shape[1], 1});
    for (const Value piece : t.pieces) {
      const Tensor matrix = from_flat(context, piece, shape);
      result.pieces.push_back(to_flat(sums_rows ? multiply_by_kernel(ones, matrix) : multiply_by_kernel(matrix, ones)));
    }
    return result;
  }
  const Shape strides = result.strides();
  View targets;
  for (const std::size_t axis : t.layout.flat) targets.axes.push_back({t.shape[axis], strides[axis]});
  const Value index = context.as_index(context.positions(targets), result.piece_size());
  for (const Value piece : t.pieces)
    result.pieces.push_back(make(context.graph(), {.op = Op::ScatterAdd, .size = result.piece_size()}, piece, index));
  return result;
}

/// `matrix @ t` or `t @ matrix`, for each line of `t` along `inner`. All its other axes are unrolled.
Tensor multiply_lines(const Tensor& matrix, std::size_t matrix_inner, const Tensor& t, std::size_t inner) {
  LoweringContext& context = *t.context;
  // A transposed matrix of the data is the same input, used from the other side. One that bind computes gets its longer
  // axis as its rows, which loops fuse over and the rewrites shorten.
  const bool is_transposed = context.is_viewed_at_bind(matrix.pieces[0])
                                 ? matrix.layout == Layout{{}, {1, 0}}
                                 : !context.sizes().is_at_least(matrix.shape[0], matrix.shape[1]);
  const Tensor stored = is_transposed ? transpose(matrix, {1, 0}) : matrix;
  const Value input = context.as_matrix(to_flat(stored), stored.shape[0], stored.shape[1]);
  const Op op = (matrix_inner == 1) != is_transposed ? Op::MatVec : Op::VecMat;
  Tensor result = arrange(t, {t.rank() == 1 ? Axes() : Axes{1 - inner}, {inner}});
  result.shape[inner] = matrix.shape[1 - matrix_inner];
  for (Value& piece : result.pieces)
    piece = make(context.graph(), {.op = op, .size = result.piece_size()}, piece, input);
  return std::ssize(result.pieces) <= kMostPieces ? result : arrange(result, layout_unrolling(result, {}));
}

bool multiplies_lines(const Tensor& matrix, std::size_t matrix_inner, const Tensor& t, std::size_t inner) {
  if (matrix.rank() != 2 || t.rank() > 2 || matrix.varies()) return false;
  const Size lines = t.rank() == 1 ? 1 : t.shape[1 - inner];
  const std::int64_t most = t.context->most_pieces() > 1 ? kMostProducts : 1;
  if (!lines.is_constant() || lines.constant() < 1 || lines.constant() > most) return false;
  // A short inner axis makes a chain of multiply-adds, which is better for many lines, or if its columns are at hand.
  KnownSizes& sizes = t.context->sizes();
  const Size& length = matrix.shape[matrix_inner];
  if (t.rank() == 2 && length.is_constant() && sizes.is_short(length.constant(), 1) &&
      (lines.constant() > kMostPieces || !sizes.is_at_least(matrix.shape[1 - matrix_inner], lines)))
    return false;
  // Each product with a vector reads the whole matrix again. But over tall data those fuse with the work on each row,
  // use threads, and can be rewritten.
  constexpr std::int64_t kTall = 8;
  if (t.context->multiplies_by_kernel() && lines.constant() > kAlwaysShort &&
      sizes.is_at_least(length, kAlwaysShort + 1) &&
      (lines.constant() > kMostPieces || !sizes.is_at_least(matrix.shape[1 - matrix_inner], kTall * length)))
    return false;
  constexpr std::int64_t kFewColumns = 4;
  return !matrix.is_unrolled(matrix_inner) || length.constant() > kFewColumns;
}

/// Whether vector ops would need an index for each term of the product, or much code for short loops.
bool needs_kernel(const Tensor& left, const Tensor& right) {
  LoweringContext& context = *left.context;
  if (!context.multiplies_by_kernel()) return false;
  const Shape terms = common_shape(std::array{insert_axis(left, left.rank()), insert_axis(right, right.rank() - 2)});
  const Axes flat = choose_layout(context, terms).flat;
  const auto flat_cores = std::ranges::count_if(flat, [&](std::size_t axis) { return axis + 3 >= terms.size(); });
  const bool has_flat_batch = flat_cores < std::ssize(flat);
  if (flat_cores + (has_flat_batch ? 1 : 0) > 1) return true;
  return std::ranges::all_of(std::span(terms).last(3), [](const Size& length) {
    return length.is_constant() && length.constant() > kSmallOrder;
  });
}

bool has_few_elements(const Tensor& t) {
  const Size count = array::element_count(t.shape);
  return count.is_constant() && count.constant() > 0 && count.constant() <= kMostScalars;
}

/// The sum of each column times its row. Unlike all the terms at once, each of those is few enough to be scalars.
Tensor add_outer_products(const Tensor& left, const Tensor& right) {
  const auto term = [&](std::int64_t k) {
    return map(std::multiplies(), slice(left, left.rank() - 1, k, 1), slice(right, right.rank() - 2, k, 1));
  };
  Tensor total = term(0);
  for (std::int64_t k = 1; k < left.shape.back().constant(); ++k) total = map(std::plus(), total, term(k));
  return total;
}

}  // namespace

Tensor sum(const Tensor& t, const Axes& axes) {
  Tensor result = reduces_all_flat(t, axes) ? t : unroll(t);
  if (reduces_all_flat(result, axes)) result = reduce_pieces(result, Op::Sum);
  for (const std::size_t axis : axes)
    if (result.is_unrolled(axis)) result = reduce_unrolled(result, axis, Op::Add);
  return sum_flat(result, axes);
}

Tensor reduce(const Tensor& t, const Axes& axes, Op op, double identity) {
  Tensor result = reduces_all_flat(t, axes) ? t : unroll(t);
  for (const std::size_t axis : axes)
    if (result.is_unrolled(axis)) result = reduce_unrolled(result, axis, op);
  if (op == Op::Max && reduces_all_flat(result, axes)) return reduce_pieces(result, Op::Maximum);
  for (const std::size_t axis : axes)
    if (!result.is_unrolled(axis)) result = reduce_flat(result, axis, op, identity);
  return result;
}

Tensor cumsum(const Tensor& t, std::size_t axis, bool backwards) {
  Tensor result = unroll(t);
  if (result.is_unrolled(axis)) {
    for (std::size_t k = 0; k < result.pieces.size(); ++k) {
      const std::size_t piece = backwards ? result.pieces.size() - 1 - k : k;
      std::vector<std::int64_t> previous = result.coordinates(piece);
      previous[axis] += backwards ? 1 : -1;
      if (previous[axis] >= 0 && previous[axis] < t.shape[axis].constant())
        result.pieces[piece] = result.pieces[result.piece_at(previous)] + result.pieces[piece];
    }
    return result;
  }
  if (reduces_all_flat(result, {axis})) {
    for (Value& piece : result.pieces) piece = apply(backwards ? Op::ReverseCumsum : Op::Cumsum, piece);
    return result;
  }
  // Each step doubles the number of terms in each sum.
  Lines lines(result, axis);
  for (std::int64_t distance = 1; lines.has_at_least(distance + 1); distance *= 2) {
    const Size rest = lines.length - distance;
    for (Value& piece : lines.tensor.pieces) {
      const Value sums = lines.range(piece, 0, rest) + lines.range(piece, distance, lines.length);
      piece = backwards ? lines.joined(sums, lines.range(piece, rest, lines.length))
                        : lines.joined(lines.range(piece, 0, distance), sums);
    }
  }
  return lines.tensor;
}

Tensor matmul(const Tensor& a, const Tensor& b) {
  const std::size_t last = a.rank() - 1;
  if (multiplies_lines(a, 1, b, 0)) return multiply_lines(a, 1, b, 0);
  if (multiplies_lines(b, 0, a, last)) return multiply_lines(b, 0, a, last);
  if (last > 0 && b.rank() > 1 && a.context->is_in_body() && a.context->most_pieces() > 1 && has_few_elements(a) &&
      has_few_elements(b))
    return add_outer_products(a, b);
  const Tensor left = last == 0 ? insert_axis(a, 0) : a;
  const Tensor right = b.rank() == 1 ? insert_axis(b, 1) : b;
  if (needs_kernel(left, right)) {
    Tensor product = multiply_by_kernel(left, right);
    if (last == 0) product = drop_axis(product, product.rank() - 2);
    return b.rank() == 1 ? drop_axis(product, product.rank() - 1) : product;
  }
  if (b.rank() == 1) {
    const Tensor terms = map(std::multiplies(), a, b);
    return drop_axis(sum(terms, {last}), last);
  }
  const Tensor terms = map(std::multiplies(), insert_axis(a, a.rank()), last == 0 ? b : insert_axis(b, b.rank() - 2));
  return drop_axis(sum(terms, {terms.rank() - 2}), terms.rank() - 2);
}

}  // namespace vecfuse::ir
