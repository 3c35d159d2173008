#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace vecfuse::bench {

/// Finds out now what would otherwise lose the results at the end of a long run. The file itself is not touched.
void require_writable(std::string_view flag, const std::filesystem::path& path,
                      const std::vector<std::filesystem::path>& inputs);

}  // namespace vecfuse::bench
