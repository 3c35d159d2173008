#include "ir/lower/tensor.hpp"

#include <algorithm>
#include <memory>

#include "ir/vector/fold.hpp"

namespace vecfuse::ir {
namespace {

bool contains(const Axes& axes, std::size_t axis) { return std::ranges::count(axes, axis) > 0; }

Axes filtered(Axes axes, auto keeps) {
  std::erase_if(axes, std::not_fn(keeps));
  return axes;
}

/// Makes some unrolled axes the slowest flat ones.
Tensor join_axes(const Tensor& t, const Axes& axes) {
  Tensor ordered = t;
  const Axes kept = filtered(t.layout.unrolled, [&](std::size_t axis) { return !contains(axes, axis); });
  ordered.layout.unrolled = kept;
  ordered.layout.unrolled.insert(ordered.layout.unrolled.end(), axes.begin(), axes.end());
  for (std::size_t piece = 0; piece < t.pieces.size(); ++piece)
    ordered.pieces[piece] = t.pieces[t.piece_at(ordered.coordinates(piece))];

  Tensor joined{t.context, t.shape, {kept, axes}, {}};
  joined.layout.flat.insert(joined.layout.flat.end(), t.layout.flat.begin(), t.layout.flat.end());
  const auto run = static_cast<std::size_t>(t.count(axes).constant());
  for (std::size_t first = 0; first < t.pieces.size(); first += run)
    joined.pieces.push_back(join(t.context->graph(), std::span(ordered.pieces).subspan(first, run)));
  return joined;
}

/// The layout of the first operand that varies, if no operand would have to be moved or broadcast in a call.
std::optional<Layout> shared_layout(std::span<const Tensor> operands, const Shape& shape) {
  std::optional<Layout> layout;
  for (const Tensor& operand : operands) {
    if (array::element_count(operand.shape) == 1) continue;
    if (operand.shape != shape) return std::nullopt;
    if (!operand.varies()) continue;
    if (layout && operand.layout != *layout) return std::nullopt;
    layout = operand.layout;
  }
  return layout;
}

Layout layout_of_map(std::span<const Tensor> operands, const Shape& shape) {
  if (const std::optional<Layout> shared = shared_layout(operands, shape)) return *shared;
  Axes keep;
  for (const Tensor& operand : operands) {
    for (const std::size_t axis : operand.varies() ? operand.layout.unrolled : Axes())
      if (operand.shape[axis] != 1) keep.push_back(axis);
  }
  const Layout layout = choose_layout(*operands[0].context, shape, keep);
  const auto whole = std::ranges::find_if(operands, [&](const Tensor& t) { return t.shape == shape && t.varies(); });
  return whole != operands.end() ? layout_unrolling(*whole, layout.unrolled) : layout;
}

}  // namespace

bool Tensor::varies() const {
  return std::ranges::any_of(pieces, [this](Value piece) { return context->graph().node(piece).varies; });
}

bool Tensor::is_unrolled(std::size_t axis) const { return contains(layout.unrolled, axis); }

Size Tensor::count(const Axes& axes) const {
  Size product = 1;
  for (const std::size_t axis : axes) product = product * shape[axis];
  return product;
}

SizeId Tensor::piece_size() const {
  return layout.flat.empty() ? kScalar : context->graph().size_id(count(layout.flat));
}

std::vector<std::int64_t> Tensor::coordinates(std::size_t piece) const {
  std::vector<std::int64_t> coordinates(rank());
  auto rest = static_cast<std::int64_t>(piece);
  for (const std::size_t axis : Axes(layout.unrolled.rbegin(), layout.unrolled.rend())) {
    coordinates[axis] = rest % shape[axis].constant();
    rest /= shape[axis].constant();
  }
  return coordinates;
}

std::size_t Tensor::piece_at(std::span<const std::int64_t> coordinates) const {
  std::int64_t piece = 0;
  for (const std::size_t axis : layout.unrolled)
    if (shape[axis] != 1) piece = piece * shape[axis].constant() + coordinates[axis];
  return static_cast<std::size_t>(piece);
}

Shape Tensor::strides() const {
  Shape strides(rank());
  Size stride = 1;
  for (const std::size_t axis : Axes(layout.flat.rbegin(), layout.flat.rend())) {
    if (shape[axis] != 1) strides[axis] = stride;
    stride = stride * shape[axis];
  }
  return strides;
}

Tensor assemble(LoweringContext& context, Shape shape, Layout layout, std::vector<Value> pieces) {
  Tensor t{&context, std::move(shape), std::move(layout), std::move(pieces)};
  const SizeId size = t.piece_size();
  for (Value& piece : t.pieces) {
    // A vector of one element may stand for a scalar.
    piece = size == kScalar && size_of(piece) != kScalar ? context.view(piece, {})
                                                         : broadcast(context.graph(), piece, size);
  }
  return t;
}

Tensor with_rank(Tensor t, std::size_t rank) {
  while (t.rank() < rank) t = insert_axis(t, 0);
  return t;
}

Tensor from_flat(LoweringContext& context, Value flat, Shape shape) {
  Axes axes = consecutive_axes(shape.size());
  return assemble(context, std::move(shape), {{}, std::move(axes)}, {flat});
}

Value to_flat(const Tensor& t) { return arrange(t, {{}, consecutive_axes(t.rank())}).pieces[0]; }

Tensor iota(LoweringContext& context, const Size& length) {
  return from_flat(context, context.positions({0, {{length, 1}}}), {length});
}

Layout choose_layout(LoweringContext& context, const Shape& shape, const Axes& keep) {
  Layout layout;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    (shape[axis] == 1 ? layout.unrolled : layout.flat).push_back(axis);
  const bool is_vector = layout.flat.size() == 1;
  Axes candidates =
      filtered(layout.flat, [&](std::size_t axis) { return shape[axis].is_constant() && shape[axis].constant() > 0; });
  std::ranges::stable_sort(candidates, {},
                           [&](std::size_t k) { return std::pair(!contains(keep, k), shape[k].constant()); });

  std::int64_t pieces = 1;
  for (const std::size_t axis : candidates) {
    const std::int64_t length = shape[axis].constant();
    if (length > context.most_pieces() / pieces) continue;
    const Axes others = filtered(layout.flat, [axis](std::size_t other) { return other != axis; });
    const auto pays = [&] {
      // In a body, short loops would pass their results through memory, and the next step would wait for them.
      if (is_vector) return context.is_in_body() && length <= kAlwaysShort;
      if (others.empty()) return pieces * length <= kMostScalars;
      return context.sizes().is_short(length, Tensor{&context, shape}.count(others));
    };
    if (!contains(keep, axis) && !pays()) continue;
    pieces *= length;
    layout.unrolled.push_back(axis);
    layout.flat = others;
  }
  std::ranges::sort(layout.unrolled);
  for (std::size_t k = 1; k < layout.flat.size(); ++k) {
    if (!context.sizes().is_at_least(shape[layout.flat[k]], shape[layout.flat[k - 1]]))
      std::swap(layout.flat[k], layout.flat[k - 1]);
  }
  return layout;
}

Layout layout_unrolling(const Tensor& t, const Axes& unrolled) {
  Axes all = t.layout.unrolled;
  all.insert(all.end(), t.layout.flat.begin(), t.layout.flat.end());
  return {unrolled, filtered(all, [&](std::size_t axis) { return !contains(unrolled, axis); })};
}

std::vector<Value> pieces_in(const Tensor& t, const Shape& shape, const Layout& layout) {
  LoweringContext& context = *t.context;
  const Tensor target{&context, shape, layout, {}};
  Tensor source = with_rank(t, shape.size());
  const auto is_own = [&](std::size_t axis) { return source.shape[axis] != 1; };
  const Axes joined = filtered(layout.flat, [&](std::size_t axis) { return is_own(axis) && source.is_unrolled(axis); });
  if (!joined.empty()) source = join_axes(source, joined);

  // One gather and then slices: a gather for each piece would make the gradient add that many whole vectors.
  Axes order = filtered(layout.unrolled, [&](std::size_t axis) { return is_own(axis) && !source.is_unrolled(axis); });
  const Axes staying = filtered(layout.flat, is_own);
  if (!order.empty() && !staying.empty() && !context.is_viewed_at_bind(source.pieces[0])) {
    order.insert(order.end(), staying.begin(), staying.end());
    source = arrange(source, {filtered(source.layout.unrolled, is_own), order});
  }

  const Shape strides = source.strides();
  View view;
  for (const std::size_t axis : layout.flat) view.axes.push_back({shape[axis], strides[axis]});
  std::vector<Value> pieces(static_cast<std::size_t>(target.count(layout.unrolled).constant()));
  for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
    const std::vector<std::int64_t> coordinates = target.coordinates(piece);
    view.offset = 0;
    for (const std::size_t axis : layout.unrolled) view.offset = view.offset + coordinates[axis] * strides[axis];
    pieces[piece] = context.view(source.pieces[source.piece_at(coordinates)], view);
  }
  return pieces;
}

Tensor arrange(const Tensor& t, const Layout& layout) {
  return t.layout == layout ? t : assemble(*t.context, t.shape, layout, pieces_in(t, t.shape, layout));
}

Tensor unroll(const Tensor& t) {
  const Layout layout = choose_layout(*t.context, t.shape, t.layout.unrolled);
  return arrange(t, t.varies() ? layout_unrolling(t, layout.unrolled) : layout);
}

Shape common_shape(std::span<const Tensor> operands) {
  Shape shape;
  for (const Tensor& operand : operands) {
    if (operand.rank() > shape.size()) shape.insert(shape.begin(), operand.rank() - shape.size(), 1);
    for (std::size_t axis = 0; axis < operand.rank(); ++axis)
      if (operand.shape[axis] != 1) shape[shape.size() - operand.rank() + axis] = operand.shape[axis];
  }
  return shape;
}

Tensor map_all(std::span<const Tensor> operands, const std::function<Value(std::span<const Value>)>& function) {
  const Shape shape = common_shape(operands);
  std::vector<Tensor> aligned;
  for (const Tensor& operand : operands) aligned.push_back(with_rank(operand, shape.size()));
  const Layout layout = layout_of_map(aligned, shape);
  std::vector<std::vector<Value>> by_operand;
  by_operand.reserve(aligned.size());
  for (const Tensor& operand : aligned) by_operand.push_back(pieces_in(operand, shape, layout));

  std::vector<Value> results(by_operand[0].size());
  std::vector<Value> arguments(operands.size());
  for (std::size_t piece = 0; piece < results.size(); ++piece) {
    for (std::size_t k = 0; k < arguments.size(); ++k) arguments[k] = by_operand[k][piece];
    results[piece] = function(arguments);
  }
  return assemble(*operands[0].context, shape, layout, std::move(results));
}

Tensor with_logarithm(Tensor result, const Tensor& operand, std::function<Tensor(const Tensor&)> of_logs) {
  struct Recipe {
    Tensor operand;
    std::function<Tensor(const Tensor&)> of_logs;
    Layout layout;
    std::vector<Value> logs{};
  };
  const auto recipe = std::make_shared<Recipe>(Recipe{operand, std::move(of_logs), result.layout});
  Graph& graph = result.context->graph();
  for (std::size_t k = 0; k < result.pieces.size(); ++k) {
    if (std::ranges::any_of(operand.pieces, [&](Value piece) { return identical(piece, result.pieces[k]); })) continue;
    graph.logarithms[graph.id(result.pieces[k])] = [recipe, k](const Graph::FindLog& find_log) -> std::optional<Value> {
      if (!recipe->logs.empty()) return recipe->logs[k];
      Tensor logs = recipe->operand;
      for (Value& piece : logs.pieces) {
        const std::optional<Value> log = find_log(piece);
        if (!log) return std::nullopt;
        piece = *log;
      }
      recipe->logs = arrange(recipe->of_logs(logs), recipe->layout).pieces;
      return recipe->logs[k];
    };
  }
  return result;
}

}  // namespace vecfuse::ir
