#include <algorithm>
#include <numeric>

#include "ir/lower/tensor.hpp"
#include "ir/vector/fold.hpp"

namespace vecfuse::ir {
namespace {

/// Makes `t` broadcast against an array that has so many axes after those of `t`.
Tensor followed_by(Tensor t, std::size_t axes) {
  for (; axes > 0; --axes) t = insert_axis(t, t.rank());
  return t;
}

/// A flat position, as the sum of a position along each axis times its stride.
class FlatPosition {
 public:
  void add(const Tensor& along, const Size& stride) {
    Graph& graph = along.context->graph();
    const Tensor term = map([&](Value at) { return at * graph.count(graph.size_id(stride)); }, along);
    terms_ = {terms_.empty() ? term : map(std::plus(), terms_[0], term)};
  }
  const Tensor& total() const { return terms_[0]; }

 private:
  std::vector<Tensor> terms_;
};

Value gather(LoweringContext& context, Value source, Value positions) {
  if (const std::optional<double> at = constant_of(positions))
    return context.view(source, {static_cast<std::int64_t>(*at)});
  Graph& graph = context.graph();
  const SizeId size = size_of(positions) == kScalar ? graph.size_id(1) : size_of(positions);
  const Value gathered = make(graph, {.op = Op::Gather, .size = size}, source,
                              context.as_index(broadcast(graph, positions, size), size_of(source)));
  return slice_at(gathered, 0, size_of(positions));
}

}  // namespace

Tensor take(const Tensor& t, const Axes& axes, std::span<const Tensor> indices, std::size_t at) {
  LoweringContext& context = *t.context;
  const Shape of_indices = common_shape(indices);
  Tensor result{&context, {}, {}, {}};
  std::vector<std::pair<std::size_t, std::size_t>> others;  // An axis of `t`, and what it is in the result.
  Axes keep;
  for (std::size_t axis = 0; axis < t.rank(); ++axis) {
    if (std::ranges::count(axes, axis) > 0) continue;
    others.emplace_back(axis, others.size() + (others.size() < at ? 0 : of_indices.size()));
    result.shape.push_back(t.shape[axis]);
    if (t.is_unrolled(axis)) keep.push_back(others.back().second);
  }
  result.shape.insert(result.shape.begin() + static_cast<std::ptrdiff_t>(at), of_indices.begin(), of_indices.end());
  result.layout = choose_layout(context, result.shape, keep);

  Axes unrolled;
  for (const auto& [axis, becomes] : others)
    if (result.is_unrolled(becomes)) unrolled.push_back(axis);
  const Tensor source = arrange(t, layout_unrolling(t, unrolled));
  Shape strides = source.strides();
  FlatPosition position;
  for (std::size_t k = 0; k < axes.size(); ++k) {
    // Even along an axis of length 1 the index is read, so that it is checked.
    position.add(followed_by(indices[k], others.size() - at), t.shape[axes[k]] == 1 ? 1 : strides[axes[k]]);
  }
  for (const auto& [axis, becomes] : others) {
    if (!source.is_unrolled(axis))
      position.add(followed_by(iota(context, t.shape[axis]), result.rank() - 1 - becomes), strides[axis]);
  }

  const std::vector<Value> positions = pieces_in(position.total(), result.shape, result.layout);
  for (std::size_t piece = 0; piece < positions.size(); ++piece) {
    std::vector<std::int64_t> coordinates(t.rank());
    for (const auto& [axis, becomes] : others) coordinates[axis] = result.coordinates(piece)[becomes];
    result.pieces.push_back(gather(context, source.pieces[source.piece_at(coordinates)], positions[piece]));
  }
  return assemble(context, result.shape, result.layout, result.pieces);
}

Tensor pick(const Tensor& t, const Tensor& position) {
  LoweringContext& context = *t.context;
  const std::size_t last = t.rank() - 1;
  const Tensor lines = unroll(t);
  if (lines.is_unrolled(last) || position.varies() || !context.sizes().is_at_least(t.shape[last], 1)) {
    const auto only = [](Value x, Value here, Value wanted) { return select(here == wanted, x, 0); };
    const Tensor masked = map(only, lines, iota(context, t.shape[last]), followed_by(position, 1));
    return drop_axis(sum(masked, {masked.rank() - 1}), masked.rank() - 1);
  }
  Axes axes(t.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::vector<Tensor> indices;
  indices.reserve(t.rank());
  for (std::size_t axis = 0; axis < last; ++axis)
    indices.push_back(followed_by(iota(context, t.shape[axis]), last - 1 - axis));
  indices.push_back(position);
  return take(lines, axes, indices, 0);
}

Tensor scatter_add(const Tensor& t, const Tensor& index, const Size& groups) {
  LoweringContext& context = *t.context;
  Graph& graph = context.graph();
  const std::size_t first = index.rank();
  Axes unrolled = unroll(t).layout.unrolled;
  std::erase_if(unrolled, [first](std::size_t axis) { return axis < first; });
  const Tensor source = arrange(t, layout_unrolling(t, unrolled));

  Tensor result{&context, {groups}, {{}, {0}}, {}};
  result.shape.insert(result.shape.end(), t.shape.begin() + static_cast<std::ptrdiff_t>(first), t.shape.end());
  for (const std::size_t axis : unrolled) result.layout.unrolled.push_back(axis + 1 - first);
  for (const std::size_t axis : source.layout.flat)
    if (axis >= first) result.layout.flat.push_back(axis + 1 - first);
  const Shape strides = result.strides();
  FlatPosition position;
  position.add(followed_by(index, t.rank() - first), groups == 1 ? 1 : strides[0]);
  for (const std::size_t axis : std::span(result.layout.flat).subspan(1))
    position.add(followed_by(iota(context, result.shape[axis]), result.rank() - 1 - axis), strides[axis]);

  const SizeId rows = graph.size_id(source.count(source.layout.flat));
  const Value positions = broadcast(graph, pieces_in(position.total(), t.shape, source.layout)[0], rows);
  const Value by = context.as_index(positions, result.piece_size());
  for (const Value piece : source.pieces)
    result.pieces.push_back(
        make(graph, {.op = Op::ScatterAdd, .size = result.piece_size()}, broadcast(graph, piece, rows), by));
  return result;
}

}  // namespace vecfuse::ir
