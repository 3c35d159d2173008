#include "io/labels/reading.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/labels/provenance.hpp"

namespace vecfuse::io {
namespace {

bool is_usable(const Array& array) { return array.defect.empty() || labels_of(array) != nullptr; }

/// The arrays that share a name, or nothing if one is unusable or two are of one file.
std::vector<Array> join_namesakes(const Array& earlier, const Array& later) {
  std::vector<Array> namesakes =
      is_usable(earlier) || !earlier.provenance ? std::vector{earlier} : earlier.provenance->namesakes;
  if (namesakes.empty() || !is_usable(later) || namesakes.back().origin == later.origin) return {};
  namesakes.push_back(later);
  return namesakes;
}

bool same_labels(const Labels* a, const Labels* b) { return a == nullptr || b == nullptr ? a == b : *a == *b; }

}  // namespace

Array empty_array(const std::string& origin) {
  Array array(std::vector<double>{});
  array.origin = origin;
  return array;
}

bool is_column(const Array& array) { return array.provenance && array.provenance->column > 0; }

const Labels* labels_of(const Array& array) { return array.provenance ? array.provenance->labels.get() : nullptr; }

const Labels* keys_of(const Array& array, std::size_t axis) {
  const Table* table = array.provenance ? array.provenance->table_along(axis) : nullptr;
  return table != nullptr && table->kind == Table::Kind::Keyed ? table->keys.front().labels.get() : nullptr;
}

void set_keys(Array& array, std::size_t axis, const std::vector<std::string>& labels) {
  const auto keys = std::make_shared<Labels>();
  for (const std::string& label : labels) keys->append(label);
  Provenance provenance = array.provenance ? *array.provenance : Provenance();
  provenance.set_keys(axis, keys);
  array.provenance = std::make_shared<const Provenance>(std::move(provenance));
}

bool same_values(const Array& a, const Array& b) {
  if (!is_usable(a) || !is_usable(b) || !same_labels(keys_of(a), keys_of(b))) return false;
  for (std::size_t axis = 1; axis < std::max(a.shape.size(), b.shape.size()); ++axis)
    if (a.shape != b.shape || !same_labels(keys_of(a, axis), keys_of(b, axis))) return false;
  if (!a.defect.empty() || !b.defect.empty()) return same_labels(labels_of(a), labels_of(b));
  const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
  const bool same_shape = a.shape == b.shape || a.shape.size() + b.shape.size() == 1;  // 3 is [3].
  return same_shape && std::ranges::equal(a.values, b.values, same);
}

void add(Data& data, const std::string& name, Array array) {
  const auto found = data.find(name);
  if (found == data.end()) {
    data.emplace(name, std::move(array));
    return;
  }
  Array& earlier = found->second;
  if (same_values(earlier, array)) return;
  const bool are_columns = is_column(earlier) && is_column(array);
  std::vector<Array> namesakes = join_namesakes(earlier, array);
  const bool are_usable = is_usable(earlier) && is_usable(array);
  if (are_usable) {
    earlier.defect = "is given twice with different values";
    if (array.origin != earlier.origin) earlier.defect += ", the second time in " + array.origin;
  } else if (is_usable(earlier)) {
    earlier = std::move(array);
  }
  if (!earlier.provenance) return;
  // Sizes pass over columns, so a clash with anything else must not look like one.
  earlier.provenance = std::make_shared<const Provenance>(
      Provenance{.column = are_columns ? earlier.provenance->column : 0, .namesakes = std::move(namesakes)});
}

}  // namespace vecfuse::io
