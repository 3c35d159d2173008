#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "bench/harness/report.hpp"

// Numbers and users' names as people read them.
namespace vecfuse::bench::track {

struct TimeUnit {
  const char* name;
  double seconds;
};

inline TimeUnit unit_for(double seconds) {
  if (seconds < 1e-6) return {"ns", 1e-9};
  if (seconds < 1e-3) return {"µs", 1e-6};
  return seconds < 1 ? TimeUnit{"ms", 1e-3} : TimeUnit{"s", 1};
}

inline std::string duration(double seconds) {
  const TimeUnit unit = unit_for(seconds / kRoundsUp);
  return figure(seconds / unit.seconds) + " " + unit.name;
}

inline std::string percent(double ratio) {
  const std::string text = fmt::format("{:+.1f}%", 100 * (ratio - 1));
  return text == "-0.0%" ? "+0.0%" : text;
}

inline std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// On one line, and with nothing that a terminal would obey.
inline std::string printable(std::string text) {
  for (char& c : text) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7F') c = ' ';
  }
  return text;
}

/// With the given characters as references, which HTML and Markdown both show as text.
inline std::string with_references(const std::string& text, std::string_view characters) {
  std::string escaped;
  for (const char c : printable(text)) {
    escaped += characters.find(c) == std::string_view::npos ? std::string(1, c) : fmt::format("&#{};", int{c});
  }
  return escaped;
}

inline std::string html(const std::string& text) { return with_references(text, "&<>\"'"); }

}  // namespace vecfuse::bench::track
