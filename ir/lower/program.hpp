#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "ir/array/graph.hpp"
#include "vecfuse/program.hpp"

namespace vecfuse::ir {

/// What stands behind the public handle Program.
struct ProgramAccess {
  static const Program& body(const vecfuse::Program& program) { return *program.body_; }
  static const std::shared_ptr<const array::Graph>& graph(const vecfuse::Program& program) { return program.graph_; }
  /// What it was parsed from. Null for a program from a Builder.
  static const std::string* text(const vecfuse::Program& program) { return program.text_.get(); }

  /// Lowers the graph and takes it. If that passes a limit, it throws Error and leaves the graph's position there.
  static vecfuse::Program make(array::Graph&& graph, std::optional<std::string_view> text = {});
  /// A handle that can only be compiled.
  static vecfuse::Program wrap(Program body);
};

}  // namespace vecfuse::ir
