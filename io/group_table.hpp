#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/provenance.hpp"

namespace vecfuse::io {

/// How the rows of a table of groups answer to the labels of an index.
struct GroupRows {
  std::vector<std::size_t> positions{};  ///< For each group. Empty if the rows are to be taken as they stand.
  std::string defect{};
};

/// `table` is the provenance of an array with an element for each group, and `keys` are those of its keys that may name
/// the groups. One that is named like the index must; another must if it has any of their labels and none has all.
GroupRows match_groups(const Provenance& table, const Keys& keys, const std::string& index,
                       std::span<const std::string_view> groups);

/// The rows of the table in the order of the groups.
Array in_group_order(const Array& array, std::span<const std::size_t> positions);

}  // namespace vecfuse::io
