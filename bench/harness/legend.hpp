#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "bench/harness/settings.hpp"

// What the rows and the modes are, for the terminal and the HTML report alike.
namespace vecfuse::bench {

struct LegendEntry {
  std::string_view name;
  std::string_view description;  ///< Short enough to follow a row's figures on one line.
};

/// Every row there is, whether or not this build can run it.
constexpr auto kLegend = std::to_array<LegendEntry>({
    {"arena", "a loop per op, a call per element"},
    {"loops", "a SIMD loop per op"},
    {"fused", "ops fused, interpreted per element"},
    {"jit", "ops fused, compiled to SIMD code"},
    {kJitPlainRow, "jit on all rows, as the others run"},
    {"opencl", "ops fused, compiled for a device"},
    {kLoopsScalarRow, "a loop per op, without SIMD"},
    {kHandScalarRow, "fused by hand, without SIMD"},
    {kHandSimdRow, "fused by hand, with SIMD"},
    {kHandCachedRow, "hand-simd without streaming stores"},
    {kHandOpenclRow, "fused by hand, for a device"},
    {kFloorRow, "only the loads and stores: the limit"},
});

constexpr auto kModeLegend = std::to_array<LegendEntry>({
    {"jvp", "a directional derivative"},
    {"hvp", "the Hessian times a vector"},
});

constexpr std::string_view kWhatFusionIs = "Fused ops share one loop, and store no vectors in between.";
constexpr std::string_view kNotFusionAlone =
    "On a model, that is not fusion alone: jit-plain also sorts rows, and jit may rewrite the data to fewer rows.";

/// Empty for a name that is no row's.
inline std::string_view describe_row(std::string_view name) {
  const auto* entry = std::ranges::find(kLegend, name, &LegendEntry::name);
  return entry == kLegend.end() ? "" : entry->description;
}

}  // namespace vecfuse::bench
