#include "api/fitted_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "io/group_table.hpp"
#include "io/json_text.hpp"
#include "io/memory.hpp"
#include "io/provenance.hpp"
#include "io/reading.hpp"

namespace vecfuse::api {
namespace {

using Role = ir::Input::Role;

using io::is_column;

const io::Labels* labels_of(const Array* array) {
  return array != nullptr && array->provenance && !array->defect.empty() ? array->provenance->labels.get() : nullptr;
}

/// `"Aitkin" at county[0] (row 2, column 1)`, or nothing if the array has no such label.
std::string find_label(const std::string& name, const Array& array, std::string_view label) {
  const auto& [distinct, codes, misspelling] = labels_of(&array)->factor();
  const auto code = std::ranges::find(distinct, label) - distinct.begin();
  const auto position = static_cast<std::size_t>(std::ranges::find(codes, code) - codes.begin());
  if (position == codes.size()) return {};
  return fmt::format("{} at {}", io::json_string(label), array.provenance->place(name, position));
}

/// `labels` are sorted, and have all of the column's.
std::vector<double> number_rows(const io::Labels::Factor& column, std::span<const std::string_view> labels, int from) {
  io::require_memory_to_read((column.distinct.size() + column.codes.size()) * sizeof(double));
  std::vector<double> numbers;
  numbers.reserve(column.distinct.size());
  auto group = labels.begin();
  for (const std::string_view label : column.distinct) {
    if (labels.size() > column.distinct.size()) group = std::find(group, labels.end(), label);
    numbers.push_back(static_cast<double>(group++ - labels.begin() + from));
  }
  std::vector<double> values;
  values.reserve(column.codes.size());
  for (const std::uint32_t code : column.codes) values.push_back(numbers[code]);
  return values;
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
    const auto entry = given.find(name);
    if (entry == given.end() || is_column(entry->second)) continue;  // A column is never a size.
    match_exactly(name);
    fit_rank(name, true);
  }
  // Settling one index may show that its table is one of groups, and so settle another.
  while (std::ranges::any_of(inputs, [&](const ir::Input* input) { return choose_among_namesakes(*input, inputs); })) {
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
  for (const Grouping& grouping : groupings_) order_group_tables(grouping, inputs);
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

/// A table of groups often names its key like the index. Gives whether this has moved the index to another column.
bool FittedData::choose_among_namesakes(const ir::Input& index, const std::vector<const ir::Input*>& inputs) {
  const Array* current = find(index.name);
  if (index.role != Role::Index || index.size == index.extent || current == nullptr || !is_column(*current))
    return false;
  const auto is_key = [&](const Array& column) {
    return labels_of(&column) != nullptr && std::ranges::any_of(inputs, [&](const ir::Input* input) {
             const Array* beside = input->size == index.extent ? find(input->name) : nullptr;
             return beside != nullptr && beside->provenance && beside->provenance->keys == column.provenance->keys;
           });
  };
  std::vector<const Array*> columns;
  for (const Array& column : current->provenance->namesakes) columns.push_back(&column);
  if (is_key(*current)) {
    for (const auto& [heading, column] : given_)
      if (is_column(column) && !uses(column) && io::loose_name(heading) == io::loose_name(index.name))
        columns.push_back(&column);
  }
  std::erase_if(columns, [&](const Array* column) { return is_key(*column); });
  const auto differs = [&](const Array* column) { return !io::same_values(*columns.front(), *column); };
  if (columns.empty() || std::any_of(columns.begin() + 1, columns.end(), differs)) return false;
  used_.insert(found_[index.name] = columns.front());
  return true;
}

/// All indices into one size share their labels, as home and away teams do. Sorting them makes the numbers
/// independent of the order of the rows.
void FittedData::number_groups(const std::vector<const ir::Input*>& indices) {
  std::vector<std::string_view> labels;
  const io::Labels::Factor* widest = &labels_of(find(indices.front()->name))->factor();
  for (const ir::Input* input : indices) {
    const io::Labels::Factor& column = labels_of(find(input->name))->factor();
    if (column.distinct.size() > widest->distinct.size()) widest = &column;
    io::require_memory_to_read((labels.size() + column.distinct.size()) * sizeof(std::string_view));
    std::vector<std::string_view> both;
    both.reserve(labels.size() + column.distinct.size());
    std::ranges::set_union(labels, column.distinct, std::back_inserter(both));
    labels = std::move(both);
  }
  const std::optional<io::Misspelling> misspelling =
      labels.size() == widest->distinct.size() ? widest->misspelling : io::find_misspelling(labels);

  const auto where = [&](std::string_view label) {
    std::string place;
    for (const ir::Input* input : indices)
      if (place.empty()) place = find_label(input->name, *find(input->name), label);
    return place;
  };
  std::string defect;
  if (misspelling && misspelling->look_alike.empty()) {
    defect = fmt::format("has the label {}, which is not UTF-8; save the file as UTF-8", where(misspelling->label));
  } else if (misspelling) {
    defect = fmt::format(
        "has the labels {} and {}, which differ only in case, spacing, a full stop or the form of a "
        "letter; spell them alike, or further apart if they are two groups",
        where(misspelling->label), where(misspelling->look_alike));
  }

  for (const ir::Input* input : indices) {
    const io::Labels::Factor& column = labels_of(find(input->name))->factor();
    Array& array = replace(input->name);
    array.defect = defect;
    if (!defect.empty()) continue;
    array.values = number_rows(column, labels, input->from);
    array.shape = {array.values.size()};
  }
  if (defect.empty()) groupings_.push_back({indices.front()->extent, indices.front(), std::move(labels)});
}

/// Those that have a label for each group, but for the ones that are inputs: a group's state or neighbour does not name
/// it, and an index in a JSON file has nothing to do with the other lists.
io::Keys FittedData::possible_keys(const Array& array, const Grouping& grouping,
                                   const std::vector<const ir::Input*>& inputs) const {
  io::Keys keys;
  for (const io::Key& key : *array.provenance->keys) {
    const auto holds_key = [&](const ir::Input* input) {
      const Array* held = input->size == grouping.size || !is_column(array) ? find(input->name) : nullptr;
      return held != nullptr && held->provenance && held->provenance->labels == key.labels;
    };
    if (key.labels->size() == grouping.labels.size() && std::ranges::none_of(inputs, holds_key)) keys.push_back(key);
  }
  return keys;
}

/// A table with a row for each group may name the groups, in an order of its own.
void FittedData::order_group_tables(const Grouping& grouping, const std::vector<const ir::Input*>& inputs) {
  std::map<const io::Keys*, io::GroupRows> by_table;
  for (const ir::Input* input : inputs) {
    const Array* array = input->size == grouping.size ? find(input->name) : nullptr;
    if (array == nullptr || !array->defect.empty() || !array->provenance || !array->provenance->keys) continue;
    if (array->shape.empty() || array->shape[0] != grouping.labels.size() || array->values.size() < array->shape[0])
      continue;  // Binding reports that.
    const auto [entry, is_new] = by_table.try_emplace(array->provenance->keys.get());
    io::GroupRows& rows = entry->second;
    if (is_new) {
      rows = io::match_groups(*array->provenance, possible_keys(*array, grouping, inputs), grouping.input->name,
                              grouping.labels);
    }
    if (!rows.defect.empty()) {
      replace(input->name).defect = rows.defect;
    } else if (!rows.positions.empty()) {
      replace(input->name) = io::in_group_order(*array, rows.positions);
    }
  }
}

}  // namespace vecfuse::api
