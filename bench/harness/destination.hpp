#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace vecfuse::bench {

/// Finds out now what would otherwise lose the results at the end of a long run. The file itself is not touched.
void require_writable(std::string_view flag, const std::filesystem::path& path,
                      const std::vector<std::filesystem::path>& inputs);

/// Whether the path is a pipe, a device, or the file that the standard output or error goes to.
bool is_stream(const std::filesystem::path& path);

/// Replaces a file in one step, and adds to a stream.
void write_result(const std::filesystem::path& path, std::string_view text);

}  // namespace vecfuse::bench
