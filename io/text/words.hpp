#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "vecfuse/model.hpp"

// How flags and reports spell a mode and a decimal mark.
namespace vecfuse::io {

/// In the order of Mode.
inline constexpr std::array<std::string_view, 5> kModeNames{"value", "gradient", "jvp", "vjp", "hvp"};

inline std::string_view mode_name(Mode mode) { return kModeNames.at(static_cast<std::size_t>(mode)); }

inline std::optional<DecimalMark> parse_decimal_mark(std::string_view word) {
  if (word == "point" || word == ".") return DecimalMark::Point;
  return word == "comma" || word == "," ? std::optional(DecimalMark::Comma) : std::nullopt;
}

}  // namespace vecfuse::io
