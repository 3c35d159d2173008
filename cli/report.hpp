#pragma once

#include <string>
#include <vector>

#include "vecfuse/model.hpp"

namespace vecfuse::cli {

/// A result. Names are identifiers, so JSON needs no escapes for them.
struct ReportField {
  std::string name;
  bool is_scalar = true;
  std::vector<double> values;
  std::vector<std::string> labels{};  ///< One for each value, or none.
};

struct Section {
  std::string title;
  std::vector<ReportField> entries;
};

/// One object of objects, the last of which has the labels if there are any. Every number reads back to the same
/// double.
std::string to_json(const std::vector<Section>& sections, const Model& model);

/// For people: aligned and rounded, with long vectors summarised.
std::string to_table(const std::vector<Section>& sections);

}  // namespace vecfuse::cli
