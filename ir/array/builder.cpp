// All of Builder but `build`, which lowers.

#include <fmt/format.h>

#include "ir/array/graph.hpp"

namespace vecfuse {
namespace {

using array::fail;
using array::Graph;
using Role = ir::Input::Role;

ir::SizeId declared_size(Graph& graph, const std::string& input, const Size& size) {
  const std::string failure = fmt::format("the size of '{}', {}, is negative", input, size.to_string());
  if (ir::never_negative(Size(-1) - size)) fail(failure);
  const ir::SizeId id = graph.sizes.intern(size);
  if (!ir::never_negative(size)) graph.requirements.push_back({id, failure});
  graph.add_size_names(size);
  return id;
}

}  // namespace

Builder::Builder(std::string source) : graph_(std::make_unique<Graph>()) { graph_->source = std::move(source); }

Builder::Builder(Builder&& other) noexcept = default;
Builder& Builder::operator=(Builder&& other) noexcept = default;
Builder::~Builder() = default;

Value Builder::data(const std::string& name) { return graph_->input({name, Role::Data}); }

Value Builder::data(const std::string& name, const Size& size) {
  return graph_->input({name, Role::Data, declared_size(*graph_, name, size)});
}

Matrix Builder::matrix(const std::string& name, const Size& rows, const Size& columns) {
  return Graph::as_matrix(
      graph_->input({name, Role::Matrix, declared_size(*graph_, name, rows), declared_size(*graph_, name, columns)}));
}

Index Builder::index(const std::string& name, const Size& size, const Size& into, int from) {
  if (from != 0 && from != 1) fail(fmt::format("index '{}' can count from 0 or from 1, not from {}", name, from));
  return Graph::as_index(graph_->input({.name = name,
                                        .role = Role::Index,
                                        .size = declared_size(*graph_, name, size),
                                        .extent = declared_size(*graph_, name, into),
                                        .from = from}));
}

Value Builder::param(const std::string& name) { return graph_->input({name, Role::Param}); }

Value Builder::param(const std::string& name, const Size& size) {
  return graph_->input({name, Role::Param, declared_size(*graph_, name, size)});
}

Value Builder::constant(double number) { return graph_->constant(number); }

Value Builder::count(const Size& size) {
  return graph_->add({.op = array::Op::Count, .attribute = graph_->sizes.intern(size)});
}

void Builder::output(const std::string& name, Value value) { graph_->output(name, value); }

void Builder::locate(int line, int column) { graph_->position = {line, column}; }

}  // namespace vecfuse
