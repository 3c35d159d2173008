#include "api/bind/grouping.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/labels/provenance.hpp"
#include "io/labels/reading.hpp"
#include "io/text/json_text.hpp"
#include "os/memory.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse::api {

const Grouping* find_grouping(std::span<const Grouping> groupings, ir::SizeId size) {
  const auto found = std::ranges::find(groupings, size, &Grouping::size);
  return found == groupings.end() ? nullptr : &*found;
}

void refuse_data(const Array* array, const std::string& message) {
  throw Error(Error::Kind::Data, array == nullptr || array->origin.empty() ? message : array->origin + ": " + message);
}

std::string place_of(const Given& given, std::size_t position) {
  if (given.array->shape.size() > 1) {
    return Variable{.name = given.input->name, .is_scalar = false, .shape = given.array->shape}.element_name(position);
  }
  return (given.array->provenance ? *given.array->provenance : io::Provenance()).place(given.input->name, position);
}

void refuse(const Given& given, const std::string& fault) {
  const char* kind = given.input->role == array::Declaration::Role::Param ? "parameter" : "input";
  refuse_data(given.array, fmt::format("{} '{}' {}", kind, given.input->name, fault));
}

std::optional<std::string> sole_name(const Size& size) {
  if (size.is_constant() || !size.is_linear() || size != Size(size.terms()[0].first)) return std::nullopt;
  return size.terms()[0].first;
}

const io::Labels* text_of(const Array& array) { return array.defect.empty() ? nullptr : io::labels_of(array); }

std::size_t length_of(const Array& array, std::size_t axis) {
  const io::Labels* text = text_of(array);
  return text != nullptr && array.shape.size() < 2 ? text->size() : array.shape[axis];
}

std::vector<std::string_view> rows_of(const io::Labels& labels) {
  const io::Labels::Factor& factor = labels.factor();
  os::require_memory_to_read(labels.size() * sizeof(std::string_view));
  std::vector<std::string_view> rows(labels.size());
  std::ranges::transform(factor.codes, rows.begin(), [&](std::uint32_t code) { return factor.distinct[code]; });
  return rows;
}

std::vector<std::string_view> views_of(std::span<const std::string> labels) {
  os::require_memory_to_read(labels.size() * sizeof(std::string_view));
  return {labels.begin(), labels.end()};
}

std::string list_labels(std::span<const std::string> labels, std::string_view after) {
  constexpr std::size_t kMostShown = 8;
  std::string list;
  for (const std::string& label : labels.first(std::min(labels.size(), kMostShown)))
    list += fmt::format("{}{}{}", list.empty() ? "" : ", ", io::json_string(label), after);
  return labels.size() > kMostShown ? list + ", ..." : list;
}

std::string how_to_state(const Grouping& grouping) {
  return fmt::format(R"(state the levels in the data, as in {{"{}": [{}]}}, but in the order that you mean)",
                     grouping.name, list_labels(grouping.labels));
}

}  // namespace vecfuse::api
