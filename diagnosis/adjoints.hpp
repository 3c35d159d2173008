#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "vecfuse/diagnose.hpp"

namespace vecfuse::api {

/// What a tap on this name is called. It is no name of a program's.
std::string tap_name(std::string_view name);

/// The objective's derivatives by the values that have chosen names in `text`, in the order of their definitions.
/// `text` is the evaluation's program, and `is_chosen` sees each of its names once, in that order.
///
/// A chosen value is computed as it is written, where folding might have looked through it.
std::vector<std::vector<double>> adjoints_of(const Evaluation& evaluation, const Options& options,
                                             const std::string& text,
                                             const std::function<bool(std::string_view name)>& is_chosen);

}  // namespace vecfuse::api
