#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

namespace vecfuse::lang {

/// Not <cctype>, which follows the host program's locale.
inline char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// Whether `typed` is `meant` with one slip of the fingers. It is far stricter than nearness, since mathematics names
/// other things by a letter at either end (`acos`, `sinh`), by a digit (`log2`) or by one letter in three (`cov`).
bool is_slip(std::string_view typed, std::string_view meant);

/// `; did you mean 'sigma'?` for the candidate nearest to `word`, or nothing if none is near enough to be a slip.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

/// The same ending, for a known answer.
std::string did_you_mean(std::string_view answer);
/// For answers that are equally likely, or nothing if there is none.
std::string did_you_mean_any(const std::set<std::string_view>& answers);

}  // namespace vecfuse::lang
