#include "ir/specialise/rewrites/row_classes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <random>

#include "ir/specialise/rewrites/bound_data.hpp"

namespace vecfuse::ir {
namespace {

/// The classes of the rows so far, by open addressing.
class ClassTable {
 public:
  explicit ClassTable(const RowKey& key) : key_(key) {}

  /// Replaces each row by its class. Rows come in batches so that their hashes are computed column by column.
  void classify(std::span<Row> rows) {
    hashes_.assign(rows.size(), 0);
    const auto mix = [&](auto word_of) {
      for (std::size_t k = 0; k < rows.size(); ++k)
        hashes_[k] = (std::rotl(hashes_[k], 29) ^ word_of(rows[k])) * 0x9e3779b97f4a7c15;
    };
    for (const BoundIndex* index : key_.indices) mix([&](Row row) { return static_cast<std::uint64_t>(index[row]); });
    // A product carries no bit downwards, and round numbers differ only in their high ones.
    for (const Column& column : key_.columns) mix([&](Row row) { return bits(column[row]) ^ bits(column[row]) >> 32; });
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const bool counts = key_.mask.empty() || key_.mask[rows[k]] != 0;
      rows[k] = counts ? find(rows[k], static_cast<std::uint32_t>(hashes_[k] >> 32)) : RowClasses::kLeftOut;
    }
  }

  std::vector<Row> first_rows;

 private:
  struct Slot {
    std::uint32_t hash = 0;
    Row number = RowClasses::kLeftOut;
  };

  bool are_equal(Row a, Row b) const {
    return std::ranges::all_of(key_.indices, [&](const BoundIndex* index) { return index[a] == index[b]; }) &&
           std::ranges::all_of(key_.columns, [&](const Column& column) { return bits(column[a]) == bits(column[b]); });
  }

  Slot& probe(std::uint32_t hash, auto matches) {
    std::size_t at = hash * slots_.size() >> 32;
    while (slots_[at].number != RowClasses::kLeftOut && !matches(slots_[at])) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  Row find(Row row, std::uint32_t hash) {
    if (2 * first_rows.size() >= slots_.size()) grow();
    Slot& slot =
        probe(hash, [&](Slot known) { return known.hash == hash && are_equal(first_rows[known.number], row); });
    if (slot.number == RowClasses::kLeftOut) {
      slot = {hash, static_cast<Row>(first_rows.size())};
      first_rows.push_back(row);
    }
    return slot.number;
  }

  void grow() {
    require_memory_to_rewrite(4 * slots_.size() * sizeof(Slot));
    for (const Slot old : std::exchange(slots_, std::vector<Slot>(4 * slots_.size()))) {
      if (old.number != RowClasses::kLeftOut) probe(old.hash, [](Slot) { return false; }) = old;
    }
  }

  const RowKey& key_;
  std::vector<Slot> slots_ = std::vector<Slot>(256);
  std::vector<std::uint64_t> hashes_;
};

/// If the classes have two rows on average, a sample of 8 sqrt(n) has 16 or more equal pairs on average, wherever they
/// lie. Rows that are left out count as equal.
bool sample_has_equal_rows(const RowKey& key) {
  constexpr std::size_t kFewestPairs = 4;
  const auto longest_step = static_cast<std::size_t>(std::sqrt(static_cast<double>(key.rows)) / 4);
  if (longest_step < 8) return true;
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): the same data must get the same code.
  std::vector<Row> sample;
  for (std::size_t row = 0; row < key.rows; row += 1 + random() % longest_step) sample.push_back(static_cast<Row>(row));
  ClassTable table(key);
  table.classify(sample);
  return table.first_rows.size() + kFewestPairs <= sample.size();
}

}  // namespace

std::optional<RowClasses> classify_rows(const RowKey& key, std::size_t most) {
  constexpr std::size_t kBatch = 256;
  if (key.rows > std::numeric_limits<BoundIndex>::max() || !sample_has_equal_rows(key)) return std::nullopt;
  require_memory_to_rewrite(key.rows * sizeof(Row));
  if (key.columns.empty() && key.indices.empty() && key.mask.empty() && most > 0)
    return RowClasses{std::vector<Row>(key.rows), {0}};
  std::vector<Row> class_of;
  class_of.reserve(key.rows);
  ClassTable table(key);
  for (std::size_t begin = 0; begin < key.rows; begin += kBatch) {
    for (std::size_t row = begin; row < std::min(begin + kBatch, key.rows); ++row)
      class_of.push_back(static_cast<Row>(row));
    table.classify(std::span(class_of).subspan(begin));
    if (table.first_rows.size() > most) return std::nullopt;
  }
  const bool is_finite = std::ranges::all_of(key.columns, [&](const Column& column) {
    return std::ranges::all_of(table.first_rows, [&](Row row) { return std::isfinite(column[row]); });
  });
  return RowClasses{std::move(class_of), std::move(table.first_rows), is_finite};
}

bool number_by_index(RowClasses& classes, const BoundIndex* index, std::size_t extent) {
  if (classes.count() != extent) return false;
  std::vector<Row> first_row(extent, RowClasses::kLeftOut);
  for (const Row row : classes.first_row) {
    if (std::exchange(first_row[index[row]], row) != RowClasses::kLeftOut) return false;
  }
  classes.first_row = std::move(first_row);
  for (std::size_t row = 0; row < classes.class_of.size(); ++row) {
    if (classes.class_of[row] != RowClasses::kLeftOut) classes.class_of[row] = static_cast<Row>(index[row]);
  }
  return true;
}

}  // namespace vecfuse::ir
