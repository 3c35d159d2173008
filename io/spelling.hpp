#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

// Labels that are probably one group spelt in two ways, as `Big Stone` and `big  stone.` are.
namespace vecfuse::io {

/// A number for each label, from 0 in the order in which they first come. Labels that differ only in case, spacing or a
/// final full stop get the same.
std::vector<std::uint32_t> number_loosely(std::span<const std::string_view> labels);

/// Why some labels cannot name groups.
struct Misspelling {
  std::string_view label;
  std::string_view look_alike{};  ///< Empty if the fault is that the label is not UTF-8.
};

/// For labels that all differ.
std::optional<Misspelling> find_misspelling(std::span<const std::string_view> labels);

}  // namespace vecfuse::io
