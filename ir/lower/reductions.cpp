// Along a flat axis, what the vector IR has no op for is composed of slices, in a logarithmic number of steps. That
// needs no further derivative rule, and runs on every back end.

#include <algorithm>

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
  // A transposed matrix of the data is the same input, used from the other side.
  const bool is_transposed = matrix.layout == Layout{{}, {1, 0}};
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
  constexpr std::int64_t kFewColumns = 4;
  return !matrix.is_unrolled(matrix_inner) || length.constant() > kFewColumns;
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
  if (b.rank() == 1) {
    const Tensor terms = map(std::multiplies(), a, b);
    return drop_axis(sum(terms, {last}), last);
  }
  const Tensor terms = map(std::multiplies(), insert_axis(a, a.rank()), last == 0 ? b : insert_axis(b, b.rank() - 2));
  return drop_axis(sum(terms, {terms.rank() - 2}), terms.rank() - 2);
}

}  // namespace vecfuse::ir
