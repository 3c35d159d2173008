// The densities that take a covariance matrix or its factor.

#include <numbers>

#include "ir/array/operations.hpp"
#include "ir/lower/algebra.hpp"
#include "ir/math/special_series.hpp"
#include "stats/array_functions.hpp"
#include "stats/kronecker.hpp"
#include "stats/last_axes.hpp"
#include "vecfuse/algebra.hpp"

namespace vecfuse {
namespace stats {
namespace {

using array::Axes;
using array::Function;
using ir::Structure;
using ir::Tensor;
using Operands = std::span<const Tensor>;

/// What an elliptical density needs of its outcome and its matrix.
struct Ellipse {
  static Ellipse of_factor(const Tensor& deviation, const Tensor& factor, const std::string& name) {
    const Tensor z = solve_lines(Structure::Lower, factor, deviation, name);
    const auto log_of = [](Value x) {
      const Positive scale(x);
      return scale.log + scale.validity();
    };
    return {total(map([](Value x) { return x * x; }, z)), total(map(log_of, diagonal(factor)))};
  }

  static Ellipse of_covariance(const Tensor& deviation, const Tensor& sigma, const std::string& name) {
    // The rule of a Cholesky factor takes several times the work of the inverse that the determinant's needs. But the
    // factor halves the work for each outcome.
    const Size entries = array::element_count(sigma.shape);
    if (ir::small::fits(sigma) ||
        sigma.context->sizes().is_at_least(array::element_count(deviation.shape), 2 * entries + 1))
      return of_factor(deviation, cholesky(sigma, name), name);
    return {total(map(std::multiplies(), deviation, solve_lines(Structure::Positive, sigma, deviation, name))),
            map([](Value log) { return 0.5 * log; }, log_determinant(Structure::Positive, sigma, name))};
  }

  Tensor squared_distance;
  Tensor log_scale;  ///< Half the logarithm of the determinant.
};

template <bool kTakesFactor>
Ellipse ellipse(const Tensor& y, const Tensor& mu, const Tensor& matrix, const std::string& family) {
  const Tensor deviation = map(std::minus(), y, mu);
  return kTakesFactor ? Ellipse::of_factor(deviation, matrix, family + "_cholesky_lpdf")
                      : Ellipse::of_covariance(deviation, matrix, family + "_lpdf");
}

template <bool kTakesFactor>
Tensor multi_normal(Operands x, const Axes& /*axes*/) {
  const auto [distance, log_scale] = ellipse<kTakesFactor>(x[0], x[1], x[2], "multi_normal");
  const Value constant = -ir::special::kHalfLogTwoPi * last_length(x[0]);
  return map([&](Value square, Value log) { return add_term(-0.5 * square, constant - log); }, distance, log_scale);
}

template <bool kTakesFactor>
Tensor multi_student_t(Operands x, const Axes& /*axes*/) {
  const auto [distance, log_scale] = ellipse<kTakesFactor>(x[0], x[2], x[3], "multi_student_t");
  const Value half = 0.5 * last_length(x[0]);
  const auto term = [&](Value square, Value log_of_scale, Value nu) {
    // lgamma(nu / 2 + half) - lgamma(nu / 2), which would cancel for a large nu.
    const Value step = max(half, 0.5);
    const Value ratio = select(half > 0, lgamma(step) - lbeta(0.5 * nu, step), 0);
    const Value constant = ratio - half * log(std::numbers::pi * nu) + validity_term(is_positive_finite(nu));
    return add_term(-(0.5 * nu + half) * log1p(square / nu), constant - log_of_scale);
  };
  return map(term, distance, log_scale, x[1]);
}

template <bool kIsInverse>
Tensor wishart(Operands x, const Axes& /*axes*/) {
  const std::string name = kIsInverse ? "inv_wishart_lpdf" : "wishart_lpdf";
  const Tensor& w = x[0];
  const Tensor& scale = x[2];
  const Value order = last_length(w);
  const Tensor log_w = log_determinant(Structure::Positive, w, name);
  const Tensor trace = matrix_total(map(std::multiplies(), inverse(Structure::Positive, kIsInverse ? w : scale, name),
                                        mirrored(kIsInverse ? scale : w, name)));
  const auto of_row = [](Value nu, Value k) {
    return lgamma(0.5 * (nu - k)) + 0.5 * (k * std::log(std::numbers::pi) + nu * std::numbers::ln2);
  };
  const Tensor log_constant = total(map(of_row, beside(x[1]), iota(*w.context, w.shape.back())));
  const auto term = [&](Value nu, Value of_w, Value of_scale, Value product, Value constant, Value support) {
    const Value power = kIsInverse ? -nu : nu;
    const Value core = 0.5 * ((power - order - 1) * of_w - product);
    const Value validity = validity_term(nu > order - 1 && nu < kInfinity);
    return add_term(select(support == 0, core, support), validity - 0.5 * power * of_scale - constant);
  };
  return map(term, x[1], log_w, log_determinant(Structure::Positive, scale, name), trace, log_constant,
             definite_term(w, log_w));
}

template <std::size_t kRow>
vecfuse::Value build(std::span<const vecfuse::Value> arguments) {
  return array::call(covariance_densities()[kRow], arguments);
}

enum Row : std::size_t { Normal, NormalCholesky, Student, StudentCholesky, Wishart, InverseWishart, Kronecker };

template <Row kRow>
constexpr Function row(std::string_view name, std::string_view parameters, std::string_view cores,
                       decltype(Function::lower) lower) {
  return {.name = name,
          .parameters = parameters,
          .build = build<kRow>,
          .op = array::Op::Batch,
          .lower = lower,
          .cores = cores};
}

}  // namespace

std::span<const Function> covariance_densities() {
  static constexpr std::array kRows{
      row<Normal>("multi_normal_lpdf", "y, mu, Sigma", "k,k,kk", multi_normal<false>),
      row<NormalCholesky>("multi_normal_cholesky_lpdf", "y, mu, L", "k,k,kk", multi_normal<true>),
      row<Student>("multi_student_t_lpdf", "y, nu, mu, Sigma", "k,,k,kk", multi_student_t<false>),
      row<StudentCholesky>("multi_student_t_cholesky_lpdf", "y, nu, mu, L", "k,,k,kk", multi_student_t<true>),
      row<Wishart>("wishart_lpdf", "W, nu, S", "kk,,kk", wishart<false>),
      row<InverseWishart>("inv_wishart_lpdf", "W, nu, S", "kk,,kk", wishart<true>),
      row<Kronecker>("kronecker_normal_lpdf", "Y, A, B, noise", "mn,mm,nn,", kronecker_normal)};
  return kRows;
}

}  // namespace stats

Value multi_normal_lpdf(Value y, Value mu, Value sigma) {
  return stats::build<stats::Normal>(std::array{y, mu, sigma});
}
Value multi_normal_cholesky_lpdf(Value y, Value mu, Value factor) {
  return stats::build<stats::NormalCholesky>(std::array{y, mu, factor});
}
Value multi_student_t_lpdf(Value y, Value nu, Value mu, Value sigma) {
  return stats::build<stats::Student>(std::array{y, nu, mu, sigma});
}
Value multi_student_t_cholesky_lpdf(Value y, Value nu, Value mu, Value factor) {
  return stats::build<stats::StudentCholesky>(std::array{y, nu, mu, factor});
}
Value wishart_lpdf(Value w, Value nu, Value scale) { return stats::build<stats::Wishart>(std::array{w, nu, scale}); }
Value inv_wishart_lpdf(Value w, Value nu, Value scale) {
  return stats::build<stats::InverseWishart>(std::array{w, nu, scale});
}
Value kronecker_normal_lpdf(Value y, Value a, Value b, Value noise) {
  return stats::build<stats::Kronecker>(std::array{y, a, b, noise});
}

}  // namespace vecfuse
