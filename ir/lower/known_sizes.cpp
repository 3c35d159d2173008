#include "ir/lower/known_sizes.hpp"

#include <algorithm>
#include <set>

namespace vecfuse::ir {
namespace {

constexpr std::int64_t kAlwaysShort = 8;
constexpr std::int64_t kManyRows = 256;

std::vector<bool> live_nodes(const array::Graph& graph) {
  std::vector<bool> live(graph.node_count());
  for (const array::Named& output : graph.outputs()) live[output.node] = true;
  for (const auto& [input, constrained] : graph.constraints) live[constrained.value] = true;
  for (array::NodeId id = graph.node_count(); id-- > 0;) {
    if (!live[id]) continue;
    for (const array::NodeId operand : graph[id].operands) live[operand] = true;
  }
  return live;
}

}  // namespace

bool is_data_times_vector(const array::Graph& graph, const array::Node& node) {
  return node.op == array::Op::Matmul && node.shape.size() == 1 &&
         std::ranges::any_of(node.operands, [&](array::NodeId id) {
           const array::Node& matrix = graph[graph.unnamed(id)];
           return matrix.op == array::Op::Input && !matrix.varies && matrix.shape.size() == 2;
         });
}

std::int64_t KnownSizes::value_of(const Size& size) const {
  constexpr std::int64_t kLarge = 1000;
  SizeValues values;
  for (const std::string& name : size.names())
    values[name] = name != split_ && values_.contains(name) ? values_.at(name) : kLarge;
  return evaluate(size, values);
}

void KnownSizes::assume(const Size& room) {
  if (!never_negative(room) && std::ranges::count(assumptions_, room) == 0) assumptions_.push_back(room);
}

bool KnownSizes::is_at_least(const Size& size, const Size& bound) {
  const Size room = size - bound;
  const bool answer = value_of(room) >= 0;
  assume(answer ? room : Size(-1) - room);
  return answer;
}

bool KnownSizes::satisfies(const std::vector<Size>& assumptions) const {
  return std::ranges::all_of(assumptions, [this](const Size& room) { return value_of(room) >= 0; });
}

bool KnownSizes::is_short(const Size& length, const Size& others) {
  return !is_at_least(length, kMostPieces + 1) &&
         (!is_at_least(length, kAlwaysShort + 1) || is_at_least(others, kManyRows));
}

void KnownSizes::fix_if_short(const Size& length, const Size& others) {
  const std::vector<std::string> names = length.names();
  if (mentions(length, split_)) return;
  if (!std::ranges::all_of(names, [&](const std::string& name) { return values_.contains(name); }))
    return assume(length - kMostPieces - 1);
  if (!is_short(length, others)) return;
  for (const std::string& name : names) {
    const Size named(name);
    const Size& value = fixed_[name] = value_of(named);
    assume(named - value);
    assume(value - named);
  }
}

void KnownSizes::fix_short_axes(const array::Graph& graph) {
  const std::vector<bool> live = live_nodes(graph);
  std::set<array::Shape> seen;
  const auto consider_all = [&](const array::Shape& shape) {
    for (std::size_t axis = 0; shape.size() > 1 && !seen.contains(shape) && axis < shape.size(); ++axis) {
      vecfuse::Shape others = graph.lengths(shape);
      const Size length = std::exchange(others[axis], 1);
      if (const Size count = array::element_count(others); count != 1) fix_if_short(length, count);
    }
    seen.insert(shape);
  };
  for (array::NodeId id = 0; id < graph.node_count(); ++id) {
    const array::Node& node = graph[id];
    if (!live[id] || !node.is_operation() || is_data_times_vector(graph, node)) continue;
    consider_all(node.shape);
    for (const array::NodeId operand : node.operands) consider_all(graph[operand].shape);
    // Data times a few vectors is that many products.
    if (node.op == array::Op::Matmul && node.shape.size() == 2) {
      if (!graph[node.operands[0]].varies) fix_if_short(graph.sizes[node.shape[1]], kManyRows);
      if (!graph[node.operands[1]].varies) fix_if_short(graph.sizes[node.shape[0]], kManyRows);
    }
  }
}

}  // namespace vecfuse::ir
