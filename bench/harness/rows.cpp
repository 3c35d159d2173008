#include "bench/harness/rows.hpp"

#include <fmt/format.h>

#include <ctime>
#include <memory>
#include <set>
#include <stdexcept>

#include "bench/harness/timing.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::bench {
namespace {

/// Only `jit` has a user's defaults. The other rows compare ways of running one program, so they keep its rows.
Options options_for(const std::string& row, const Lineup& lineup) {
  Options options{.rewrite_data = row == to_string(Strategy::Jit)};
  if (is_device_row(row)) {
    options.strategy = Strategy::OpenCl;
    options.device = lineup.device;
    options.precision = lineup.precision;
    options.time_device = true;
  } else if (row == kLoopsScalarRow) {
    options.strategy = Strategy::Loops;
    options.max_vector_bits = 64;
  } else {
    options.strategy = row == kJitPlainRow ? Strategy::Jit : parse_strategy(row);
  }
  return options;
}

void note_device(RowInfo& entry, const Lineup& lineup) {
  const Device device = choose_device(lineup.device, lineup.precision);
  entry.device = fmt::format("{} ({}, driver {})", device.name, device.platform, device.driver);
  entry.precision = lineup.precision;
}

/// True once a process for each strategy that has a compiler to start.
bool starts_compiler(Strategy strategy) {
  static std::set<Strategy> unstarted{Strategy::Jit, Strategy::OpenCl};
  return unstarted.erase(strategy) > 0;
}

Function caller(const std::shared_ptr<Workspace>& workspace, Mode mode) {
  switch (mode) {
    case Mode::Value: return [workspace](const CallArguments& call) { return Result{workspace->value(call.x)}; };
    case Mode::Gradient:
      return [workspace](const CallArguments& call) { return Result{workspace->gradient(call.x, call.out)}; };
    case Mode::Jvp:
      return [workspace](const CallArguments& call) {
        const Workspace::Slope slope = workspace->jvp(call.x, call.direction);
        return Result{slope.value, slope.derivative};
      };
    case Mode::Hvp:
      return [workspace](const CallArguments& call) {
        workspace->hvp(call.x, call.direction, call.out);
        return Result{};
      };
    case Mode::Vjp: break;
  }
  throw std::logic_error("vjp is not a mode of the benchmark");
}

Implementation compile_implementation(const std::string& row, Mode mode, const Options& options, const Program& program,
                                      const Data& data) {
  RowInfo entry{.name = row, .mode = mode, .threads = options.threads};

  const auto compiling = [&](const auto& step) {
    const std::clock_t cpu_start = std::clock();
    const Stopwatch stopwatch;
    step();
    entry.compile_ms += 1e3 * stopwatch.seconds();
    entry.compile_cpu_ms += 1e3 * static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  };
  // The data is bound in between, since a program with arrays has no code until their sizes are known.
  std::unique_ptr<const Compiled> compiled;
  compiling([&] { compiled = std::make_unique<const Compiled>(program, options); });
  const Model model = compiled->bind(data);
  compiling([&] { compiled->prepare(mode); });
  entry.paid_start_up = starts_compiler(*options.strategy);

  const auto workspace = std::make_shared<Workspace>(model);
  workspace->prepare(mode);
  entry.scratch_bytes = workspace->scratch_bytes();
  Implementation implementation{entry, caller(workspace, mode)};
  if (is_device_row(row)) implementation.device_time = [workspace] { return workspace->device_time(); };
  return implementation;
}

}  // namespace

std::vector<std::string> library_rows() {
  // Also those that this build lacks, so that it says why their rows are missing.
  return {"arena", "loops", "fused", "jit", std::string(kJitPlainRow), "opencl", std::string(kLoopsScalarRow)};
}

bool uses_arena(const std::string& row) {
  return row == to_string(Strategy::Arena) || row == to_string(Strategy::Loops) || row == kLoopsScalarRow;
}

Lineup choose_lineup(const Settings& settings, const std::vector<std::string>& rows, const std::vector<Mode>& modes) {
  // To name a device is to ask for it, so its absence is an error even in a default lineup.
  if (!settings.device.empty()) choose_device(settings.device, settings.precision);
  return {or_default(settings.rows, rows),
          or_default(settings.modes, modes),
          !settings.rows.empty(),
          settings.device,
          settings.precision,
          or_default(settings.threads, {1})};
}

std::vector<Implementation> library_implementations(const std::string& row, Mode mode, const Lineup& lineup,
                                                    const Program& program, const Data& data) {
  Options options = options_for(row, lineup);
  std::vector<Implementation> implementations;
  for (const int threads : options.strategy == Strategy::Jit ? lineup.threads : std::vector{1}) {
    options.threads = threads;
    implementations.push_back(compile_implementation(row, mode, options, program, data));
  }
  return implementations;
}

void enter(Benchmark& benchmark, const Lineup& lineup, const RowMaker& make) {
  std::set<std::string> unavailable;
  for (const Mode mode : lineup.modes) {
    for (const std::string& row : lineup.rows) {
      if (unavailable.contains(row)) continue;
      try {
        for (Implementation& variant : make(row, mode)) {
          if (is_device_row(row)) note_device(variant.info, lineup);
          benchmark.implementations.push_back(std::move(variant));
        }
      } catch (const Error& error) {
        // A device refuses some programs that the host runs.
        const bool is_refused = is_device_row(row) && error.kind() == Error::Kind::Program;
        if (lineup.asked_for || (error.kind() != Error::Kind::Unavailable && !is_refused)) throw;
        unavailable.insert(row);
        if (is_device_row(row)) unavailable.emplace(kHandOpenclRow);  // For the same reason, which is said once.
        if (row == to_string(Strategy::Jit)) unavailable.emplace(kJitPlainRow);
        benchmark.notes.push_back(fmt::format("{} is left out: {}", row, error.what()));
      }
    }
  }
}

}  // namespace vecfuse::bench
