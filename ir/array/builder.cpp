// All of Builder but `build`, which lowers, and the constraints, which are library functions.

#include <fmt/format.h>

#include "ir/array/operations.hpp"

namespace vecfuse {

using Role = ir::Input::Role;

Builder::Builder(std::string source) : graph_(std::make_unique<array::Graph>()) { graph_->source = std::move(source); }

Builder::Builder(Builder&& other) noexcept = default;
Builder& Builder::operator=(Builder&& other) noexcept = default;
Builder::~Builder() = default;

Value Builder::data(const std::string& name) { return data(name, Shape()); }
Value Builder::data(const std::string& name, const Size& size) { return data(name, Shape{size}); }
Value Builder::data(const std::string& name, const Shape& shape) {
  return graph_->input({name, Role::Data, graph_->intern(shape)});
}

Index Builder::index(const std::string& name, const Size& size, const Size& into, int from) {
  return index(name, Shape{size}, into, from);
}

Index Builder::index(const std::string& name, const Shape& shape, const Size& into, int from) {
  if (from != 0 && from != 1)
    graph_->fail(fmt::format("index '{}' can count from 0 or from 1, not from {}", name, from));
  return graph_->input({name, Role::Index, graph_->intern(shape), graph_->sizes.intern(into), from});
}

Value Builder::param(const std::string& name) { return graph_->input({name, Role::Param}); }

Value Builder::param(const std::string& name, const Size& size) {
  return graph_->input({name, Role::Param, graph_->intern({size})});
}

Value Builder::constant(double number) { return graph_->constant(number); }

Value Builder::count(const Size& size) { return array::count(*graph_, size); }
Value Builder::arange(const Size& size) { return array::iota(*graph_, size); }

void Builder::output(const std::string& name, Value value) { graph_->output(name, value); }

void Builder::locate(int line, int column) { graph_->position = {line, column, graph_->position.context}; }

void Builder::label(const std::string& label) {
  graph_->position.context = label.empty() ? 0 : graph_->add_context({label});
}

}  // namespace vecfuse
