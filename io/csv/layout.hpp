#pragma once

#include <optional>
#include <string_view>

#include "io/csv/rows.hpp"
#include "vecfuse/data.hpp"

namespace vecfuse::io {

struct Header {
  Row row;
  /// Each row below starts with a name for which this has no cell, as R's write.table has it.
  bool has_row_names = false;
};

/// How a table lies in its file. The columns are found by name, so a wrong guess here ends in a missing input, and not
/// in wrong numbers.
struct CsvLayout {
  char separator = ',';
  Header header;
  std::optional<Header> alternative_header{};  ///< A row above the header that could as well be it.
};

/// From the start of the text. Nothing if it has no row but blank ones and comments.
std::optional<CsvLayout> find_layout(std::string_view text, DecimalMark mark);

}  // namespace vecfuse::io
