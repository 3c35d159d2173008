#include "ir/lower/lower.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <unordered_set>

#include "ir/vector/exactness.hpp"
#include "ir/vector/fold.hpp"

namespace vecfuse::ir {
namespace {

Value lower_node(Graph& graph, const array::Node& node, std::span<const Value> operands) {
  const auto map_rows = [&](Op op, Value v) { return make(graph, {.op = op, .size = node.size()}, v, operands[1]); };
  switch (node.op) {
    case array::Op::Input: return graph.input(node.input());
    case array::Op::Constant: return graph.constant(node.constant());
    case array::Op::Let: return operands[0];
    case array::Op::Count: return graph.count(node.counted());
    case array::Op::Map:
    case array::Op::Reduce:
    case array::Op::Cumsum: graph.exactness = node.function().exactness; return node.function().expand(operands);
    case array::Op::Take: return map_rows(Op::Gather, operands[0]);
    case array::Op::ScatterAdd: return map_rows(Op::ScatterAdd, broadcast(graph, operands[0], size_of(operands[1])));
    case array::Op::MatVec: return map_rows(Op::MatVec, operands[0]);
    case array::Op::VecMat: return map_rows(Op::VecMat, operands[0]);
    case array::Op::Slice: return slice_at(operands[0], Size(graph.program().sizes[node.offset()]), node.size());
    case array::Op::Concat: return join(graph, operands);
  }
  throw std::logic_error("an array op has no lowering");
}

/// The Map behind an operand, if it has a form for its sum and its value is that of `expand`.
const array::Node* summable_map(const array::Graph& source, array::NodeId id, const std::vector<bool>& is_changed) {
  while (!is_changed[id] && source[id].op == array::Op::Let) id = source[id].operands[0];
  const array::Node& node = source[id];
  return !is_changed[id] && node.op == array::Op::Map && node.function().expand_sum != nullptr ? &node : nullptr;
}

/// `is_uniform` is by node: whether it takes `expand_uniformly`.
Lowered lower_with(const array::Graph& source, const LoweringHook& hook, const std::vector<bool>& is_uniform) {
  Graph graph(source, source.node_count());
  std::vector<NodeId> values(source.node_count());
  std::vector<Value> operands;
  std::vector<bool> is_changed = is_uniform;
  // A sum must equal the end of a running sum of the same terms.
  bool has_cumsum = false;
  for (array::NodeId id = 0; id < source.node_count(); ++id) has_cumsum |= source[id].op == array::Op::Cumsum;
  const auto operands_of = [&](const array::Node& node) -> std::span<const Value> {
    operands.clear();
    for (const array::NodeId operand : node.operands) operands.push_back(graph.value(values[operand]));
    return operands;
  };
  for (array::NodeId id = 0; id < source.node_count(); ++id) {
    const array::Node& node = source[id];
    graph.line = static_cast<std::uint32_t>(node.position.line);
    Value value = is_uniform[id] ? node.function().expand_uniformly(operands_of(node))
                                 : lower_node(graph, node, operands_of(node));
    graph.exactness = Exactness::Free;
    if (!has_cumsum && node.op == array::Op::Reduce && graph.node(value).op == Op::Sum) {
      if (const array::Node* map = summable_map(source, node.operands[0], is_changed))
        value = map->function().expand_sum(operands_of(*map), value);
    }
    // An expansion may fold to a scalar, or ignore the operand that has the shape.
    const Value whole = broadcast(graph, value, node.size());
    values[id] = graph.id(hook ? hook(graph, id, whole) : whole);
    if (values[id] != graph.id(whole)) is_changed[id] = true;
  }
  for (const auto& [name, node] : source.outputs()) graph.output(name, graph.value(values[node]));
  Program& program = graph.program();
  // Slices and counts can use names that no input has; bind must find values for those too.
  std::unordered_set<std::string_view> known(source.size_names.begin(), source.size_names.end());
  for (SizeId id = 0; id < source.sizes.count(); ++id) {
    for (const auto& [name, coefficient] : source.sizes[id].terms()) {
      if (known.insert(name).second) program.size_names.push_back(name);
    }
  }
  return {std::move(program), std::move(values)};
}

}  // namespace

Lowered lower(const array::Graph& source, const LoweringHook& hook) {
  std::vector<bool> is_uniform(source.node_count());
  std::vector<array::NodeId> candidates;
  for (array::NodeId id = 0; id < source.node_count(); ++id) {
    if (source[id].op == array::Op::Map && source[id].function().expand_uniformly != nullptr) candidates.push_back(id);
  }
  if (candidates.empty()) return lower_with(source, hook, is_uniform);

  // What a result decides shows only in the vector program.
  Lowered first = lower_with(source, {}, is_uniform);
  const std::vector<Exactness> needs = exactness_needed(first.program);
  for (const array::NodeId id : candidates) is_uniform[id] = needs[first.values[id]] >= Exactness::Rounding;
  const bool is_final = !hook && std::ranges::none_of(is_uniform, std::identity());
  return is_final ? std::move(first) : lower_with(source, hook, is_uniform);
}

}  // namespace vecfuse::ir
