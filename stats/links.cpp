#include "stats/links.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "ir/math/special_series.hpp"
#include "ir/vector/fold.hpp"

namespace vecfuse::stats {
namespace {

using ir::Exactness;
using ir::Graph;
using ir::kScalar;
using ir::Op;

/// Operands are shared, so a search without a bound could take exponential time.
constexpr int kMaxDepth = 8;

/// Below this, log1p(exp(t)) and 1 - exp(-exp(t)) both round to exp(t).
constexpr double kExponentialTail = -37;

/// A node with its operands at hand.
struct Term {
  explicit Term(Value value) {
    if (Graph* graph = Graph::of({value})) {
      node = graph->node(value);
      a = graph->value(node.args[0]);
      b = graph->value(node.args[1]);
      c = graph->value(node.args[2]);
    }
  }

  /// It only picks elements, so a function of it can be applied to its source instead.
  bool is_view() const { return node.op == Op::Gather || node.op == Op::Slice || node.op == Op::Broadcast; }
  Value viewing(Value source) const { return make(*Graph::of({a}), node, source, b); }
  /// `x`, if this is op(x).
  std::optional<Value> of(Op op) const { return node.op == op ? std::optional(a) : std::nullopt; }
  /// `op(x)` as `x`, if this is op(x) + 1.
  std::optional<Value> one_plus(Op op) const {
    return node.op == Op::Add && constant_of(b) == 1 ? Term(a).of(op) : std::nullopt;
  }
  bool is_one_minus() const { return node.op == Op::Sub && constant_of(a) == 1; }

  ir::Node node;
  Value a, b, c;
};

std::optional<Value> find_logit(Value p, int depth) {
  const Term term(p);
  if (term.node.op == Op::Logistic) return term.a;
  if (const auto t =
          term.node.op == Op::Mul && constant_of(term.b) == 0.5 ? Term(term.a).one_plus(Op::Tanh) : std::nullopt)
    return 2 * *t;
  if (term.node.op == Op::Div) {
    if (const Term sum(term.b); sum.node.op == Op::Add && (identical(term.a, sum.a) || identical(term.a, sum.b))) {
      const auto own = Term(term.a).of(Op::Exp);
      const auto other = Term(identical(term.a, sum.a) ? sum.b : sum.a).of(Op::Exp);
      if (own && other) return *own - *other;
    }
    const auto t = Term(term.b).one_plus(Op::Exp);
    if (t && constant_of(term.a) == 1) return -*t;
    return t && identical(term.a, Term(term.b).a) ? t : std::nullopt;
  }
  if (depth == kMaxDepth || (!term.is_view() && !term.is_one_minus())) return std::nullopt;
  const auto t = find_logit(term.is_view() ? term.a : term.b, depth + 1);
  if (!t) return std::nullopt;
  return term.is_view() ? term.viewing(*t) : -*t;
}

/// `x`, if the value is erfc(x) in any spelling.
std::optional<Value> find_erfc(Value value) {
  const Term term(value);
  if (const auto x = term.one_plus(Op::Erf)) return -*x;
  return term.is_one_minus() ? Term(term.b).of(Op::Erf) : term.of(Op::Erfc);
}

/// `x`, if the value is erfc(x) / 2.
std::optional<Value> find_half_erfc(Value value) {
  const Term term(value);
  if (constant_of(term.b) != 0.5) return std::nullopt;
  if (term.node.op == Op::Mul) return find_erfc(term.a);
  const Term half(term.a);
  const bool is_half = term.node.op == Op::Add && half.node.op == Op::Mul && constant_of(half.b) == 0.5;
  return is_half ? find_erfc(half.a + 1) : std::nullopt;
}

/// 1 - p, without the subtraction.
std::optional<Value> complement(Value p, int depth) {
  const Term term(p);
  if (const auto t = find_logit(p, depth)) return logistic(-*t);
  if (term.node.op == Op::Exp) return -expm1(term.a);
  if (term.is_one_minus()) return term.b;
  if (const auto u = term.node.op == Op::Neg ? Term(term.a).of(Op::Expm1) : std::nullopt) return exp(*u);
  if (term.node.op == Op::Ndtr) return ndtr(-term.a);
  if (const auto x = find_half_erfc(p)) return erfc(-*x) * 0.5;
  const auto whole = term.is_view() && depth < kMaxDepth ? complement(term.a, depth + 1) : std::nullopt;
  return whole ? std::optional(term.viewing(*whole)) : std::nullopt;
}

/// `exp(log) * scale * factor^power`. The factor may be negative, so its logarithm must wait for the whole product.
struct Product {
  Value log;
  double scale = 1;
  Value factor = 1;
  double power = 1;
  bool may_be_negative = false;  ///< Then `log` is NaN, which serves only if this is all of a logarithm's argument.

  bool is_positive() const { return constant_of(factor) == 1 && !may_be_negative; }
  Value logarithm() const {
    const Value of_links = scale == 1 ? log : log + std::log(scale);
    return constant_of(factor) == 1 ? of_links : of_links + power * Graph::require(ir::log(factor), Exactness::Edges);
  }
};

std::optional<Product> find_product(Value x, int depth);

std::optional<Value> find_positive(Value x, int depth) {
  const auto product = find_product(x, depth);
  if (!product || !product->is_positive()) return std::nullopt;
  return broadcast(*Graph::of({x}), product->logarithm(), size_of(x));
}

std::optional<Product> find_factor(Value x, int depth) {
  const auto product = find_product(x, depth);
  return product && product->may_be_negative ? std::nullopt : product;
}

/// `a * b^power`
std::optional<Product> multiply(Value a, Value b, double power, int depth) {
  // Beside a parameter, data is one factor whose logarithm bind takes.
  const bool varies = Term(a).node.varies || Term(b).node.varies;
  const auto link_of = [&](Value x) { return Term(x).node.varies == varies ? find_factor(x, depth) : std::nullopt; };
  const auto link_a = link_of(a);
  const auto link_b = link_of(b);
  if (!link_a && !link_b) return std::nullopt;
  const auto plain = [](Value x) {
    const double number = constant_of(x).value_or(0);
    if (number == 0) return Product{-0.0, 1, x};
    return Product{-0.0, std::abs(number), number < 0 ? -1 : 1};
  };
  const Product left = link_a ? *link_a : plain(a);
  const Product right = link_b ? *link_b : plain(b);
  // The product of two other factors might overflow.
  if (!constant_of(left.factor) && !constant_of(right.factor)) return std::nullopt;
  const double scale = power > 0 ? left.scale * right.scale : left.scale / right.scale;
  if (!std::isnormal(scale)) return std::nullopt;
  Value log = left.log;
  if (link_b) log = link_a ? log + power * right.log : power * right.log;
  return Product{log, scale, left.factor * right.factor,
                 std::abs(constant_of(right.factor).value_or(0)) == 1 ? left.power : power * right.power};
}

/// log(1 - p), where p is tanh(t), its negative or its square: the link of a correlation.
std::optional<Value> log_of_tanh_gap(Value p) {
  const Term term(p);
  const bool is_square = term.node.op == Op::Mul && identical(term.a, term.b);
  const bool is_negative = term.node.op == Op::Neg;
  const auto t = Term(is_square || is_negative ? term.a : p).of(Op::Tanh);
  if (!t) return std::nullopt;
  const auto log_gap = [](Value u) { return std::numbers::ln2 - softplus(2 * u); };
  // The form for the tails cancels near 0.
  return select(abs(*t) < 1, log1p(-p), is_square ? log_gap(*t) + log_gap(-*t) : log_gap(is_negative ? -*t : *t));
}

/// The logarithm of a function that tends to exp(t) on the left.
Value with_exponential_tail(Value t, Value log) { return select(t < kExponentialTail, t, log); }

Value log_ndtr(Value z) {
  const LogNormalCdf cdf(z);
  return with_partial(stop_gradient(cdf.value), z, cdf.slope);
}

/// Of an op whose logarithm follows from those of its operands, if they are all positive.
std::optional<Value> combine(const Term& term, int depth) {
  const Op op = term.node.op;
  const auto a = find_positive(op == Op::Select ? term.b : term.a, depth);
  if (!a) return std::nullopt;
  if (op == Op::Sqrt) return 0.5 * *a;
  if (op == Op::Pow) return times_log(term.b, *a);
  if (op == Op::Sum) return logsumexp(*a);
  // A sum of more terms would take a logarithm for each.
  if (op == Op::Add && (Term(term.a).node.op == Op::Add || Term(term.b).node.op == Op::Add)) return std::nullopt;
  if (op == Op::Add && constant_of(term.b) == 1) return softplus(*a);
  if (op == Op::Add && constant_of(term.b) > 0) return logaddexp(*a, std::log(constant_of(term.b).value_or(1)));
  const auto b = find_positive(op == Op::Select ? term.c : term.b, depth);
  if (!b) return std::nullopt;
  if (op == Op::Concat) return make(*Graph::of({term.a}), term.node, *a, *b);
  return op == Op::Add ? logaddexp(*a, *b) : select(term.a, *a, *b);
}

/// 1 - p
std::optional<Product> find_complement(Value p, int depth) {
  if (const auto log = log_of_tanh_gap(p)) return Product{*log};
  if (const auto rest = complement(p, depth)) return find_product(*rest, depth);
  // The logarithm of a probability is accurate near 1, unless a constant has been added to it.
  const auto link = find_product(p, depth);
  if (!link || !link->is_positive() || link->scale != 1) return std::nullopt;
  return Product{.log = Graph::require(log1mexp(link->log), Exactness::Edges), .may_be_negative = true};
}

std::optional<Product> find_product(Value x, int depth) {
  const Term term(x);
  if (depth++ == kMaxDepth) return std::nullopt;
  if (Graph* graph = Graph::of({x}); graph != nullptr && graph->logarithms.contains(graph->id(x))) {
    if (const auto log = graph->logarithms.at(graph->id(x))([&](Value part) { return find_positive(part, depth); }))
      return Product{*log};
  }
  if (const auto t = find_logit(x, 0)) return Product{-softplus(-*t)};
  const auto half = find_half_erfc(x);
  if (const auto argument = half ? half : find_erfc(x)) {
    return Product{log_ndtr(-std::numbers::sqrt2 * *argument), half ? 1.0 : 2.0};
  }
  if (const auto t = term.one_plus(Op::Tanh)) return find_product(1 - tanh(-*t), depth);
  switch (term.node.op) {
    case Op::Exp: return Product{term.a};
    case Op::WithPartial: {
      // A slope for just the point where an exponential is 0, and its logarithm has none.
      const Term slope(term.c);
      const bool is_at_zero =
          slope.node.op == Op::Select && constant_of(slope.c) == 0 && Term(slope.a).node.op == Op::Equal;
      return is_at_zero && Term(term.a).of(Op::Exp) ? find_product(term.a, depth) : std::nullopt;
    }
    case Op::Ndtr: return Product{log_ndtr(term.a)};
    case Op::Softplus: return Product{with_exponential_tail(term.a, log(x))};
    case Op::Mul: return multiply(term.a, term.b, 1, depth);
    case Op::Div: return multiply(term.a, term.b, -1, depth);
    case Op::Sub: return term.is_one_minus() ? find_complement(term.b, depth) : std::nullopt;
    case Op::Neg:
      if (const auto u = Term(term.a).of(Op::Expm1)) {
        const auto hazard = find_product(-*u, depth);
        const Value log = Graph::require(log1mexp(*u), Exactness::Edges);
        return Product{.log = hazard ? with_exponential_tail(hazard->logarithm(), log) : log,
                       .may_be_negative = !hazard || !hazard->is_positive()};
      }
      return multiply(term.a, -1, 1, depth);
    case Op::Gather:
    case Op::Slice:
    case Op::Broadcast: {
      auto whole = find_product(term.a, depth);
      if (!whole) return std::nullopt;
      const auto viewed = [&](Value part) { return size_of(part) == kScalar ? part : term.viewing(part); };
      return Product{viewed(whole->log), whole->scale, viewed(whole->factor), whole->power, whole->may_be_negative};
    }
    case Op::Sqrt:
    case Op::Pow:
    case Op::Sum:
    case Op::Add:
    case Op::Concat:
    case Op::Select: {
      const auto log = combine(term, depth);
      return log ? std::optional(Product{*log}) : std::nullopt;
    }
    default: return std::nullopt;
  }
}

std::optional<Value> log_through_link(Op op, Value a, Value b) {
  const auto log_of = [](Value x) {
    const auto link = log_of_link(x);
    return link ? std::optional(link->log) : std::nullopt;
  };
  switch (op) {
    case Op::Log: return log_of(a);
    case Op::Log2:
    case Op::Log10: {
      const auto log = log_of(a);
      return log ? std::optional(*log * (op == Op::Log2 ? std::numbers::log2e : std::numbers::log10e)) : std::nullopt;
    }
    case Op::Log1p: return log1p_of_link(a);
    case Op::Log1mexp: return log_of(-expm1(a));
    case Op::Logit: {
      if (const auto t = logit_of_link(a)) return t;
      // Near 1/2 the difference cancels, but no more than rounding p would cost.
      const auto log_p = log_of(a);
      const auto log_q = log_p ? log1p_of_link(-a) : std::nullopt;
      return log_q ? std::optional(*log_p - *log_q) : std::nullopt;
    }
    case Op::Xlogy: {
      const auto log_b = log_of(b);
      return log_b ? std::optional(times_log(a, *log_b)) : std::nullopt;
    }
    default: return std::nullopt;
  }
}

}  // namespace

Value apply_to_links(Op op, std::span<const Value> operands) {
  std::array<Value, 3> given{};
  std::ranges::copy(operands, given.begin());
  const auto& [a, b, c] = given;
  const std::optional<Value> log = log_through_link(op, a, b);
  return log ? *log : apply(op, a, b, c);
}

std::optional<LogOfLink> log_of_link(Value x) {
  const auto product = find_product(x, 0);
  if (!product) return std::nullopt;
  return LogOfLink{broadcast(*Graph::of({x}), product->logarithm(), size_of(x)),
                   product->may_be_negative || Term(product->factor).node.varies};
}

std::optional<Value> log1p_of_link(Value x) {
  if (const auto log = find_positive(x, 0)) return softplus(*log);
  const auto rest = find_complement(-x, 0);
  return rest ? std::optional(broadcast(*Graph::of({x}), rest->logarithm(), size_of(x))) : std::nullopt;
}

std::optional<Value> logit_of_link(Value p) { return find_logit(p, 0); }

Value with_exact_complement(Value x) {
  const auto exact = [](Value factor) {
    const Term term(factor);
    return term.is_one_minus() ? complement(term.b, 0).value_or(factor) : factor;
  };
  const Term term(x);
  return term.node.op == Op::Mul ? exact(term.a) * exact(term.b) : exact(x);
}

// Unlike a guarded product this keeps a NaN in x, and unlike a select it keeps the slope in x at 0.
Value times_log(Value x, Value log) { return x * select(x == 0 && !(abs(log) < kInfinity), 0, log); }

LogNormalCdf::LogNormalCdf(Value unbounded) {
  // Far left, the density over the cdf is -z times Laplace's continued fraction in t = 1 / z^2, here as a ratio of
  // polynomials. The switch comes before erfc underflows in float.
  constexpr double kFarLeft = -12;
  static constexpr std::array kAbove{1.0, 55.0, 990.0, 6930.0, 17325.0, 10395.0};
  static constexpr std::array kBelow{1.0, 54.0, 938.0, 6090.0, 12645.0, 3840.0};
  constexpr double kCertain = 40;

  z = select(unbounded > kCertain, kCertain, unbounded);
  const Value right = z > 0;
  const Value far = z < kFarLeft;
  const Value tail = 0.5 * erfc(select(right, z, -z) * (std::numbers::sqrt2 / 2));
  const Value log_density = -0.5 * z * z - ir::special::kHalfLogTwoPi;
  const Value t = 1 / (z * z);
  const Value chance = select(right, 1 - tail, tail);
  slope = select(far, -z * ir::special::polynomial(kAbove, t), exp(log_density)) /
          select(far, ir::special::polynomial(kBelow, t), chance);

  // On the right, what rounding took from 1 - tail goes back in.
  const Value logarithm = log(select(far, slope, chance));
  value = select(far, log_density - logarithm, logarithm + select(right, (1 - chance) - tail, 0));
}

}  // namespace vecfuse::stats
