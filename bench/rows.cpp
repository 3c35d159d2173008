#include "bench/rows.hpp"

#include <fmt/core.h>

#include <memory>
#include <set>
#include <stdexcept>

#include "bench/stopwatch.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::bench {
namespace {

Options options_for(const std::string& row) {
  if (row == loops_scalar_row) return {.strategy = Strategy::Loops, .max_vector_bits = 64};
  return {.strategy = parse_strategy(row)};
}

/// True once a process for each strategy that has a compiler to start.
bool starts_compiler(Strategy strategy) {
  static std::set<Strategy> unstarted{Strategy::Jit, Strategy::OpenCl};
  return unstarted.erase(strategy) > 0;
}

Function caller(const std::shared_ptr<Workspace>& workspace, Mode mode) {
  switch (mode) {
    case Mode::Value: return [workspace](const Call& call) { return Result{workspace->value(call.x)}; };
    case Mode::Gradient: return [workspace](const Call& call) { return Result{workspace->gradient(call.x, call.out)}; };
    case Mode::Jvp:
      return [workspace](const Call& call) {
        const Workspace::Slope slope = workspace->jvp(call.x, call.direction);
        return Result{slope.value, slope.derivative};
      };
    case Mode::Hvp:
      return [workspace](const Call& call) {
        workspace->hvp(call.x, call.direction, call.out);
        return Result{};
      };
    case Mode::Vjp: break;
  }
  throw std::logic_error("vjp is not a mode of the benchmark");
}

}  // namespace

std::vector<std::string> library_rows() {
  const std::vector<Strategy> built = strategies();
  std::set<Strategy> wanted(built.begin(), built.end());
  wanted.insert(Strategy::Jit);  // So that a build without it says why the row is missing.
  std::vector<std::string> rows;
  rows.reserve(wanted.size() + 1);
  for (const Strategy strategy : wanted) rows.emplace_back(to_string(strategy));
  rows.emplace_back(loops_scalar_row);
  return rows;
}

bool uses_arena(const std::string& row) {
  return row == to_string(Strategy::Arena) || row == to_string(Strategy::Loops) || row == loops_scalar_row;
}

Contestant library_contestant(const std::string& row, Mode mode, const Program& program, const Data& data) {
  const Options options = options_for(row);
  Entry entry{.name = row, .mode = mode};

  const Stopwatch stopwatch;
  const Compiled compiled(program, options);
  compiled.prepare(mode);
  entry.compile_ms = 1e3 * stopwatch.seconds();
  entry.paid_start_up = starts_compiler(*options.strategy);

  const auto workspace = std::make_shared<Workspace>(compiled.bind(data));
  workspace->prepare(mode);
  entry.scratch_bytes = workspace->scratch_bytes();
  return {entry, caller(workspace, mode)};
}

void enter(Contest& contest, const Lineup& lineup, const RowMaker& make) {
  std::set<std::string> unavailable;
  for (const Mode mode : lineup.modes) {
    for (const std::string& row : lineup.rows) {
      if (unavailable.contains(row)) continue;
      try {
        for (Contestant& variant : make(row, mode)) contest.contestants.push_back(std::move(variant));
      } catch (const Error& error) {
        if (lineup.asked_for || error.kind() != Error::Kind::Unavailable) throw;
        unavailable.insert(row);
        contest.notes.push_back(fmt::format("{} is left out: {}", row, error.what()));
      }
    }
  }
}

}  // namespace vecfuse::bench
