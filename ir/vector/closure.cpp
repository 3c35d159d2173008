#include "ir/vector/closure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "ir/vector/dependences.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::ir {
namespace {

SizeId renumbered(SizeId size, const Signature& from, Graph& to) { return size_id(to, length_of(from, size)); }

/// But for its operands.
Node renumbered(Node node, const Signature& from, Graph& to) {
  node.size = renumbered(node.size, from, to);
  if (node.op == Op::Count || node.op == Op::Slice) node.payload = renumbered(node.offset(), from, to);
  if (node.op != Op::External) return node;
  auto& routines = to.program().routines;
  const std::shared_ptr<const Routine> routine = from.routines[node.routine()];
  node.payload = static_cast<std::size_t>(std::ranges::find(routines, routine) - routines.begin());
  if (node.payload == routines.size()) routines.push_back(routine);
  return node;
}

/// It costs a body less to have these itself than to be given them.
bool is_repeated_inside(Op op) {
  return op == Op::Constant || op == Op::Count || op == Op::Broadcast || op == Op::Pair;
}

std::vector<NodeId> ids_of(Graph& graph, std::span<const Value> values) {
  std::vector<NodeId> ids;
  for (const Value value : values) ids.push_back(graph.id(value));
  return ids;
}

}  // namespace

Value declare_argument(Graph& graph, SizeId size) { return graph.declare({"argument", Input::Role::Argument, size}); }

Region::Region(Graph& graph, std::span<const Value> arguments) : graph_(graph), first_(graph.program().node_count()) {
  const std::vector<NodeId> ids = ids_of(graph, arguments);
  const Program& program = graph.program();
  for (const NodeId id : ids) first_ = std::min(first_, id);
  is_argument_.resize(program.node_count() - first_);
  for (const NodeId id : ids) is_argument_[id - first_] = true;
  is_inside_ = is_argument_;
  for (NodeId id = first_; id < program.node_count(); ++id) {
    if (std::ranges::any_of(program[id].operands(), [this](NodeId operand) { return contains(operand); }))
      is_inside_[id - first_] = true;
  }
}

std::vector<NodeId> Region::behind(std::span<const Value> values) const {
  const Program& program = graph_.program();
  std::vector<NodeId> nodes = nodes_behind(program, ids_of(graph_, values), [&](const Node& node, std::size_t k) {
    return contains(node.args[k]) && !is_argument(program.id_of(node));
  });
  std::erase_if(nodes, [this](NodeId id) { return !contains(id); });
  return nodes;
}

Closure close_over(Graph& graph, std::span<const Value> arguments, std::span<const Value> outputs) {
  const std::vector<NodeId> roots = ids_of(graph, outputs);
  const Region region(graph, arguments);
  const Program& outer = graph.program();
  Graph body({.source = outer.source, .is_body = true});
  std::unordered_map<NodeId, NodeId> inner;
  const auto take = [&](NodeId id) {
    Input input{fmt::format("argument {}", body.program().inputs.size()), Input::Role::Argument,
                renumbered(outer[id].size, outer, body)};
    if (!is_real(outer, id)) {
      input.role = outer.input_of(id).role;
      input.extent = renumbered(outer.input_of(id).extent, outer, body);
    }
    inner[id] = body.id(body.declare(std::move(input)));
  };
  std::ranges::for_each(ids_of(graph, arguments), take);

  Closure closure;
  const auto is_copied = [&](NodeId id) {
    return region.contains(id) ? !region.is_argument(id) : is_repeated_inside(outer[id].op);
  };
  for (const NodeId id :
       nodes_behind(outer, roots, [&](const Node& node, std::size_t) { return is_copied(outer.id_of(node)); })) {
    if (region.is_argument(id)) continue;
    if (!is_copied(id)) {
      take(id);
      closure.captured.push_back(graph.value(id));
      continue;
    }
    Node node = renumbered(outer[id], outer, body);
    for (NodeId& operand : std::span(node.args).first(info(node.op).arity)) operand = inner.at(operand);
    body.line = node.line;
    body.exactness = node.exactness;
    inner[id] = body.id(body.intern(node));
    body.exactness = Exactness::Free;
  }
  for (std::size_t k = 0; k < roots.size(); ++k)
    body.output(fmt::format("result {}", k), body.value(inner.at(roots[k])));
  closure.body = body.finish();
  return closure;
}

Program import_body(Graph& graph, const Program& body) {
  Program imported{{.inputs = body.inputs, .is_body = true}, {}, body.outputs};
  for (const Node& node : body.nodes) imported.nodes.push_back(renumbered(node, body, graph));
  for (Input& input : imported.inputs) input.size = renumbered(input.size, body, graph);
  return imported;
}

Values inline_body(Graph& graph, const Program& body, std::span<const Value> arguments) {
  const Program imported = import_body(graph, body);
  Rewriter inliner(imported, graph, arguments);
  inliner.copy_all();
  return inliner.outputs();
}

}  // namespace vecfuse::ir
