#include "lang/fault.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/text/encoding.hpp"

namespace vecfuse::lang {
namespace {

/// How much of a line is shown on each side of the caret. Generated programs can be one line of megabytes.
constexpr std::size_t kContext = 100;

std::string_view line_of(std::string_view text, int line) {
  for (; line > 1; --line) {
    const std::size_t end = text.find_first_of("\r\n");
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + (text.substr(end, 2) == "\r\n" ? 2 : 1));
  }
  return text.substr(0, text.find_first_of("\r\n"));
}

/// The first `limit` characters, safe for a terminal.
std::string printable(std::string_view text, std::size_t limit) {
  std::string shown;
  for (; !text.empty() && limit > 0; --limit) {
    const std::size_t length = text.front() == '\t' ? 1 : printable_length(text);
    shown += length > 0 ? text.substr(0, length) : "?";
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text.empty() ? shown : shown + "...";
}

std::string show(std::string_view text, std::string_view source, const array::Position& place, std::string_view cause) {
  const std::string_view line = line_of(text, place.line);
  const std::size_t caret = std::min(static_cast<std::size_t>(place.column - 1), line.size());
  const std::size_t begin = caret - std::min(caret, kContext);
  const std::string before = (begin > 0 ? "..." : "") + printable(line.substr(begin, caret - begin), kContext);

  std::string indent = before;  // Keeps the tabs, so that the caret lines up at any tab width.
  std::ranges::replace_if(indent, [](char c) { return c != '\t'; }, ' ');
  return fmt::format("{}:{}:{}: {}\n  {}{}\n  {}^", source, place.line, place.column, cause, before,
                     printable(line.substr(caret), kContext), indent);
}

}  // namespace

std::string report(std::string_view text, const array::Graph& graph, array::Position position, std::string_view cause) {
  std::string shown = show(text, graph.source, position, cause);
  while (position.context != 0) {
    const auto& [function, call] = graph.context(position);
    position = call.value_or(array::Position());
    shown += "\n" + show(text, graph.source, position, "in this call of " + quote(function));
  }
  return shown;
}

std::string quote(std::string_view word) { return fmt::format("'{}'", printable(word, kContext)); }

std::size_t printable_length(std::string_view text) {
  std::string_view rest = text;
  const std::optional<char32_t> character = io::take_character(rest);
  return character && !io::is_control(*character) ? text.size() - rest.size() : 0;
}

}  // namespace vecfuse::lang
