// Prints the data of one of fusebench's workloads as JSON, so that the peers run on the same numbers.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "bench/models/workloads.hpp"

namespace {

std::string to_json(const vecfuse::Array& array) {
  const std::span values(array.values);
  if (array.shape.empty()) return fmt::format("{}", values.front());
  if (array.shape.size() == 1) return fmt::format("{}", values);
  std::vector<std::span<const double>> rows(array.shape[0]);
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = values.subspan(row * array.shape[1], array.shape[1]);
  return fmt::format("{}", rows);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> names = vecfuse::bench::workload_names();
  if (argc != 2 || std::ranges::count(names, argv[1]) == 0) {
    fmt::print(stderr, "usage: workload_data {}\n", fmt::join(names, "|"));
    return 2;
  }
  const vecfuse::bench::Workload workload = vecfuse::bench::find_workload(argv[1]);
  std::vector<std::string> members;
  for (const auto& [name, array] : workload.generate(workload.default_n)) {
    members.push_back(fmt::format("\"{}\": {}", name, to_json(array)));
  }
  fmt::print("{{{}}}\n", fmt::join(members, ",\n "));
}
