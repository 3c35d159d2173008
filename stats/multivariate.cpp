// The densities that take a vector along the last axis, or a matrix along the last two.

#include <algorithm>
#include <numbers>

#include "ir/array/operations.hpp"
#include "ir/lower/algebra.hpp"
#include "ir/math/special_series.hpp"
#include "stats/array_functions.hpp"
#include "stats/constraints.hpp"
#include "stats/density_terms.hpp"
#include "stats/last_axes.hpp"
#include "stats/links.hpp"
#include "stats/softmax.hpp"
#include "vecfuse/algebra.hpp"
#include "vecfuse/densities.hpp"

namespace vecfuse {
namespace stats {
namespace {

using array::Axes;
using array::Function;
using ir::Tensor;
using Operands = std::span<const Tensor>;

Value log_of(Value x) { return Positive(x).log; }
Value is_nearly_one(Value x) { return abs(x - 1) <= kConstraintTolerance; }

/// `fault` unless each vector is a simplex; and NaN if it has one.
Tensor simplex_term(const Tensor& theta, double fault) {
  const Tensor mass = total(map([](Value x) { return select(x < 0, kInfinity, stop_gradient(x)); }, theta));
  return map([fault](Value x) { return select(is_nearly_one(x), 0, select(x == x, fault, kNan)); }, mass);
}

/// A category from 1, as a position.
struct Category {
  Category(const Tensor& y, Value count)
      : position(map([&](Value k) { return select(is_among(k, count), k - 1, 0); }, y)),
        support(map([&](Value k) { return support_term(is_among(k, count), k); }, y)) {}

  static Value is_among(Value k, Value count) { return is_count(k) && k >= 1 && k <= count; }

  Tensor position;
  Tensor support;
};

/// `kChecks` is off for what a constraint or a softmax has made, whose check would take longer than the density.
template <bool kChecks>
Tensor categorical(Operands x, const Axes& /*axes*/) {
  const Category y(x[0], last_length(x[1]));
  const Tensor logs = on_lines(x[1], [](const Tensor& theta) { return map(log_of, theta); });
  const auto check = [](const Tensor& theta) { return simplex_term(theta, kNan); };
  return map(density, pick(logs, y.position), y.support, kChecks ? on_lines(x[1], check) : scalar(x[1], 0));
}

Tensor categorical_logit(Operands x, const Axes& /*axes*/) {
  const Category y(x[0], last_length(x[1]));
  return map(ir::add_term, log_softmax_at(x[1], y.position), y.support);
}

Tensor multinomial_of_logs(const Tensor& outcome, const Tensor& log_theta, const Tensor& validity) {
  const Tensor support = total(map([](Value y) { return support_term(is_count(y), y); }, outcome));
  const Tensor y = map([](Value count) { return stop_gradient(select(is_count(count), count, 0)); }, outcome);
  const Tensor n = total(y);
  const Tensor core = total(map(times_log, y, log_theta));
  const Tensor ways = map([](Value all, Value each) { return lgamma(all + 1) - each; }, n,
                          total(map([](Value count) { return lgamma(count + 1); }, y)));
  // For large counts those two cancel, which independent Poisson counts that are given their total do not.
  const auto poisson = [](Value count, Value all, Value log_p) { return poisson_log_lpmf(count, log(all) + log_p); };
  const auto joined = [](Value plain, Value constant, Value all, Value independent) {
    constexpr double kFew = 64;
    const Value quick = add_term(plain, constant);
    const Value exact = with_partials(select(all <= kFew, quick, independent - log_peak(all)), {{plain, 1}});
    return assume_at_bind(max(all) <= kFew, quick, exact);
  };
  return map(density, map(joined, core, ways, n, total(map(poisson, y, beside(n), log_theta))), support, validity);
}

template <bool kChecks>
Tensor multinomial(Operands x, const Axes& /*axes*/) {
  return multinomial_of_logs(x[0], map(log_of, x[1]), kChecks ? simplex_term(x[1], kNan) : scalar(x[1], 0));
}

Tensor multinomial_logit(Operands x, const Axes& /*axes*/) {
  const Tensor log_theta = log_softmax(x[1], x[1].rank() - 1);
  return multinomial_of_logs(x[0], log_theta, scalar(x[1], 0));
}

template <bool kChecks>
Tensor dirichlet(Operands x, const Axes& /*axes*/) {
  const Tensor& alpha = x[1];
  const auto term = [](Value theta, Value a) {
    return times_log(less_one(a), log_of(kChecks ? select(theta < 0, 1, theta) : theta));
  };
  // lgamma(a) is a log(a) - a - log_peak(a) - log(a), whose large parts then cancel on paper.
  const auto of_shape = [](Value a, Value all) {
    const Value log_ratio = log(all) - log(a);
    const Value near = select(all < a * 0x1p500, log(all / a), log_ratio);
    return with_partials(a * near + log_peak(a) + log(a), {{a, near + digamma_gap(a) - digamma_gap(all)}}) +
           validity_term(is_positive_finite(a));
  };
  const Tensor all = total(alpha);
  const Tensor constant = map([](Value each, Value a) { return each - stop_gradient(log_peak(a) + log(a)); },
                              total(map(of_shape, alpha, beside(all))), all);
  const Tensor core = total(map(term, x[0], alpha));
  if (!kChecks) return map(ir::add_term, core, constant);
  const auto checked = [](Value value, Value support) { return select(support == 0, value, support); };
  return map(ir::add_term, map(checked, core, simplex_term(x[0], -kInfinity)), constant);
}

/// The cutpoints on each side of the outcomes. Where there is none, there is a 0.
struct Interval {
  static Interval of(Operands x) {
    const Tensor& cuts = x[2];
    const std::size_t last = cuts.rank() - 1;
    const Value count = last_length(cuts);
    Shape one = cuts.shape;
    one.back() = 1;
    const Tensor zero = broadcast_to(scalar(cuts, 0), one);
    const Tensor lower = concat(std::array{zero, cuts}, last);
    const Tensor upper = concat(std::array{cuts, zero}, last);
    const Tensor is_inner = map([&](Value k) { return k > 0 && k < count; }, iota(*cuts.context, lower.shape.back()));
    const Tensor widths =
        map([](Value inner, Value a, Value b) { return select(inner, b - a, 1); }, is_inner, lower, upper);
    const auto fault = [](Value width, Value cut) { return validity_term(width > 0 && abs(cut) < kInfinity); };
    const Category y(x[0], count + 1);
    return {y,
            map([](Value k) { return k > 0; }, y.position),
            map([&](Value k) { return k < count; }, y.position),
            pick(lower, y.position),
            pick(upper, y.position),
            is_inner,
            widths,
            total(map(fault, widths, upper))};
  }

  Category y;
  Tensor has_lower, has_upper, lower, upper;  ///< By outcome.
  Tensor is_inner, widths;                    ///< By category.
  Tensor validity;
};

Tensor ordered_logistic(Operands x, const Axes& /*axes*/) {
  const Interval at = Interval::of(x);
  const Tensor gaps =
      map([](Value inner, Value width) { return select(inner, log1mexp(-width), 0); }, at.is_inner, at.widths);
  const auto core = [](Value eta, Value has_lower, Value has_upper, Value lower, Value upper, Value gap) {
    return gap - select(has_upper, softplus(eta - upper), 0) - select(has_lower, softplus(lower - eta), 0);
  };
  return map(density, map(core, x[1], at.has_lower, at.has_upper, at.lower, at.upper, pick(gaps, at.y.position)),
             at.y.support, at.validity);
}

/// The logarithm of the normal probability of a short interval, by its series.
Value log_narrow_normal(Value middle, Value width) {
  const Value m = middle * middle;
  const Value h = width * width;
  const Value series =
      h * ((m - 1) / 24 + h * (((m - 6) * m + 3) / 1920 + h * (((m - 15) * m + 45) * m - 15) / 322560));
  return log(width) - 0.5 * m - ir::special::kHalfLogTwoPi + log1p(series);
}

Tensor ordered_probit(Operands x, const Axes& /*axes*/) {
  const Interval at = Interval::of(x);
  const auto core = [](Value eta, Value has_lower, Value has_upper, Value lower, Value upper) {
    constexpr double kNarrow = 0.05;
    const Value is_inner = has_lower && has_upper;
    const Value middle = 0.5 * ((lower - eta) + (upper - eta));
    // On the left, where the distribution function keeps its digits.
    const Value mirrors = select(is_inner, middle > 0, has_lower);
    const Value near = normal_lcdf(select(mirrors, eta - lower, upper - eta), 0, 1);
    const Value far = normal_lcdf(select(mirrors, eta - upper, lower - eta), 0, 1);
    const Value is_narrow = is_inner && (upper - lower) * max(abs(middle), 1) < kNarrow;
    const Value is_wide = is_inner && !is_narrow && near > -kInfinity;
    const Value wide = near + select(is_wide, log1mexp(select(is_wide, far - near, -1)), 0);
    const Value narrow = log_narrow_normal(select(is_narrow, middle, 0), select(is_narrow, upper - lower, kNarrow));
    return select(has_lower || has_upper, select(is_narrow, narrow, wide), 0);
  };
  return map(density, map(core, x[1], at.has_lower, at.has_upper, at.lower, at.upper), at.y.support, at.validity);
}

/// 0 for the Cholesky factor of a correlation matrix, NaN if it has one, and else -inf.
Tensor cholesky_factor_term(const Tensor& factor, const Tensor& k) {
  const auto square = [](Value i, Value j, Value x) {
    return select((j > i && abs(x) > 0) || (j == i && x <= 0), kInfinity, stop_gradient(x * x));
  };
  const auto row = [](Value x) { return select(is_nearly_one(x), 0, select(x == x, -kInfinity, kNan)); };
  return total(map(row, total(map(square, beside(k), k, factor))));
}

/// What row i of the factor adds to the logarithm of the constant.
Value lkj_constant(Value i, Value order, Value eta) {
  const Value half = 0.5 * max(i, 1);
  return lgamma(half) - half * std::log(std::numbers::pi) - lbeta(eta + 0.5 * (order - 1 - i), half);
}

template <bool kChecks>
Tensor lkj_corr_cholesky(Operands x, const Axes& /*axes*/) {
  const Value order = last_length(x[0]);
  const Tensor k = iota(*x[0].context, x[0].shape.back());
  const auto term = [&](Value i, Value diagonal, Value eta) {
    const Value constant = lkj_constant(i, order, eta);
    const Value log = log_of(kChecks ? select(diagonal > 0, diagonal, 1) : diagonal);
    return select(i > 0, times_log(2 * eta + (order - i - 3), log) + constant, 0);
  };
  return map(density, total(map(term, k, pick(x[0], k), beside(x[1]))),
             kChecks ? cholesky_factor_term(x[0], k) : scalar(k, 0),
             map([](Value eta) { return validity_term(is_positive_finite(eta)); }, x[1]));
}

Tensor lkj_corr(Operands x, const Axes& /*axes*/) {
  const Value order = last_length(x[0]);
  const Tensor log_determinant = ir::log_determinant(ir::Structure::Positive, x[0], "lkj_corr_lpdf");
  const auto row = [&](Value i, Value eta) { return select(i > 0, lkj_constant(i, order, eta), 0); };
  const auto one = [](Value entry) { return support_term(is_nearly_one(entry), entry); };
  const auto joined = [](Value log, Value eta, Value constant, Value definite, Value ones) {
    return density(select(definite == 0, (eta - 1) * log, definite), ones,
                   constant + validity_term(is_positive_finite(eta)));
  };
  return map(joined, log_determinant, x[1], total(map(row, iota(*x[0].context, x[0].shape.back()), beside(x[1]))),
             definite_term(x[0], log_determinant), total(map(one, diagonal(x[0]))));
}

using Lower = decltype(Function::lower);

/// With another form for an operand that is sure to meet the constraint.
struct Density {
  constexpr Density(std::string_view name, std::string_view parameters, std::string_view cores,
                    decltype(Function::build) build, Lower lower, Lower trusting = nullptr,
                    std::optional<int> more = {})
      : checked{.name = name,
                .parameters = parameters,
                .build = build,
                .op = array::Op::Batch,
                .lower = lower,
                .cores = cores,
                .more_categories = more},
        unchecked(checked) {
    unchecked.lower = trusting;
  }

  Function checked;
  Function unchecked;
};

#define VECFUSE_BUILD(name, ...) [](std::span<const vecfuse::Value> x) { return vecfuse::name(__VA_ARGS__); }

constexpr Density kCategorical("categorical_lpmf", "y, theta", ",k", VECFUSE_BUILD(categorical_lpmf, x[0], x[1]),
                               categorical<true>, categorical<false>, 0);
constexpr Density kCategoricalLogit("categorical_logit_lpmf", "y, beta", ",k",
                                    VECFUSE_BUILD(categorical_logit_lpmf, x[0], x[1]), categorical_logit, nullptr, 0);
constexpr Density kOrderedLogistic("ordered_logistic_lpmf", "y, eta, cutpoints", ",,k",
                                   VECFUSE_BUILD(ordered_logistic_lpmf, x[0], x[1], x[2]), ordered_logistic, nullptr,
                                   1);
constexpr Density kOrderedProbit("ordered_probit_lpmf", "y, eta, cutpoints", ",,k",
                                 VECFUSE_BUILD(ordered_probit_lpmf, x[0], x[1], x[2]), ordered_probit, nullptr, 1);
constexpr Density kMultinomial("multinomial_lpmf", "y, theta", "k,k", VECFUSE_BUILD(multinomial_lpmf, x[0], x[1]),
                               multinomial<true>, multinomial<false>);
constexpr Density kMultinomialLogit("multinomial_logit_lpmf", "y, beta", "k,k",
                                    VECFUSE_BUILD(multinomial_logit_lpmf, x[0], x[1]), multinomial_logit);
constexpr Density kDirichlet("dirichlet_lpdf", "theta, alpha", "k,k", VECFUSE_BUILD(dirichlet_lpdf, x[0], x[1]),
                             dirichlet<true>, dirichlet<false>);
constexpr Density kLkj("lkj_corr_cholesky_lpdf", "factor, eta", "kk,",
                       VECFUSE_BUILD(lkj_corr_cholesky_lpdf, x[0], x[1]), lkj_corr_cholesky<true>,
                       lkj_corr_cholesky<false>);
constexpr Density kLkjCorr("lkj_corr_lpdf", "Omega, eta", "kk,", VECFUSE_BUILD(lkj_corr_lpdf, x[0], x[1]), lkj_corr);

/// Whether a softmax or a parameter's constraint has made the value so, and nothing has changed its last axes since.
bool is_known_to_be(Constraint::Kind kind, vecfuse::Value value) {
  array::Graph* graph = array::Graph::of({&value, 1});
  if (graph == nullptr) return false;
  const std::size_t whole = core_rank(kind);
  for (array::NodeId id = graph->unnamed(graph->id(value));; id = graph->unnamed((*graph)[id].operands[0])) {
    const array::Node& node = (*graph)[id];
    if (node.has_function()) {
      const bool is_softmax = node.function().name == "softmax" && node.axes[0] + 1 == node.shape.size();
      return node.function().name == to_string(kind) || (is_softmax && kind == Constraint::Kind::Simplex);
    }
    if (node.op != array::Op::Subscript || node.selections.size() < whole) return false;
    if (!std::ranges::all_of(std::span(node.selections).last(whole), &array::Selection::is_whole)) return false;
  }
}

vecfuse::Value call(const Density& density, std::initializer_list<vecfuse::Value> arguments, bool is_known = false) {
  return array::call(is_known ? density.unchecked : density.checked, arguments);
}

}  // namespace

std::span<const Function> multivariate_densities() {
  static constexpr std::array kRows{
      kCategorical.checked, kCategoricalLogit.checked, kOrderedLogistic.checked, kOrderedProbit.checked,
      kMultinomial.checked, kMultinomialLogit.checked, kDirichlet.checked,       kLkj.checked,
      kLkjCorr.checked};
  return kRows;
}

}  // namespace stats

using Kind = Constraint::Kind;

Value categorical_lpmf(Value y, Value theta) {
  return call(stats::kCategorical, {y, theta}, stats::is_known_to_be(Kind::Simplex, theta));
}
Value categorical_logit_lpmf(Value y, Value beta) { return call(stats::kCategoricalLogit, {y, beta}); }
Value ordered_logistic_lpmf(Value y, Value eta, Value cutpoints) {
  return call(stats::kOrderedLogistic, {y, eta, cutpoints});
}
Value ordered_probit_lpmf(Value y, Value eta, Value cutpoints) {
  return call(stats::kOrderedProbit, {y, eta, cutpoints});
}
Value multinomial_lpmf(Value y, Value theta) {
  return call(stats::kMultinomial, {y, theta}, stats::is_known_to_be(Kind::Simplex, theta));
}
Value multinomial_logit_lpmf(Value y, Value beta) { return call(stats::kMultinomialLogit, {y, beta}); }
Value dirichlet_lpdf(Value theta, Value alpha) {
  return call(stats::kDirichlet, {theta, alpha}, stats::is_known_to_be(Kind::Simplex, theta));
}
Value lkj_corr_cholesky_lpdf(Value factor, Value eta) {
  return call(stats::kLkj, {factor, eta}, stats::is_known_to_be(Kind::CholeskyFactorCorr, factor));
}
Value lkj_corr_lpdf(Value omega, Value eta) { return call(stats::kLkjCorr, {omega, eta}); }

}  // namespace vecfuse
