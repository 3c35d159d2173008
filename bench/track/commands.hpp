#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bench/harness/console.hpp"
#include "bench/track/comparison.hpp"

// The tracking commands.
namespace vecfuse::bench::track {

/// A command line. Each command has flags for some of it.
struct Request {
  std::string command;
  std::string self;  ///< How this program was started. In a wheel, /proc/self/exe would be Python.
  std::string base;  ///< A build for `ab`, and a run for `compare`.
  std::string next;
  std::vector<std::filesystem::path> runs;  ///< Files, and folders of them.
  std::optional<std::filesystem::path> suite;
  std::optional<std::filesystem::path> base_suite;
  std::size_t rounds = 0;
  Rules rules;
  bool keep_order = false;
  std::string label;
  std::filesystem::path output;  ///< A file, or for `suite` also a folder to put a new one in.
  std::optional<std::filesystem::path> markdown;
};

inline bool is_command(std::string_view word) {
  return word == "suite" || word == "ab" || word == "compare" || word == "report";
}

/// The first argument after the program is a command. Empty once `--help` has been answered. A fault throws Error.
std::optional<Request> parse_request(int count, const char* const* arguments);

/// False for a regression or a failed cross-check. Input that cannot be used throws Error or std::runtime_error.
bool carry_out(const Request& request, const Console& console);

}  // namespace vecfuse::bench::track
