#include "vecfuse/recurrences.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ir/array/operations.hpp"

namespace vecfuse {
namespace {

using array::Graph;
using array::NodeId;
using array::Op;

/// A body that is open until it is closed, or until its function fails.
class OpenBody {
 public:
  explicit OpenBody(Graph& graph) : graph_(graph), position_(graph.position), number_(graph.open_body()) {}
  OpenBody(const OpenBody&) = delete;
  OpenBody& operator=(const OpenBody&) = delete;
  ~OpenBody() {
    if (is_open_) graph_.abandon_body();
  }

  Value argument(Value source, const array::Shape& shape, bool varies) {
    const Value value = graph_.argument(source, shape, varies);
    body.arguments.push_back(graph_.id(value));
    return value;
  }

  /// Makes the operations from here on stand where the call does.
  void return_to_call() { graph_.position = position_; }

  /// The value with the shape of the state, which it may be smaller than.
  Value like_state(Value value, Value state, const std::string& what) const {
    const array::Shape shape = graph_[graph_.number(value)].shape;
    const array::Shape wanted = graph_[graph_.id(state)].shape;
    if (shape == wanted) return value;
    if (array::common_shape(graph_, shape, wanted) == wanted)
      return broadcast_to(graph_.value(graph_.id(value)), state.shape());
    const bool can_start_so = array::common_shape(graph_, shape, wanted) == shape;
    graph_.fail(fmt::format(
        "{} is {}, but the state starts as {}{}", what, array::describe(graph_, shape), array::describe(graph_, wanted),
        can_start_so ? fmt::format("; start it from broadcast_to(..., {})", graph_.to_string(shape)) : ""));
  }

  /// Gives a node for each result, with a first axis of this size.
  std::vector<Value> close(Op op, const std::vector<Value>& given, ir::SizeId length) {
    std::vector<NodeId> operands;
    operands.reserve(given.size());
    for (const Value value : given) operands.push_back(graph_.id(value));
    is_open_ = false;
    const std::vector<NodeId> captured = graph_.close_body(body);
    operands.insert(operands.end(), captured.begin(), captured.end());
    std::vector<Value> values;
    for (const NodeId result : body.results) {
      array::Shape shape = graph_[result].shape;
      shape.insert(shape.begin(), length);
      values.push_back(
          graph_.add({op, shape, operands, array::BodyResult{number_, static_cast<std::uint32_t>(values.size())}}));
    }
    return values;
  }

  array::Body body;

 private:
  Graph& graph_;
  array::Position position_;
  std::uint32_t number_;
  bool is_open_ = true;
};

/// The other axes keep their order.
Value move_axis(Value value, std::size_t from, std::size_t to) {
  if (from == to) return value;
  std::vector<int> axes;
  for (std::size_t axis = 0; axis < value.shape().size(); ++axis)
    if (axis != from) axes.push_back(static_cast<int>(axis));
  axes.insert(axes.begin() + static_cast<std::ptrdiff_t>(to), static_cast<int>(from));
  return transpose(value, axes);
}

/// With the axis of the steps first.
std::vector<Value> by_steps(Graph& graph, std::vector<Value> sequences, int axis) {
  if (sequences.empty()) graph.fail("scan needs a sequence to go through; to count the steps, give it arange(T)");
  for (Value& sequence : sequences) {
    const array::Shape shape = graph[graph.id(sequence)].shape;
    if (shape.empty())
      graph.fail(
          "a sequence of scan must have an axis, but one is a scalar; several states go in one pair of round brackets");
    sequence = move_axis(sequence, array::checked_axis(graph, axis, shape), 0);
    const Size steps = sequences.front().shape().front();
    if (sequence.shape().front() != steps)
      graph.fail(fmt::format("the sequences of scan must have one length, but have {} and {}", steps.to_string(),
                             sequence.shape().front().to_string()));
  }
  return sequences;
}

}  // namespace

std::vector<Value> scan(const ScanStep& step, const std::vector<Value>& initial, const std::vector<Value>& sequences,
                        int axis) {
  std::vector<Value> operands = initial;
  operands.insert(operands.end(), sequences.begin(), sequences.end());
  Graph& graph = Graph::needed_by("scan", operands);
  std::ranges::copy(by_steps(graph, sequences, axis), operands.begin() + std::ssize(initial));

  OpenBody open(graph);
  open.body.states = initial.size();
  std::vector<Value> states;
  std::vector<Value> rows;
  states.reserve(initial.size());
  for (const Value value : initial)
    states.push_back(open.argument(value, array::Shape(graph[graph.number(value)].shape), true));
  for (const Value sequence : std::span(operands).subspan(initial.size())) {
    const array::Node node = graph[graph.id(sequence)];
    rows.push_back(open.argument(sequence, {node.shape.begin() + 1, node.shape.end()}, node.varies));
  }
  const std::vector<Value> results = step(states, rows);
  open.return_to_call();
  if (results.size() < std::max<std::size_t>(states.size(), 1))
    graph.fail(fmt::format("the step of scan must give its {} next, but gives {}",
                           states.size() == 1 ? "state" : fmt::format("{} states", states.size()), results.size()));
  for (std::size_t k = 0; k < results.size(); ++k)
    open.body.results.push_back(graph.number(
        k < states.size() ? open.like_state(results[k], states[k], fmt::format("result {} of the step", k + 1))
                          : results[k]));

  std::vector<Value> histories = open.close(Op::Scan, operands, graph[graph.id(operands.back())].shape.front());
  for (Value& history : histories) {
    const int last = static_cast<int>(history.shape().size()) - 1;
    history =
        move_axis(history, 0, static_cast<std::size_t>(axis < 0 ? std::max(last + 1 + axis, 0) : std::min(axis, last)));
  }
  return histories;
}

Value ode(const std::function<Value(Value t, Value y)>& rate, Value y0, Value t0, Value times,
          const OdeOptions& options) {
  Graph& graph = Graph::needed_by("ode", std::array{y0, t0, times});
  // Below that, the estimate of a step's error is rounding.
  constexpr double kLeastRtol = 1e-15;
  if (!(options.rtol >= kLeastRtol && options.rtol < 1))
    graph.fail(fmt::format("rtol is {}, but must be at least {} and below 1", options.rtol, kLeastRtol));
  if (!(options.atol > 0 && std::isfinite(options.atol)))
    graph.fail(fmt::format("atol is {}, but must be positive and finite", options.atol));
  if (options.max_steps < 1) graph.fail(fmt::format("max_steps is {}, but must be at least 1", options.max_steps));
  const auto shape_of = [&](Value value) { return graph[graph.number(value)].shape; };
  if (!shape_of(t0).empty())
    graph.fail("the first time of ode must be a scalar, but is " + array::describe(graph, shape_of(t0)));
  if (shape_of(times).size() > 1)
    graph.fail("the times of ode must be a vector or a scalar, but are " + array::describe(graph, shape_of(times)));
  if (shape_of(times).empty())
    return subscript(ode(rate, y0, t0, reshape(graph.value(graph.id(times)), {1}), options), {Subscript::at(0)});

  const array::Shape shape = shape_of(y0);
  OpenBody open(graph);
  open.body.options = options;
  const Value time = open.argument(t0, {}, true);
  const Value state = open.argument(y0, shape, true);
  const Value result = rate(time, state);
  open.return_to_call();
  open.body.results = {graph.id(open.like_state(result, state, "the rate"))};
  return open.close(Op::Ode, {y0, t0, times}, shape_of(times).front()).front();
}

}  // namespace vecfuse
