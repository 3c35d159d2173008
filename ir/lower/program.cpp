#include "ir/lower/program.hpp"

#include "vecfuse/error.hpp"

namespace vecfuse {

Program ir::ProgramAccess::make(array::Graph&& graph, std::optional<std::string_view> text) {
  graph.finish();
  vecfuse::Program program;
  program.lowered_ = std::make_shared<const Lowered>(lower(graph, {}, {}, &graph.position));
  verify(body(program));
  program.graph_ = std::make_shared<const array::Graph>(std::move(graph));
  if (text) program.text_ = std::make_shared<const std::string>(*text);
  return program;
}

std::shared_ptr<const ir::Lowered> ir::ProgramAccess::lowered(const vecfuse::Program& program,
                                                              const LoweringOptions& options) {
  if (program.lowered_->serves(graph(program), options)) return program.lowered_;
  auto lowered = std::make_shared<const Lowered>(lower(graph(program), options));
  verify(lowered->program);
  return lowered;
}

Program ir::ProgramAccess::derive(const vecfuse::Program& original, Program body) {
  vecfuse::Program program = original;
  program.lowered_ =
      std::make_shared<const Lowered>(Lowered{.program = without_dead_code(std::move(body)), .is_derived = true});
  verify(program.lowered_->program);
  return program;
}

Program Builder::build() const {
  array::Graph graph(*graph_);
  graph.position = {};
  try {
    return ir::ProgramAccess::make(std::move(graph));
  } catch (const Error& error) {
    // NOLINTNEXTLINE(bugprone-use-after-move): a failure leaves the graph, with its position at the cause.
    throw Error(error.kind(), graph.place(graph.position) + error.what());
  }
}

std::vector<Program::Input> Program::inputs() const {
  using Role = ir::Input::Role;
  std::vector<Input> inputs;
  for (std::size_t k = 0; k < graph_->inputs.size(); ++k) {
    const array::Declaration& declared = graph_->as_declared(k);
    Input& input = inputs.emplace_back(Input{.name = declared.name, .shape = graph_->lengths(declared.shape)});
    if (declared.role == Role::Param) input.kind = Input::Kind::Parameter;
    if (declared.role == Role::Index)
      input = {input.name, Input::Kind::Index, input.shape, graph_->sizes[declared.into], declared.from};
  }
  return inputs;
}

const std::vector<std::string>& Program::size_names() const { return graph_->size_names; }

}  // namespace vecfuse
