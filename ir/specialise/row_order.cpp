#include "ir/specialise/row_order.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

namespace vecfuse::ir {
namespace {

using Row = std::uint32_t;

/// Rows sorted so that those which agree in all the indices so far, a group, lie together.
class Groups {
 public:
  explicit Groups(std::size_t count) : rows_(count), starts_(count) { std::iota(rows_.begin(), rows_.end(), 0); }

  /// How many there would be after `split_by`.
  std::size_t count_with(const IndexData& index) const {
    std::vector<Row> seen_in(index.extent);
    std::size_t count = 0;
    Row group = 1;
    for (std::size_t at = 0; at < rows_.size(); ++at) {
      group += starts_[at];
      count += std::exchange(seen_in[index.entries[rows_[at]]], group) != group;
    }
    return count;
  }

  /// A stable counting sort.
  void split_by(const IndexData& index) {
    std::vector<Row> next(index.extent + 1);
    for (const BoundIndex entry : index.entries) ++next[entry + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    std::vector<Row> seen_in(index.extent);
    std::vector<Row> rows(rows_.size());
    std::vector<bool> starts(rows_.size());
    Row group = 1;
    for (std::size_t at = 0; at < rows_.size(); ++at) {
      group += starts_[at];
      const BoundIndex entry = index.entries[rows_[at]];
      starts[next[entry]] = std::exchange(seen_in[entry], group) != group;
      rows[next[entry]++] = rows_[at];
    }
    rows_ = std::move(rows);
    starts_ = std::move(starts);
  }

  /// Makes one group of all, in the order that they have.
  void join() { starts_.assign(starts_.size(), false); }

  Row row(std::size_t at) const { return rows_[at]; }
  bool starts_at(std::size_t at) const { return starts_[at]; }

 private:
  std::vector<Row> rows_;
  std::vector<bool> starts_;
};

/// Packs one block of sorted rows into strips, the longest first so that the ends of inner loops are predictable.
class StripPacker {
 public:
  StripPacker(const Groups& groups, std::size_t lanes, std::vector<Row>& order)
      : groups_(groups), lanes_(lanes), order_(order) {}

  void pack(std::size_t begin, std::size_t end) {
    for (std::size_t first = begin, at = begin + 1; at <= end; ++at) {
      if (at < end && !groups_.starts_at(at) && at - first < kLongestStrip) continue;
      put_back({first, at - first});
      first = at;
    }
    while (end - order_.size() >= lanes_) deal_strip();
    while (count_ > 0) {
      const Piece piece = take_longest();
      for (std::size_t k = 0; k < piece.length; ++k) order_.push_back(groups_.row(piece.first + k));
    }
  }

 private:
  static constexpr std::size_t kLongestStrip = 64;

  /// Rows of one group.
  struct Piece {
    std::size_t first;
    std::size_t length;
  };

  void put_back(Piece piece) {
    if (piece.length == 0) return;
    by_length_[piece.length].push_back(piece.first);
    longest_ = std::max(longest_, piece.length);
    ++count_;
  }

  Piece take_longest() {
    while (by_length_[longest_].empty()) --longest_;
    const Piece piece{by_length_[longest_].back(), longest_};
    by_length_[longest_].pop_back();
    --count_;
    return piece;
  }

  void deal_strip() {
    while (count_ < lanes_) {
      const auto [first, length] = take_longest();
      put_back({first, length / 2});
      put_back({first + length / 2, length - length / 2});
    }
    strip_.clear();
    while (strip_.size() < lanes_) strip_.push_back(take_longest());
    const std::size_t steps = strip_.back().length;
    for (std::size_t step = 0; step < steps; ++step) {
      for (const Piece& piece : strip_) order_.push_back(groups_.row(piece.first + step));
    }
    for (const auto& [first, length] : strip_) put_back({first + steps, length - steps});
  }

  const Groups& groups_;
  std::size_t lanes_;
  std::vector<Row>& order_;
  std::array<std::vector<std::size_t>, kLongestStrip + 1> by_length_;
  std::size_t longest_ = 0;
  std::size_t count_ = 0;
  std::vector<Piece> strip_;
};

/// In gathers and scatters of one element. A group lies in more than one lane, and a strip has a cost of its own.
double cost(std::size_t rows, std::size_t groups, std::size_t strip_invariant, std::size_t others) {
  constexpr double kLanesPerGroup = 1.25;
  constexpr double kStripCost = 0.5;
  const double lanes = strip_invariant == 0 ? 0 : kLanesPerGroup * static_cast<double>(groups);
  return lanes * (kStripCost + static_cast<double>(strip_invariant)) + static_cast<double>(rows * others);
}

struct Candidate {
  RowOrder order;
  double cost;
};

/// Makes strips of the indices that are not `inner`. Within a group, the rows are sorted by those that are.
Candidate lay_out(std::span<const IndexData> indices, const std::vector<bool>& inner, int lanes) {
  const std::size_t rows = indices.front().entries.size();
  RowOrder order{std::vector<bool>(indices.size()), {}};
  Groups groups(rows);
  for (std::size_t k = 0; k < indices.size(); ++k) {
    if (inner[k]) groups.split_by(indices[k]);
  }
  groups.join();

  // Greedy: the index that adds the fewest groups joins the strip-invariant ones, for as long as that lowers the cost.
  std::size_t strip_invariant = 0;
  std::size_t count = 0;
  for (; strip_invariant < indices.size(); ++strip_invariant) {
    std::size_t best = 0;
    std::size_t fewest = rows;
    for (std::size_t k = 0; k < indices.size(); ++k) {
      // Tables as long as the extent would cost more than all the rows do.
      if (inner[k] || order.strip_invariant[k] || std::cmp_greater(indices[k].extent, 4 * rows)) continue;
      if (const std::size_t with = groups.count_with(indices[k]); with < fewest)
        std::tie(best, fewest) = std::pair(k, with);
    }
    const std::size_t others = indices.size() - strip_invariant;
    if (fewest == rows ||
        cost(rows, fewest, strip_invariant + 1, others - 1) >= cost(rows, count, strip_invariant, others))
      break;
    groups.split_by(indices[best]);
    order.strip_invariant[best] = true;
    count = fewest;
  }
  if (strip_invariant == 0) return {std::move(order), std::numeric_limits<double>::infinity()};

  // Block by block, so that a block's rows belong to few groups that are near each other.
  order.rows.reserve(rows);
  StripPacker packer(groups, lanes, order.rows);
  for (std::size_t begin = 0; begin < rows; begin += kBlockUnit) {
    packer.pack(begin, std::min<std::size_t>(begin + kBlockUnit, rows));
  }
  double total = cost(rows, count, strip_invariant, 0);
  for (std::size_t k = 0; k < indices.size(); ++k) {
    if (!order.strip_invariant[k])
      total += static_cast<double>(is_uniform(indices[k], order.rows, lanes) ? rows / lanes : rows);
  }
  return {std::move(order), total};
}

template <class T>
std::shared_ptr<const Block> reorder_vector(const Block& from, std::span<const Row> rows) {
  auto to = std::make_shared<Block>(rows.size(), sizeof(T));
  std::ranges::transform(rows, to->data<T>(), [&from](Row row) { return from.data<T>()[row]; });
  return to;
}

}  // namespace

RowOrder choose_row_order(std::span<const IndexData> indices, int lanes) {
  const std::size_t rows = indices.front().entries.size();
  const std::vector<bool> none(indices.size());
  if (rows >= std::numeric_limits<Row>::max()) return {none, {}};

  Candidate best = lay_out(indices, none, lanes);
  if (best.order.rows.empty() || lanes == 1 || std::ranges::all_of(best.order.strip_invariant, std::identity())) {
    return std::move(best.order);
  }
  Candidate crossed = lay_out(indices, best.order.strip_invariant, lanes);
  return std::move((crossed.cost < best.cost ? crossed : best).order);
}

bool is_uniform(const IndexData& index, std::span<const Row> rows, int lanes) {
  // A vector that is not costs a mispredicted branch.
  constexpr std::size_t kOneIn = 5;
  const auto entry = [&](std::size_t at) { return index.entries[rows.empty() ? at : rows[at]]; };
  const std::size_t vectors = index.entries.size() / lanes;
  std::size_t mixed = 0;
  for (std::size_t vector = 0; vector < vectors && kOneIn * mixed < vectors; ++vector) {
    int same = 1;
    while (same < lanes && entry(vector * lanes + same) == entry(vector * lanes)) ++same;
    mixed += same < lanes;
  }
  return lanes > 1 && kOneIn * mixed < vectors;
}

std::shared_ptr<const Block> reorder(const Block& block, Input::Role role, std::int64_t columns,
                                     std::span<const Row> rows) {
  if (role == Input::Role::Index) return reorder_vector<BoundIndex>(block, rows);
  if (role != Input::Role::Matrix) return reorder_vector<double>(block, rows);
  auto matrix = std::make_shared<Block>(block.bytes() / sizeof(double));
  for (std::int64_t row = 0; std::cmp_less(row, rows.size()); ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      matrix->data()[matrix_offset(row, column, columns)] = block.data()[matrix_offset(rows[row], column, columns)];
    }
  }
  return matrix;
}

}  // namespace vecfuse::ir
