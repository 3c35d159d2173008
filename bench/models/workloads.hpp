#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "vecfuse/data.hpp"

namespace vecfuse::bench {

/// A model from the folder `models`, with seeded data of any size.
struct Workload {
  std::string_view name;
  std::string_view text;
  std::size_t default_n;
  std::size_t columns;  ///< Numbers in each row of the data.
  Data (*generate)(std::size_t n);
  std::size_t intermediates = 16;  ///< About how many numbers `arena` keeps for each row.
};

std::vector<std::string> workload_names();

/// `name` is one of workload_names.
Workload find_workload(std::string_view name);

}  // namespace vecfuse::bench
