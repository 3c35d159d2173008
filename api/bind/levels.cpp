#include "api/bind/levels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <numeric>

#include "io/labels/reading.hpp"
#include "io/text/cell.hpp"
#include "io/text/encoding.hpp"
#include "io/text/json_text.hpp"
#include "os/memory.hpp"

namespace vecfuse::api {
namespace {

using Views = std::vector<std::string_view>;

[[noreturn]] void refuse_size(const SizeSources& sources, const std::string& fault) {
  refuse_data(sources.own, fmt::format("size '{}' {}", sources.name, fault));
}

std::vector<std::string> copy_of(const Views& labels) {
  std::size_t bytes = 0;
  for (const std::string_view label : labels) bytes += sizeof(std::string) + label.size();
  os::require_memory_to_read(bytes);
  return {labels.begin(), labels.end()};
}

/// The first row whose label passes the test.
template <class Test>
std::optional<std::size_t> find_row(const io::Labels& labels, Test test) {
  const io::Labels::Factor& factor = labels.factor();
  if (std::ranges::none_of(factor.distinct, test)) return std::nullopt;
  return std::ranges::find_if(factor.codes, [&](std::uint32_t code) { return test(factor.distinct[code]); }) -
         factor.codes.begin();
}

/// From the size itself, or else from categorical indices.
std::shared_ptr<const io::Labels> stated_levels(const SizeSources& sources) {
  const Array* own = sources.own;
  if (own != nullptr && gives_labels(*own, !sources.indices.empty()) && !is_by_label(*own))
    return io::labels_of(*own) != nullptr ? own->provenance->labels : io::as_labels(own->values);
  const Given* first = nullptr;
  for (const Given& index : sources.indices) {
    const io::Labels* levels = index.array->provenance ? index.array->provenance->levels.get() : nullptr;
    if (levels == nullptr) continue;
    // Numbers for some of the positions in a size of known length are still positions.
    const bool has_count = own != nullptr && own->values.size() == 1;
    if (has_count && index.array->defect.empty() && own->values[0] != static_cast<double>(levels->size())) continue;
    if (first == nullptr) first = &index;
    if (*levels == *first->array->provenance->levels) continue;
    refuse(index,
           "has other categories than '{}', or another order of them; give both the same, or state the levels of {}",
           first->input->name, sources.name);
  }
  return first != nullptr ? first->array->provenance->levels : nullptr;
}

std::vector<std::string> checked_levels(const SizeSources& sources, const io::Labels& levels) {
  std::vector<bool> is_seen(levels.size());
  for (const std::uint32_t code : levels.factor().codes) {
    const std::string_view level = levels.factor().distinct[code];
    if (is_seen[code]) refuse_size(sources, "has the level " + io::json_string(level) + " twice");
    if (!io::is_utf8(level)) refuse_size(sources, "has the level " + io::json_string(level) + ", which is not UTF-8");
    is_seen[code] = true;
  }
  return copy_of(rows_of(levels));
}

/// Without levels to check against, whatever looks like a slip is taken for one.
void require_plain_labels(const Given& index, const io::Labels& labels, const std::string& size_name) {
  if (const auto row = find_row(labels, io::is_missing)) {
    refuse(index, "has {} at {}, which looks like a missing value; if it is a group, state the levels of {}",
           io::describe_cell(labels.factor().label(*row)), place_of(index, *row), size_name);
  }
  if (const auto row = io::is_column(*index.array) ? find_row(labels, io::is_number) : std::nullopt) {
    refuse(index, "{}, but the number {} in row {}; if both are labels, state the levels of {}", index.array->defect,
           io::excerpt(labels.factor().label(*row)), index.array->provenance->row(*row), size_name);
  }
  if (const auto row = find_row(labels, [](std::string_view label) { return !io::is_utf8(label); })) {
    refuse(index, "has the label {} at {}, which is not UTF-8; save the file as UTF-8",
           io::json_string(labels.factor().label(*row)), place_of(index, *row));
  }
}

[[noreturn]] void refuse_look_alikes(const SizeSources& sources, const io::LookAlikes& pair) {
  const Given* holder = nullptr;
  const auto where = [&](std::string_view label) {
    for (const Given& index : sources.indices) {
      const io::Labels* text = text_of(*index.array);
      const auto row = text != nullptr ? find_row(*text, [&](auto each) { return each == label; }) : std::nullopt;
      if (!row) continue;
      holder = &index;
      return fmt::format("{} at {}", io::json_string(label), place_of(index, *row));
    }
    return io::json_string(label);
  };
  const std::string fault = fmt::format(
      "has the labels {} and {}, which differ only in case, spacing, a full stop or the form of a letter or number; "
      "spell them alike, or state the levels of {} if they are two groups",
      where(pair.first), where(pair.second), sources.name);
  if (holder != nullptr) refuse(*holder, fault);
  refuse_size(sources, fault);
}

void unite(Views& labels, const Views& sorted) {
  os::require_memory_to_read((labels.size() + sorted.size()) * sizeof(std::string_view));
  Views both;
  both.reserve(labels.size() + sorted.size());
  std::ranges::set_union(labels, sorted, std::back_inserter(both));
  labels = std::move(both);
}

/// The labels of all indices, as of home and away teams, and of all keys. Sorting makes their numbers independent of
/// the order of the rows.
std::optional<Grouping> gather_labels(SizeSources& sources) {
  Views labels;
  const io::Labels* widest = nullptr;
  for (const Given& index : sources.indices) {
    const io::Labels* text = text_of(*index.array);
    if (text == nullptr) continue;
    require_plain_labels(index, *text, sources.name);
    unite(labels, text->factor().distinct);
    if (widest == nullptr || text->factor().distinct.size() > widest->factor().distinct.size()) widest = text;
  }

  // Numbers in an index are labels too if a key has such as are no positions, like years.
  bool has_labels = widest != nullptr;
  bool has_numbers = false;
  for (const GroupTable& table : sources.tables) {
    if (table.key() == nullptr || table.is_keyed_by_position()) continue;
    has_labels = true;
    has_numbers = has_numbers || std::ranges::any_of(table.labels()->factor().distinct, io::is_number);
  }
  if (!has_labels) return std::nullopt;
  std::vector<std::shared_ptr<io::Labels>> numbers;
  for (const Given& index : sources.indices) {
    if (has_numbers && index.array->defect.empty())
      unite(labels, numbers.emplace_back(io::as_labels(index.array->values))->factor().distinct);
  }

  for (GroupTable& table : sources.tables) table.find_key(labels);
  for (const GroupTable& table : sources.tables) {
    Views further = table.further_groups(labels);
    for (const std::string_view label : further)
      if (!io::is_utf8(label))
        refuse(table.given(), "has the key {}, which is not UTF-8; save the file as UTF-8", io::json_string(label));
    std::ranges::sort(further);
    further.erase(std::ranges::unique(further).begin(), further.end());
    unite(labels, further);
  }
  const bool has_no_more = widest != nullptr && widest->factor().distinct.size() == labels.size();
  if (has_no_more ? widest->factor().look_alikes : io::find_look_alikes(labels)) {
    // Text that differs only in how an accent is encoded is the same text.
    const Views all = labels;
    std::erase_if(labels, [&](std::string_view label) {
      const std::string form = io::composed(label);
      return form != label && std::ranges::binary_search(all, std::string_view(form));
    });
    if (const auto pair = io::find_look_alikes(labels)) refuse_look_alikes(sources, *pair);
  }
  return Grouping{sources.size, sources.name, copy_of(labels)};
}

/// A column that starts with numbers has lost how they were written.
void require_distinct_numbers(const Given& index, const Grouping& grouping) {
  std::map<double, std::string_view> by_value;
  for (const std::string& label : grouping.labels) {
    const std::optional<io::Number> number = io::read_number(label);
    if (!number || std::isnan(number->value)) continue;
    if (const auto [first, is_new] = by_value.try_emplace(number->value, label); !is_new) {
      refuse(index,
             "is read as numbers, which cannot tell the groups {} and {} apart; give its labels as "
             "JSON strings, or add a letter to each",
             io::json_string(first->second), io::json_string(label));
    }
  }
}

}  // namespace

bool gives_labels(const Array& own, bool is_indexed) {
  if (io::is_column(own) || (own.shape.size() > 1 && !is_by_label(own))) return false;
  return io::labels_of(own) != nullptr ||
         (own.defect.empty() && (is_by_label(own) || (is_indexed && own.shape.size() == 1)));
}

std::optional<Grouping> find_groups(SizeSources& sources) {
  const std::shared_ptr<const io::Labels> levels = stated_levels(sources);
  if (!levels) return gather_labels(sources);
  Grouping grouping{sources.size, sources.name, checked_levels(sources, *levels), true};
  for (GroupTable& table : sources.tables) table.find_key(views_of(grouping.labels));
  return grouping;
}

std::optional<std::vector<double>> number_index(const Given& index, const Grouping& grouping) {
  const io::Labels* labels = text_of(*index.array);
  std::shared_ptr<io::Labels> numbers;
  if (labels == nullptr && index.array->values.empty()) return std::nullopt;
  if (labels == nullptr || (io::is_column(*index.array) && io::is_number(labels->front())))
    require_distinct_numbers(index, grouping);
  if (labels == nullptr) {
    if (std::ranges::none_of(grouping.labels, io::is_number)) {
      if (grouping.is_stated) return std::nullopt;
      refuse(
          index,
          "has numbers, but the groups of {} have labels whose order nothing states; write the labels instead, or {}",
          grouping.name, how_to_state(grouping));
    }
    labels = (numbers = io::as_labels(index.array->values)).get();
  }
  const io::Labels::Factor& factor = labels->factor();
  std::vector<std::uint32_t> groups(factor.distinct.size());
  if (std::ranges::equal(factor.distinct, grouping.labels)) {
    std::iota(groups.begin(), groups.end(), 0);
  } else {
    groups = io::find_labels(factor.distinct, views_of(grouping.labels), io::Likeness::Same);
  }
  os::require_memory_to_read(labels->size() * sizeof(double));
  std::vector<double> positions(labels->size());
  for (std::size_t row = 0; row < positions.size(); ++row) {
    const std::uint32_t group = groups[factor.codes[row]];
    if (group == grouping.labels.size()) {
      refuse(index, "has {} at {}, which is not among the levels of {}: {}", io::json_string(factor.label(row)),
             place_of(index, row), grouping.name, list_labels(grouping.labels));
    }
    positions[row] = static_cast<double>(group) + index.input->from;
  }
  return positions;
}

}  // namespace vecfuse::api
