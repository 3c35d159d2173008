#include "ir/array/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "vecfuse/error.hpp"

namespace vecfuse::array {
namespace {

bool is_condition(const Graph& graph, const Node& node) {
  const auto holds_truths = [&](NodeId id) { return graph[id].is_condition; };
  if (node.only_moves()) return holds_truths(node.operands[0]);
  if (!node.has_function()) return false;
  const std::string_view name = node.function().name;
  // `and` and `or` are selects.
  if (name == "select") return holds_truths(node.operands[1]) || holds_truths(node.operands[2]);
  if (name == "*" || name == "min" || name == "max") return std::ranges::all_of(node.operands, holds_truths);
  return name == "<" || name == "<=" || name == "==" || name == "!=";
}

}  // namespace

void fail(const std::string& message) { throw Error(Error::Kind::Program, message); }

Shape Declaration::sizes() const {
  Shape all = shape;
  if (role == Role::Index) all.push_back(into);
  return all;
}

vecfuse::Shape Interface::lengths(const Shape& shape) const {
  vecfuse::Shape lengths;
  for (const ir::SizeId size : shape) lengths.push_back(sizes[size]);
  return lengths;
}

std::string Interface::to_string(const Shape& shape) const {
  std::string text;
  for (const ir::SizeId size : shape) text += (text.empty() ? "" : ", ") + sizes[size].to_string();
  return "[" + text + "]";
}

Size element_count(const vecfuse::Shape& lengths) {
  Size count = 1;
  for (const Size& length : lengths) count = count * length;
  return count;
}

std::size_t Function::core_rank(std::size_t operand) const {
  std::string_view rest = cores;
  for (; operand > 0; --operand) rest.remove_prefix(rest.find(',') + 1);
  return rest.substr(0, rest.find(',')).size();
}

NodeId Graph::result(std::size_t output, bool jacobian) const {
  return output == 0 && jacobian ? objective_with_jacobians_.value_or(outputs_[0].node) : outputs_[output].node;
}

const Declaration& Graph::as_declared(std::size_t input) const {
  return constraints.contains(input) ? constraints.at(input).declared : inputs[input];
}

NodeId Graph::unnamed(NodeId id) const {
  while (nodes_[id].op == Op::Let) id = nodes_[id].operands[0];
  return id;
}

void Graph::check_size() {
  limiter.check(sizes, size_names.size(), std::max(operations_, constants_.size()), inputs.size() + outputs_.size());
}

Value Graph::add(Node node) {
  if (node.shape.size() > kMostAxes) fail(fmt::format("an array has at most {} axes", kMostAxes));
  if (!node.shape.empty())
    node.size = node.shape.size() == 1 ? node.shape[0] : sizes.intern(element_count(lengths(node.shape)));
  if (node.op == Op::Input) node.varies = inputs[node.input()].varies();
  if (node.op != Op::Argument) node.body = 0;
  for (const NodeId operand : node.operands) {
    node.varies |= nodes_[operand].varies;
    node.body = std::max(node.body, nodes_[operand].body);
  }
  node.is_condition = is_condition(*this, node);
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

Value Graph::input(Declaration declared) {
  if (declared.name.empty()) fail("an input needs a name");
  if (input_names_.contains(declared.name)) fail(fmt::format("input '{}' is declared twice", declared.name));
  if (declared.shape.size() > kMostAxes) fail(fmt::format("an array has at most {} axes", kMostAxes));
  const vecfuse::Shape named = lengths(declared.sizes());
  for (const Size& size : named)
    require(size, fmt::format("the size of '{}', {}, is negative", declared.name, size.to_string()), false);
  for (const Size& size : named) add_size_names(size);
  input_names_.insert(declared.name);
  const Declaration& added = inputs.emplace_back(std::move(declared));
  return add({Op::Input, added.shape, {}, static_cast<std::uint32_t>(inputs.size() - 1), {}, added.into});
}

Value Graph::let(std::string name, Value value) {
  const NodeId operand = number(value);
  if (nodes_[operand].body == 0) names_.push_back({std::move(name), node_count()});
  return add({Op::Let, nodes_[operand].shape, {operand}});
}

void Graph::output(const std::string& name, Value value) {
  const NodeId node = number(value);
  if (nodes_[node].body != 0) fail(fmt::format("output '{}' cannot be a value inside a scan or an ode", name));
  if (!output_names_.insert(name).second) fail(fmt::format("output '{}' is declared twice", name));
  outputs_.push_back({name, node});
  check_size();
}

void Graph::finish() {
  if (outputs_.empty()) array::fail("the program has no output");
  std::unordered_set<std::string> known(size_names.begin(), size_names.end());
  for (ir::SizeId id = 0; id < sizes.count(); ++id) {
    for (const std::string& name : sizes[id].names()) {
      if (known.insert(name).second) size_names.push_back(name);
    }
  }
  written_count_ = node_count();
  if (constraints.empty() || !nodes_[outputs_[0].node].shape.empty()) return;
  Value total = value(outputs_[0].node);
  for (const auto& [input, constrained] : constraints) {
    position = nodes_[constrained.value].position;
    total = total + value(constrained.log_jacobian);
  }
  objective_with_jacobians_ = id(total);
}

std::uint32_t Graph::open_body() {
  constexpr std::size_t kMostNesting = 8;
  if (open_bodies_.size() == kMostNesting)
    fail(fmt::format("scans and odes are nested more than {} levels deep", kMostNesting));
  bodies_.emplace_back();
  return open_bodies_.emplace_back(static_cast<std::uint32_t>(bodies_.size()));
}

Value Graph::argument(Value source, Shape shape, bool varies) {
  const NodeId from = id(source);
  return add({.op = Op::Argument,
              .shape = std::move(shape),
              .operands = {from},
              .into = nodes_[from].into,
              .varies = varies,
              .body = open_bodies_.back()});
}

std::vector<NodeId> Graph::close_body(Body finished) {
  const std::uint32_t number = open_bodies_.back();
  open_bodies_.pop_back();
  std::vector<NodeId> captured = finished.results;
  for (NodeId inner = finished.arguments.front(); inner < node_count(); ++inner) {
    const Node& node = nodes_[inner];
    if (node.body == number && node.op != Op::Argument)
      captured.insert(captured.end(), node.operands.begin(), node.operands.end());
  }
  std::erase_if(captured, [&](NodeId each) { return nodes_[each].body == number || nodes_[each].op == Op::Constant; });
  std::ranges::sort(captured);
  captured.erase(std::ranges::unique(captured).begin(), captured.end());
  bodies_[number - 1] = std::move(finished);
  return captured;
}

void Graph::add_size_names(const Size& size) {
  for (const std::string& name : size.names())
    if (std::ranges::find(size_names, name) == size_names.end()) size_names.push_back(name);
}

Shape Graph::intern(const vecfuse::Shape& lengths) {
  Shape shape;
  for (const Size& length : lengths) shape.push_back(sizes.intern(length));
  return shape;
}

void Graph::require(const Size& room, const std::string& failure, bool is_placed) {
  if (ir::never_negative(room)) return;
  if (ir::never_negative(Size(-1) - room)) fail(failure);
  requirements.push_back({sizes.intern(room), is_placed ? place(position) + failure : failure});
  limiter.add_text(requirements.back().failure.size());
}

std::uint32_t Graph::add_context(Context context) {
  const std::size_t bytes = sizeof context + context.name.size();
  context.call ? limiter.add_call_text(bytes) : limiter.add_text(bytes);
  contexts_.push_back(std::move(context));
  check_size();
  return static_cast<std::uint32_t>(contexts_.size());
}

std::string Graph::place(const Position& of) const {
  std::string text = of.line == 0 ? "" : fmt::format("{}:{}:{}: ", source, of.line, of.column);
  for (Position inner = of; inner.context != 0;) {
    const auto& [name, call] = context(inner);
    if (!call) return text + fmt::format("in '{}': ", name);
    text += fmt::format("in {}, called at line {}: ", name, call->line);
    inner = *call;
  }
  return text;
}

// The parser shows the line and the calls itself.
void Graph::fail(const std::string& message) const {
  const bool is_labelled = position.context != 0 && !context(position).call;
  array::fail(is_labelled ? place(position) + message : message);
}

NodeId Graph::id(Value value) {
  of(std::array{value, this->value(0)});
  if (value.graph_ == nullptr) return constant(value.number_).node_;
  const std::uint32_t inside = nodes_[value.node_].body;
  if (inside != 0 && !std::ranges::binary_search(open_bodies_, inside))
    fail("a value from inside a scan or an ode is used after it; make that value one of the step's results");
  return value.node_;
}

NodeId Graph::number(Value value) {
  const NodeId found = id(value);
  if (!nodes_[found].is_index()) return found;
  NodeId first = found;
  while (nodes_[first].op != Op::Input) first = nodes_[first].operands[0];
  fail(fmt::format("'{0}' is an index, not a value; it is used as in v[{0}] or scatter_add(v, {0})",
                   inputs[nodes_[first].input()].name));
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
    if (graph != nullptr && graph != value.graph_) graph->fail("values from two different builders are used together");
    graph = value.graph_;
  }
  return graph;
}

Graph& Graph::needed_by(std::string_view operation, std::span<const Value> values) {
  if (Graph* graph = of(values)) return *graph;
  array::fail(
      fmt::format("{} needs a part that comes from a builder; Builder::constant makes one of a number", operation));
}

}  // namespace vecfuse::array

namespace vecfuse {

Shape Value::shape() const { return graph_ == nullptr ? Shape() : graph_->lengths((*graph_)[node_].shape); }

std::optional<Size> Value::size() const {
  if (graph_ == nullptr || (*graph_)[node_].shape.empty()) return std::nullopt;
  return graph_->sizes[(*graph_)[node_].size];
}

}  // namespace vecfuse
