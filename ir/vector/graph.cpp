#include "ir/vector/graph.hpp"

#include <algorithm>
#include <limits>

namespace vecfuse::ir {
namespace {

constexpr NodeId kEmpty = std::numeric_limits<NodeId>::max();

std::size_t hash(const Node& node) {
  std::uint64_t mixed = static_cast<std::uint64_t>(node.op) | std::uint64_t{node.size} << 8;
  for (const std::uint64_t word : {node.args[0] | std::uint64_t{node.args[1]} << 32, node.payload + node.args[2]}) {
    mixed = (mixed * 0x9e3779b97f4a7c15 ^ word ^ word >> 32) * 0xbf58476d1ce4e5b9;
    mixed ^= mixed >> 32;
  }
  return mixed;
}

bool same_work(const Node& a, const Node& b) {
  return a.op == b.op && a.size == b.size && a.args == b.args && a.payload == b.payload;
}

}  // namespace

Graph::Graph(Signature signature, std::size_t expected_nodes)
    : program_{std::move(signature), {}, {}}, slots_(std::bit_ceil(4 * expected_nodes + 256), kEmpty) {
  program_.nodes.reserve(expected_nodes);
}

NodeId& Graph::slot_for(const Node& node) {
  const std::size_t mask = slots_.size() - 1;
  // The first probe goes by the newest operand, so that a pass walks through the table in order and stays in cache.
  const std::size_t mixed = hash(node);
  std::size_t slot = (2 * std::size_t{std::ranges::max(node.args)} + mixed % 16) & mask;
  while (slots_[slot] != kEmpty && !same_work(program_[slots_[slot]], node)) slot = (slot + (mixed >> 4 | 1)) & mask;
  return slots_[slot];
}

Value Graph::intern(Node node) {
  if (2 * program_.nodes.size() >= slots_.size()) {
    slots_.assign(4 * slots_.size(), kEmpty);
    for (NodeId id = 0; id < program_.node_count(); ++id) slot_for(program_[id]) = id;
  }
  NodeId& slot = slot_for(node);
  if (slot == kEmpty) {
    node.line = line;
    node.exactness = Exactness::Free;
    node.varies = node.op == Op::Input
                      ? program_.inputs[node.input()].varies()
                      : std::ranges::any_of(node.operands(), [&](NodeId operand) { return program_[operand].varies; });
    slot = program_.node_count();
    program_.nodes.push_back(node);
  }
  return require(value(slot), exactness);
}

Value Graph::require(Value value, Exactness least) {
  if (value.graph_ == nullptr) return value;
  Exactness& has = value.graph_->program_.nodes[value.node_].exactness;
  has = std::max(has, least);
  return value;
}

Value Graph::constant(double number) {
  return intern({.op = Op::Constant, .payload = std::bit_cast<std::uint64_t>(number)});
}

Value Graph::count(SizeId size) {
  const Size& counted = program_.sizes[size];
  if (counted.is_constant()) return constant(static_cast<double>(counted.constant()));
  return intern({.op = Op::Count, .payload = size});
}

Value Graph::input(std::size_t position) {
  return intern({.op = Op::Input, .size = program_.inputs[position].size, .payload = position});
}

Value Graph::declare(Input input) { return this->input(program_.declare(std::move(input))); }

void Graph::output(const std::string& name, Value value) { program_.outputs.push_back({name, id(value)}); }

NodeId Graph::id(Value value) { return (value.graph_ == nullptr ? constant(value.number_) : value).node_; }

Value Graph::value(NodeId id) {
  Value value;
  value.graph_ = this;
  value.node_ = id;
  return value;
}

Graph* Graph::of(std::initializer_list<Value> values) {
  for (const Value& value : values)
    if (value.graph_ != nullptr) return value.graph_;
  return nullptr;
}

std::optional<double> Graph::constant_of(Value value) {
  if (value.graph_ == nullptr) return value.number_;
  const Node& node = value.graph_->program_[value.node_];
  return node.op == Op::Constant ? std::optional(node.constant()) : std::nullopt;
}

bool identical(Value a, Value b) {
  if (Graph* graph = Graph::of({a, b})) return graph->id(a) == graph->id(b);
  return Graph::constant_of(a) == Graph::constant_of(b);
}

SizeId size_of(Value value) {
  Graph* graph = Graph::of({value});
  return graph != nullptr ? graph->node(value).size : kScalar;
}

Value count(Value value) { return size_of(value) == kScalar ? 1 : Graph::of({value})->count(size_of(value)); }

}  // namespace vecfuse::ir
