#pragma once

#include "bindings/python/gil.hpp"
#include "bindings/python/host.hpp"
#include "vecfuse/model.hpp"
#include "vecfuse/program.hpp"

namespace vecfuse::python {

/// `_core.Compiled`: the code, and what it was made from, which diagnosis compiles again in its own ways.
struct Source {
  Source(Program given, Options chosen)
      : program(std::move(given)),
        options(std::move(chosen)),
        compiled(program, options),
        calls_host(!host_functions_of(program).empty()) {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  /// Freeing a large program's code takes time, in which Python's other threads may run.
  ~Source() {
    const WithoutGil released;
    const Compiled last = std::move(compiled);
  }

  Program program;
  Options options;
  Compiled compiled;
  bool calls_host;
};

}  // namespace vecfuse::python
