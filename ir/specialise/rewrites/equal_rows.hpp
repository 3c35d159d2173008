#pragma once

#include <functional>

#include "ir/specialise/rewrites/row_work.hpp"
#include "ir/specialise/rewrites/summand.hpp"

namespace vecfuse::ir {

/// The rows of a summand, merged into one for each class of those that some of its work cannot tell apart.
class MergedRows {
 public:
  /// Nothing unless the work is row-local and the rows are halved.
  static std::optional<MergedRows> by(std::span<const Value> work, const Summand& summand, BoundData& data,
                                      RowWork& rows);

  const RowClasses& classes() const { return partition_.classes; }
  SizeId size() const { return partition_.representatives.size; }
  bool has_weights() const { return !weights_.empty(); }

  /// That work, or a part of it, for each class.
  Value of(Value work) const { return rows_.restricted(work, partition_.representatives); }
  /// For each class, the sum over its rows of `term(row)` times the summand's data factors.
  std::vector<double> sums(const std::function<double(Row)>& term) const;
  /// A number for each class as a new input, or 1 if all are.
  Value input(std::span<const double> numbers) const;
  Value totals(const std::function<double(Row)>& term) const { return input(sums(term)); }
  /// Whether the numbers of all rows that count are such.
  bool all_of(std::span<const double> numbers, const std::function<bool(double)>& holds) const;
  /// The summand's sum, given each class's share. Unless that `is_exact` for infinities too, it is assumed finite.
  Value sum_of(Value shares, bool is_exact) const;
  void note() const;

 private:
  MergedRows(const Summand& summand, BoundData& data, RowWork& rows, Partition& partition)
      : summand_(summand), data_(data), rows_(rows), partition_(partition) {}

  const Summand& summand_;
  BoundData& data_;
  RowWork& rows_;
  Partition& partition_;
  std::span<const double> weights_;
};

/// The sum over one row of each class, weighted.
std::optional<Value> merge_equal_rows(const Summand& summand, BoundData& data, RowWork& rows);

/// The same for a ScatterAdd of `terms`.
std::optional<Value> merge_equal_rows(const Node& scatter, Value terms, Value index, BoundData& data, RowWork& rows);

}  // namespace vecfuse::ir
