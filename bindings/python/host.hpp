#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <string>
#include <vector>

#include "vecfuse/error.hpp"
#include "vecfuse/program.hpp"

namespace vecfuse::ir {
struct RegisteredFunction;
}

// Python functions as host functions.
namespace vecfuse::python {

/// `_core.Registration`: a function as it was when it had its name.
struct Registration {
  std::shared_ptr<const ir::RegisteredFunction> function;
};

/// A reference that any thread may copy or drop, with or without the GIL, even after Python has exited.
using SharedObject = std::shared_ptr<PyObject>;

/// What a Python function raised that is no `Exception`, such as KeyboardInterrupt. The library does not take it for an
/// error of the program, as it is no std::exception.
struct Interruption {
  SharedObject raised;
};

void raise_again(const Interruption& interruption);
/// For the Python exception that is set for `error`: gives it what a host function raised as its cause. An Interruption
/// takes its place.
void attach_cause(const Error& error);

std::vector<std::string> host_functions_of(const Program& program);

void define_host_functions(nanobind::module_& module);

}  // namespace vecfuse::python
