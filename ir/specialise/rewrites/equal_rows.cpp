#include "ir/specialise/rewrites/equal_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ir/vector/fold.hpp"

namespace vecfuse::ir {
namespace {

/// A weight costs about a quarter of a row's work, and keeps a sum of logarithms from becoming a product.
Partition* partition_if_halved(std::span<const Value> values, SizeId size, Value mask, BoundData& data, RowWork& rows) {
  if (!std::ranges::all_of(values, [&](Value value) { return rows.is_row_local(value); })) return nullptr;
  return rows.partition(values, size, mask, data.length(size) / 2);
}

void note_merge(const Partition& partition, BoundData& data) {
  const std::vector<Row>& class_of = partition.classes.class_of;
  const auto left_out = static_cast<std::size_t>(std::ranges::count(class_of, RowClasses::kLeftOut));
  data.note(fmt::format(
      "{} rows merged into {}{}", with_commas(class_of.size()), with_commas(partition.classes.count()),
      left_out == 0 ? "" : fmt::format(", without the {} that a condition leaves out", with_commas(left_out))));
}

/// By class, the total of `weight_of(row)`. It is the number 1 if all are.
Value class_weights(const Partition& partition, BoundData& data, auto weight_of) {
  const std::vector<Row>& class_of = partition.classes.class_of;
  std::vector<long double> totals(partition.classes.count());
  for (std::size_t row = 0; row < class_of.size(); ++row) {
    if (class_of[row] != RowClasses::kLeftOut) totals[class_of[row]] += weight_of(row);
  }
  if (std::ranges::all_of(totals, [](long double total) { return total == 1; })) return 1;
  return data.add_numbers("weights", partition.representatives.size,
                          [&](std::size_t k) { return static_cast<double>(totals[k]); });
}

struct SignedSoftplus {
  Value argument;
  std::span<const double> signs;
};

/// If the value is `softplus(sign * argument)`, with signs from data, as a Bernoulli outcome's is.
std::optional<SignedSoftplus> match_signed_softplus(Value value, BoundData& data) {
  Graph& graph = data.graph();
  if (graph.node(value).op != Op::Softplus) return std::nullopt;
  const Node product = graph.program()[graph.node(value).args[0]];
  for (std::size_t k = 0; k < 2 && product.op == Op::Mul; ++k) {
    const Node factor = graph.program()[product.args[k]];
    if (factor.varies || factor.is_scalar()) continue;
    const std::span<const double> signs = data.numbers(graph.value(product.args[k]));
    if (std::ranges::all_of(signs, [](double x) { return std::abs(x) == 1; }))
      return SignedSoftplus{graph.value(product.args[1 - k]), signs};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Value> merge_equal_rows(const Summand& summand, BoundData& data, RowWork& rows) {
  const auto partition_by = [&](Value value) {
    return partition_if_halved({&value, 1}, summand.size, summand.mask, data, rows);
  };
  // The two signs share their `exp` and logarithm, so rows that differ in nothing else are one. With infinite data the
  // sign that no row has would make a NaN on every call.
  std::optional<SignedSoftplus> both_signs = match_signed_softplus(summand.value, data);
  Partition* partition = partition_by(both_signs ? both_signs->argument : summand.value);
  if (both_signs && partition != nullptr && !partition->classes.is_finite) {
    both_signs.reset();
    partition = partition_by(summand.value);
  }
  const std::optional<Value> weight = partition != nullptr ? summand.weight(data) : std::nullopt;
  if (!weight) return std::nullopt;

  note_merge(*partition, data);
  Selection& first = partition->representatives;
  const std::span<const double> weights =
      size_of(*weight) == kScalar ? std::span<const double>() : data.numbers(*weight);
  const auto weight_of = [&](std::size_t row) { return weights.empty() ? 1 : weights[row]; };
  Value term;
  if (both_signs) {
    const Value argument = rows.restricted(both_signs->argument, first);
    const auto with_sign = [&](double sign) {
      const auto own = [&](std::size_t row) { return both_signs->signs[row] == sign ? weight_of(row) : 0; };
      return class_weights(*partition, data, own) * softplus(sign * argument);
    };
    const Value positive = with_sign(1);
    term = positive + with_sign(-1);
  } else {
    const Value value = rows.restricted(summand.value, first);
    term = class_weights(*partition, data, weight_of) * value;
  }
  const Value total = sum(broadcast(data.graph(), term, first.size));
  // A count gives what its rows would, even of infinities. Other weights may be 0, or cancel.
  return summand.scaled(both_signs || !weights.empty() ? assume_finite(total, total) : total);
}

std::optional<Value> merge_equal_rows(const Node& reduction, Value a, Value b, BoundData& data, RowWork& rows) {
  Partition* partition = partition_if_halved(std::array{a, b}, size_of(a), 1, data, rows);
  if (partition == nullptr) return std::nullopt;
  note_merge(*partition, data);
  Selection& first = partition->representatives;
  const Value value = rows.restricted(a, first);
  const Value term = value * class_weights(*partition, data, [](std::size_t) { return 1; });
  return make(data.graph(), reduction, broadcast(data.graph(), term, first.size), rows.restricted(b, first));
}

}  // namespace vecfuse::ir
