#include "ir/vector/ode.hpp"

#include "ir/vector/fold.hpp"

namespace vecfuse::ir {

Values split_parts(Value whole, std::span<const Length> parts) {
  Graph& graph = *Graph::of({whole});
  Values values;
  Size offset;
  for (const Length& part : parts) {
    values.push_back(slice_at(whole, offset, size_id(graph, part)));
    offset = offset + part.value_or(1);
  }
  return values;
}

Value join_parts(Graph& graph, std::span<const Value> parts) {
  const Value whole = join(graph, parts);
  return size_of(whole) == kScalar ? broadcast(graph, whole, graph.size_id(1)) : whole;
}

OdeBuilder::OdeBuilder(Graph& graph, std::span<const Value> initial)
    : graph_(graph),
      initial_(join_parts(graph, initial)),
      time_(declare_argument(graph, kScalar)),
      state_(declare_argument(graph, size_of(initial_))) {
  for (const Value part : initial) lengths_.push_back(length_of(graph.program(), size_of(part)));
  parts_ = split_parts(state_, lengths_);
}

Values OdeBuilder::finish(std::span<const Value> rates, Value first_time, Value times,
                          const OdeOptions& options) const {
  Values whole_rates;
  for (std::size_t k = 0; k < rates.size(); ++k) whole_rates.push_back(broadcast(graph_, rates[k], size_of(parts_[k])));
  // Scalars are stored one by one, which a loop over a vector of one element would only delay.
  Closure closure = close_over(graph_, std::array{time_, state_}, std::array{join(graph_, whole_rates)});

  const Size count = graph_.program().sizes[size_of(times)];
  Routine routine{"ode", {}, Ode{count, lengths_, options}, std::move(closure.body)};
  for (const Length& part : lengths_) routine.results.emplace_back(count * part.value_or(1));
  Values operands{first_time, initial_};
  operands.insert(operands.end(), closure.captured.begin(), closure.captured.end());
  operands.push_back(times);
  return call(graph_, std::move(routine), operands);
}

}  // namespace vecfuse::ir
