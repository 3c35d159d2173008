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
void append_json(std::string& json, std::span<const std::string> labels);

/// `append(k)` writes item k.
template <class Append>
void append_json_list(std::string& json, std::size_t count, Append append) {
  json += '[';
  for (std::size_t k = 0; k < count; ++k) {
    if (k > 0) json += ", ";
    append(k);
  }
  json += ']';
}

/// In quotes, with control characters escaped and malformed UTF-8 replaced, so that it is also safe for a terminal.
std::string json_string(std::string_view text);

}  // namespace vecfuse::io
