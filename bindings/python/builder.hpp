#pragma once

#include <nanobind/nanobind.h>

namespace vecfuse::python {

/// Adds `Builder` and `Program`, with numbers for values and text for sizes, so that Python can pickle its calls.
void define_builder(nanobind::module_& module);

}  // namespace vecfuse::python
