#include "io/group_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "io/json_text.hpp"
#include "io/memory.hpp"
#include "io/reading.hpp"
#include "io/spelling.hpp"

namespace vecfuse::io {
namespace {

std::string describe_key(const Key& key) {
  return key.column == 0 ? json_string(key.name) : fmt::format("column {}", key.column);
}

/// `"Aitkin" in row 2, column 1`.
std::string describe_label(const Provenance& table, const Key& key, std::size_t position) {
  const Labels::Factor& factor = key.labels->factor();
  const std::string label = json_string(factor.distinct[factor.codes[position]]);
  if (key.column == 0) return fmt::format("{} at {}[{}]", label, excerpt(key.name), position);
  return fmt::format("{} in row {}, column {}", label, table.row(position), key.column);
}

/// Nothing if the key may be about something else, and has none of the groups.
std::optional<GroupRows> match_key(const Provenance& table, const Key& key, std::span<const std::string_view> groups,
                                   bool must_match) {
  const Labels::Factor& factor = key.labels->factor();
  const std::size_t count = groups.size();
  require_memory_to_read(count * (2 * sizeof(std::string_view) + sizeof(std::size_t)));
  GroupRows rows{std::vector(count, count)};
  std::vector<std::string_view> labels(groups.begin(), groups.end());
  labels.insert(labels.end(), factor.distinct.begin(), factor.distinct.end());
  const std::vector<std::uint32_t> numbers = number_loosely(labels);

  std::optional<std::size_t> stray;
  for (std::size_t position = 0; position < count; ++position) {
    const std::size_t group = numbers[count + factor.codes[position]];
    if (group < count && rows.positions[group] == count) {
      rows.positions[group] = position;
      must_match = true;
    } else if (!stray) {
      stray = position;
    }
  }
  if (!must_match) return std::nullopt;
  if (!stray) return rows;
  const auto lacking = static_cast<std::size_t>(std::ranges::find(rows.positions, count) - rows.positions.begin());
  return GroupRows{.defect = fmt::format("does not match the groups: its file has {}, but lacks the group {}",
                                         describe_label(table, key, *stray), json_string(groups[lacking]))};
}

}  // namespace

GroupRows match_groups(const Provenance& table, const Keys& keys, const std::string& index,
                       std::span<const std::string_view> groups) {
  const auto is_named = [&](const Key& key) { return loose_name(key.name) == loose_name(index); };
  const bool has_named = std::ranges::any_of(keys, is_named);
  GroupRows best;
  const Key* chosen = nullptr;
  for (const Key& key : keys) {
    if (has_named && !is_named(key)) continue;
    std::optional<GroupRows> rows = match_key(table, key, groups, has_named);
    if (!rows) continue;
    if (chosen == nullptr) {
      best = std::move(*rows);
      if (best.defect.empty()) chosen = &key;
    } else if (rows->defect.empty() && rows->positions != best.positions) {
      return {.defect = fmt::format("could follow the groups in {} or in {} of its file, whose orders differ; keep one",
                                    describe_key(*chosen), describe_key(key))};
    }
  }
  if (chosen == nullptr) return best;
  if (std::ranges::is_sorted(best.positions)) return {};
  if (table.column > 0) return best;
  // Nothing in JSON ties one list to another, so to reorder by it would be a guess.
  std::size_t group = 0;
  while (best.positions[group] == group) ++group;
  return {.defect =
              fmt::format("is not in the order of the groups: its file has {}, where {} belongs; sort both by {}",
                          describe_label(table, *chosen, group), json_string(groups[group]), describe_key(*chosen))};
}

Array in_group_order(const Array& array, std::span<const std::size_t> positions) {
  require_memory_to_read(positions.size() * sizeof(double));
  Array ordered = array;
  const auto rows = std::make_shared<RowNumbers>();
  for (std::size_t group = 0; group < positions.size(); ++group) {
    ordered.values[group] = array.values[positions[group]];
    rows->note(group, array.provenance->row(positions[group]));
  }
  ordered.provenance =
      std::make_shared<const Provenance>(Provenance{array.provenance->column, rows, array.provenance->labels});
  return ordered;
}

}  // namespace vecfuse::io
