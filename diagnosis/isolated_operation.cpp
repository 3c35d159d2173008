#include "diagnosis/isolated_operation.hpp"

#include <map>
#include <numeric>

#include "ir/lower/program.hpp"
#include "ir/runtime/failure_log.hpp"

namespace vecfuse::api {
namespace {

using array::Op;

constexpr std::size_t kResult = 1;  // The output after its sum.

std::span<const ir::SizeId> operand_core(const DependenceGraph& graph, const array::Node& operation, std::size_t k) {
  return std::span(graph[operation.operands[k]].shape).last(graph.core_rank(operation, k));
}

std::span<const ir::SizeId> result_core(const array::Node& operation) {
  return std::span(operation.shape).last(is_opaque(operation) ? operation.shape.size() : operation.axes.size());
}

/// Copies an operation into a graph in which all sizes are numbers, and each operand is an input named by its number.
class Copier {
 public:
  explicit Copier(const DependenceGraph& from) : from_(from) {}

  Program run(NodeId id) {
    array::Node operation = from_[id];
    for (std::size_t k = 0; k < operation.operands.size(); ++k) {
      using Role = array::Declaration::Role;
      const array::Node& operand = from_[operation.operands[k]];
      const Role role = operand.is_index() ? Role::Index : Role::Data;
      const Value input = graph_.input({std::to_string(k), operand.varies ? Role::Param : role,
                                        fixed(operand_core(from_, from_[id], k)), fixed(operand.into)});
      operation.operands[k] = copies_[operation.operands[k]] = graph_.id(input);
    }
    operation.shape = fixed(result_core(from_[id]));
    std::iota(operation.axes.begin(), operation.axes.end(), 0);
    operation.size = ir::kScalar;
    const Value result = add(id, std::move(operation));
    graph_.output("sum", sum(result));
    graph_.output("result", result);
    return ir::ProgramAccess::make(std::move(graph_));
  }

 private:
  ir::SizeId fixed(ir::SizeId size) {
    return size == ir::kScalar ? size : graph_.sizes.intern(static_cast<std::int64_t>(from_.length(size)));
  }

  array::Shape fixed(std::span<const ir::SizeId> shape) {
    array::Shape copy;
    for (const ir::SizeId size : shape) copy.push_back(fixed(size));
    return copy;
  }

  NodeId copy_of(NodeId id) {
    return from_[id].op == Op::Constant ? graph_.id(graph_.constant(from_[id].constant())) : copies_.at(id);
  }

  /// `node` is the copy, but for its body.
  Value add(NodeId id, array::Node node) {
    if (node.op == Op::Scan || node.op == Op::Ode) {
      const auto [body, result] = node.body_result();
      if (result == 0) copy_body(body, id);
      node.attribute = array::BodyResult{bodies_.at(body), result};
    }
    return graph_.add(std::move(node));
  }

  void copy_body(std::uint32_t number, NodeId caller) {
    array::Body body = from_.source().body(number);
    const NodeId first = body.arguments.back() + 1;
    bodies_[number] = graph_.open_body();
    for (NodeId& id : body.arguments) {
      const array::Node& argument = from_[id];
      const Value source = graph_.value(copy_of(argument.operands[0]));
      id = copies_[id] = graph_.id(graph_.argument(source, fixed(argument.shape), argument.varies));
    }
    for (NodeId id = first; id < caller; ++id)
      if (from_[id].body == number) copy_node(id);
    for (NodeId& result : body.results) result = copy_of(result);
    graph_.close_body(std::move(body));
  }

  void copy_node(NodeId id) {
    array::Node node = from_[id];
    node.shape = fixed(node.shape);
    node.into = fixed(node.into);
    for (NodeId& operand : node.operands) operand = copy_of(operand);
    for (array::Selection& each : node.selections)
      for (ir::SizeId* size : {&each.length, &each.begin, &each.end, &each.count}) *size = fixed(*size);
    const Value copy = add(id, std::move(node));
    copies_[id] = graph_.id(copy);
  }

  const DependenceGraph& from_;
  array::Graph graph_;
  std::map<NodeId, NodeId> copies_;
  std::map<std::uint32_t, std::uint32_t> bodies_;
};

/// Only `arena` lowers arrays in a way of its own, which changes the system that an ode's gradient solves.
Options like(const Options& options) {
  return {options.strategy == Strategy::Arena ? Strategy::Arena : Strategy::Loops};
}

/// A routine inside an ode may fail on a step that is then rejected, so the ode's own entry, the last, is the one.
std::string own_cause(const ir::FailureLog& log, const array::Node& operation) {
  if (log.entries().empty()) return "";
  if (operation.op != Op::Ode) return log.entries().front().cause;
  std::string cause;
  for (const ir::FailureLog::Entry& entry : log.entries())
    if (entry.routine == "ode") cause = entry.cause;
  return cause;
}

}  // namespace

IsolatedOperation::IsolatedOperation(const DependenceGraph& graph, NodeId id)
    : graph_(graph), operation_(graph[id]), compiled_(Copier(graph).run(id), like(graph.evaluation().options)) {
  for (const ir::SizeId size : result_core(operation_)) result_count_ *= graph.length(size);
}

void IsolatedOperation::load(const Trace& trace, std::size_t position) {
  parameters_.clear();
  const std::vector<Element> sources = graph_.sources(operation_, position);
  const std::vector<std::span<const Element>> parts = graph_.by_operand(operation_, sources);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const NodeId operand = operation_.operands[k];
    if (graph_[operand].varies) {
      parameters_.insert(parameters_.end(), parts[k].begin(), parts[k].end());
      continue;
    }
    Array array({}, {});
    for (const ir::SizeId size : operand_core(graph_, operation_, k)) array.shape.push_back(graph_.length(size));
    if (graph_[operand].is_index()) {
      const std::span<const double> positions = graph_.positions_in(operand, operation_, position);
      array.values.assign(positions.begin(), positions.end());
    } else {
      for (const Element each : parts[k]) array.values.push_back(trace.value(each));
    }
    data_[std::to_string(k)] = std::move(array);
  }
  x_.clear();
  tangents_.clear();
  for (const Element each : parameters_) {
    x_.push_back(trace.value(each));
    tangents_.push_back(trace.derivative(each));
  }
}

std::string IsolatedOperation::failure(Mode mode) const {
  const ir::FailureLog log;  // Work on data alone fails in bind.
  Workspace workspace(compiled_.bind(data_));
  std::vector<double> slopes(x_.size());
  if (mode == Mode::Value) workspace.value(x_);
  if (mode == Mode::Jvp) workspace.jvp(x_, tangents_);
  if (mode == Mode::Gradient) workspace.gradient(x_, slopes);
  if (mode == Mode::Hvp) workspace.hvp(x_, std::vector(x_.size(), 1.0), slopes);
  return own_cause(log, operation_);
}

std::string IsolatedOperation::pull_back(std::span<const double> cotangent, std::span<double> adjoints) const {
  const ir::FailureLog log;
  Workspace(compiled_.bind(data_)).vjp(kResult, x_, cotangent, adjoints);
  return own_cause(log, operation_);
}

}  // namespace vecfuse::api
