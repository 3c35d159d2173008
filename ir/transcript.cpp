#include "ir/transcript.hpp"

#include "ir/graph.hpp"

namespace vecfuse::ir {

Transcribed::Transcribed(std::string form, std::span<const Value> arguments, Graph* graph) {
  for (const Value argument : arguments) graph = graph != nullptr ? graph : Graph::of({argument});
  if (graph == nullptr || !graph->transcript || graph->transcript->paused) return;
  call_.form = std::move(form);
  for (const Value argument : arguments) call_.arguments.push_back(graph->id(argument));
  graph_ = graph;
  graph_->transcript->paused = true;
}

Transcribed::~Transcribed() {
  if (graph_ != nullptr) graph_->transcript->paused = false;
}

Value Transcribed::gives(Value result) {
  if (graph_ != nullptr) {
    call_.result = graph_->id(result);
    graph_->transcript->calls.push_back(std::move(call_));
  }
  return result;
}

}  // namespace vecfuse::ir
