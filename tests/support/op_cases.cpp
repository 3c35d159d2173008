#include "tests/support/op_cases.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace vecfuse::test {
namespace {

using O = const Operands&;
using N = const OperandValues&;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

Vector tabulate(std::size_t length, const std::function<double(std::size_t)>& entry) {
  Vector result(length);
  for (std::size_t i = 0; i < length; ++i) result[i] = entry(i);
  return result;
}

Vector joined(const std::vector<Vector>& parts) {
  Vector result;
  for (const Vector& part : parts) result.insert(result.end(), part.begin(), part.end());
  return result;
}

double total(const Vector& v) { return std::accumulate(v.begin(), v.end(), 0.0); }

/// By the recurrence up to where three terms of the asymptotic series are enough.
double reference_digamma(double x) {
  long double shifted = x;
  long double steps = 0;
  for (int i = 0; i < 200; ++i) steps += 1 / shifted++;
  const long double u = 1 / (shifted * shifted);
  return static_cast<double>(std::log(shifted) - 0.5L / shifted - u * (1.0L / 12 - u * (1.0L / 120 - u / 252)) - steps);
}

void add_elementwise(std::vector<OpCase>& cases) {
  const auto unary = [&](const char* name, Value (*build)(Value), double (*reference)(double)) {
    cases.push_back({name, [=](O o) { return build(o.x); },
                     [=](N n) { return tabulate(n.x.size(), [&](std::size_t i) { return reference(n.x[i]); }); }});
  };
  // Two vectors, a scalar on either side, and two scalars.
  const auto binary = [&](const char* name, Value (*build)(Value, Value), double (*reference)(double, double)) {
    cases.push_back(
        {name,
         [=](O o) { return concat({build(o.x, o.y), build(o.s, o.x), build(o.d, o.s), build(o.s, element(o.a, 1))}); },
         [=](N n) {
           return joined({tabulate(n.x.size(), [&](std::size_t i) { return reference(n.x[i], n.y[i]); }),
                          tabulate(n.x.size(), [&](std::size_t i) { return reference(n.s, n.x[i]); }),
                          tabulate(n.x.size(), [&](std::size_t i) { return reference(n.d[i], n.s); }),
                          {reference(n.s, n.a[1])}});
         }});
  };
  unary("neg", [](Value x) { return -x; }, [](double x) { return -x; });
  unary("abs", [](Value x) { return abs(x - 0.5); }, [](double x) { return std::abs(x - 0.5); });
  unary("not", [](Value x) { return !(x < 0.5); }, [](double x) { return x < 0.5 ? 0.0 : 1.0; });
  unary("sqrt", sqrt, std::sqrt);
  unary("exp", exp, std::exp);
  unary("expm1", expm1, std::expm1);
  unary("log", log, std::log);
  unary("log1p", log1p, std::log1p);
  unary("log2", log2, std::log2);
  unary("log10", log10, std::log10);
  unary("floor", [](Value x) { return x * floor(4 * x - 2); }, [](double x) { return x * std::floor(4 * x - 2); });
  unary("ndtr", ndtr, [](double x) { return std::erfc(-x / std::sqrt(2)) / 2; });
  unary("sin", sin, std::sin);
  unary("cos", cos, std::cos);
  unary("tan", tan, std::tan);
  unary("atan", atan, std::atan);
  unary("erf", erf, std::erf);
  unary("erfc", erfc, std::erfc);
  unary("lgamma", lgamma, std::lgamma);
  unary("digamma", digamma, reference_digamma);
  unary("logit", logit, [](double x) { return std::log(x / (1 - x)); });
  unary("tanh", [](Value x) { return tanh(x - 0.5); }, [](double x) { return std::tanh(x - 0.5); });
  unary("logistic", [](Value x) { return logistic(x - 0.5); }, [](double x) { return 1 / (1 + std::exp(0.5 - x)); });
  unary(
      "softplus", [](Value x) { return softplus(x - 0.5); }, [](double x) { return std::log(1 + std::exp(x - 0.5)); });
  unary("log1mexp", [](Value x) { return log1mexp(-x); }, [](double x) { return std::log(1 - std::exp(-x)); });
  unary(
      "whole powers",
      [](Value x) {
        return pow(x, -2) + pow(x, -1) + pow(x, 0) + pow(x, 1) + pow(x, 2) + pow(x, 3) + pow(x, 4) + pow(x, 5);
      },
      [](double x) { return (1 - std::pow(x, 8)) / (1 - x) / (x * x); });

  binary("add", [](Value a, Value b) { return a + b; }, [](double a, double b) { return a + b; });
  binary("sub", [](Value a, Value b) { return a - b; }, [](double a, double b) { return a - b; });
  binary("mul", [](Value a, Value b) { return a * b; }, [](double a, double b) { return a * b; });
  binary("div", [](Value a, Value b) { return a / b; }, [](double a, double b) { return a / b; });
  binary("mul_add", [](Value a, Value b) { return a * b + a; }, [](double a, double b) { return a * b + a; });
  binary("mul_sub", [](Value a, Value b) { return a * b - b; }, [](double a, double b) { return a * b - b; });
  binary("neg_mul_add", [](Value a, Value b) { return a - a * b; }, [](double a, double b) { return a - a * b; });
  binary(
      "comparisons", [](Value a, Value b) { return (a < b) + 2 * (a <= b) + 4 * (a > b) + 8 * (a >= b); },
      [](double a, double b) { return a < b ? 3.0 : 12.0; });
  binary(
      "equality", [](Value a, Value b) { return ((a < 0.5) == (b < 0.5)) + 2 * ((a < 0.5) != (b < 0.5)); },
      [](double a, double b) { return (a < 0.5) == (b < 0.5) ? 1.0 : 2.0; });
  binary("and", [](Value a, Value b) { return a < 0.5 && b; }, [](double a, double) { return a < 0.5 ? 1.0 : 0.0; });
  binary(
      "or", [](Value a, Value b) { return a < 0.5 || b < 0.5; },
      [](double a, double b) { return a < 0.5 || b < 0.5 ? 1.0 : 0.0; });
  binary(
      "select", [](Value a, Value b) { return select(a < b, a * a, a / b); },
      [](double a, double b) { return a < b ? a * a : a / b; });
  binary("min", min, [](double a, double b) { return std::min(a, b); });
  binary("max", max, [](double a, double b) { return std::max(a, b); });
  binary("pow", pow, std::pow);
  binary("logaddexp", logaddexp, [](double a, double b) { return std::log(std::exp(a) + std::exp(b)); });
  binary("xlogy", xlogy, [](double a, double b) { return a * std::log(b); });
  binary("lbeta", lbeta, [](double a, double b) { return std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b); });
  binary(
      "log_mix", [](Value a, Value b) { return log_mix(a, b, 2); },
      [](double a, double b) { return std::log(a * std::exp(b) + (1 - a) * std::exp(2)); });
}

Vector reference_scatter_add(N n) {
  Vector result(Operands::kGroups);
  for (std::size_t i = 0; i < n.x.size(); ++i) result[static_cast<std::size_t>(n.g[i])] += n.x[i];
  return result;
}

Vector reference_mat_vec(N n) {
  return tabulate(n.x.size(), [&](std::size_t i) {
    return total(tabulate(n.w.size(), [&](std::size_t k) { return n.m[i * n.w.size() + k] * n.w[k]; }));
  });
}

Vector reference_vec_mat(N n) {
  return tabulate(n.w.size(), [&](std::size_t k) {
    return total(tabulate(n.x.size(), [&](std::size_t i) { return n.m[i * n.w.size() + k] * n.x[i]; }));
  });
}

void add_structural(std::vector<OpCase>& cases) {
  const auto add = [&](const char* name, Value (*build)(O), Vector (*reference)(N)) {
    cases.push_back({name, build, reference});
  };
  add("sum", [](O o) { return sum(o.x); }, [](N n) { return Vector{total(n.x)}; });
  add(
      "scaled sum", [](O o) { return sum(-(o.s * o.x) / element(o.a, 0)); },
      [](N n) { return Vector{-n.s * total(n.x) / n.a[0]}; });
  add("dot", [](O o) { return dot(o.x, o.y); }, [](N n) { return Vector{inner_product(n.x, n.y)}; });
  add(
      "mean", [](O o) { return o.x - mean(o.x); },
      [](N n) {
        return tabulate(n.x.size(),
                        [&](std::size_t i) { return n.x[i] - total(n.x) / static_cast<double>(n.x.size()); });
      });
  // The exp gives the empty case a finite difference.
  add(
      "maximum", [](O o) { return exp(max(o.x - 1)); },
      [](N n) { return Vector{std::exp(n.x.empty() ? -kInfinity : *std::ranges::max_element(n.x) - 1)}; });
  add(
      "minimum", [](O o) { return exp(-min(o.x)); },
      [](N n) { return Vector{std::exp(n.x.empty() ? -kInfinity : -*std::ranges::min_element(n.x))}; });
  add(
      "logsumexp", [](O o) { return exp(logsumexp(o.x)); },
      [](N n) { return Vector{total(tabulate(n.x.size(), [&](std::size_t i) { return std::exp(n.x[i]); }))}; });
  add(
      "cumsum", [](O o) { return cumsum(o.x); },
      [](N n) {
        Vector result = n.x;
        std::partial_sum(result.begin(), result.end(), result.begin());
        return result;
      });
  add(
      "gather", [](O o) { return gather(o.a * o.s, o.g); },
      [](N n) {
        return tabulate(n.x.size(), [&](std::size_t i) { return n.a[static_cast<std::size_t>(n.g[i])] * n.s; });
      });
  add("scatter_add", [](O o) { return scatter_add(o.x, o.g); }, reference_scatter_add);
  add("mat_vec", [](O o) { return matmul(o.m, o.w); }, reference_mat_vec);
  add("vec_mat", [](O o) { return matmul(o.x, o.m); }, reference_vec_mat);
  // The select makes the derivatives of these use the guarded products.
  add(
      "guarded mat_vec", [](O o) { return select(o.d > 0, matmul(o.m, select(o.s > 0, o.w, 0)), 0); },
      reference_mat_vec);
  add(
      "guarded vec_mat", [](O o) { return select(o.s > 0, matmul(select(o.d > 0, o.x, 0), o.m), 0); },
      reference_vec_mat);
  add(
      "concat", [](O o) { return concat({o.s, o.x, o.d, 2, o.a, o.x}); },
      [](N n) { return joined({{n.s}, n.x, n.d, {2}, n.a, n.x}); });
  add(
      "slices",
      [](O o) {
        const Value v = 2 * concat({o.x, o.a});
        return slice(v, 1, *v.size() - 1) * slice(v, 2, *v.size()) + element(v, 0) * element(v, *v.size() - 2);
      },
      [](N n) {
        const Vector v = joined({n.x, n.a});
        return tabulate(v.size() - 2,
                        [&](std::size_t i) { return 4 * (v[i + 1] * v[i + 2] + v[0] * v[v.size() - 2]); });
      });
}

}  // namespace

Operands::Operands(Builder& builder)
    : x(builder.param("x", Size("N"))),
      y(builder.param("y", Size("N"))),
      s(builder.param("s")),
      a(builder.param("a", Size("J"))),
      w(builder.param("w", Size("K"))),
      d(builder.data("d", Size("N"))),
      g(builder.index("g", Size("N"), Size("J"))),
      m(builder.matrix("m", Size("N"), Size("K"))) {}

OperandValues::OperandValues(std::size_t rows) {
  Random random(rows);
  const auto reals = [&random](std::size_t length) { return random.vector(length, 0.1, 0.9); };
  x = reals(rows);
  y = reals(rows);
  s = reals(1)[0];
  a = reals(Operands::kGroups);
  w = reals(Operands::kColumns);
  d = reals(rows);
  g = random.indices(rows, Operands::kGroups);
  m = reals(rows * Operands::kColumns);
}

OperandValues OperandValues::at(const Vector& point) const {
  OperandValues result = *this;
  auto next = point.begin();
  for (const std::span<double> part :
       {std::span(result.x), std::span(result.y), std::span(&result.s, 1), std::span(result.a), std::span(result.w)}) {
    for (double& entry : part) entry = *next++;
  }
  return result;
}

Vector OperandValues::point() const { return joined({x, y, {s}, a, w}); }

Data OperandValues::data() const {
  return {{"J", static_cast<double>(a.size())}, {"d", d}, {"g", g}, {"m", Array(d.size(), w.size(), m)}};
}

const std::vector<OpCase>& op_cases() {
  static const std::vector<OpCase> cases = [] {
    std::vector<OpCase> all;
    add_elementwise(all);
    add_structural(all);
    return all;
  }();
  return cases;
}

}  // namespace vecfuse::test
