#pragma once

#include <map>
#include <string>
#include <vector>

#include "bench/track/record.hpp"

// The HTML report.
namespace vecfuse::bench::track {

/// One page that loads nothing. The runs are in order of age, and there is at least one. `remark` is a sentence about
/// that order, or empty.
std::string to_page(const std::vector<Record>& runs, double threshold, const std::string& remark);

/// Its parts: what the rows are; the strategies of one run side by side and against n; and each row over the runs.
std::string legend_section(const std::vector<Record>& runs);
std::string run_sections(const Record& run);
std::string history_sections(const std::vector<Record>& runs, double threshold);

std::string date_of(const Record& run);
/// The machine and the build.
std::string setting_of(const Record& run);

/// The function that a row times, such as `chain · n:919 · ops:7`. For another program's row, its first part.
std::string function_of(const std::string& row);

/// Lists by key, in the order in which the keys first came.
template <class T>
class Groups {
 public:
  std::vector<T>& operator[](const std::string& key) {
    const auto [position, is_new] = positions_.emplace(key, groups_.size());
    if (is_new) groups_.emplace_back(key, std::vector<T>());
    return groups_[position->second].second;
  }
  auto begin() const { return groups_.begin(); }
  auto end() const { return groups_.end(); }

 private:
  std::vector<std::pair<std::string, std::vector<T>>> groups_;
  std::map<std::string, std::size_t> positions_;
};

/// Each run's revision, or else its file. Runs of one name get as much of their paths as tells them apart.
std::vector<std::string> run_names(const std::vector<Record>& runs);

/// Short enough for the ticks of one axis. Long names lose the start and the end that they all share.
std::vector<std::string> tick_names(const std::vector<std::string>& names);

}  // namespace vecfuse::bench::track
