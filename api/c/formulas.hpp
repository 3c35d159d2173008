#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "vecfuse/arrays.hpp"

// The short texts in which C's builder takes sizes and subscripts. A fault throws Error.
namespace vecfuse::api {

Size parse_size(std::string_view formula);
/// Sizes parted by commas.
Shape parse_shape(std::string_view formulas);
/// Each `?` stands for the next of `indices`.
std::vector<Subscript> parse_subscripts(std::string_view items, std::span<const Value> indices);

}  // namespace vecfuse::api
