#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include "ir/array/graph.hpp"

namespace vecfuse::lang {

/// Counts from 1. Only comments may hold more than ASCII, so up to any token a column is both a byte and a character.
struct Place {
  int line = 1;
  int column = 1;
};

/// A mistake in program text. `parse` turns it into the Error that users see.
struct Fault : std::runtime_error {
  Fault(Place at, const std::string& cause) : std::runtime_error(cause), place(at) {}
  template <class... Args>
  Fault(Place at, fmt::format_string<Args...> cause, Args&&... args)
      : Fault(at, fmt::format(cause, std::forward<Args>(args)...)) {}

  Place place;
};

/// `source:line:column: cause`, then that line of `text`, then a caret under the column. The same follows for
/// each call that the position is in.
std::string report(std::string_view text, const array::Graph& graph, array::Position position, std::string_view cause);

/// A word from the program in quotes, cut short if it is very long.
std::string quote(std::string_view word);

/// The bytes in the UTF-8 character that `text` starts with, or 0 if that is malformed or a control character.
std::size_t printable_length(std::string_view text);

}  // namespace vecfuse::lang
