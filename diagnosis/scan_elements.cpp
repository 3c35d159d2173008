// The frames of nodes in scans, and which elements pass into a step, on to the next, and out.

#include <algorithm>

#include "diagnosis/dependence_graph.hpp"

namespace vecfuse::api {

using array::Op;

std::size_t DependenceGraph::step_count(std::uint32_t body) const {
  return length(source_[nesting_.scans_around(body).back()].shape[0]);
}

std::vector<std::size_t> DependenceGraph::steps(const array::Node& node, std::size_t position) const {
  array::Node all{.op = Op::Scan};
  for (const NodeId scan : nesting_.scans_around(node.body)) all.shape.push_back(source_[scan].shape[0]);
  return coordinates(all, position / length(node.size));
}

Element DependenceGraph::in_frame(Element element, std::uint32_t body, std::size_t frame) const {
  const array::Node& node = source_[element.node];
  return {element.node, frame / (frames_.at(body) / frames(node)) * length(node.size) + element.position};
}

Element DependenceGraph::operand_element(const array::Node& operation, std::size_t position, NodeId operand,
                                         std::size_t within) const {
  return in_frame(element(operand, within), operation.body, position / length(operation.size));
}

std::pair<std::size_t, std::size_t> DependenceGraph::frames_within(Element element, std::uint32_t body) const {
  const array::Node& node = source_[element.node];
  const std::size_t count = frames_.at(body) / frames(node);
  const std::size_t first = element.position / length(node.size) * count;
  return {first, first + count};
}

std::size_t DependenceGraph::argument_number(const array::Node& argument) const {
  const std::vector<NodeId>& arguments = source_.body(argument.body).arguments;
  return static_cast<std::size_t>(
      std::ranges::find_if(arguments, [&](NodeId id) { return &source_[id] == &argument; }) - arguments.begin());
}

bool DependenceGraph::is_state(const array::Node& node) const {
  return node.op == Op::Argument && argument_number(node) < source_.body(node.body).states;
}

std::vector<NodeId> DependenceGraph::source_nodes(const array::Node& operation) const {
  if (operation.op == Op::Scan)
    return {source_.body(operation.body_result().body).results[operation.body_result().result]};
  if (!is_state(operation)) return operation.operands;
  return {operation.operands[0], source_.body(operation.body).results[argument_number(operation)]};
}

Element DependenceGraph::source_across_steps(const array::Node& operation, std::size_t position) const {
  const std::vector<NodeId> nodes = source_nodes(operation);
  const bool is_scan = operation.op == Op::Scan;
  const std::uint32_t body = is_scan ? operation.body_result().body : operation.body;
  const std::size_t size = length(is_scan ? source_[nodes[0]].size : operation.size);
  const std::size_t frame = position / size;
  const std::size_t step = frame % step_count(body);
  if (is_state(operation) && step > 0) return in_frame(element(nodes[1], position % size), body, frame - 1);
  return in_frame(element(nodes[0], (is_scan ? 0 : step * size) + position % size), body, frame);
}

std::vector<std::size_t> DependenceGraph::readers_across_steps(const array::Node& operation, Element source) const {
  const std::vector<NodeId> nodes = source_nodes(operation);
  const bool is_scan = operation.op == Op::Scan;
  const std::uint32_t body = is_scan ? operation.body_result().body : operation.body;
  const std::size_t size = length(is_scan ? source_[nodes[0]].size : operation.size);
  const std::size_t within = source.position % length(source_[source.node].size);
  const std::size_t steps = step_count(body);
  const bool starts = !is_scan && belongs_to(source, nodes[0]);
  const bool is_carried = nodes.size() > 1 && belongs_to(source, nodes[1]);
  std::vector<std::size_t> found;
  for (auto [frame, end] = frames_within(source, body); frame < end; ++frame) {
    if (is_scan || (starts && frame % steps == 0)) found.push_back(frame * size + within);
    if (is_carried && (frame + 1) % steps != 0) found.push_back((frame + 1) * size + within);
  }
  return found;
}

}  // namespace vecfuse::api
