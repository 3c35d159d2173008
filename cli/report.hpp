#pragma once

#include <map>
#include <string>
#include <vector>

#include "vecfuse/model.hpp"

namespace vecfuse::cli {

/// A result. Names are identifiers, so JSON needs no escapes for them.
struct ReportField {
  std::string name;
  std::vector<std::size_t> shape;
  std::vector<std::vector<std::string>> levels;  ///< For each axis, its labels or none.
  std::vector<double> values{};                  ///< Row by row.
};

struct Section {
  std::string title;
  std::vector<ReportField> entries;
  std::string remark{};  ///< Follows the title in a table.
};

/// One object of objects, the last of which have the constraints and the labels if there are any. Every number reads
/// back to the same double.
std::string to_json(const std::vector<Section>& sections, const Model& model,
                    const std::map<std::string, std::string>& constraints);

/// For people: aligned and rounded, with long vectors summarised.
std::string to_table(const std::vector<Section>& sections);

}  // namespace vecfuse::cli
