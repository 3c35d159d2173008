#pragma once

#include <string>

#include "bench/track/comparison.hpp"

namespace vecfuse::bench::track {

/// For a terminal. The last line is the verdict.
std::string to_text(const Comparison& comparison);

/// For a pull request: what changed comes first, and the rest is folded away.
std::string to_markdown(const Comparison& comparison);

/// For a pull request, when the input could not be used.
std::string refusal_to_markdown(const std::string& cause);

}  // namespace vecfuse::bench::track
