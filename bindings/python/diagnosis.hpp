#pragma once

#include <nanobind/nanobind.h>

namespace vecfuse::python {

/// Adds `explain` and `Evaluation`, which are <vecfuse/diagnose.hpp> with plain tuples for its results.
void define_diagnosis(nanobind::module_& module);

}  // namespace vecfuse::python
