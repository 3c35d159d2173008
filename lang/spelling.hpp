#pragma once

#include <span>
#include <string>
#include <string_view>

namespace vecfuse::lang {

/// `; did you mean 'sigma'?` for the candidate nearest to `word`, or nothing if none is near enough to be a slip.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

/// The same ending, for a known answer.
std::string did_you_mean(std::string_view answer);

}  // namespace vecfuse::lang
