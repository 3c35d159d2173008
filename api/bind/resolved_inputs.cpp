#include "api/bind/resolved_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/labels/provenance.hpp"
#include "io/labels/reading.hpp"
#include "io/text/cell.hpp"
#include "io/text/errors.hpp"
#include "io/text/json_text.hpp"

namespace vecfuse::api {
namespace {

using Role = array::Declaration::Role;
using Kind = io::Table::Kind;
using io::is_column;

/// Whether the array has the shape of its input. Binding reports the others. A defect is refused at once, since the
/// groups would seem other than they are.
bool is_sound(const Given& given) {
  const array::Declaration& input = *given.input;
  const Array& array = *given.array;
  double count = 1;
  for (const std::size_t length : array.shape) count *= static_cast<double>(length);
  if (const io::Labels* text = input.role == Role::Index ? text_of(array) : nullptr) {
    const std::size_t rank = std::max<std::size_t>(array.shape.size(), 1);
    if (rank != input.shape.size() && (!input.shape.empty() || rank > 1 || text->size() > 1))
      refuse(given, "needs {} axes, but its labels have {}", input.shape.size(), rank);
    if (rank > 1 && count != static_cast<double>(text->size()))
      refuse(given, "has a shape of {} elements, but holds {} labels", count, text->size());
    return true;
  }
  if (!array.defect.empty()) refuse(given, array.defect);
  return array.shape.size() == input.shape.size() && count == static_cast<double>(array.values.size());
}

}  // namespace

ResolvedInputs::ResolvedInputs(const array::Interface& interface, const Data& data)
    : interface_(interface), given_(data) {
  for (const array::Declaration& input : interface.inputs)
    if (!input.varies()) inputs_.push_back(&input);
  match_names();
  const auto match_size = [&](const std::string& name) {
    const auto entry = data.find(name);
    if (entry == data.end() || is_column(entry->second)) return;  // A column is never a size.
    if (found_.try_emplace(name, &entry->second).second) used_.insert(&entry->second);
    fit_rank(name, true);
  };
  for (const std::string& name : interface.size_names) match_size(name);
  for (const array::Declaration* input : inputs_)
    if (input->role == Role::Index) match_size(interface.sizes[input->into].to_string());

  std::map<ir::SizeId, SizeSources> by_size = collect_sources();
  require_no_summaries(by_size, {});
  for (auto& [size, sources] : by_size) {
    for (Given& index : sources.indices)
      if (index.array == nullptr || !is_sound(index)) index.array = &made_.emplace_back(std::vector<double>());
  }
  add_tables(by_size);

  for (auto& [size, sources] : by_size) number_groups(sources);
  for (const auto& [size, sources] : by_size) order_tables(sources, find_grouping(groupings_, size));
  require_aligned_tables();
}

ResolvedInputs::ResolvedInputs(const array::Interface& interface, std::vector<const array::Declaration*> inputs,
                               const Data& values, std::span<const Grouping> groupings)
    : interface_(interface), given_(values), inputs_(std::move(inputs)) {
  match_names();
  std::map<ir::SizeId, SizeSources> by_size = collect_sources();
  for (const Grouping& grouping : groupings) by_size.try_emplace(grouping.size, grouping.size, grouping.name);
  require_no_summaries(by_size, groupings);
  add_tables(by_size);
  for (auto& [size, sources] : by_size) number_indices(sources, find_grouping(groupings, size));
  for (auto& [size, sources] : by_size) {
    const Grouping* grouping = find_grouping(groupings, size);
    if (grouping != nullptr)
      for (GroupTable& table : sources.tables) table.find_key(views_of(grouping->labels));
    order_tables(sources, grouping);
  }
}

bool ResolvedInputs::uses(const Array& array) const {
  if (used_.contains(&array)) return true;
  const io::Table* table = is_column(array) ? table_of(array, 0) : nullptr;
  return table != nullptr && std::ranges::any_of(table->keys, [&](const io::Key& key) {
           return key.column == array.provenance->column && used_keys_.contains(&key);
         });
}

void ResolvedInputs::match_names() {
  for (const array::Declaration* input : inputs_) {
    const auto entry = given_.find(input->name);
    if (entry != given_.end()) used_.insert(found_[input->name] = &entry->second);
  }
  match_columns();
  // Settling one index may show that its table is one of groups, and so settle another.
  while (
      std::ranges::any_of(inputs_, [&](const array::Declaration* input) { return choose_among_namesakes(*input); })) {
  }
  for (const array::Declaration* input : inputs_)
    if (input->shape.size() < 2) fit_rank(input->name, input->shape.empty());
}

const Array* ResolvedInputs::find(const std::string& name) const {
  const auto entry = found_.find(name);
  return entry == found_.end() ? nullptr : entry->second;
}

Array& ResolvedInputs::replace(const std::string& name) {
  const Array*& current = found_.at(name);
  Array& array = made_.emplace_back(io::empty_array(current->origin));
  array.provenance = current->provenance;
  current = &array;
  return array;
}

/// An input that has no array of just its name takes a column of nearly that name, if no other input could.
void ResolvedInputs::match_columns() {
  std::map<std::string, std::vector<std::string>> unmatched;
  for (const array::Declaration* input : inputs_)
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
void ResolvedInputs::fit_rank(const std::string& name, bool is_scalar) {
  const Array* array = find(name);
  const io::Table* table = array != nullptr ? table_of(*array, 0) : nullptr;
  if (table == nullptr || table->kind != Kind::Lists || !array->defect.empty()) return;
  if (array->values.size() != 1 || array->shape.size() != (is_scalar ? 1 : 0)) return;
  Array& resolved = replace(name);
  resolved.values = array->values;
  resolved.shape.assign(is_scalar ? 0 : 1, 1);
}

/// A table of groups often names its key like the index. Gives whether this has moved the index to another column.
bool ResolvedInputs::choose_among_namesakes(const array::Declaration& index) {
  const Array* current = find(index.name);
  if (index.role != Role::Index || index.rows() == index.into || current == nullptr || !current->provenance)
    return false;
  const auto is_key = [&](const Array& column) {
    return is_column(column) && table_of(column, 0) != nullptr &&
           std::ranges::any_of(inputs_, [&](const array::Declaration* input) {
             const Array* beside = input->rows() == index.into ? find(input->name) : nullptr;
             return beside != nullptr && table_of(*beside, 0) == table_of(column, 0);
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

std::map<ir::SizeId, SizeSources> ResolvedInputs::collect_sources() const {
  std::map<ir::SizeId, SizeSources> by_size;
  const auto sources_of = [&](ir::SizeId size) -> SizeSources& {
    const std::string name = interface_.sizes[size].to_string();
    return by_size.try_emplace(size, size, name, find(name)).first->second;
  };
  for (const array::Declaration& input : interface_.inputs) {
    const Array* array = find(input.name);
    if (input.role == Role::Index) sources_of(input.into).indices.push_back({&input, array});
    for (std::size_t axis = 0; array != nullptr && axis < input.shape.size(); ++axis)
      if (input.shape[axis] != ir::kScalar && io::keys_of(*array, axis) != nullptr) sources_of(input.shape[axis]);
  }
  for (ir::SizeId size = ir::kScalar + 1; size < interface_.sizes.count(); ++size) {
    const std::optional<std::string> name = sole_name(interface_.sizes[size]);
    const Array* own = name ? find(*name) : nullptr;
    if (own != nullptr && gives_labels(*own, false)) sources_of(size);
  }
  return by_size;
}

void ResolvedInputs::add_tables(std::map<ir::SizeId, SizeSources>& by_size) const {
  for (const array::Declaration* input : inputs_) {
    const Array* array = find(input->name);
    if (array == nullptr) continue;
    const array::Shape& sizes = input->shape;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      const auto entry = by_size.find(sizes[axis]);
      if (entry == by_size.end() || !is_sound({input, array})) continue;
      SizeSources& sources = entry->second;
      sources.tables.emplace_back(Given{input, array}, axis, possible_keys(*array, axis, sizes[axis]), sources.indices);
    }
  }
}

/// A group's state or neighbour does not name it, and an index or levels in a JSON file have nothing to do with the
/// other lists.
std::vector<const io::Key*> ResolvedInputs::possible_keys(const Array& array, std::size_t axis, ir::SizeId size) const {
  const io::Table* table = table_of(array, axis);
  if (table == nullptr) return {};
  std::set<std::size_t> input_columns;
  for (const array::Declaration* input : inputs_) {
    const Array* held = is_column(array) && input->rows() == size ? find(input->name) : nullptr;
    if (held != nullptr && is_column(*held) && table_of(*held, 0) == table)
      input_columns.insert(held->provenance->column);
  }
  std::vector<const io::Key*> keys;
  for (const io::Key& key : table->keys)
    if (table->kind == Kind::Lists ? !found_.contains(key.name) : !input_columns.contains(key.column))
      keys.push_back(&key);
  return keys;
}

/// A label such as `Total` is an ordinary one only if the user has made it a level, or the rows of another table
/// point to it.
void ResolvedInputs::require_no_summaries(const std::map<ir::SizeId, SizeSources>& by_size,
                                          std::span<const Grouping> groupings) const {
  const auto is_level = [&](std::string_view label) {
    const auto is_listed = [&](const auto& entry) {
      const Array* own = entry.second.own;
      const io::Labels* levels = own != nullptr && !is_by_label(*own) ? io::labels_of(*own) : nullptr;
      return levels != nullptr && std::ranges::binary_search(levels->factor().distinct, label);
    };
    const auto has_label = [&](const Grouping& each) { return std::ranges::count(each.labels, label) > 0; };
    return std::ranges::any_of(by_size, is_listed) || std::ranges::any_of(groupings, has_label);
  };
  for (const array::Declaration* input : inputs_) {
    const Array* array = find(input->name);
    const io::Table* table = array != nullptr ? table_of(*array, 0) : nullptr;
    if (table == nullptr) continue;
    for (const io::Summary& summary : table->summaries) {
      const std::string& label = summary.label;
      const auto uses_label = [&](const array::Declaration* other) {
        const Array* index = other->role == Role::Index ? find(other->name) : nullptr;
        const io::Labels* text = index != nullptr && table_of(*index, 0) != table ? text_of(*index) : nullptr;
        return text != nullptr && other->into == input->rows() &&
               std::ranges::binary_search(text->factor().distinct, label);
      };
      if (is_level(label) || std::ranges::any_of(inputs_, uses_label)) continue;
      throw data_error("{}:{}: this row, {}, looks like a summary of the others; remove it, or if it is data, {}",
                       array->origin, summary.row,
                       label.empty() ? "with no label" : "labelled " + io::json_string(label),
                       label.empty() ? "give it a label" : "change its label or, for an index, state it as a level");
    }
  }
}

void ResolvedInputs::require_aligned_tables() const {
  std::map<std::pair<ir::SizeId, const io::Table*>, Given> tables;  // With one of the inputs in each.
  std::vector<Given> indices;
  for (const array::Declaration* input : inputs_) {
    const Given given{input, find(input->name)};
    if (given.array == nullptr || !is_column(*given.array) || input->rows() == ir::kScalar) continue;
    tables.try_emplace({input->rows(), table_of(*given.array, 0)}, given);
    if (input->role == Role::Index) indices.push_back(given);
  }
  for (const auto& [place, given] : tables) {
    const Given& first = tables.lower_bound({place.first, nullptr})->second;
    require_same_order(given, first, [](std::size_t row) { return static_cast<double>(row); });
    // Of two indices from one table, such as home and away, a shared column can go with only one.
    const auto points_here = [&](const Given& index) { return index.input->into == place.first; };
    if (std::ranges::count_if(indices, points_here) != 1) continue;
    const Given& index = *std::ranges::find_if(indices, points_here);
    require_same_order(given, index, [&](std::size_t row) { return index.array->values[row] - index.input->from; });
  }
}

void ResolvedInputs::number_groups(SizeSources& sources) {
  // A size that is given by label has those groups, in no order.
  const array::Declaration own{.name = sources.name};
  const bool has_own_labels = sources.own != nullptr && gives_labels(*sources.own, !sources.indices.empty());
  const bool is_own_table = has_own_labels && is_by_label(*sources.own);
  if (is_own_table)
    sources.tables.emplace_back(Given{&own, sources.own}, 0, possible_keys(*sources.own, 0, sources.size),
                                sources.indices);
  std::optional<Grouping> grouping = find_groups(sources);
  if (is_own_table) sources.tables.pop_back();

  if (has_own_labels) {
    Array& count = replace(sources.name);
    count.shape.clear();
    count.values = {static_cast<double>(grouping ? grouping->labels.size() : sources.own->shape[0])};
  }
  if (!grouping) return;
  number_indices(sources, &*grouping);
  groupings_.push_back(std::move(*grouping));
}

void ResolvedInputs::number_indices(const SizeSources& sources, const Grouping* grouping) {
  for (const Given& index : sources.indices) {
    if (index.array == nullptr) continue;
    const bool has_labels =
        text_of(*index.array) != nullptr || (index.array->provenance && index.array->provenance->levels);
    if (grouping == nullptr && has_labels) {
      refuse(index,
             "has labels or categories, but the model was bound without any for {}; give positions, or bind with its "
             "levels",
             sources.name);
    }
    if (grouping == nullptr || !is_sound(index)) continue;
    std::optional<std::vector<double>> positions = number_index(index, *grouping);
    if (!positions) continue;
    const std::vector<std::size_t> shape = index.array->shape;
    Array& array = replace(index.input->name);
    array.values = std::move(*positions);
    array.shape = shape.size() > 1 ? shape : std::vector(index.input->shape.size(), array.values.size());
  }
}

void ResolvedInputs::order_tables(const SizeSources& sources, const Grouping* grouping) {
  for (const GroupTable& table : sources.tables) {
    used_keys_.insert(table.key());
    const std::vector<std::size_t> positions = table.match(grouping, sources.name);
    if (positions.empty()) continue;
    const std::string& name = table.given().input->name;
    Array ordered = in_group_order(*find(name), table.axis(), positions);
    replace(name) = std::move(ordered);
  }
}

}  // namespace vecfuse::api
