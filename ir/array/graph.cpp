#include "ir/array/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "vecfuse/error.hpp"

namespace vecfuse::array {

void fail(const std::string& message) { throw Error(Error::Kind::Program, message); }

void Graph::check_size() { limiter.check(*this, std::max(operations_, constants_.size()), outputs_.size()); }

Value Graph::add(Node node) {
  node.position = position;
  operations_ += node.is_operation();
  nodes_.push_back(std::move(node));
  check_size();
  return value(node_count() - 1);
}

Value Graph::constant(double number) {
  const auto [known, is_new] = constants_.try_emplace(std::bit_cast<std::uint64_t>(number), node_count());
  return is_new ? add({.op = Op::Constant, .attribute = number}) : value(known->second);
}

Value Graph::input(ir::Input declared) {
  if (declared.name.empty()) fail("an input needs a name");
  if (!input_names_.insert(declared.name).second) fail(fmt::format("input '{}' is declared twice", declared.name));
  Shape shape;
  if (declared.size != ir::kScalar) shape.push_back(declared.size);
  if (declared.role == ir::Input::Role::Matrix) shape.push_back(declared.extent);
  return add({Op::Input, std::move(shape), {}, static_cast<std::uint32_t>(declare(std::move(declared)))});
}

Value Graph::let(std::string name, Value value) {
  const NodeId operand = id(value);
  names_.push_back({std::move(name), node_count()});
  return add({Op::Let, nodes_[operand].shape, {operand}});
}

void Graph::output(const std::string& name, Value value) {
  const NodeId node = id(value);
  if (!output_names_.insert(name).second) fail(fmt::format("output '{}' is declared twice", name));
  outputs_.push_back({name, node});
  check_size();
}

NodeId Graph::id(Value value) {
  of(std::array{value, this->value(0)});
  return (value.graph_ == nullptr ? constant(value.number_) : value).node_;
}

Value Graph::value(NodeId id) {
  Value value;
  value.graph_ = this;
  value.node_ = id;
  return value;
}

Graph* Graph::of(std::span<const Value> values) {
  Graph* graph = nullptr;
  for (const Value& value : values) {
    if (value.graph_ == nullptr) continue;
    if (graph != nullptr && graph != value.graph_) fail("values from two different builders are used together");
    graph = value.graph_;
  }
  return graph;
}

}  // namespace vecfuse::array
