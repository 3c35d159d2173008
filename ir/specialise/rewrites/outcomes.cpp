#include "ir/specialise/rewrites/outcomes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/vector/dependences.hpp"
#include "ir/vector/fold.hpp"

namespace vecfuse::ir {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool is_column(Value value, Graph& graph) { return !graph.node(value).varies && size_of(value) != kScalar; }

bool is_moderate(double x) { return std::abs(x) < 0x1p100; }

/// With infinite data, an outcome that no row of a class has would make a NaN on every call.
std::optional<MergedRows> merge_by(const std::vector<Value>& work, const Summand& summand, BoundData& data,
                                   RowWork& rows) {
  auto merged = MergedRows::by(work, summand, data, rows);
  return merged && merged->classes().is_finite ? merged : std::nullopt;
}

/// Of `softplus(sign * predictor)`. The two signs share their `exp` and logarithm.
std::optional<Value> merge_bernoulli(Value sign, Value predictor, const Summand& summand, BoundData& data,
                                     RowWork& rows) {
  if (!is_column(sign, data.graph())) return std::nullopt;
  const auto merged = merge_by({predictor}, summand, data, rows);
  const std::span<const double> signs = data.numbers(sign);
  if (!merged || !merged->all_of(signs, [](double x) { return std::abs(x) == 1; })) return std::nullopt;
  const Value t = merged->of(predictor);
  const Value misses = merged->totals([&](Row row) { return signs[row] > 0; }) * softplus(t);
  const Value hits = merged->totals([&](Row row) { return signs[row] < 0; });
  return merged->sum_of(misses + hits * softplus(-t), false);
}

struct Offset {
  Value rest;
  Value offset;  ///< A vector of data, or 0.
};

Offset split_offset(Value predictor, Graph& graph, int depth = 0) {
  constexpr int kMostDepth = 8;
  const Node node = graph.node(predictor);
  if (node.op == Op::Sub && is_column(graph.value(node.args[1]), graph))
    return {graph.value(node.args[0]), -graph.value(node.args[1])};
  if (node.op != Op::Add || node.is_scalar() || depth == kMostDepth) return {predictor, 0};
  for (std::size_t k = 0; k < 2; ++k) {
    const Value own = graph.value(node.args[k]);
    const Value other = graph.value(node.args[1 - k]);
    if (is_column(own, graph)) return {other, own};
    if (const Offset inner = split_offset(own, graph, depth + 1); size_of(inner.offset) != kScalar)
      return {inner.rest + other, inner.offset};
  }
  return {predictor, 0};
}

/// The value where the predictor is 0. It still varies if it depends on parameters in another way.
Value at_zero(Value value, Value predictor, Graph& graph) {
  const NodeId root = graph.id(value);
  const NodeId replaced = graph.id(predictor);
  const auto may_depend = [&](const Node& node, std::size_t k) { return node.args[k] > replaced; };
  std::map<NodeId, Value> copies{{replaced, 0}};
  const auto copy = [&](NodeId id) { return copies.contains(id) ? copies.at(id) : graph.value(id); };
  for (const NodeId id : nodes_behind(graph.program(), {&root, 1}, may_depend)) {
    const Node node = graph.program()[id];
    if (is_elementwise(node.op))
      copies.emplace(id, make(graph, node, copy(node.args[0]), copy(node.args[1]), copy(node.args[2])));
  }
  return copy(root);
}

/// Of a value whose stated slope is `count - exp(predictor)`. It is `count * predictor - exp(predictor)` and a
/// constant.
std::optional<Value> merge_poisson(const Node& node, const Summand& summand, BoundData& data, RowWork& rows) {
  // Those terms cancel, but up to here they lose at most 1e-13 of a density, as its own form for small counts does.
  constexpr double kLargestCount = 512;
  // An offset is added last, which costs the predictor a rounding of this size.
  constexpr double kLargestOffset = 64;
  Graph& graph = data.graph();
  const Value predictor = graph.value(node.args[1]);
  const Node excess = graph.node(-graph.value(node.args[2]));
  const Value count = graph.value(excess.args[1]);
  if (excess.op != Op::Sub || !identical(graph.value(excess.args[0]), exp(predictor)) || !is_column(count, graph) ||
      graph.program()[node.args[0]].op != Op::StopGradient)
    return std::nullopt;
  const Value value_at_zero = at_zero(graph.value(node.args[0]), predictor, graph);
  const auto [rest, offset] = split_offset(predictor, graph);
  const std::span<const double> counts = data.numbers(count);
  const bool has_offsets = size_of(offset) != kScalar;
  const std::span<const double> offsets = has_offsets ? data.numbers(offset) : std::span<const double>();
  const auto merged = merge_by({rest}, summand, data, rows);
  if (!merged || !is_column(value_at_zero, graph) ||
      !merged->all_of(counts, [](double x) { return std::abs(x) <= kLargestCount; }) ||
      !merged->all_of(offsets, [](double x) { return std::abs(x) <= kLargestOffset || x == -kInfinity; }))
    return std::nullopt;

  // Each class keeps its largest offset, so that its predictor is that of one of its rows.
  const std::vector<Row>& class_of = merged->classes().class_of;
  std::vector<double> largest(merged->classes().count(), -kLargestOffset);
  for (Row row = 0; has_offsets && row < class_of.size(); ++row) {
    if (class_of[row] != RowClasses::kLeftOut) largest[class_of[row]] = std::max(largest[class_of[row]], offsets[row]);
  }
  const auto shortfall = [&](Row row) { return has_offsets ? offsets[row] - largest[class_of[row]] : 0; };
  Value t = merged->of(rest);
  if (has_offsets) t = t + merged->input(largest);

  const std::span<const double> values = data.numbers(value_at_zero);
  const Value constant =
      merged->totals([&](Row row) { return values[row] + 1 + (counts[row] == 0 ? 0 : counts[row] * shortfall(row)); });
  const Value linear = merged->totals([&](Row row) { return counts[row]; }) * t + constant;
  const Value exposure = merged->totals([&](Row row) { return has_offsets ? std::exp(shortfall(row)) : 1; });
  return merged->sum_of(linear - exposure * exp(t), false);
}

/// Of `term + known`, as the class's mean and what that leaves, since the two may nearly cancel in every row.
std::optional<Value> merge_shifted(const Term& term, const Term& known, const Summand& summand, BoundData& data,
                                   RowWork& rows) {
  if (size_of(term.column) != kScalar || constant_of(known.coefficient) != 1) return std::nullopt;
  const auto merged = merge_by({term.coefficient}, summand, data, rows);
  if (!merged || merged->has_weights()) return std::nullopt;
  const std::span<const double> numbers = data.numbers(known.column);
  if (!merged->all_of(numbers, is_moderate)) return std::nullopt;
  const std::vector<double> counts = merged->sums([](Row) { return 1; });
  std::vector<double> means = merged->sums([&](Row row) { return known.sign * numbers[row]; });
  std::ranges::transform(means, counts, means.begin(), std::divides());
  const Value left =
      merged->totals([&](Row row) { return known.sign * numbers[row] - means[merged->classes().class_of[row]]; });
  const Value coefficient = term.sign * merged->of(term.coefficient);
  const Value at_mean = coefficient + merged->input(means);
  const Value corrected = at_mean + term.sign * stop_gradient(merged->of(term.remainder));
  return merged->sum_of(merged->input(counts) * corrected + left, false);
}

/// Of a sum of products with columns. The program rounds each product, which loses as much as adding up a column does.
std::optional<Value> merge_columns(const LinearForm& form, const Summand& summand, BoundData& data, RowWork& rows) {
  const std::vector<Term>& terms = form.terms;
  const auto is_known = [&](const Term& term) { return term.is_known(data.graph()); };
  if (form.is_expanded || terms.size() < 2 ||
      std::ranges::any_of(terms, [](const Term& term) { return term.matrix.has_value(); }))
    return std::nullopt;
  if (terms.size() == 2 && is_known(terms[0]) != is_known(terms[1]))
    return merge_shifted(terms[is_known(terms[0]) ? 1 : 0], terms[is_known(terms[0]) ? 0 : 1], summand, data, rows);
  if (std::ranges::any_of(terms, is_known)) return std::nullopt;
  std::vector<Value> coefficients(terms.size());
  std::ranges::transform(terms, coefficients.begin(), &Term::coefficient);
  const auto merged = merge_by(coefficients, summand, data, rows);
  if (!merged) return std::nullopt;
  Value shares;
  for (const Term& term : terms) {
    const std::span<const double> column = data.numbers(broadcast(data.graph(), term.column, summand.size));
    if (!merged->all_of(column, is_moderate)) return std::nullopt;
    const Value coefficient = merged->of(term.coefficient);
    const Value share = coefficient * merged->totals([&](Row row) { return term.sign * column[row]; });
    shares = &term == &terms.front() ? share : shares + share;
  }
  return merged->sum_of(shares, false);
}

}  // namespace

std::optional<Value> merge_outcomes(const Summand& summand, BoundData& data, RowWork& rows, LinearForms& forms) {
  Graph& graph = data.graph();
  const Node node = graph.node(summand.value);
  if (node.op == Op::WithPartial) return merge_poisson(node, summand, data, rows);
  if (const Node product = graph.program()[node.args[0]]; node.op == Op::Softplus && product.op == Op::Mul) {
    const Value a = graph.value(product.args[0]);
    const Value b = graph.value(product.args[1]);
    return is_column(a, graph) ? merge_bernoulli(a, b, summand, data, rows)
                               : merge_bernoulli(b, a, summand, data, rows);
  }
  const MaybeForm& form = forms.of(summand.value);
  return form ? merge_columns(*form, summand, data, rows) : std::nullopt;
}

}  // namespace vecfuse::ir
