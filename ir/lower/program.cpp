#include "ir/lower/program.hpp"

#include "ir/lower/lower.hpp"

namespace vecfuse {

Program ir::ProgramAccess::make(array::Graph&& graph, std::optional<std::string_view> text) {
  if (graph.outputs().empty()) array::fail("the program has no output");
  array::SizeLimiter limiter;
  const auto check_size = [&](Graph& so_far, array::NodeId id, Value value) {
    graph.position = graph[id].position;
    limiter.check(so_far.program(), so_far.program().nodes.size(), 0);
    return value;
  };
  vecfuse::Program program = wrap(lower(graph, check_size).program);
  program.graph_ = std::make_shared<const array::Graph>(std::move(graph));
  if (text) program.text_ = std::make_shared<const std::string>(*text);
  return program;
}

Program ir::ProgramAccess::wrap(Program body) {
  vecfuse::Program program;
  program.body_ = std::make_shared<const Program>(without_dead_code(std::move(body)));
  verify(*program.body_);
  return program;
}

Program Builder::build() const { return ir::ProgramAccess::make(array::Graph(*graph_)); }

}  // namespace vecfuse
