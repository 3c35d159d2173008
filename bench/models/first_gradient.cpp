// Prints the milliseconds from a program's text to its first gradient, in a process that has done nothing before.

#include <fmt/format.h>

#include "bench/harness/timing.hpp"
#include "io/files.hpp"
#include "vecfuse/vecfuse.hpp"

int main(int argc, char** argv) try {
  using namespace vecfuse;
  if (argc != 4) throw Error(Error::Kind::Usage, "usage: first_gradient PROGRAM.vf DATA STRATEGY");
  const std::string text = io::read_text(argv[1]);
  const Data data = io::read_data({argv[2]});

  const bench::Stopwatch stopwatch;
  const Model model = Compiled(parse(text, argv[1]), {.strategy = parse_strategy(argv[3])}).bind(data);
  const std::vector<double> x(model.dimension(), 0.1);
  std::vector<double> gradient(x.size());
  Workspace workspace(model);
  workspace.gradient(x, gradient);
  fmt::print("{:.2f}\n", 1e3 * stopwatch.seconds());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
