#pragma once

#include <span>
#include <string>
#include <string_view>

// Pieces of JSON that parse_json reads back exactly.
namespace vecfuse::io {

/// The most memory that a number takes as text: twice its length, since a string moves as it grows.
inline constexpr double kBytesPerJsonNumber = 52;

/// `NaN`, `Inf` or `-Inf`.
std::string_view non_finite_name(double x);

/// In quotes if it is not finite.
void append_json(std::string& json, double x);
void append_json(std::string& json, std::span<const double> numbers);

/// In quotes, with control characters escaped and malformed UTF-8 replaced, so that it is also safe for a terminal.
std::string json_string(std::string_view text);

}  // namespace vecfuse::io
