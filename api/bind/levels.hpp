#pragma once

#include <optional>
#include <string>

#include "api/bind/group_table.hpp"
#include "api/bind/grouping.hpp"

// Which groups a size has, and which of them each entry of an index means. Faults throw Error.
namespace vecfuse::api {

/// All that the data says of one size. The arrays have no defect but that of being labels.
struct SizeSources {
  ir::SizeId size;
  std::string name;
  const Array* own = nullptr;  ///< Under the size's name: a count, its levels, or an array whose keys are labels.
  std::vector<Given> indices{};
  std::vector<GroupTable> tables{};
};

/// Whether an array under the name of a size gives labels, and not a count.
bool gives_labels(const Array& own, bool is_indexed);

/// Nothing if the groups are just numbered. Finds the keys of the tables too.
std::optional<Grouping> find_groups(SizeSources& sources);

/// The index as positions, counted from its `from`. Nothing if it is that already.
std::optional<std::vector<double>> number_index(const Given& index, const Grouping& grouping);

}  // namespace vecfuse::api
