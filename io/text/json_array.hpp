#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "io/text/json_text.hpp"

namespace vecfuse::io {

/// Nested lists, or objects along the axes that have `labels`. `append(k)` writes element k, counted row by row.
/// `outer` is the number of this array among those of an enclosing one.
template <class Append>
void append_json_array(std::string& json, std::span<const std::size_t> shape,
                       std::span<const std::vector<std::string>> labels, const Append& append, std::size_t outer = 0) {
  if (shape.empty()) return append(outer);
  const bool has_labels = !labels.empty() && !labels[0].empty();
  json += has_labels ? '{' : '[';
  for (std::size_t k = 0; k < shape[0]; ++k) {
    if (k > 0) json += ", ";
    if (has_labels) json += json_string(labels[0][k]) + ": ";
    append_json_array(json, shape.subspan(1), labels.subspan(labels.empty() ? 0 : 1), append, outer * shape[0] + k);
  }
  json += has_labels ? '}' : ']';
}

}  // namespace vecfuse::io
