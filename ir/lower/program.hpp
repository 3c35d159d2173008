#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "ir/lower/lower.hpp"
#include "vecfuse/program.hpp"

namespace vecfuse::ir {

/// What stands behind the public handle Program.
struct ProgramAccess {
  static const array::Graph& graph(const vecfuse::Program& program) { return *program.graph_; }
  /// Lowered without data.
  static const Program& body(const vecfuse::Program& program) { return program.lowered_->program; }
  /// That one if it serves, and else a new one.
  static std::shared_ptr<const Lowered> lowered(const vecfuse::Program& program, const LoweringOptions& options);
  /// What it was parsed from. Null for a program from a Builder.
  static const std::string* text(const vecfuse::Program& program) { return program.text_.get(); }

  /// Lowers the graph and takes it. If that passes a limit, it throws Error and leaves the graph's position there.
  static vecfuse::Program make(array::Graph&& graph, std::optional<std::string_view> text = {});
  /// A handle that can only be compiled, and bound to the data for which `body` was made of a lowering of `original`.
  static vecfuse::Program derive(const vecfuse::Program& original, Program body);
};

}  // namespace vecfuse::ir
