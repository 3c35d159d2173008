#include <fmt/format.h>

#include <algorithm>

#include "ir/vector/graph.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/program.hpp"

namespace vecfuse {
namespace {

using ir::Graph;
using Role = ir::Input::Role;

[[noreturn]] void fail(const std::string& message) { throw Error(Error::Kind::Program, message); }

void note_names(ir::Program& program, const Size& size) {
  for (const auto& term : size.terms()) {
    if (std::ranges::find(program.size_names, term.first) == program.size_names.end()) {
      program.size_names.push_back(term.first);
    }
  }
}

ir::SizeId declared_size(Graph& graph, const std::string& input, const Size& size) {
  const std::string failure = fmt::format("the size of '{}', {}, is negative", input, size.to_string());
  if (ir::never_negative(Size(-1) - size)) fail(failure);
  const ir::SizeId id = graph.size_id(size);
  if (!ir::never_negative(size)) graph.program().requirements.push_back({id, failure});
  note_names(graph.program(), size);
  return id;
}

Value declare(Graph& graph, ir::Input input) {
  if (input.name.empty()) fail("an input needs a name");
  if (!graph.input_names.insert(input.name).second) fail(fmt::format("input '{}' is declared twice", input.name));
  if (input.role == Role::Param) {
    ir::Program& program = graph.program();
    input.offset = graph.size_id(program.dimension);
    program.dimension = program.dimension + program.sizes[input.size];
  }
  const Value declared = graph.declare(std::move(input));
  graph.transcript->growth.check(graph.program());
  return declared;
}

}  // namespace

Builder::Builder(std::string source) : graph_(std::make_unique<Graph>(ir::Signature{.source = std::move(source)})) {
  graph_->transcript.emplace();
}

Builder::Builder(Builder&& other) noexcept = default;
Builder& Builder::operator=(Builder&& other) noexcept = default;
Builder::~Builder() = default;

Value Builder::data(const std::string& name) { return declare(*graph_, {name, Role::Data}); }

Value Builder::data(const std::string& name, const Size& size) {
  return declare(*graph_, {name, Role::Data, declared_size(*graph_, name, size)});
}

Matrix Builder::matrix(const std::string& name, const Size& rows, const Size& columns) {
  return Graph::as_matrix(declare(
      *graph_, {name, Role::Matrix, declared_size(*graph_, name, rows), declared_size(*graph_, name, columns)}));
}

Index Builder::index(const std::string& name, const Size& size, const Size& into, int from) {
  if (from != 0 && from != 1) fail(fmt::format("index '{}' can count from 0 or from 1, not from {}", name, from));
  return Graph::as_index(declare(*graph_, {.name = name,
                                           .role = Role::Index,
                                           .size = declared_size(*graph_, name, size),
                                           .extent = declared_size(*graph_, name, into),
                                           .from = from}));
}

Value Builder::param(const std::string& name) { return declare(*graph_, {name, Role::Param}); }

Value Builder::param(const std::string& name, const Size& size) {
  return declare(*graph_, {name, Role::Param, declared_size(*graph_, name, size)});
}

Value Builder::constant(double number) { return graph_->constant(number); }

Value Builder::count(const Size& size) {
  return ir::Transcribed(size.to_string(), {}, graph_.get()).gives(graph_->count(graph_->size_id(size)));
}

void Builder::output(const std::string& name, Value value) {
  if (!graph_->output_names.insert(name).second) fail(fmt::format("output '{}' is declared twice", name));
  graph_->output(name, value);
  graph_->transcript->outputs.push_back(graph_->use(value));
  graph_->transcript->growth.check(graph_->program());
}

void Builder::locate(int line, int column) {
  graph_->line = static_cast<std::uint32_t>(line);
  graph_->column = static_cast<std::uint32_t>(column);
}

Program Builder::build() const {
  ir::Program program = ir::without_dead_code(graph_->program());
  if (program.outputs.empty()) fail("the program has no output");
  // Slices and counts can use names that no input has; bind must find values for those too.
  for (ir::SizeId id = 0; id < program.sizes.count(); ++id) note_names(program, program.sizes[id]);
  ir::verify(program);
  return {std::make_shared<const ir::Program>(std::move(program)),
          std::make_shared<const ir::Written>(ir::Written{graph_->program(), *graph_->transcript})};
}

}  // namespace vecfuse
