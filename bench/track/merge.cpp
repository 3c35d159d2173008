#include <cstdint>
#include <nlohmann/json.hpp>

#include "bench/harness/timing.hpp"
#include "bench/track/suite.hpp"

namespace vecfuse::bench::track {
namespace {

using Json = nlohmann::ordered_json;

/// Starts from the first run's row, so that keys which need no merging pass through.
Json merge_rows(const Json& runs, std::size_t position) {
  const auto column = [&](const char* key) {
    std::vector<double> values;
    for (const Json& run : runs) {
      if (run.contains(key)) values.push_back(run[key]);
    }
    return values;
  };
  Json row = runs.front();
  row["family_index"] = position;
  for (const char* key : {"real_time", "cpu_time", "compile_ms", "compile_cpu_ms", "kernel_time", "transfer_time"}) {
    if (row.contains(key)) row[key] = median(column(key));
  }
  row.erase("unsteady");  // It spoke of one process.
  row["samples"] = column("real_time");
  // A compile outlasts a time slice, so a busy process on its core doubles its wall time, and no reference row's.
  if (row["compile_ms"] > 0) row["compile_samples"] = column("compile_cpu_ms");
  std::int64_t iterations = 0;
  for (const Json& run : runs) iterations += run["iterations"].get<std::int64_t>();
  row["iterations"] = iterations;
  return row;
}

}  // namespace

std::string merge_runs(const std::vector<std::string>& texts, const std::string& label) {
  Json context;
  Json runs_by_name;
  for (const std::string& text : texts) {
    const Json document = Json::parse(text);
    if (context.is_null()) context = document["context"];
    for (const Json& row : document["benchmarks"]) runs_by_name[row["name"].get<std::string>()].push_back(row);
  }
  if (!label.empty()) context["label"] = label;
  Json rows = Json::array();
  for (const Json& runs : runs_by_name) rows.push_back(merge_rows(runs, rows.size()));
  return Json{{"context", context}, {"benchmarks", rows}}.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace vecfuse::bench::track
