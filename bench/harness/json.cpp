#include <benchmark/benchmark.h>
#include <fmt/chrono.h>

#include <cmath>
#include <ctime>
#include <nlohmann/json.hpp>

#include "bench/harness/machine.hpp"
#include "bench/harness/report.hpp"
#include "bench/harness/settings.hpp"

namespace vecfuse::bench {
namespace {

using Json = nlohmann::ordered_json;

Json context(double min_time) {
  const benchmark::CPUInfo& cpu = benchmark::CPUInfo::Get();
  Json caches = Json::array();
  for (const auto& cache : cpu.caches) {
    caches.push_back(
        {{"type", cache.type}, {"level", cache.level}, {"size", cache.size}, {"num_sharing", cache.num_sharing}});
  }
  return {{"date", fmt::format("{:%Y-%m-%dT%H:%M:%S}+00:00", fmt::gmtime(std::time(nullptr)))},
          {"host_name", benchmark::SystemInfo::Get().name},
          {"executable", "fusebench"},
          {"num_cpus", cpu.num_cpus},
          {"mhz_per_cpu", std::lround(cpu.cycles_per_second / 1e6)},
          {"cpu_scaling_enabled", cpu.scaling == benchmark::CPUInfo::ENABLED},
          {"caches", caches},
          {"load_avg", cpu.load_avg},
          // Ours, since a distribution's Google Benchmark may call itself a debug build.
          {"library_build_type", build().optimised ? "release" : "debug"},
          {"format_version", kFormatVersion},
          {"version", std::string(version())},
          {"commit", build().commit},
          {"build_type", build().type},
          {"compiler", build().compiler},
          {"llvm", build().llvm},
          {"cpu", cpu_name()},
          {"min_time", min_time}};
}

Json row_object(const Title& title, const Row& row, std::size_t position) {
  const RowInfo& entry = row.info;
  std::string name = fmt::format("{}/{}/{}/{}", title.family, mode_name(entry.mode), entry.name, title.settings);
  if (entry.threads > 1) name += fmt::format("/threads:{}", entry.threads);
  Json object{{"name", name},
              {"family_index", position},
              {"per_family_instance_index", 0},
              {"run_name", name},
              {"run_type", "iteration"},
              {"repetitions", 1},
              {"repetition_index", 0},
              {"threads", entry.threads},
              {"iterations", row.timing.calls},
              {"real_time", median(row.timing.samples)},
              {"cpu_time", median(row.timing.cpu_samples)},
              {"time_unit", "us"},
              {"objective", entry.has_results ? Json(row.objective) : Json()},
              {"compile_ms", entry.compile_ms},
              {"compile_cpu_ms", entry.compile_cpu_ms},
              {"compile_includes_start_up", entry.paid_start_up},
              {"scratch_bytes", entry.scratch_bytes},
              {"samples", row.timing.samples}};
  if (!row.timing.is_steady()) object["unsteady"] = true;
  if (!entry.variant.empty()) object["label"] = entry.variant;
  if (!entry.device.empty()) {
    object["device"] = entry.device;
    object["precision"] = std::string(to_string(entry.precision));
  }
  if (!row.timing.kernel_samples.empty()) {
    object["kernel_time"] = median(row.timing.kernel_samples);
    object["transfer_time"] = median(row.timing.transfer_samples);
  }
  return object;
}

}  // namespace

std::string to_json(const std::vector<Standings>& all, double min_time) {
  Json rows = Json::array();
  for (const Standings& standings : all) {
    for (const Row& row : standings.rows) rows.push_back(row_object(standings.title, row, rows.size()));
  }
  const Json document{{"context", context(min_time)}, {"benchmarks", rows}};
  // A model's name comes from a file name, which need not be UTF-8.
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace vecfuse::bench
