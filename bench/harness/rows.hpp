#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/harness/benchmark.hpp"
#include "bench/harness/settings.hpp"

// Who takes part in a benchmark.
namespace vecfuse::bench {

/// The rows that the library runs, by default: its strategies, `jit-plain` and `loops-scalar`.
std::vector<std::string> library_rows();

/// Whether a row that the library runs keeps whole vectors of intermediates.
bool uses_arena(const std::string& row);

struct Lineup {
  std::vector<std::string> rows;
  std::vector<Mode> modes;
  bool asked_for = false;  ///< Whether the user named the rows.
  std::string device{};
  Precision precision = Precision::F64;
  std::vector<int> threads{1};
};

/// What the settings ask for, or else these rows and modes.
Lineup choose_lineup(const Settings& settings, const std::vector<std::string>& rows, const std::vector<Mode>& modes);

/// Compiles one of library_rows from nothing, with the clock running: `jit` once for each number of threads.
std::vector<Implementation> library_implementations(const std::string& row, Mode mode, const Lineup& lineup,
                                                    const Program& program, const Data& data);

/// A row's variants in a mode. Most rows have one.
using RowMaker = std::function<std::vector<Implementation>(const std::string&, Mode)>;

/// Adds the implementations of each mode and row. A row that cannot run here throws if it was asked for, and else is
/// noted.
void enter(Benchmark& benchmark, const Lineup& lineup, const RowMaker& make);

}  // namespace vecfuse::bench
