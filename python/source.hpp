#pragma once

#include "vecfuse/model.hpp"
#include "vecfuse/program.hpp"

namespace vecfuse::python {

/// `_core.Compiled`: the code, and what it was made from, which diagnosis compiles again in its own ways.
struct Source {
  Source(Program parsed, Options chosen)
      : program(std::move(parsed)), options(std::move(chosen)), compiled(program, options) {}

  Program program;
  Options options;
  Compiled compiled;
};

}  // namespace vecfuse::python
