#include "ir/lower/known_sizes.hpp"

#include <algorithm>
#include <set>

namespace vecfuse::ir {
namespace {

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

void KnownSizes::fix_if_short(const Size& length, std::int64_t longest) {
  const std::vector<std::string> names = length.names();
  if (mentions(length, split_)) return;
  if (!std::ranges::all_of(names, [&](const std::string& name) { return values_.contains(name); }))
    return assume(length - longest - 1);
  if (is_at_least(length, longest + 1)) return;
  for (const std::string& name : names) {
    const Size named(name);
    const Size& value = fixed_[name] = value_of(named);
    assume(named - value);
    assume(value - named);
  }
}

void KnownSizes::fix_short_axes(const array::Graph& graph) {
  const std::vector<bool> live = live_nodes(graph);
  std::set<std::pair<SizeId, std::int64_t>> seen;
  const auto consider = [&](SizeId size, std::int64_t longest) {
    if (seen.emplace(size, longest).second) fix_if_short(graph.sizes[size], longest);
  };
  const auto consider_all = [&](const array::Shape& shape) {
    if (shape.size() < 2 || std::ranges::count_if(shape, [&](SizeId size) { return graph.sizes[size] != 1; }) < 2)
      return;
    for (const SizeId size : shape) consider(size, 2 * kShortAxis);
  };
  for (array::NodeId id = 0; id < graph.node_count(); ++id) {
    const array::Node& node = graph[id];
    if (!live[id] || !node.is_operation() || is_data_times_vector(graph, node)) continue;
    consider_all(node.shape);
    for (const array::NodeId operand : node.operands) consider_all(graph[operand].shape);
    // Data times a few vectors is that many products.
    if (node.op == array::Op::Matmul && node.shape.size() == 2) {
      if (!graph[node.operands[0]].varies) consider(node.shape[1], kMostPieces);
      if (!graph[node.operands[1]].varies) consider(node.shape[0], kMostPieces);
    }
  }
}

}  // namespace vecfuse::ir
