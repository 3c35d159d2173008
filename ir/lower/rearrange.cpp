#include <algorithm>

#include "ir/lower/tensor.hpp"
#include "ir/vector/fold.hpp"

namespace vecfuse::ir {
namespace {

Tensor renumbered(Tensor t, auto number) {
  for (Axes* axes : {&t.layout.unrolled, &t.layout.flat}) std::ranges::transform(*axes, axes->begin(), number);
  return t;
}

Shape without_ones(Shape shape) {
  std::erase(shape, Size(1));
  return shape;
}

/// Whether the parts of a concatenation are as well kept apart.
bool joins_piece_lists(std::span<const Tensor> parts, std::size_t axis, const Tensor& result) {
  const auto is_counted = [axis](const Tensor& part) { return part.shape[axis].is_constant(); };
  if (!std::ranges::all_of(parts, is_counted)) return false;
  if (result.is_unrolled(axis)) return true;
  const auto is_apart = [axis](const Tensor& part) { return unroll(part).is_unrolled(axis); };
  const std::int64_t pieces = result.count(result.layout.unrolled).constant();
  return result.layout.flat.size() > 1 && result.shape[axis].constant() <= result.context->most_pieces() / pieces &&
         std::ranges::all_of(parts, is_apart);
}

}  // namespace

Tensor transpose(const Tensor& t, const Axes& axes) {
  Tensor result = renumbered(t, [&](std::size_t axis) { return std::ranges::find(axes, axis) - axes.begin(); });
  for (std::size_t axis = 0; axis < axes.size(); ++axis) result.shape[axis] = t.shape[axes[axis]];
  return result;
}

Tensor insert_axis(const Tensor& t, std::size_t axis) {
  Tensor result = renumbered(t, [axis](std::size_t old) { return old < axis ? old : old + 1; });
  result.shape.insert(result.shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
  result.layout.unrolled.insert(std::ranges::find_if(result.layout.unrolled, [axis](auto k) { return k > axis; }),
                                axis);
  return result;
}

Tensor drop_axis(const Tensor& t, std::size_t axis) {
  Tensor result = t;
  std::erase(result.layout.unrolled, axis);
  std::erase(result.layout.flat, axis);
  result.shape.erase(result.shape.begin() + static_cast<std::ptrdiff_t>(axis));
  result = renumbered(result, [axis](std::size_t old) { return old < axis ? old : old - 1; });
  return assemble(*t.context, result.shape, result.layout, result.pieces);
}

Tensor reshape(const Tensor& t, const Shape& shape) {
  if (t.shape == shape) return t;
  if (without_ones(t.shape) != without_ones(shape)) {
    // Bind checks that the counts agree, though their formulas may differ.
    const Size count = array::element_count(shape);
    const Value flat = to_flat(t);
    return from_flat(*t.context, t.context->view(flat, {0, {{count, 1}}}), shape);
  }
  Tensor result = t;
  for (std::size_t axis = t.rank(); axis-- > 0;)
    if (t.shape[axis] == 1) result = drop_axis(result, axis);
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] == 1) result = insert_axis(result, axis);
  return result;
}

Tensor broadcast_to(const Tensor& t, const Shape& shape) {
  if (t.shape == shape) return t;
  const Layout layout = choose_layout(*t.context, shape);
  return assemble(*t.context, shape, layout, pieces_in(t, shape, layout));
}

Tensor slice(const Tensor& t, std::size_t axis, const Size& begin, const Size& count, std::int64_t step) {
  if (begin == 0 && count == t.shape[axis] && step == 1) return t;
  Tensor source = unroll(t);
  // Where a position depends on the data, or is out of range and will be refused, it cannot choose a piece.
  const auto is_within = [&](const Size& at) {
    return at.is_constant() && at.constant() >= 0 && never_negative(t.shape[axis] - at - 1);
  };
  if (source.is_unrolled(axis) &&
      (!is_within(begin) || !is_within(begin + step * (count - 1)) || !never_negative(count - 1))) {
    Axes others = source.layout.unrolled;
    std::erase(others, axis);
    source = arrange(source, layout_unrolling(source, others));
  }
  Tensor result{t.context, t.shape, source.layout, {}};
  result.shape[axis] = count;
  if (source.is_unrolled(axis)) {
    for (std::int64_t piece = 0; piece < result.count(result.layout.unrolled).constant(); ++piece) {
      std::vector<std::int64_t> coordinates = result.coordinates(static_cast<std::size_t>(piece));
      coordinates[axis] = begin.constant() + step * coordinates[axis];
      result.pieces.push_back(source.pieces[source.piece_at(coordinates)]);
    }
    return result;
  }
  Shape strides = source.strides();
  if (t.shape[axis] == 1) strides[axis] = 1;  // The slice may be empty.
  View view{begin * strides[axis]};
  for (const std::size_t k : source.layout.flat)
    view.axes.push_back({result.shape[k], (k == axis ? step : 1) * strides[k]});
  for (const Value piece : source.pieces) result.pieces.push_back(t.context->view(piece, view));
  return assemble(*t.context, result.shape, result.layout, result.pieces);
}

Tensor concat(std::span<const Tensor> parts, std::size_t axis) {
  LoweringContext& context = *parts[0].context;
  Tensor result{&context, parts[0].shape, {}, {}};
  for (const Tensor& part : parts.subspan(1)) result.shape[axis] = result.shape[axis] + part.shape[axis];
  result.layout = choose_layout(context, result.shape);
  const bool is_unrolled = joins_piece_lists(parts, axis, result);
  std::erase(result.layout.unrolled, axis);
  std::erase(result.layout.flat, axis);
  Axes& own = is_unrolled ? result.layout.unrolled : result.layout.flat;
  own.insert(own.begin(), axis);

  std::vector<std::vector<Value>> to_join(static_cast<std::size_t>(result.count(result.layout.unrolled).constant()));
  for (const Tensor& part : parts) {
    if (part.shape[axis] == 0) continue;
    const std::vector<Value> pieces = arrange(part, result.layout).pieces;
    for (std::size_t k = 0; k < pieces.size(); ++k) (is_unrolled ? result.pieces : to_join[k]).push_back(pieces[k]);
  }
  if (is_unrolled) return result;
  for (const std::vector<Value>& each : to_join)
    result.pieces.push_back(each.empty() ? 0 : join(context.graph(), each));
  return assemble(context, result.shape, result.layout, result.pieces);
}

}  // namespace vecfuse::ir
