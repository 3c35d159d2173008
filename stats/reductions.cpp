#include "stats/reductions.hpp"

#include <algorithm>

#include "stats/functions.hpp"

namespace vecfuse::stats {
namespace {

Tensor largest_without_slope(const Tensor& t, const Axes& axes) {
  return reduce(map(ir::stop_gradient, t), axes, ir::Op::Max, -kInfinity);
}

/// Whether the vector IR's own reduction of a piece is all that there is to do.
bool is_one_vector(const Tensor& t, const Axes& axes) {
  return std::ranges::none_of(axes, [&](std::size_t axis) { return t.is_unrolled(axis) && t.shape[axis] != 1; }) &&
         t.count(axes) == t.count(t.layout.flat) && std::ranges::all_of(t.layout.flat, [&](std::size_t axis) {
           return t.shape[axis] == 1 || std::ranges::count(axes, axis) > 0;
         });
}

/// The positions along an unrolled axis, each with length 1 there. Empty if it is not one such axis.
std::vector<Tensor> unrolled_terms(const Tensor& t, const Axes& axes) {
  std::vector<Tensor> terms;
  if (axes.size() != 1 || !t.is_unrolled(axes[0])) return terms;
  for (std::int64_t k = 0; k < t.shape[axes[0]].constant(); ++k) terms.push_back(slice(t, axes[0], k, 1));
  return terms;
}

Value finite_or_zero(Value x) { return select(abs(x) == kInfinity, 0, x); }

/// Selects sort out the largest term, which then needs no exponential.
ExponentialSum sum_of_terms(const std::vector<Tensor>& terms) {
  Tensor top = terms[0];
  std::vector<Tensor> others;
  for (const Tensor& term : std::span(terms).subspan(1)) {
    others.push_back(map([](Value a, Value b) { return select(b > a, a, b); }, top, term));
    top = map([](Value a, Value b) { return select(b > a, b, a); }, top, term);
  }
  const Tensor shift = map(finite_or_zero, top);
  std::optional<Tensor> rest;
  for (const Tensor& other : others) {
    const Tensor term = map([](Value x, Value by) { return exp(x - by); }, other, shift);
    rest = rest ? map(std::plus(), *rest, term) : term;
  }
  const Tensor total = rest.value_or(map([](Value) { return Value(0); }, top));
  return {top, shift, total, map([](Value x) { return x < 0.5; }, total), total};
}

}  // namespace

ExponentialSum ExponentialSum::of(const Tensor& t, const Axes& axes) {
  const Tensor terms = unroll(t);
  if (const std::vector<Tensor> each = unrolled_terms(terms, axes); !each.empty()) return sum_of_terms(each);
  const Tensor top = largest_without_slope(terms, axes);
  const Tensor shift = map(finite_or_zero, top);
  const auto total = [&](bool of_tops) {
    const auto term = [of_tops](Value x, Value by) { return select(of_tops ? x == by : x != by, exp(x - by), 0); };
    return sum(map(term, terms, shift), axes);
  };
  const Tensor tops = total(true);
  const Tensor others = total(false);
  const auto rest = [](Value a, Value b, Value largest) { return select(largest == -kInfinity, 0, a + (b - 1)); };
  return {top, shift, map(rest, others, tops, top), map([](Value count) { return count == 1; }, tops),
          map([](Value a, Value b) { return a / select(b == 1, b, 1); }, others, tops)};
}

// Where every term is -inf, none has a slope.
Tensor ExponentialSum::logarithm() const {
  return map([](Value largest, Value x) { return select(largest == -kInfinity, -kInfinity, largest) + log1p(x); }, top,
             rest);
}

Tensor ExponentialSum::log_share(const Tensor& terms) const {
  const auto log_total = [](Value x) { return log1p(x); };
  const auto share = [](Value x, Value largest, Value is_alone, Value of_top, Value of_all) {
    const Value dominates = x == largest && is_alone;
    return select(dominates, 0, x - largest) - select(dominates, of_top, of_all);
  };
  // A share of an infinite total, or of none, is not defined.
  const Tensor largest =
      map([](Value x) { return select(abs(x) == kInfinity, std::numeric_limits<double>::quiet_NaN(), x); }, top);
  return map(share, terms, largest, has_one_top, map(log_total, rest_over_top), map(log_total, rest));
}

Tensor lower_sum(std::span<const Tensor> v, const Axes& axes) { return sum(v[0], axes); }

Tensor lower_mean(std::span<const Tensor> v, const Axes& axes) {
  ir::Graph& graph = v[0].context->graph();
  return map([&](Value total) { return total / graph.count(graph.size_id(v[0].count(axes))); }, sum(v[0], axes));
}

Tensor lower_max(std::span<const Tensor> v, const Axes& axes) {
  const Tensor t = is_one_vector(v[0], axes) ? v[0] : unroll(v[0]);
  if (is_one_vector(t, axes)) return reduce(t, axes, ir::Op::Max, -kInfinity);
  // A chain of maxima would not share the slope equally among ties.
  const Tensor top = largest_without_slope(t, axes);
  const Tensor ties = sum(map([](Value x, Value largest) { return x == largest; }, t, top), axes);
  const Tensor tied = sum(map([](Value x, Value largest) { return select(x == largest, x, 0); }, t, top), axes);
  return map([](Value largest, Value total, Value count) { return with_partial(largest, total, 1 / max(count, 1)); },
             top, tied, ties);
}

Tensor lower_prod(std::span<const Tensor> v, const Axes& axes) { return reduce(v[0], axes, ir::Op::Mul, 1); }

Tensor lower_logsumexp(std::span<const Tensor> v, const Axes& axes) {
  const Tensor t = is_one_vector(v[0], axes) ? v[0] : unroll(v[0]);
  if (const std::vector<Tensor> terms = unrolled_terms(t, axes); terms.size() == 2)
    return map([](Value a, Value b) { return logaddexp(a, b); }, terms[0], terms[1]);
  return ExponentialSum::of(t, axes).logarithm();
}

Tensor lower_cumsum(std::span<const Tensor> v, const Axes& axes) { return axes.empty() ? v[0] : cumsum(v[0], axes[0]); }

Tensor lower_log_softmax(std::span<const Tensor> v, const Axes& axes) {
  return ExponentialSum::of(v[0], axes).log_share(unroll(v[0]));
}

Tensor lower_softmax(std::span<const Tensor> v, const Axes& axes) {
  return map([](Value x) { return exp(x); }, lower_log_softmax(v, axes));
}

}  // namespace vecfuse::stats
