#pragma once

#include <string>
#include <vector>

#include "vecfuse/size.hpp"

// Python has sizes as text. A fault in one throws Error.
namespace vecfuse::python {

using Formulas = std::vector<std::string>;

Size to_size(const std::string& formula);
Shape to_shape(const Formulas& formulas);
Formulas to_formulas(const Shape& shape);

}  // namespace vecfuse::python
