#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "ir/array/transcript.hpp"
#include "vecfuse/program.hpp"

namespace vecfuse::ir {

/// What stands behind the public handle Program.
struct ProgramAccess {
  static const Program& body(const vecfuse::Program& program) { return *program.body_; }
  static const Written& written(const vecfuse::Program& program) { return *program.written_; }

  /// What it was parsed from. Null for a program from a Builder.
  static const std::string* text(const vecfuse::Program& program) { return program.text_.get(); }
  static void keep_text(vecfuse::Program& program, std::string_view text) {
    program.text_ = std::make_shared<const std::string>(text);
  }

  /// A handle that can only be compiled.
  static vecfuse::Program wrap(Program body) { return {std::make_shared<const Program>(std::move(body)), nullptr}; }
};

}  // namespace vecfuse::ir
