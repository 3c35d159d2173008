#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "bench/harness/benchmark.hpp"
#include "bench/harness/timing.hpp"

namespace vecfuse::bench {

struct Row {
  RowInfo info;
  double objective;  ///< NaN for a row without results.
  Timing timing;

  /// What its variants compete in. On a device they differ in their kernels alone, and transfers would hide that.
  double score() const { return median(timing.kernel_samples.empty() ? timing.samples : timing.kernel_samples); }
};

/// What is left of a benchmark once it has run.
struct Standings {
  Title title;
  std::vector<Row> rows;

  /// Of consecutive variants of a row, only the fastest is kept.
  void add(Row row) {
    const auto key = [](const RowInfo& entry) { return std::tie(entry.name, entry.mode, entry.threads); };
    if (rows.empty() || key(rows.back().info) != key(row.info)) {
      rows.push_back(std::move(row));
    } else if (row.score() < rows.back().score()) {
      rows.back() = std::move(row);
    }
  }
};

/// From this share of a power of ten up, three digits round to that power.
constexpr double kRoundsUp = 0.9995;

/// At least three significant digits, and never an exponent.
std::string figure(double number);

/// What a reader must know before the tables: the device, and the terms that they use.
std::string to_preface(const std::vector<Standings>& all);

/// For people: what each row is, its figures, and in the last lines what fusion is worth.
std::string to_table(const Standings& standings);

/// For a sweep over n: a line for each series and mode, with the size from which `opencl` beats the CPU's strategies.
std::string to_crossovers(const std::vector<Standings>& all);

/// Of the JSON file. It goes up when a key is removed or changes its meaning, and track/record.cpp reads them all.
constexpr int kFormatVersion = 1;

/// Google Benchmark's format, as docs/benchmark.md gives it.
std::string to_json(const std::vector<Standings>& all, double min_time);

}  // namespace vecfuse::bench
