// Times the replacing of data in place, in turns with a gradient and with a new bind.

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "bench/harness/timing.hpp"
#include "bench/models/workloads.hpp"
#include "vecfuse/files.hpp"
#include "vecfuse/vecfuse.hpp"

namespace vecfuse::bench {
namespace {

struct Work {
  const char* name;
  std::function<void()> run;
  std::vector<double> microseconds{};
};

/// The mean over a millisecond or so, after one run to fill the caches.
double microseconds_for(const std::function<void()>& run) {
  run();
  const Stopwatch stopwatch;
  int count = 0;
  for (int batch = 1; stopwatch.seconds() < 1e-3; count += batch, batch *= 2) {
    for (int k = 0; k < batch; ++k) run();
  }
  return 1e6 * stopwatch.seconds() / count;
}

void print_times(const Program& program, const Data& data, const std::vector<std::string>& names) {
  constexpr int kRounds = 41;
  const Compiled plain(program, {.rewrite_data = false});
  Model model = Compiled(program, {.changing = names}).bind(data);
  Workspace changing(model);
  Workspace fixed(plain.bind(data));
  const std::vector<double> x(model.dimension(), 0.1);
  std::vector<double> gradient(x.size());
  std::vector<Replacement> replacements(names.size());
  for (std::size_t k = 0; k < names.size(); ++k) replacements[k] = {names[k], data.at(names[k]).values};

  std::vector<Work> works{{"gradient", [&] { changing.gradient(x, gradient); }},
                          {"replace", [&] { model.replace_values(replacements); }},
                          {"gradient of fixed rows", [&] { fixed.gradient(x, gradient); }},
                          {"bind and prepare", [&] { Workspace(plain.bind(data)).prepare(Mode::Gradient); }}};
  for (int round = 0; round < kRounds; ++round) {
    for (Work& work : works) work.microseconds.push_back(microseconds_for(work.run));
  }
  for (Work& work : works) {
    std::ranges::sort(work.microseconds);
    const double median = work.microseconds[kRounds / 2];
    fmt::print("{:22} {:10.2f} µs {:7.2f} gradients\n", work.name, median, median / works[0].microseconds[kRounds / 2]);
  }
}

}  // namespace
}  // namespace vecfuse::bench

int main(int argc, char** argv) try {
  using namespace vecfuse;
  if (argc < 4) throw Error(Error::Kind::Usage, "usage: replace_time (WORKLOAD ROWS | PROGRAM.vf DATA) INPUT...");
  const std::vector<std::string> names(argv + 3, argv + argc);
  if (std::ranges::count(bench::workload_names(), argv[1]) > 0) {
    const bench::Workload workload = bench::find_workload(argv[1]);
    bench::print_times(parse(workload.text), workload.generate(std::stoul(argv[2])), names);
  } else {
    bench::print_times(read_program(argv[1]), read_data({argv[2]}), names);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
