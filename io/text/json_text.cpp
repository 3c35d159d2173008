#include "io/text/json_text.hpp"

#include <fmt/format.h>

#include <cmath>

#include "io/text/encoding.hpp"

namespace vecfuse::io {

std::string_view non_finite_name(double x) {
  if (std::isnan(x)) return "NaN";
  return x > 0 ? "Inf" : "-Inf";
}

void append_json(std::string& json, double x) {
  if (!std::isfinite(x)) {
    json += json_string(non_finite_name(x));
    return;
  }
  const std::string shortest = fmt::format("{}", x);
  json += shortest;
  // With a point, or readers would make an integer of it, and lose the sign of -0.
  if (shortest.find_first_of(".e") == std::string::npos) json += ".0";
}

void append_json(std::string& json, std::span<const double> numbers) {
  append_json_list(json, numbers.size(), [&](std::size_t k) { append_json(json, numbers[k]); });
}

void append_json(std::string& json, std::span<const std::string> labels) {
  append_json_list(json, labels.size(), [&](std::size_t k) { json += json_string(labels[k]); });
}

std::string json_string(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const std::string_view before = text;
    const char32_t c = take_character(text).value_or(U'\uFFFD');
    if (is_control(c) || c == U'\uFFFD') {
      json += fmt::format("\\u{:04x}", static_cast<unsigned>(c));
    } else {
      if (c == '"' || c == '\\') json += '\\';
      json += before.substr(0, before.size() - text.size());
    }
  }
  return json + '"';
}

}  // namespace vecfuse::io
