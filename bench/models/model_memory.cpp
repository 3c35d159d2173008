// Prints the memory that each workload's bound model and one workspace hold for gradients, over that of its data.

#include <fmt/format.h>
#include <malloc.h>

#include "bench/models/workloads.hpp"
#include "vecfuse/vecfuse.hpp"

namespace {

double bytes_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

}  // namespace

int main() try {
  using namespace vecfuse;
  constexpr std::size_t kRows = 2'000'000;
  for (const std::string& name : bench::workload_names()) {
    const bench::Workload workload = bench::find_workload(name);
    const Data data = workload.generate(kRows);
    const Compiled compiled(parse(workload.text), {.rewrite_data = false});
    compiled.prepare(Mode::Gradient);
    const double before = bytes_in_use();
    Workspace workspace(compiled.bind(data));
    workspace.prepare(Mode::Gradient);
    const auto data_bytes = static_cast<double>(kRows * workload.columns * sizeof(double));
    fmt::print("{} {:.2f}\n", name, (bytes_in_use() - before) / data_bytes);
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
