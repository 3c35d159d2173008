#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/words.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse::bench {

// The rows that are not strategies.
constexpr std::string_view kJitPlainRow = "jit-plain";
constexpr std::string_view kLoopsScalarRow = "loops-scalar";
constexpr std::string_view kHandScalarRow = "hand-scalar";
constexpr std::string_view kHandSimdRow = "hand-simd";
constexpr std::string_view kHandCachedRow = "hand-cached";
constexpr std::string_view kHandOpenclRow = "hand-opencl";
constexpr std::string_view kFloorRow = "floor";

inline bool is_device_row(std::string_view row) { return row == to_string(Strategy::OpenCl) || row == kHandOpenclRow; }
inline bool is_jit_row(std::string_view row) { return row == to_string(Strategy::Jit) || row == kJitPlainRow; }
inline bool is_hand_row(std::string_view row) { return row.starts_with("hand-") || row == kFloorRow; }

/// What the user asked for. An empty list stands for its default, and no list has repeats.
struct Settings {
  std::vector<std::size_t> sizes;
  std::vector<std::size_t> ops;
  std::optional<std::size_t> pool;

  std::optional<std::filesystem::path> model;
  std::vector<std::filesystem::path> data;
  std::optional<std::filesystem::path> point;
  DecimalMark decimal_mark = DecimalMark::Unstated;
  std::vector<std::string> workloads;

  std::vector<std::string> rows;
  std::vector<Mode> modes;
  std::vector<int> threads;
  std::string device;
  Precision precision = Precision::F64;
  double min_time = 0.15;  ///< Seconds for each row.
  bool check_only = false;
  std::optional<std::filesystem::path> json;
};

/// Empty once `--help` or `--version` has been answered. A bad argument throws Error.
std::optional<Settings> parse_arguments(int count, const char* const* arguments,
                                        const std::vector<std::string>& known_workloads);

/// Throws Error for a word that its flag does not take.
[[noreturn]] void refuse_word(std::string_view flag, std::string_view word, std::string_view cause);

using io::mode_name;

template <class T>
std::vector<T> or_default(const std::vector<T>& given, const std::vector<T>& fallback) {
  return given.empty() ? fallback : given;
}

}  // namespace vecfuse::bench
