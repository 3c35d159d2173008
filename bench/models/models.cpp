#include "bench/models/models.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "bench/harness/machine.hpp"
#include "bench/harness/random.hpp"
#include "bench/harness/rows.hpp"
#include "bench/models/workloads.hpp"
#include "io/files.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/files.hpp"
#include "vecfuse/parse.hpp"

namespace vecfuse::bench {
namespace {

struct Problem {
  std::string name;
  Program program;
  Data data;
  std::optional<Data> point;
};

/// The size `N`, or failing that the largest.
std::size_t row_count(const Model& model) {
  std::size_t largest = model.sizes().empty() ? 1 : 0;
  for (const auto& [name, size] : model.sizes()) {
    if (name == "N") return size;
    largest = std::max(largest, size);
  }
  return largest;
}

Inputs model_inputs(const Model& model, const std::optional<Data>& given) {
  Random random(1);
  Buffer point(model.dimension());
  if (given) {
    std::ranges::copy(model.unconstrain(*given), point.begin());
  } else {
    // Valid as a scale and as a probability too, for parameters that have no constraint.
    for (double& entry : point) entry = random.uniform(0.1, 0.6);
  }
  Buffer direction(point.size());
  for (std::size_t i = 0; i < point.size(); ++i)
    direction[i] = random.signed_unit() * std::max(1.0, std::abs(point[i]));
  return {{std::move(point)}, std::move(direction)};
}

/// Gives a note for each. It throws if no mode is left.
std::vector<std::string> drop_refused_modes(const Model& model, std::vector<Mode>& modes) {
  std::vector<std::string> notes;
  std::erase_if(modes, [&](Mode mode) {
    const std::optional<std::string> refusal = refusal_of(model, mode);
    if (refusal) notes.push_back(fmt::format("{} is left out: {}", mode_name(mode), *refusal));
    return refusal.has_value();
  });
  if (modes.empty()) throw Error(Error::Kind::Program, notes.front());
  return notes;
}

Benchmark model_benchmark(const Problem& problem, Lineup lineup) {
  const Model arena = Compiled(problem.program, {.strategy = Strategy::Arena}).bind(problem.data);
  const std::optional<OdeVariants> variants =
      bind_with_other_tolerances({problem.program, problem.data, {}, {Strategy::Arena}});
  std::vector<std::string> notes = drop_refused_modes(arena, lineup.modes);
  const std::size_t n = row_count(arena);
  Benchmark benchmark{
      .title = {.family = "model",
                .settings = fmt::format("name:{}/n:{}", problem.name, n),
                .heading = fmt::format("model {}: n = {}, dimension = {}, at {} point", problem.name, n,
                                       arena.dimension(), problem.point ? "the given" : "a seeded"),
                .unit = "row",
                .units = n,
                .series = problem.name,
                .n = n},
      .inputs = model_inputs(arena, problem.point),
      .notes = std::move(notes),
      .reference_name = "arena",
      .reference = [arena, variants, modes = lineup.modes](const CallArguments& call, Precision precision) {
        return model_reference(arena, variants, modes, call, precision);
      }};
  enter(benchmark, lineup, [&](const std::string& row, Mode mode) {
    return library_implementations(row, mode, lineup, problem.program, problem.data);
  });
  return benchmark;
}

Problem read_problem(const Settings& settings) {
  Problem problem{settings.model->stem().string(), parse(io::read_text(*settings.model), settings.model->string()),
                  io::read_data(settings.data, settings.decimal_mark)};
  if (settings.point) problem.point = io::read_data({*settings.point}, settings.decimal_mark);
  if (problem.point) add_sizes_from_point(problem.program, *problem.point, problem.data);
  return problem;
}

/// An estimate from above. Each implementation has its own copy of the data, and the reference takes one of each mode.
double bytes_needed(const Workload& workload, std::size_t n, const Lineup& lineup) {
  const auto arena_vectors = static_cast<double>(workload.intermediates);
  const auto columns = static_cast<double>(workload.columns);
  const auto modes = static_cast<double>(lineup.modes.size());
  double vectors = 2 * columns + modes * arena_vectors;
  for (const std::string& row : lineup.rows) vectors += modes * (columns + (uses_arena(row) ? arena_vectors : 2));
  return vectors * static_cast<double>(n) * sizeof(double);
}

}  // namespace

BenchmarkList schedule_models(const Settings& settings) {
  if (const auto row = std::ranges::find_if(settings.rows, is_hand_row); row != settings.rows.end()) {
    throw Error(Error::Kind::Usage, fmt::format("--strategy: '{}' runs only the chain, and no model", *row));
  }
  const Lineup lineup = choose_lineup(settings, library_rows(), {Mode::Value, Mode::Gradient, Mode::Jvp, Mode::Hvp});
  if (settings.model) return {[=] { return model_benchmark(read_problem(settings), lineup); }};

  BenchmarkList schedule;
  for (const std::string& name : settings.workloads) {
    const Workload workload = find_workload(name);
    for (const std::size_t n : or_default(settings.sizes, {workload.default_n})) {
      require_memory(bytes_needed(workload, n, lineup), fmt::format("--workload {} --n {}", name, n));
      schedule.emplace_back(
          [=] { return model_benchmark({name, parse(workload.text, name + ".vf"), workload.generate(n)}, lineup); });
    }
  }
  return schedule;
}

}  // namespace vecfuse::bench
