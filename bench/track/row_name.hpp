#pragma once

#include <cstdlib>
#include <optional>
#include <string>

#include "bench/harness/settings.hpp"

namespace vecfuse::bench::track {

/// The parts of FAMILY/MODE/STRATEGY/SETTINGS.
struct RowName {
  std::string family;
  std::string mode;
  std::string strategy;
  std::string settings;

  /// Empty for a name that fusebench does not give.
  static std::optional<RowName> parse(const std::string& name) {
    RowName parts;
    std::size_t begin = 0;
    for (std::string* part : {&parts.family, &parts.mode, &parts.strategy}) {
      const std::size_t end = name.find('/', begin);
      if (end == std::string::npos) return std::nullopt;
      *part = name.substr(begin, end - begin);
      begin = end + 1;
    }
    parts.settings = name.substr(begin);
    if (parts.family != "chain" && parts.family != "model") return std::nullopt;
    return parts;
  }

  /// The number after `key:` in the settings, or 0.
  double number(const std::string& key) const {
    const std::size_t at = ("/" + settings).find("/" + key + ":");
    return at == std::string::npos ? 0 : std::strtod(settings.c_str() + at + key.size() + 1, nullptr);
  }
};

/// Whether the row runs none of the library's code, so that a change in it is the machine's.
inline bool is_reference(const std::string& name) {
  const std::optional<RowName> parts = RowName::parse(name);
  return parts && is_hand_row(parts->strategy);
}

}  // namespace vecfuse::bench::track
