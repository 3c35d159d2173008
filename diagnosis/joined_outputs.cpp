// For programs with very many outputs, where compiling each by itself would take quadratic time.

#include <vector>

#include "api/state.hpp"
#include "ir/vector/rewrite.hpp"
#include "vecfuse/diagnose.hpp"

namespace vecfuse {
namespace {

/// Marks the nodes behind `last` with the number of a run, and counts those that lacked it.
std::size_t mark(const ir::Program& program, ir::NodeId last, std::size_t run, std::vector<std::size_t>& marks) {
  std::size_t count = 0;
  for (std::vector<ir::NodeId> waiting{last}; !waiting.empty();) {
    const ir::NodeId id = waiting.back();
    waiting.pop_back();
    if (marks[id] == run) continue;
    marks[id] = run;
    ++count;
    for (const ir::NodeId operand : program[id].operands()) waiting.push_back(operand);
  }
  return count;
}

/// The first output, and then runs of the others as one vector each.
ir::Program join_outputs(const ir::Program& program, std::size_t count) {
  // Few, so that a run is little larger than its first output.
  constexpr std::size_t kMostNodesAdded = 2000;
  ir::Rewriter rewriter(program);
  rewriter.copy_all();
  ir::Graph& graph = rewriter.graph();
  const std::span outputs = std::span(program.outputs).first(count);
  graph.output(outputs.front().name, rewriter[outputs.front().node]);

  std::vector<std::size_t> marks(program.nodes.size());
  for (std::size_t first = 1, next = 1; first < outputs.size(); first = next) {
    mark(program, outputs[first].node, first, marks);
    std::vector<ir::Value> parts;
    for (std::size_t added = 0; next < outputs.size(); ++next) {
      added += mark(program, outputs[next].node, first, marks) + 1;
      if (added > kMostNodesAdded) break;
      parts.push_back(rewriter[outputs[next].node]);
    }
    graph.output(outputs[first].name + " and on", ir::join(graph, parts));
  }
  return graph.finish();
}

}  // namespace

Model bind_with_joined_outputs(const Evaluation& evaluation) {
  using Access = ir::ProgramAccess;
  const auto& [program, data, x, options] = evaluation;
  const ir::Program joined =
      join_outputs(api::lowered_for(program, data, options)->program, Access::graph(program).outputs().size());
  return Compiled(Access::derive(program, joined), options).bind(data);
}

}  // namespace vecfuse
