#include "api/fitted_data.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/encoding.hpp"
#include "io/json_text.hpp"
#include "io/provenance.hpp"
#include "io/reading.hpp"

namespace vecfuse::api {
namespace {

using Role = ir::Input::Role;

bool is_column(const Array& array) { return array.provenance && array.provenance->column > 0; }

const io::Labels* labels_of(const Array* array) {
  return array != nullptr && array->provenance && !array->defect.empty() ? array->provenance->labels.get() : nullptr;
}

/// `"Aitkin" at county[0] (row 2, column 1)`, or nothing if the array has no such label.
std::string find_label(const std::string& name, const Array& array, std::string_view label) {
  const auto& [distinct, codes] = labels_of(&array)->factor();
  const auto code = std::ranges::find(distinct, label) - distinct.begin();
  const auto position = static_cast<std::size_t>(std::ranges::find(codes, code) - codes.begin());
  if (position == codes.size()) return {};
  return fmt::format("{} at {}", io::json_string(label), array.provenance->place(name, position));
}

}  // namespace

FittedData::FittedData(const ir::Signature& signature, const Data& given, Inputs wanted) : given_(given) {
  std::vector<const ir::Input*> inputs;
  for (const ir::Input& input : signature.inputs) {
    const bool from_data = !input.varies() && input.role != Role::Derived;
    if (wanted == Inputs::Parameters ? input.role == Role::Param : from_data) inputs.push_back(&input);
  }
  const auto match_exactly = [&](const std::string& name) {
    const auto entry = given.find(name);
    if (entry != given.end()) used_.insert(found_[name] = &entry->second);
  };
  for (const ir::Input* input : inputs) match_exactly(input->name);
  match_columns(inputs);
  for (const std::string& name : wanted == Inputs::FromData ? signature.size_names : std::vector<std::string>()) {
    match_exactly(name);
    fit_rank(name, true);
  }

  std::map<ir::SizeId, std::vector<const ir::Input*>> labelled;
  for (const ir::Input* input : inputs) {
    if (input->role != Role::Matrix) fit_rank(input->name, input->size == ir::kScalar);
    const io::Labels* labels = labels_of(find(input->name));
    if (input->role != Role::Index || labels == nullptr) continue;
    if (labels->defect().empty()) {
      labelled[input->extent].push_back(input);
    } else {
      replace(input->name).defect = labels->defect();
    }
  }
  for (const auto& [size, indices] : labelled) number_groups(indices);
  for (const Grouping& grouping : groupings_) {
    for (const ir::Input* input : inputs)
      if (input->size == grouping.size) require_label_order(*input, grouping);
  }
}

const Array* FittedData::find(const std::string& name) const {
  const auto entry = found_.find(name);
  return entry == found_.end() ? nullptr : entry->second;
}

Array& FittedData::replace(const std::string& name) {
  const Array*& current = found_.at(name);
  Array& array = made_.emplace_back(io::empty_array(current->origin));
  array.provenance = current->provenance;
  current = &array;
  return array;
}

/// An input that has no array of just its name takes a column of nearly that name, if no other input could.
void FittedData::match_columns(const std::vector<const ir::Input*>& inputs) {
  std::map<std::string, std::vector<std::string>> unmatched;
  for (const ir::Input* input : inputs)
    if (!found_.contains(input->name)) unmatched[io::loose_name(input->name)].push_back(input->name);
  if (unmatched.empty()) return;

  std::map<std::string, std::string> headings;
  for (const auto& [heading, array] : given_) {
    if (!is_column(array) || uses(array)) continue;
    const auto wanted = unmatched.find(io::loose_name(heading));
    if (wanted == unmatched.end() || wanted->second.size() > 1) continue;
    const std::string& name = wanted->second.front();
    used_.insert(&array);
    if (found_.try_emplace(name, &array).second) {
      headings[name] = heading;
    } else if (!io::same_values(*found_[name], array)) {
      Array& doubtful = replace(name);
      doubtful.provenance = nullptr;
      doubtful.defect = fmt::format("could be the column {} or the column {}, which differ; name one exactly '{}'",
                                    io::json_string(headings[name]), io::json_string(heading), name);
    }
  }
}

/// R has no scalars: its JSON has `[3]` for both a scalar and a vector of one, or `3` for both.
void FittedData::fit_rank(const std::string& name, bool is_scalar) {
  const Array* array = find(name);
  if (array == nullptr || !array->provenance || is_column(*array) || !array->defect.empty()) return;
  if (array->values.size() != 1 || array->shape.size() != (is_scalar ? 1 : 0)) return;
  Array& fitted = replace(name);
  fitted.values = array->values;
  fitted.shape.assign(is_scalar ? 0 : 1, 1);
}

/// All indices into one size share their labels, as home and away teams do. Sorting them makes the numbers
/// independent of the order of the rows.
void FittedData::number_groups(const std::vector<const ir::Input*>& indices) {
  std::vector<std::string_view> labels;
  for (const ir::Input* input : indices) {
    const io::Labels& column = *labels_of(find(input->name));
    labels.insert(labels.end(), column.factor().distinct.begin(), column.factor().distinct.end());
  }
  std::ranges::sort(labels);
  labels.erase(std::ranges::unique(labels).begin(), labels.end());

  const auto where = [&](std::string_view label) {
    std::string place;
    for (const ir::Input* input : indices)
      if (place.empty()) place = find_label(input->name, *find(input->name), label);
    return place;
  };
  std::string defect;
  if (const auto bad = std::ranges::find_if_not(labels, io::is_utf8); bad != labels.end()) {
    defect = fmt::format("has the label {}, which is not UTF-8; save the file as UTF-8", where(*bad));
  } else if (const auto pair = io::find_look_alikes(labels)) {
    defect = fmt::format(
        "has the labels {} and {}, which differ only in case, spacing, a full stop or the form of a "
        "letter; spell them alike, or further apart if they are two groups",
        where(labels[pair->first]), where(labels[pair->second]));
  }

  for (const ir::Input* input : indices) {
    const auto& [distinct, codes] = labels_of(find(input->name))->factor();
    Array& array = replace(input->name);
    array.defect = defect;
    if (!defect.empty()) continue;
    std::vector<double> numbers;
    numbers.reserve(distinct.size());
    for (const std::string_view label : distinct)
      numbers.push_back(static_cast<double>(std::ranges::lower_bound(labels, label) - labels.begin() + input->from));
    array.values.reserve(codes.size());
    for (const std::uint32_t code : codes) array.values.push_back(numbers[code]);
    array.shape = {codes.size()};
  }
  if (defect.empty()) groupings_.push_back({indices.front()->extent, indices.front(), std::move(labels)});
}

/// A table with a row for each group is read by position, which goes wrong if it names the groups in another order.
void FittedData::require_label_order(const ir::Input& input, const Grouping& grouping) {
  const Array* array = find(input.name);
  if (array == nullptr || !array->defect.empty() || !array->provenance) return;
  for (const auto& [name, sibling] : given_) {
    const io::Labels* column = labels_of(&sibling);
    if (column == nullptr || sibling.origin != array->origin || uses(sibling)) continue;
    const auto& [distinct, codes] = column->factor();
    if (codes.size() != grouping.labels.size() || distinct.size() != codes.size()) continue;
    const auto [label, expected] = std::ranges::mismatch(distinct, grouping.labels);
    if (label == distinct.end() || !std::ranges::binary_search(grouping.labels, *label)) continue;
    replace(input.name).defect =
        fmt::format("is not in the order of the groups: its file has {}, where {} belongs; sort the rows by '{}'",
                    find_label(name, sibling, *label), io::json_string(*expected), name);
    return;
  }
}

}  // namespace vecfuse::api
