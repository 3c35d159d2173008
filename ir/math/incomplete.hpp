#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "ir/math/dual.hpp"
#include "ir/math/special_series.hpp"

// The regularised incomplete beta function I_x(a, b), and the incomplete gamma functions as its limits where a shape is
// infinite. It is written once over a type of number. On doubles it computes, on Duals it also differentiates, and on
// the OpenCL back end's type it writes source code, which is why it branches by `when` and loops by `repeat`.
namespace vecfuse::ir::special {

using std::abs;

void when(bool condition, auto if_true) {
  if (condition) if_true();
}
void when(bool condition, auto if_true, auto if_false) { condition ? if_true() : if_false(); }

/// Calls `step` with 1, 2, ... until it says that it is done. The first argument only gives the type of number.
void repeat(double /*kind*/, int most, auto step) {
  for (int n = 1; n <= most; ++n)
    if (step(static_cast<double>(n))) return;
}

/// log(1 + u) - u, for -1/2 <= u <= 1.
template <class T>
T log1pmx(const T& u) {
  if constexpr (kIsDual<T>) {
    return {log1pmx(u.value), -(u.value / (1 + u.value) * u.slope)};
  } else {
    const T s = u / (2 + u);
    return s * (s * s * polynomial(elementary::kWideAtanhTail, s * s) - u);
  }
}

template <class T>
class Incomplete {
 public:
  /// `odds` is x / (1 - x). Beside an infinite shape it is the argument of the gamma function instead.
  Incomplete(const T& a, const T& b, const T& odds) : a_(a), b_(b) {
    const auto gamma_p = [&] { set_point(0, 1, odds, a); };
    const auto gamma_q = [&] { set_point(1, 0, b, odds); };
    const auto beta = [&] {
      T x = 0;
      T y = 0;
      // The larger of the two is the reciprocal, so that the derivatives of the other do not cancel.
      const auto from_odds = [](const T& ratio, T& smaller, T& larger) {
        larger = 1 / (1 + ratio);
        smaller = ratio * larger;
      };
      when(plain(odds) < 1, [&] { from_odds(odds, x, y); }, [&] { from_odds(1 / odds, y, x); });
      set_point(x, y, b * x, a * y);
    };
    when(is_finite(b), [&] { when(is_finite(a), beta, gamma_q); }, gamma_p);
  }

  /// One tail is found with a small relative error, and the other is its complement.
  T logarithm() && {
    const auto suits_series = [](const T& shape, const T& x, const T& scaled_x) {
      return plain(shape) <= 1 && plain(x) <= 0.5 && plain(scaled_x) <= 1.5;
    };
    const auto lower_series = suits_series(a_, x_, bx_);
    const auto upper_series = suits_series(b_, y_, ay_);
    const auto is_upper = !lower_series && (upper_series || plain(ay_) < plain(bx_));
    when(is_upper, [&] {
      std::swap(a_, b_);
      std::swap(x_, y_);
      std::swap(bx_, ay_);
    });
    when(lower_series || upper_series, [&] { by_series(); }, [&] { by_fraction(); });

    T result = log(weight_) + exponent_;
    const auto of_small = [&] { result = log1p(-(weight_ * exp(exponent_))); };
    const auto of_large = [&] { result = log(-expm1(result)); };
    when(is_upper, [&] { when(plain(result) < -std::numbers::ln2, of_small, of_large); });
    return result;
  }

 private:
  /// More than twice what any argument is known to need.
  static constexpr int kMostTerms = 250;

  static auto is_finite(const T& shape) { return plain(shape) < kInfinity; }

  void set_point(const T& x, const T& y, const T& bx, const T& ay) {
    x_ = x;
    y_ = y;
    bx_ = bx;
    ay_ = ay;
  }

  /// lgamma(from + a) - lgamma(from) - a log(from) by Stirling's series, with a small error relative to a <= 1.
  T rise(const T& from) const {
    const T s = 1 / from;
    const T t = 1 / (from + a_);
    // The series at s^2, and its divided difference between s^2 and t^2.
    T series = kLgammaSeries.back();
    T difference = 0;
    for (std::size_t k = kLgammaSeries.size() - 1; k-- > 0;) {
      difference = difference * (t * t) + series;
      series = series * (s * s) + kLgammaSeries[k];
    }
    const T u = a_ * s;
    return from * log1pmx(u) + (a_ - 0.5) * log1p(u) - u * t * (series + t * (s + t) * difference);
  }

  /// The power series in x. Each part of its logarithm is of the order of a, so the complement holds for a tiny a.
  void by_series() {
    T power = 1;
    T sum = 0;
    repeat(plain(a_), kMostTerms, [&](const auto& n) {
      power = power * (x_ - bx_ * (1 / n));
      const T term = power / (a_ + n);
      sum = sum + term;
      return is_negligible(term, sum);
    });
    // Gamma(1 + a + b) / (Gamma(1 + a) Gamma(1 + b)) is a product over k >= 1. These are its first factors, less 1.
    T product = 0;
    repeat(plain(a_), kAsymptoticFrom - 1, [&](const auto& k) {
      const T factor = a_ * (1 / k) * (1 - (a_ + k) / (a_ + k + b_));
      product = product + factor * (1 + product);
      return k < 0;
    });
    exponent_ = a_ * log(x_ + bx_ * (1.0 / kAsymptoticFrom)) + log1p(product) - rise(kAsymptoticFrom) + log1p(a_ * sum);
    when(is_finite(b_), [&] { exponent_ = exponent_ + rise(b_ + kAsymptoticFrom); });
    when(plain(a_) < plain(b_), [&] { exponent_ = exponent_ - log1p(a_ / b_); }, [&] { weight_ = b_ / (a_ + b_); });
  }

  /// Adds a shape's part of log(x^a y^b / B(a, b)), by Stirling's formula at the shape plus 1. The two parts are
  /// written so that their large terms cancel beforehand. `excess` is `mean - (shape + 1)`.
  void add_saddle_term(const T& shape, const T& mean, const T& excess) {
    const T next = shape + 1;
    const T u = excess / next;
    const auto near = [&] { exponent_ = exponent_ + (shape * log1pmx(u) - u); };
    const auto far = [&] {
      T log_ratio = log(mean / next);
      when(plain(log_ratio) < -80, [&] { log_ratio = log(mean) - log(next); });
      exponent_ = exponent_ + (shape * log_ratio - excess);
    };
    when(-0.5 <= plain(u) && plain(u) <= 1, near, far);
    exponent_ = exponent_ - stirling_remainder(next);
  }

  /// The tail as x^a y^b / B(a, b) times `mills_ratio`.
  void by_fraction() {
    const T excess = (bx_ - ay_) + (x_ - y_);
    when(is_finite(a_), [&] { add_saddle_term(a_, bx_ + (a_ + 2) * x_, excess); });
    when(is_finite(b_), [&] { add_saddle_term(b_, ay_ + (b_ + 2) * y_, -excess); });
    T smaller = a_;
    T larger = b_;
    when(plain(b_) < plain(a_), [&] { std::swap(smaller, larger); });
    const T variance = (smaller + 1) / (1 + (smaller + 1) / (larger + 1));
    const T total = a_ + b_ + 2;
    weight_ = smaller / (1 + smaller / larger) / variance;
    exponent_ = exponent_ +
                (log(mills_ratio() * sqrt(variance)) + (stirling_remainder(total) - log1p(-1 / total) - kHalfLogTwoPi));
  }

  /// Near the mean of large shapes the continued fraction is slow. There the density's Taylor series is integrated out
  /// to a point in the tail, x (1 - y h), and the fraction starts from that.
  T mills_ratio() {
    constexpr double kDeviations = 2.5;
    T distance = ay_ - bx_;
    const T variance = ay_ * x_ + bx_ * y_;
    const auto h = (kDeviations * sqrt(plain(variance)) - plain(distance)) / plain(variance);
    T integral = 0;
    T density = 1;
    when(100 < plain(variance) && 0 < h, [&] {
      T before = 0;
      T term = 1;
      integral = 1;
      repeat(plain(a_), kMostTerms, [&](const auto& n) {
        const T next = ((distance + (x_ - y_) * n) * term + (variance - x_ * y_ * n) * h * before) * (-h / n);
        before = term;
        term = next;
        density = density + term;
        integral = integral + term * (1 / (n + 1));
        return is_negligible(before, integral) && is_negligible(term, integral);
      });
      const T shrink = 1 - y_ * h;
      const T stretch = 1 + x_ * h;
      integral = integral * h;
      density = density * shrink * stretch;
      distance = distance + variance * h;
      set_point(x_ * shrink, y_ * stretch, bx_ * shrink, ay_ * stretch);
    });
    return integral + density * continued_fraction(distance);
  }

  /// The even part of the usual fraction, in terms of `distance` = a y - b x so that nothing cancels where x is near 1.
  /// Steed's method gives it as a sum. At a whole b the terms end, but their derivatives do not.
  T continued_fraction(const T& distance) const {
    const T p = 1 / a_;
    T ratio = 1 / (1 + p);
    T quotient = (1 + p) / (distance + 1);
    T term = quotient;
    T sum = term;
    repeat(plain(a_), kMostTerms, [&](const auto& n) {
      const T growth = 1 + p * (n - 1);
      const T common = (bx_ - x_ * n) * ratio * n;
      const T above = common * (growth * ratio) * (x_ * growth + bx_ * p);
      ratio = 1 / (1 + p * (2 * n + 1));
      const T below = common * p + n + (growth + p) * ratio * (distance + (y_ * n + (n + 1)));
      const T carried = above * quotient;
      quotient = 1 / (below + carried);
      term = -(term * (carried * quotient));
      sum = sum + term;
      return is_negligible(term * 4, sum);
    });
    return sum;
  }

  T a_;
  T b_;
  T x_ = 0;
  T y_ = 0;   ///< 1 - x
  T bx_ = 0;  ///< b x and a y have limits where a shape is infinite.
  T ay_ = 0;
  /// The tail is `weight exp(exponent)`. A tiny shape stays out of the exponent, where its derivatives would cancel.
  T weight_ = 1;
  T exponent_ = 0;
};

/// What the op of this order, from Op::LogIncomplete on, means.
template <int kOrder, class S>
S log_incomplete(const S& a, const S& b, const S& odds) {
  // 1 for the first and for the last of the operands that are negated, and 0 for the others.
  const auto indicator = [](const auto& condition) {
    S one = 0;
    when(condition, [&] { one = 1; });
    return one;
  };
  const std::array<S, 3> first{indicator(a < 0), indicator(0 < a && b < 0), indicator(0 < a && 0 < b)};
  const std::array<S, 3> last{indicator(0 < b && 0 < odds), indicator(b < 0 && 0 < odds), indicator(odds < 0)};
  const S r = abs(odds);
  S result = kNan;
  when(0 < abs(a) && 0 < abs(b) && 0 < r && r < kInfinity, [&] {
    using First = Dual<S>;
    using Second = Dual<First>;
    if constexpr (kOrder == 0) {
      result = Incomplete<S>(a, b, odds).logarithm();
    } else if constexpr (kOrder == 1) {
      result = Incomplete<First>({abs(a), first[0]}, {abs(b), first[1]}, {r, r * first[2]}).logarithm().slope;
    } else {
      const First moved(r, r * first[2]);
      const Second shape_a({abs(a), first[0]}, {last[0], 0});
      const Second shape_b({abs(b), first[1]}, {last[1], 0});
      result = Incomplete<Second>(shape_a, shape_b, {moved, moved * last[2]}).logarithm().slope.slope;
    }
  });
  return result;
}

}  // namespace vecfuse::ir::special
