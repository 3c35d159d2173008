#pragma once

#include <algorithm>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

// A stored run, as the tracking commands see it. All times are in seconds, and above zero.
namespace vecfuse::bench::track {

enum class Quantity { Call, Compile };

struct RowRecord {
  std::string name;
  std::vector<double> call;
  std::vector<double> compile{};  ///< Empty for a row that is not compiled.
  std::optional<double> objective{};
  std::string device{};                             ///< With the precision. Empty for a row on the host.
  std::optional<bool> compile_includes_start_up{};  ///< The first compile of a process also starts the compiler.
  bool is_unsteady = false;                         ///< As the run found, which saw more than the samples.

  const std::vector<double>& samples(Quantity quantity) const { return quantity == Quantity::Call ? call : compile; }
  /// Every row is compiled on the host.
  bool runs_on_device(Quantity quantity) const { return quantity == Quantity::Call && !device.empty(); }
};

/// A row that has no usable time.
struct Gap {
  std::string name;
  std::string cause;
  bool failed = false;  ///< The benchmark itself reported an error.
};

/// What the file does not say is empty.
struct Context {
  std::optional<std::time_t> date;
  std::string revision;  ///< The user's label, or else the commit.
  std::string cpu;
  std::string cores;
  std::string caches;
  std::string optimisation;  ///< `release` or `debug`.
  std::string sanitizers;    ///< `none` for a build that is known to have none.
  std::string build_type;
  std::string compiler;
  std::string llvm;
};

struct Record {
  std::string origin;  ///< What messages call it.
  Context context;
  std::vector<RowRecord> rows;  ///< Their names differ.
  std::vector<Gap> gaps;

  const RowRecord* find(std::string_view name) const {
    const auto row = std::ranges::find(rows, name, &RowRecord::name);
    return row == rows.end() ? nullptr : &*row;
  }
};

/// For many look-ups in a record, which must outlive it.
class RowIndex {
 public:
  explicit RowIndex(const Record& record) {
    for (const RowRecord& row : record.rows) rows_.emplace(row.name, &row);
  }

  const RowRecord* find(std::string_view name) const {
    const auto found = rows_.find(name);
    return found == rows_.end() ? nullptr : found->second;
  }

 private:
  std::unordered_map<std::string_view, const RowRecord*> rows_;
};

/// Reads fusebench's JSON of any version up to this one, or Google Benchmark's. Throws Error for all else.
Record parse_record(std::string_view text, const std::string& origin);

}  // namespace vecfuse::bench::track
