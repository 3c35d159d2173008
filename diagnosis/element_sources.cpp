// Which elements each operation of the array graph reads.

#include <algorithm>

#include "diagnosis/dependence_graph.hpp"
#include "ir/array/matrix_uses.hpp"

namespace vecfuse::api {

using array::Op;

std::size_t DependenceGraph::position_at(NodeId id, std::span<const std::size_t> coordinates) const {
  const array::Shape& shape = source_[id].shape;
  std::size_t position = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    if (length(shape[axis]) != 1) position = position * length(shape[axis]) + coordinates.last(shape.size())[axis];
  return position;
}

void DependenceGraph::add_lines(NodeId id, Coordinates coordinates, std::span<const std::size_t> axes,
                                std::vector<Element>& found) const {
  if (axes.empty()) return found.push_back(element(id, position_at(id, coordinates)));
  const std::size_t axis = coordinates.size() - source_[id].shape.size() + axes[0];
  for (coordinates[axis] = 0; coordinates[axis] < length(source_[id].shape[axes[0]]); ++coordinates[axis])
    add_lines(id, coordinates, axes.subspan(1), found);
}

DependenceGraph::Coordinates DependenceGraph::index_coordinates(const array::Node& subscript,
                                                                const Coordinates& at) const {
  std::size_t rank = 0;
  for (const NodeId index : std::span(subscript.operands).subspan(1))
    rank = std::max(rank, source_[index].shape.size());
  const std::span own = std::span(at).subspan(subscript.axes.empty() ? 0 : subscript.axes[0], rank);
  return {own.begin(), own.end()};
}

std::vector<Element> DependenceGraph::index_sources(const array::Node& operation, std::size_t position) const {
  const Coordinates at = index_coordinates(operation, coordinates(operation, position));
  std::vector<Element> found;
  for (const NodeId index : std::span(operation.operands).subspan(1)) add_lines(index, at, {}, found);
  for (Element& each : found) each = in_frame(each, operation.body, position / length(operation.size));
  return found;
}

Element DependenceGraph::subscript_source(const array::Node& subscript, std::size_t position) const {
  using Kind = Subscript::Kind;
  const Coordinates at = coordinates(subscript, position);
  const Coordinates of_indices = index_coordinates(subscript, at);
  Coordinates others = at;
  const auto first = others.begin() + static_cast<std::ptrdiff_t>(subscript.axes.empty() ? 0 : subscript.axes[0]);
  others.erase(first, first + std::ssize(of_indices));
  auto next = others.begin();
  auto index = subscript.operands.begin();
  Coordinates source;
  for (const array::Selection& each : subscript.selections) {
    if (each.kind == Kind::NewAxis) ++next;
    if (each.kind == Kind::Element) source.push_back(length(each.begin));
    if (each.kind == Kind::Range) source.push_back(length(each.begin) + static_cast<std::size_t>(each.step) * *next++);
    if (each.kind != Kind::Index) continue;
    ++index;
    source.push_back(
        static_cast<std::size_t>(positions_in(*index, subscript, position)[position_at(*index, of_indices)]));
  }
  return element(subscript.operands[0], position_at(subscript.operands[0], source));
}

std::vector<Element> DependenceGraph::product_sources(const array::Node& product, Coordinates at) const {
  const NodeId a = product.operands[0];
  const NodeId b = product.operands[1];
  const bool has_columns = source_[b].shape.size() > 1;
  if (!has_columns) at.push_back(0);
  if (source_[a].shape.size() == 1) at.insert(at.end() - 1, 0);
  Coordinates in_a = at;
  Coordinates in_b = at;
  if (!has_columns) in_b.pop_back();
  std::vector<Element> found;
  for (std::size_t k = 0; k < length(source_[a].shape.back()); ++k) {
    in_a.back() = in_b[at.size() - 2] = k;
    add_lines(a, in_a, {}, found);
    add_lines(b, in_b, {}, found);
  }
  return found;
}

std::size_t DependenceGraph::core_rank(const array::Node& operation, std::size_t operand) const {
  if (is_opaque(operation)) return source_[operation.operands[operand]].shape.size();
  return operation.op == Op::Batch ? operation.function().core_rank(operand) : 0;
}

std::vector<std::span<const Element>> DependenceGraph::by_operand(const array::Node& operation,
                                                                  std::span<const Element> sources) const {
  std::vector<std::span<const Element>> parts;
  for (const NodeId operand : operation.operands) {
    std::size_t count = 1;
    for (const ir::SizeId size : std::span(source_[operand].shape).last(core_rank(operation, parts.size())))
      count *= length(size);
    parts.push_back(sources.first(count));
    sources = sources.subspan(count);
  }
  return parts;
}

std::vector<Element> DependenceGraph::sources(const array::Node& operation, std::size_t position) const {
  if (crosses_steps(operation)) return {source_across_steps(operation, position)};
  std::vector<Element> found = sources_in_frame(operation, position);
  if (operation.body == 0) return found;
  for (Element& each : found) each = in_frame(each, operation.body, position / length(operation.size));
  return found;
}

std::vector<Element> DependenceGraph::used_sources(const array::Node& operation, std::size_t position) const {
  std::vector<Element> all = sources(operation, position);
  if (operation.op != Op::Batch) return all;
  const std::string_view name = operation.function().name;
  const Coordinates at = coordinates(operation, position);
  if (name == "diag_matrix") return {all[at.back()]};
  if (name == "diagonal") return {all[at.back() * (length(operation.shape.back()) + 1)]};
  const std::vector<std::span<const Element>> parts = by_operand(operation, all);
  std::vector<Element> used;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const bool is_matrix = core_rank(operation, k) == 2;
    const std::size_t columns = is_matrix ? length(source_[operation.operands[k]].shape.back()) : 1;
    const bool goes_by_columns = is_matrix && k == 1 && name.starts_with("solve");
    const array::MatrixUse use = array::matrix_use(operation, k);
    for (std::size_t entry = 0; entry < parts[k].size(); ++entry) {
      const std::size_t column = entry % columns;
      if (goes_by_columns ? column == at.back() : reads_entry(use, entry / columns, column))
        used.push_back(parts[k][entry]);
    }
  }
  return used;
}

std::vector<Element> DependenceGraph::sources_in_frame(const array::Node& operation, std::size_t position) const {
  std::vector<Element> found;
  if (operation.operands.empty()) return found;
  Coordinates at = coordinates(operation, position);
  const NodeId v = operation.operands.front();
  const std::size_t rank = source_[v].shape.size();
  switch (operation.op) {
    case Op::Reshape: return {element(v, position % length(operation.size))};
    case Op::Subscript: return {subscript_source(operation, position)};
    case Op::Ode:
    case Op::Host:
      for (const NodeId operand : operation.operands)
        for (std::size_t k = 0; k < length(source_[operand].size); ++k) found.push_back(element(operand, k));
      break;
    case Op::Matmul: return product_sources(operation, at);
    case Op::Transpose: {
      Coordinates source(rank);
      for (std::size_t axis = 0; axis < rank; ++axis) source[operation.axes[axis]] = at[axis];
      return {element(v, position_at(v, source))};
    }
    case Op::Concat:
      for (const NodeId part : operation.operands) {
        std::size_t& along = at[operation.axes[0]];
        const std::size_t count = source_[part].shape.empty() ? 1 : length(source_[part].shape[operation.axes[0]]);
        if (along < count) return {element(part, position_at(part, at))};
        along -= count;
      }
      break;
    case Op::ScatterAdd: {
      const std::span<const double> groups = positions_in(operation.operands[1], operation, position);
      const std::size_t inner = length(operation.size) / length(operation.shape[0]);
      for (std::size_t row = 0; row < groups.size(); ++row)
        if (static_cast<std::size_t>(groups[row]) == at[0]) found.push_back(element(v, row * inner + position % inner));
      break;
    }
    case Op::Reduce:
      for (const std::size_t axis : at.size() < rank ? operation.axes : array::Axes())
        at.insert(at.begin() + static_cast<std::ptrdiff_t>(axis), 0);
      [[fallthrough]];
    case Op::Along:
      add_lines(v, at, operation.axes, found);
      if (operation.function().name == "cumsum" && rank > 0) found.resize(at[operation.axes[0]] + 1);
      break;
    default:
      at.resize(at.size() - operation.axes.size());
      for (std::size_t k = 0; k < operation.operands.size(); ++k) {
        const std::size_t own = source_[operation.operands[k]].shape.size();
        const std::size_t core = core_rank(operation, k);
        Coordinates with_core = at;
        with_core.resize(at.size() + core);
        add_lines(operation.operands[k], with_core, array::consecutive_axes(core, own - core), found);
      }
  }
  return found;
}

std::vector<std::size_t> DependenceGraph::readers(const array::Node& operation, Element source) const {
  std::vector<std::size_t> found;
  const auto is_read = [&](NodeId operand) { return belongs_to(source, operand); };
  if (std::ranges::none_of(source_nodes(operation), is_read)) return found;
  if (crosses_steps(operation)) return readers_across_steps(operation, source);
  const std::size_t count = length(operation.size);
  for (auto [frame, end] = frames_within(source, operation.body); frame < end && count > 0; ++frame)
    for (const std::size_t at : readers_in_frame(operation, frame * count, source)) found.push_back(frame * count + at);
  return found;
}

std::vector<std::size_t> DependenceGraph::readers_in_frame(const array::Node& operation, std::size_t start,
                                                           Element source) const {
  std::vector<std::size_t> found;
  const array::Node& read = source_[source.node];
  const std::size_t within = source.position % length(read.size);
  const std::size_t count = length(operation.size);
  if (operation.op == Op::Map && read.shape == operation.shape) return {within};
  // These two would take quadratic time to search.
  if (operation.op == Op::Along) {
    std::vector<Element> line;
    const Coordinates at = coordinates(read, source.position);
    add_lines(source.node, at, operation.axes, line);
    const std::size_t first = operation.function().name == "cumsum" && !at.empty() ? at[operation.axes[0]] : 0;
    for (const Element each : std::span(line).subspan(first)) found.push_back(each.position);
    return found;
  }
  if (operation.op == Op::ScatterAdd && !read.shape.empty()) {
    const std::size_t inner = count / length(operation.shape[0]);
    const auto group = static_cast<std::size_t>(positions_in(operation.operands[1], operation, start)[within / inner]);
    return {group * inner + within % inner};
  }
  const bool reads_all = is_opaque(operation) || (read.shape.empty() && operation.op != Op::Concat);
  // All the elements of one core of a Batch read the same.
  std::size_t core = 1;
  for (const std::size_t axis : operation.op == Op::Batch ? operation.axes : array::Axes())
    core *= length(operation.shape[axis]);
  for (std::size_t first = 0; first < count; first += core) {
    if (!reads_all && std::ranges::count(sources(operation, start + first), source) == 0) continue;
    for (std::size_t position = first; position < first + core; ++position) found.push_back(position);
  }
  return found;
}

}  // namespace vecfuse::api
