#include <algorithm>

#include "ir/lower/tensor.hpp"
#include "ir/vector/fold.hpp"

namespace vecfuse::ir {

/// `result` is `source[indices..., :]`. What needs less than whole rows goes back to the source, and leaves that
/// unused.
struct TakenRows {
  Tensor source;
  std::vector<Tensor> indices;
  Tensor result;
};

namespace {

const TakenRows* taken_rows(const Tensor& t) {
  const auto found = t.context->taken_rows.find(t.context->graph().id(t.pieces[0]));
  if (found == t.context->taken_rows.end()) return nullptr;
  const Tensor& known = found->second->result;
  const bool is_same =
      known.shape == t.shape && known.layout == t.layout && std::ranges::equal(known.pieces, t.pieces, identical);
  return is_same ? found->second.get() : nullptr;
}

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
  // One gather serves all the steps of a scan, whose adjoints would each be a whole vector.
  if (context.depth(positions) > context.depth(source))
    return context.by_steps(positions, [&](Value all) { return gather(context, source, all); });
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
  const Shape strides = source.strides();
  FlatPosition position;
  for (std::size_t k = 0; k < axes.size(); ++k)
    position.add(followed_by(indices[k], others.size() - at), strides[axes[k]]);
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
  result = assemble(context, result.shape, result.layout, result.pieces);
  if (at == 0 && axes == consecutive_axes(t.rank() - 1)) {
    context.taken_rows[context.graph().id(result.pieces[0])] =
        std::make_shared<TakenRows>(TakenRows{t, {indices.begin(), indices.end()}, result});
  }
  return result;
}

bool repeats_lines(const Tensor& t) {
  const TakenRows* rows = taken_rows(t);
  return rows != nullptr && t.context->sizes().is_at_least(t.count(consecutive_axes(t.rank() - 1)),
                                                           rows->source.count(consecutive_axes(rows->indices.size())));
}

Tensor on_lines(const Tensor& t, const std::function<Tensor(const Tensor&)>& function) {
  if (!repeats_lines(t)) return function(t);
  const TakenRows rows = *taken_rows(t);
  return take(function(rows.source), consecutive_axes(rows.indices.size()), rows.indices, 0);
}

Tensor pick(const Tensor& t, const Tensor& position) {
  LoweringContext& context = *t.context;
  const bool can_gather = !position.varies() && context.sizes().is_at_least(t.shape.back(), 1);
  if (const TakenRows* rows = can_gather ? taken_rows(t) : nullptr) {
    auto [source, indices, result] = *rows;
    indices.push_back(position);
    return take(source, consecutive_axes(source.rank()), indices, 0);
  }
  const std::size_t last = t.rank() - 1;
  const Tensor lines = unroll(t);
  if (lines.is_unrolled(last) || !can_gather) {
    const auto only = [](Value x, Value here, Value wanted) { return select(here == wanted, x, 0); };
    const Tensor masked = map(only, lines, iota(context, t.shape[last]), followed_by(position, 1));
    return with_logarithm(drop_axis(sum(masked, {masked.rank() - 1}), masked.rank() - 1), lines,
                          [position](const Tensor& logs) { return pick(logs, position); });
  }
  std::vector<Tensor> indices;
  indices.reserve(t.rank());
  for (std::size_t axis = 0; axis < last; ++axis)
    indices.push_back(followed_by(iota(context, t.shape[axis]), last - 1 - axis));
  indices.push_back(position);
  return take(lines, consecutive_axes(t.rank()), indices, 0);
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
