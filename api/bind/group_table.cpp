#include "api/bind/group_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/labels/reading.hpp"
#include "io/text/cell.hpp"
#include "io/text/json_text.hpp"
#include "os/memory.hpp"

namespace vecfuse::api {
namespace {

using Kind = io::Table::Kind;

std::shared_ptr<const io::Labels> labels_in(const io::Key& key) {
  return key.labels ? key.labels : io::as_labels(key.numbers);
}

bool all_differ(const io::Labels& labels) { return labels.factor().distinct.size() == labels.size(); }

/// For each group a row of the column that has its label, or the number of rows if none has.
std::vector<std::uint32_t> find_rows(std::span<const std::string_view> groups, const io::Labels& column) {
  const io::Labels::Factor& factor = column.factor();
  std::vector<std::uint32_t> row_of(factor.distinct.size() + 1, column.size());
  for (std::uint32_t row = 0; row < column.size(); ++row) row_of[factor.codes[row]] = row;
  std::vector<std::uint32_t> rows = io::find_labels(groups, factor.distinct, io::Likeness::Loose);
  for (std::uint32_t& row : rows) row = row_of[row];
  return rows;
}

bool counts_from(std::span<const double> numbers, double first) {
  return std::ranges::all_of(numbers, [&](double number) { return number == first++; });
}

bool is_named_like_a_key(std::string_view name) {
  const std::string loose = fmt::format("_{}", io::loose_name(name));
  return loose.ends_with("_id") || loose.ends_with("_code") || loose.ends_with("_key");
}

}  // namespace

const io::Table* table_of(const Array& array, std::size_t axis) {
  return array.provenance ? array.provenance->table_along(axis) : nullptr;
}

bool is_by_label(const Array& array) { return io::keys_of(array) != nullptr; }

GroupTable::GroupTable(const Given& given, std::size_t axis, const std::vector<const io::Key*>& keys,
                       std::span<const Given> indices)
    : given_(given), axis_(axis), indices_(indices), from_(indices.empty() ? 0 : indices.front().input->from) {
  if (const io::Table* table = table_of(*given.array, axis)) kind_ = table->kind;
  for (const io::Key* key : keys) {
    const auto named = std::ranges::find_if(indices, [&](const Given& index) {
      return kind_ == Kind::Columns && io::loose_name(index.input->name) == io::loose_name(key->name);
    });
    const std::size_t rows = key->labels ? key->labels->size() : key->numbers.size();
    if (key_ == nullptr && (kind_ == Kind::Keyed || named != indices.end())) {
      if (rows != length()) {
        refuse(given_,
               "has an entry for each group, so its key, {}, must have a different label or whole number in each row",
               describe(*key));
      }
      if (named != indices.end()) from_ = named->input->from;
      take(*key);
    } else if (rows == length()) {
      keys_.push_back(key);
    }
    const bool has_numbers = !key->labels || io::is_number(key->labels->front());
    const bool counts_rows =
        rows == length() && !key->labels && (counts_from(key->numbers, 0) || counts_from(key->numbers, 1));
    if (has_numbers && !counts_rows && is_named_like_a_key(key->name)) identifiers_ = key;
  }
}

std::size_t GroupTable::length() const { return length_of(*given_.array, axis_); }

std::vector<std::string> GroupTable::positions() const {
  os::require_memory_to_read(length() * sizeof(std::string));
  std::vector<std::string> numbers(length());
  for (std::size_t k = 0; k < numbers.size(); ++k) numbers[k] = std::to_string(k + from_);
  return numbers;
}

std::string GroupTable::describe(const io::Key& key) const {
  if (key.name.empty()) return axis_ == 0 ? "the names of the rows" : "the names of the columns";
  return fmt::format("the {} {}", kind_ == Kind::Lists ? "list" : "column", io::json_string(key.name));
}

/// `"Aitkin" in row 2, column 1`.
std::string GroupTable::describe_entry(std::size_t position) const {
  std::string label = io::json_string(labels_->factor().label(position));
  if (key_->column == 0) return label;
  return fmt::format("{} in row {}, column {}", label, given_.array->provenance->row(position), key_->column);
}

void GroupTable::take(const io::Key& key) {
  key_ = &key;
  labels_ = labels_in(key);
}

void GroupTable::find_key(std::span<const std::string_view> groups) {
  // Nothing in JSON ties one list to another, and numbers under another name may as well be ranks.
  if (key_ != nullptr || kind_ != Kind::Columns) return;
  std::vector<std::uint32_t> best;
  std::pair least(groups.size(), false);
  for (const io::Key* key : keys_) {
    if (!key->labels) continue;
    std::vector<std::uint32_t> rows = find_rows(groups, *key->labels);
    // The nearest miss is taken too, so that the message can say what is wrong with it.
    const std::pair faults(static_cast<std::size_t>(std::ranges::count(rows, length())), !all_differ(*key->labels));
    if (faults < least) {
      least = faults;
      best = std::move(rows);
      take(*key);
    } else if (faults.first == 0 && !faults.second && rows != best) {
      refuse(given_, "could follow the groups in {} or in {}, whose orders differ; keep one", describe(*key_),
             describe(*key));
    }
  }
}

std::vector<std::string_view> GroupTable::further_groups(std::span<const std::string_view> groups) const {
  if (key_ == nullptr) return {};
  const std::vector<std::string_view> rows = rows_of(*labels_);
  const std::vector<std::uint32_t> found = io::find_labels(rows, groups, io::Likeness::Loose);
  std::vector<std::string_view> further;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (found[row] < groups.size()) continue;
    if (io::is_missing(rows[row])) refuse(given_, "has the key {}, which names no group", describe_entry(row));
    further.push_back(rows[row]);
  }
  return further;
}

bool GroupTable::is_keyed_by_position() const {
  return key_ != nullptr && !indices_.empty() &&
         std::ranges::all_of(labels_->factor().distinct, [&](std::string_view label) {
           const std::optional<io::Number> number = io::read_number(label);
           return number && number->value == std::floor(number->value) && number->value >= from_ &&
                  number->value < static_cast<double>(length() + from_);
         });
}

std::vector<std::size_t> GroupTable::match(const Grouping* grouping, const std::string& size_name) const {
  const bool has_order = grouping == nullptr || grouping->is_stated;
  const bool has_positions =
      has_order && (grouping == nullptr || std::ranges::none_of(grouping->labels, io::is_number));
  if (has_positions && is_keyed_by_position()) return match_key(positions(), size_name);
  if (key_ != nullptr && grouping != nullptr) return match_key(grouping->labels, size_name);
  if (key_ != nullptr && length() > 0) {
    const std::vector<std::string_view> rows = rows_of(*labels_);
    refuse(given_, "is given by label, but {} has no labels; {}", size_name,
           how_to_state({0, size_name, {rows.begin(), rows.end()}}));
  }
  if (!has_order && !grouping->labels.empty()) refuse_without_key(*grouping);
  if (grouping != nullptr) require_no_rival(grouping->labels);
  if (has_positions && kind_ == Kind::Columns) require_no_numeric_key();
  return {};
}

std::vector<std::size_t> GroupTable::match_key(std::span<const std::string> groups,
                                               const std::string& size_name) const {
  const std::vector<std::uint32_t> found = io::find_labels(rows_of(*labels_), views_of(groups), io::Likeness::Loose);
  os::require_memory_to_read(groups.size() * sizeof(std::size_t));
  std::vector<std::size_t> rows(groups.size(), length());
  std::optional<std::size_t> stray;
  for (std::size_t row = 0; row < found.size(); ++row) {
    if (found[row] == groups.size()) {
      stray = stray.value_or(row);
    } else if (std::exchange(rows[found[row]], row) != length()) {
      refuse(given_, "has a second entry for one group: {}", describe_entry(row));
    }
  }
  if (const auto lacking = std::ranges::find(rows, length()); lacking != rows.end()) {
    refuse(given_, "has no entry for the group {}{}{}", io::json_string(groups[lacking - rows.begin()]),
           kind_ == Kind::Keyed ? "" : " in " + describe(*key_),
           stray ? ", but has one for " + describe_entry(*stray) : "");
  }
  if (stray) {
    refuse(given_, "has an entry for {}, which is not among the levels of {}; state all of them in the data",
           describe_entry(*stray), size_name);
  }
  if (std::ranges::is_sorted(rows)) rows.clear();
  return rows;
}

/// Entries follow the stated levels by position, unless something beside them suggests otherwise.
void GroupTable::require_no_rival(std::span<const std::string> groups) const {
  for (const io::Key* key : keys_) {
    const std::shared_ptr<const io::Labels> column = labels_in(*key);
    if (!all_differ(*column)) continue;
    if (key->labels && kind_ == Kind::Columns && !groups.empty()) {
      refuse(given_, "is in a table that names its rows, but {} lacks the group {}", describe(*key),
             io::json_string(groups.front()));
    }
    const std::vector<std::uint32_t> rows = find_rows(views_of(groups), *column);
    if (std::ranges::count(rows, length()) == 0 && !std::ranges::is_sorted(rows)) refuse_rival(*key);
  }
}

/// A column that has all the numbers of the indices, or is named like a key, may be their key unless it counts as they
/// do.
void GroupTable::require_no_numeric_key() const {
  for (const io::Key* key : keys_) {
    const bool are_row_names = key->name.empty() && (counts_from(key->numbers, 0) || counts_from(key->numbers, 1));
    if (key->labels || are_row_names || counts_from(key->numbers, from_)) continue;
    os::require_memory_to_read(length() * sizeof(double));
    std::vector<double> sorted = key->numbers;
    std::ranges::sort(sorted);
    const auto has_all_of = [&](const Given& index) {
      if (index.array == nullptr || index.array->values.empty()) return counts_from(sorted, from_);
      return std::ranges::all_of(index.array->values, [&](double x) { return std::ranges::binary_search(sorted, x); });
    };
    if (std::ranges::adjacent_find(sorted) == sorted.end() && std::ranges::any_of(indices_, has_all_of))
      refuse_rival(*key);
  }
  if (identifiers_ != nullptr && !indices_.empty()) refuse_rival(*identifiers_);
}

void GroupTable::refuse_rival(const io::Key& key) const {
  const bool can_rename = kind_ == Kind::Columns && !indices_.empty();
  refuse(given_,
         "would be read by position, but the groups seem to be in another order in {}; if that is "
         "the key, {}, and if not, remove it",
         describe(key),
         can_rename ? "name it '" + indices_.front().input->name + "' like the index" : "give the values by label");
}

void GroupTable::refuse_without_key(const Grouping& grouping) const {
  if (kind_ == Kind::Columns && axis_ == 0) {
    refuse(given_,
           "is in a table with no column that names the groups of {}, so the order of its rows "
           "would be a guess; add a column{} with the labels {}",
           grouping.name, indices_.empty() ? "" : " '" + indices_.front().input->name + "'",
           list_labels(grouping.labels));
  }
  const std::string by_label = axis_ == 0 ? fmt::format(R"(give it by label, as in {{"{}": {{{}}}}}, or )",
                                                        given_.input->name, list_labels(grouping.labels, ": ..."))
                                          : "";
  std::string what = axis_ == 0 ? "entries" : "columns";
  if (given_.array->shape.size() > 2) what = fmt::format("entries along axis {}", axis_);
  refuse(given_, "has its {} by position, but nothing states the order of the labels of {}; {}{}", what, grouping.name,
         by_label, how_to_state(grouping));
}

void require_same_order(const Given& given, const Given& other,
                        const std::function<double(std::size_t)>& row_in_given) {
  const io::Table* table = table_of(*given.array, 0);
  const io::Table* others = table_of(*other.array, 0);
  if (table == nullptr || others == nullptr || table == others || table->kind != Kind::Columns ||
      others->kind != Kind::Columns)
    return;
  for (const io::Key& key : table->keys) {
    const auto namesake = std::ranges::find(others->keys, key.name, &io::Key::name);
    // Each table may number its own rows.
    const bool may_be_numbers = given.input->rows() == other.input->rows();
    if (key.name.empty() || namesake == others->keys.end() || (!may_be_numbers && !key.labels)) continue;
    const auto own = labels_in(key);
    const auto theirs = labels_in(*namesake);
    if (!all_differ(*own) || theirs->size() != other.array->values.size()) continue;
    const std::vector<std::uint32_t> rows = find_rows(theirs->factor().distinct, *own);
    if (std::ranges::count(rows, own->size()) > 0) continue;
    for (std::size_t row = 0; row < theirs->size(); ++row) {
      if (rows[theirs->factor().codes[row]] == row_in_given(row)) continue;
      refuse(given,
             "would be lined up with '{}' by position, but their tables have the column {} in different "
             "orders; sort them alike, or make that column an index",
             other.input->name, io::json_string(key.name));
    }
  }
}

Array in_group_order(const Array& array, std::size_t axis, std::span<const std::size_t> positions) {
  os::require_memory_to_read(array.values.size() * sizeof(double));
  Array ordered = array;
  std::size_t inner = 1;
  for (const std::size_t length : std::span(array.shape).subspan(axis + 1)) inner *= length;
  for (std::size_t line = 0; line * inner < array.values.size(); ++line) {
    const std::size_t along = line % positions.size();
    std::copy_n(&array.values[(line - along + positions[along]) * inner], inner, &ordered.values[line * inner]);
  }
  const auto rows = std::make_shared<io::RowNumbers>();
  for (std::size_t row = 0; row < array.shape[0]; ++row)
    rows->note(row, array.provenance->row(axis == 0 ? positions[row] : row));
  ordered.provenance = std::make_shared<const io::Provenance>(io::Provenance{array.provenance->column, rows});
  return ordered;
}

}  // namespace vecfuse::api
