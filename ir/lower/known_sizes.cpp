#include "ir/lower/known_sizes.hpp"

#include <algorithm>
#include <set>

namespace vecfuse::ir {
namespace {

constexpr std::int64_t kOftenShort = 16;
constexpr std::int64_t kManyRows = 256;

std::vector<bool> live_nodes(const array::Graph& graph) {
  std::vector<bool> live(graph.node_count());
  for (const array::Named& output : graph.outputs()) live[output.node] = true;
  for (const auto& [input, constrained] : graph.constraints) live[constrained.value] = true;
  for (array::NodeId id = graph.node_count(); id-- > 0;) {
    if (!live[id]) continue;
    for (const array::NodeId operand : graph[id].operands) live[operand] = true;
    if (graph[id].op != array::Op::Scan && graph[id].op != array::Op::Ode) continue;
    for (const array::NodeId result : graph.body(graph[id].body_result().body).results) live[result] = true;
  }
  return live;
}

/// The axes of an operand along which a node combines elements.
array::Axes worked_axes(const array::Node& node, std::size_t operand, std::size_t rank) {
  switch (node.op) {
    case array::Op::Reduce: return node.axes.size() < rank ? node.axes : array::Axes();
    case array::Op::Along: return node.axes;
    case array::Op::Batch: return node.function().core_rank(operand) == 1 ? array::Axes{rank - 1} : array::Axes();
    case array::Op::Matmul: return {rank - std::min<std::size_t>(rank, operand + 1)};
    default: return {};
  }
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

// A flat axis is nearly as quick as an unrolled one, until work along it has to go through memory.
bool KnownSizes::is_short(std::int64_t length, const Size& others) {
  return length <= kAlwaysShort ||
         ((length <= kOftenShort || worked_along_.contains(length)) && is_at_least(others, kManyRows));
}

bool KnownSizes::fix(const Size& length, std::int64_t longest) {
  const std::vector<std::string> names = length.names();
  if (mentions(length, split_)) return false;
  if (!std::ranges::all_of(names, [&](const std::string& name) { return values_.contains(name); })) {
    assume(length - longest - 1);
    return false;
  }
  if (is_at_least(length, longest + 1)) return false;
  for (const std::string& name : names) {
    const Size named(name);
    const Size& value = fixed_[name] = value_of(named);
    assume(named - value);
    assume(value - named);
  }
  return true;
}

void KnownSizes::fix_short_axes(const array::Graph& graph) {
  std::set<std::pair<array::Shape, array::Axes>> seen;
  const auto consider = [&](const array::Shape& shape, const array::Axes& worked) {
    if (shape.size() < 2 || !seen.emplace(shape, worked).second) return;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      Shape lengths = graph.lengths(shape);
      const Size length = std::exchange(lengths[axis], 1);
      const Size others = array::element_count(lengths);
      if (others == 1 || fix(length, kAlwaysShort)) continue;
      const std::int64_t longest = std::ranges::count(worked, axis) > 0 ? kMostPieces : kOftenShort;
      if (!is_at_least(length, longest + 1) && is_at_least(others, kManyRows) && fix(length, longest))
        worked_along_.insert(value_of(length));
    }
  };
  const std::vector<bool> live = live_nodes(graph);
  for (array::NodeId id = 0; id < graph.node_count(); ++id) {
    const array::Node& node = graph[id];
    if (!live[id] || !node.is_operation() || is_data_times_vector(graph, node)) continue;
    if (node.body != 0 && node.shape.size() == 1) fix(graph.sizes[node.size], kAlwaysShort);
    // A constraint's value is worked along as its free numbers are.
    consider(node.shape, node.op == array::Op::Batch && node.axes.size() == 1 ? node.axes : array::Axes());
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      const array::Node& operand = graph[node.operands[k]];
      if (operand.shape.size() < 2) continue;
      const bool is_data_matrix = node.op == array::Op::Matmul && node.shape.size() <= 2 && !operand.varies;
      consider(operand.shape, is_data_matrix ? array::Axes() : worked_axes(node, k, operand.shape.size()));
      if (is_data_matrix && node.shape.size() == 2) fix(graph.sizes[node.shape[1 - k]], kMostProducts);
    }
  }
}

}  // namespace vecfuse::ir
