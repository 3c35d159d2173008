#include "stats/softmax.hpp"

#include <algorithm>
#include <bit>
#include <numbers>

#include "ir/vector/expand.hpp"
#include "stats/density_terms.hpp"

namespace vecfuse::stats {
namespace {

using ir::Axes;
using ir::Op;
using ir::Tensor;
using Values = std::vector<Value>;

Value nan_unless_finite(Value x) { return select(abs(x) == kInfinity, kNan, x); }

/// `value`, whose only slopes are these.
Value with_gradient(Value value, std::span<const Value> arguments, std::span<const Value> slopes) {
  value = stop_gradient(value);
  for (std::size_t k = 0; k < arguments.size(); ++k) value = with_partial(value, arguments[k], slopes[k]);
  return value;
}

/// One line along an unrolled axis. Selects sort out the largest term, which then needs no exponential. The slopes are
/// stated, since differentiating those selects would take three times as many.
class UnrolledSum {
 public:
  explicit UnrolledSum(std::span<const Value> terms) : terms_(terms.begin(), terms.end()), weights_(terms.size()) {
    Values overtakes(terms.size());
    Values losers(terms.size());
    top_ = stop_gradient(terms[0]);
    for (std::size_t k = 1; k < terms.size(); ++k) {
      const Value term = stop_gradient(terms[k]);
      overtakes[k] = term > top_;
      losers[k] = select(overtakes[k], top_, term);
      top_ = select(overtakes[k], term, top_);
    }
    const Value is_impossible = top_ == -kInfinity;
    Value rest = 0;
    for (std::size_t k = 1; k < terms.size(); ++k) {
      losers[k] = apply(Op::ExpNonPositive, ir::log_ratio(losers[k], select(is_impossible, 0, top_)));
      rest = k == 1 ? losers[k] : rest + losers[k];
    }
    const Value scale = 1 / (1 + rest);
    weights_[0] = select(is_impossible, 0, scale);
    for (std::size_t k = terms.size(); k-- > 1;) {
      weights_[k] = select(overtakes[k], weights_[0], losers[k] * scale);
      weights_[0] = select(overtakes[k], losers[k] * scale, weights_[0]);
    }
    has_one_top_ = rest < 0.5;
    of_others_ = rest * scale;
    take_logarithm(rest);

    // Each weight is exp(term - total). ir/autodiff/zero_weights.cpp knows this form.
    const Value total = with_gradient(0, terms_, weights_);  // Only its slopes matter.
    for (std::size_t k = 0; k < terms.size(); ++k)
      weights_[k] = with_partial(weights_[k], terms[k] - total, weights_[k]);
  }

  Value logarithm() const { return with_gradient(value(), terms_, weights_); }

  Values log_shares() const {
    Values of_others(terms_.size());
    Value complement = 0;
    for (std::size_t k = 0; k < terms_.size(); ++k) {
      of_others[k] = select(terms_[k] == top_, 0, weights_[k]);
      complement = complement + of_others[k];
    }
    const Value others = with_gradient(0, terms_, of_others);
    const Value total = with_gradient(0, terms_, weights_);
    Values shares;
    for (const Value term : terms_) {
      const Value slopes = select(term == top_ && has_one_top_, with_partial(-others, term, complement), term - total);
      shares.push_back(with_partials(share_of(term), {{slopes, 1}}));
    }
    return shares;
  }

  Value log_share_at(Value position) const {
    Value picked = stop_gradient(terms_[0]);
    for (std::size_t k = 1; k < terms_.size(); ++k)
      picked = select(position == static_cast<double>(k), stop_gradient(terms_[k]), picked);
    Values slopes;
    for (std::size_t k = 0; k < terms_.size(); ++k) {
      const Value weight = stop_gradient(weights_[k]);
      const Value slope =
          select(position == static_cast<double>(k), select(picked == top_, of_others_, 1 - weight), -weight);
      slopes.push_back(with_partial(slope, weights_[k], -1));
    }
    return with_gradient(share_of(picked), terms_, slopes);
  }

 private:
  /// Halves 1 + rest until it is at most 2, where a sum of the logarithms can be that of a product.
  void take_logarithm(Value rest) {
    for (std::size_t most = std::bit_ceil(terms_.size()); most > 2;) {
      const std::size_t halvings = std::bit_width(most - 1) / 2;
      const auto factor = static_cast<double>(std::size_t{1} << halvings);
      const Value is_large = rest > factor - 1;
      const Value logarithm = select(is_large, static_cast<double>(halvings) * std::numbers::ln2, 0);
      log_factor_ = constant_of(log_factor_) == 0 ? logarithm : log_factor_ + logarithm;
      rest = select(is_large, (rest - (factor - 1)) * (1 / factor), rest);
      most >>= halvings;
    }
    log_rest_ = apply(Op::Log1pUnit, rest);
  }

  Value value() const { return (top_ + log_factor_) + log_rest_; }
  Value share_of(Value term) const { return ((term - nan_unless_finite(top_)) - log_factor_) - log_rest_; }

  Values terms_;
  Values weights_;
  Value top_;
  Value has_one_top_;
  Value of_others_;  ///< One less the largest weight.
  Value log_factor_ = 0;
  Value log_rest_;
};

/// Along flat axes, as `exp(top) * (1 + rest)`.
struct FlatSum {
  static FlatSum of(const Tensor& terms, const Axes& axes) {
    const Tensor top = reduce(map(ir::stop_gradient, terms), axes, Op::Max, -kInfinity);
    const Tensor shift = map([](Value x) { return select(abs(x) == kInfinity, 0, x); }, top);
    const auto total = [&](bool of_tops) {
      const auto term = [of_tops](Value x, Value by) { return select(of_tops ? x == by : x != by, exp(x - by), 0); };
      return sum(map(term, terms, shift), axes);
    };
    return {top, total(true), total(false)};
  }

  Tensor log_total() const {
    const auto logarithm = [](Value largest, Value a, Value b) {
      return log1p(select(largest == -kInfinity, 0, b + (a - 1)));
    };
    return map(logarithm, top, tops, others);
  }

  Tensor log_share(const Tensor& terms) const {
    const auto share = [](Value x, Value largest, Value of_top, Value of_all, Value count) {
      return select(x == largest && count == 1, -of_top, (x - largest) - of_all);
    };
    const Tensor of_top = map([](Value a, Value b) { return log1p(b / select(a == 1, a, 1)); }, tops, others);
    return map(share, terms, map(nan_unless_finite, top), of_top, log_total(), map(ir::stop_gradient, tops));
  }

  Tensor top;
  Tensor tops;  ///< The total of the largest terms, which is their count.
  Tensor others;
};

/// The positions along an unrolled axis, each with length 1 there.
std::vector<Tensor> terms_along(const Tensor& t, std::size_t axis) {
  std::vector<Tensor> terms;
  terms.reserve(t.shape[axis].constant());
  for (std::int64_t k = 0; k < t.shape[axis].constant(); ++k) terms.push_back(slice(t, axis, k, 1));
  return terms;
}

}  // namespace

Tensor log_sum_exp(const Tensor& t, const Axes& axes) {
  const Tensor terms = t.count(axes) == array::element_count(t.shape) ? t : unroll(t);
  if (axes.size() == 1 && terms.is_unrolled(axes[0])) {
    return map_all(terms_along(terms, axes[0]), [](std::span<const Value> x) {
      return x.size() == 2 ? logaddexp(x[0], x[1]) : UnrolledSum(x).logarithm();
    });
  }
  const FlatSum total = FlatSum::of(terms, axes);
  return map(std::plus(), total.top, total.log_total());
}

Tensor log_softmax(const Tensor& t, std::size_t axis) {
  Tensor result = unroll(t);
  if (!result.is_unrolled(axis)) return FlatSum::of(result, {axis}).log_share(result);
  for (std::size_t first = 0; first < result.pieces.size(); ++first) {
    std::vector<std::int64_t> at = result.coordinates(first);
    if (at[axis] != 0) continue;
    Values line;
    for (; at[axis] < t.shape[axis].constant(); ++at[axis]) line.push_back(result.pieces[result.piece_at(at)]);
    const Values shares = UnrolledSum(line).log_shares();
    for (at[axis] = 0; at[axis] < std::ssize(shares); ++at[axis]) result.pieces[result.piece_at(at)] = shares[at[axis]];
  }
  return assemble(*t.context, result.shape, result.layout, result.pieces);
}

Tensor log_softmax_at(const Tensor& t, const Tensor& position) {
  const std::size_t last = t.rank() - 1;
  if (repeats_lines(t))
    return pick(on_lines(t, [](const Tensor& lines) { return log_softmax(lines, lines.rank() - 1); }), position);
  const Tensor terms = unroll(t);
  const Tensor beside = insert_axis(position, position.rank());
  Shape lines = t.shape;
  lines.back() = 1;
  // With more outcomes than lines, the shares of a line are worth computing once.
  if (array::element_count(common_shape(std::array{beside, Tensor{t.context, lines}})) != array::element_count(lines))
    return pick(log_softmax(terms, last), position);
  if (!terms.is_unrolled(last)) {
    const Tensor picked = pick(terms, position);
    const Tensor share = FlatSum::of(terms, {last}).log_share(insert_axis(picked, picked.rank()));
    return drop_axis(share, share.rank() - 1);
  }
  std::vector<Tensor> operands = terms_along(terms, last);
  operands.push_back(beside);
  const Tensor share = map_all(
      operands, [](std::span<const Value> x) { return UnrolledSum(x.first(x.size() - 1)).log_share_at(x.back()); });
  return drop_axis(share, share.rank() - 1);
}

}  // namespace vecfuse::stats
