#pragma once

#include <string>
#include <string_view>

inline std::string repeat(std::string_view part, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += part;
  return text;
}
