#include "ir/array/transcript.hpp"

#include "ir/vector/graph.hpp"

namespace vecfuse::ir {

Transcribed::Transcribed(std::string form, std::span<const Value> arguments, Graph* graph, Exactness exactness) {
  for (const Value argument : arguments) graph = graph != nullptr ? graph : Graph::of({argument});
  if (graph == nullptr || !graph->transcript || graph->transcript->paused) return;
  call_.form = std::move(form);
  for (const Value argument : arguments) call_.arguments.push_back(graph->use(argument));
  graph_ = graph;
  graph_->transcript->paused = true;
  graph_->exactness = exactness;
}

Transcribed::~Transcribed() {
  if (graph_ == nullptr) return;
  graph_->transcript->paused = false;
  graph_->exactness = Exactness::Free;
}

Value Transcribed::gives(Value result, Op reads_like, const Size& offset) {
  if (graph_ == nullptr) return result;
  call_.result = graph_->id(result);
  call_.reads_like = reads_like;
  if (reads_like == Op::Slice) call_.offset = graph_->size_id(offset);
  call_.line = graph_->line;
  call_.column = graph_->column;
  graph_->transcript->growth.add_call(call_.form);
  graph_->transcript->calls.push_back(std::move(call_));
  graph_->transcript->growth.check(graph_->program());
  return Graph::given_by(result, graph_->transcript->calls.size());
}

}  // namespace vecfuse::ir
