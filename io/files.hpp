#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "vecfuse/data.hpp"

// Files to named arrays (docs/files.md has the formats). A file that cannot be read or is malformed throws Error. A
// fault in one array, such as a null or a name given twice with different values, goes into its Array::defect instead,
// so that it stops only a program that uses the array.
namespace vecfuse::io {

/// No more than `most_bytes` of it, since a pipe or a device may have no end.
std::string read_text(const std::filesystem::path& path, std::size_t most_bytes = std::string::npos);

/// Replaces the file in one step: a failure leaves what was there.
void write_text(const std::filesystem::path& path, std::string_view text);

/// The arrays of all the files together. Each file is JSON or CSV, whatever its name.
Data read_data(const std::vector<std::filesystem::path>& paths, DecimalMark mark = DecimalMark::Unstated);

/// JSON or CSV, by its content. `origin` is what messages call the text.
Data parse_data(std::string_view text, const std::string& origin = "<text>", DecimalMark mark = DecimalMark::Unstated);

}  // namespace vecfuse::io
