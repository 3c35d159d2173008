#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "bench/track/comparison.hpp"

// The command lines of the tracking commands.
namespace vecfuse::bench::track {

struct SuiteRequest {
  std::filesystem::path suite;
  std::filesystem::path output = ".";  ///< A file, or a folder to put a new one in.
  std::string label;
  std::size_t rounds = 20;
};

/// What `ab` and `compare` both take.
struct Sides {
  std::string base;
  std::string next;
  Rules rules;
  std::optional<std::filesystem::path> markdown;
};

struct AbRequest {
  Sides sides;
  std::optional<std::filesystem::path> suite;
  std::optional<std::filesystem::path> base_suite;
  std::size_t rounds = 10;
};

struct CompareRequest {
  Sides sides;
};

struct ReportRequest {
  std::vector<std::filesystem::path> runs;  ///< Files, and folders of them.
  std::filesystem::path output = "report.html";
  double threshold = Rules().threshold;
  bool keep_order = false;
};

using Request = std::variant<SuiteRequest, AbRequest, CompareRequest, ReportRequest>;

inline bool is_command(std::string_view word) {
  return word == "suite" || word == "ab" || word == "compare" || word == "report";
}

/// The first argument after the program is a command. Empty once `--help` has been answered. A fault throws Error.
std::optional<Request> parse_request(int count, const char* const* arguments);

}  // namespace vecfuse::bench::track
