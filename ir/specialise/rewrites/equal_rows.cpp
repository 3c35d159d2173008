#include "ir/specialise/rewrites/equal_rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ir/vector/fold.hpp"

namespace vecfuse::ir {

std::optional<MergedRows> MergedRows::by(std::span<const Value> work, const Summand& summand, BoundData& data,
                                         RowWork& rows) {
  // A weight costs about a quarter of a row's work, since it keeps a sum of logarithms from becoming a product.
  Partition* partition = rows.partition(work, summand.size, summand.mask, data.length(summand.size) / 2);
  const std::optional<Value> weight = partition != nullptr ? summand.weight(data) : std::nullopt;
  if (!weight) return std::nullopt;
  MergedRows merged(summand, data, rows, *partition);
  if (size_of(*weight) != kScalar) merged.weights_ = data.numbers(*weight);
  return merged;
}

std::vector<double> MergedRows::sums(const std::function<double(Row)>& term) const {
  const std::vector<Row>& class_of = classes().class_of;
  std::vector<long double> totals(classes().count());
  for (Row row = 0; row < class_of.size(); ++row) {
    if (class_of[row] != RowClasses::kLeftOut) totals[class_of[row]] += term(row) * (has_weights() ? weights_[row] : 1);
  }
  return {totals.begin(), totals.end()};
}

Value MergedRows::input(std::span<const double> numbers) const {
  if (std::ranges::all_of(numbers, [](double x) { return x == 1; })) return 1;
  return data_.add_numbers("weights", size(), [&](std::size_t k) { return numbers[k]; });
}

bool MergedRows::all_of(std::span<const double> numbers, const std::function<bool(double)>& holds) const {
  for (Row row = 0; row < numbers.size(); ++row) {
    if (classes().class_of[row] != RowClasses::kLeftOut && !holds(numbers[row])) return false;
  }
  return true;
}

Value MergedRows::sum_of(Value shares, bool is_exact) const {
  note();
  const Value total = sum(broadcast(data_.graph(), shares, size()));
  return summand_.scaled(is_exact ? total : assume_finite(total, total));
}

void MergedRows::note() const {
  const std::vector<Row>& class_of = classes().class_of;
  std::string text =
      fmt::format("{} rows merged into {}", with_commas(class_of.size()), with_commas(classes().count()));
  if (const auto left_out = static_cast<std::size_t>(std::ranges::count(class_of, RowClasses::kLeftOut)); left_out > 0)
    text += fmt::format(", without the {} that a condition leaves out", with_commas(left_out));
  data_.note(text);
}

std::optional<Value> merge_equal_rows(const Summand& summand, BoundData& data, RowWork& rows) {
  const auto merged = MergedRows::by({&summand.value, 1}, summand, data, rows);
  if (!merged) return std::nullopt;
  const Value value = merged->of(summand.value);
  // A count gives what its rows would, even of infinities. Other weights may be 0, or cancel.
  return merged->sum_of(value * merged->totals([](Row) { return 1; }), !merged->has_weights());
}

std::optional<Value> merge_equal_rows(const Node& scatter, Value terms, Value index, BoundData& data, RowWork& rows) {
  const Summand summand{terms, size_of(terms)};
  const auto merged = MergedRows::by(std::array{terms, index}, summand, data, rows);
  if (!merged) return std::nullopt;
  merged->note();
  const Value value = merged->of(terms);
  const Value shares = broadcast(data.graph(), value * merged->totals([](Row) { return 1; }), merged->size());
  return make(data.graph(), scatter, shares, merged->of(index));
}

}  // namespace vecfuse::ir
