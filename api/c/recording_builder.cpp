#include "api/c/recording_builder.hpp"

#include "io/text/errors.hpp"
#include "ir/array/graph.hpp"

namespace vecfuse::api {
namespace {

void perform(const Step& step, Numbered& state) {
  if (const std::optional<Value> value = step(state)) state.values.push_back(*value);
}

}  // namespace

Nodes nodes_of(std::size_t count, const vecfuse_node* nodes, const char* name) {
  const std::span given = required_array(nodes, count, name);
  return {given.begin(), given.end()};
}

Value Numbered::operator[](vecfuse_node node) const {
  if (node == 0 || node > values.size()) throw usage_error("this builder has no node {}", node);
  return values[node - 1];
}

Values Numbered::operator[](const Nodes& nodes) const {
  Values found;
  for (const vecfuse_node node : nodes) found.push_back((*this)[node]);
  return found;
}

Nodes Numbered::keep(const Values& more) {
  Nodes nodes;
  for (const Value value : more) {
    values.push_back(value);
    nodes.push_back(values.size());
  }
  return nodes;
}

std::size_t Numbered::extent() const {
  const array::Graph& graph = array::Graph::of(builder);
  return graph.node_count() + graph.sizes.count() + graph.requirements.size() + graph.inputs.size() +
         graph.outputs().size();
}

Program RecordingBuilder::build() const {
  if (open_bodies_ > 0) throw usage_error("a program cannot be finished inside the function of a scan or an ode");
  return state_.builder.build();
}

void RecordingBuilder::run(Step step) {
  const std::size_t before = state_.extent();
  steps_.push_back(std::move(step));
  try {
    perform(steps_.back(), state_);
  } catch (...) {
    steps_.pop_back();
    is_spoilt_ |= state_.extent() != before;
    repair();
    throw;
  }
}

Nodes RecordingBuilder::run(Recurrence recurrence, const std::function<Nodes(const Nodes&)>& write_body) {
  const std::size_t first_step = steps_.size();
  const std::size_t first_value = state_.values.size();
  Nodes results;
  Nodes made;
  ++open_bodies_;
  try {
    made = state_.keep(recurrence(state_, [&](const Values& arguments) {
      results = write_body(state_.keep(arguments));
      return state_[results];
    }));
    Step whole =
        [recurrence = std::move(recurrence), results,
         inner = std::vector(steps_.begin() + static_cast<std::ptrdiff_t>(first_step), steps_.end())](Numbered& state) {
          state.keep(recurrence(state, [&](const Values& arguments) {
            state.keep(arguments);
            for (const Step& step : inner) perform(step, state);
            return state[results];
          }));
          return std::nullopt;
        };
    steps_.resize(first_step);
    steps_.push_back(std::move(whole));
  } catch (...) {
    --open_bodies_;
    steps_.resize(first_step);
    state_.values.resize(first_value);
    is_spoilt_ = true;
    repair();
    throw;
  }
  --open_bodies_;
  repair();
  return made;
}

void RecordingBuilder::with_label(const std::function<void()>& work) const try { work(); } catch (const Error& error) {
  const array::Graph& graph = array::Graph::of(state_.builder);
  const std::string place = graph.place(graph.position);
  if (std::string_view(error.what()).starts_with(place)) throw;
  throw Error(error.kind(), place + error.what());
}

void RecordingBuilder::repair() {
  if (!is_spoilt_ || open_bodies_ > 0) return;
  Numbered again{Builder(array::Graph::of(state_.builder).source)};
  for (const Step& each : steps_) perform(each, again);
  state_ = std::move(again);
  is_spoilt_ = false;
}

}  // namespace vecfuse::api
