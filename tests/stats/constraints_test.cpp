#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace vecfuse::test {
namespace {

Model bound(const std::string& text, const Data& data = {}, const Options& options = {Strategy::Loops}) {
  return Compiled(parse(text), options).bind(data);
}

double log_abs_determinant(std::vector<Vector> rows) {
  double total = 0;
  for (std::size_t k = 0; k < rows.size(); ++k) {
    std::swap(rows[k], *std::ranges::max_element(std::span(rows).subspan(k), {},
                                                 [k](const Vector& row) { return std::abs(row[k]); }));
    total += std::log(std::abs(rows[k][k]));
    for (Vector& row : std::span(rows).subspan(k + 1)) row = moved(row, rows[k], -row[k] / rows[k][k]);
  }
  return total;
}

// The maps as the Stan reference manual states them, in loops.

Vector sum_to_zero(const Vector& y) {
  Vector z(y.size() + 1);
  for (std::size_t i = 1; i <= y.size(); ++i) {
    const double w = y[i - 1] / std::sqrt(i * (i + 1));
    for (std::size_t j = 0; j < i; ++j) z[j] += w;
    z[i] -= static_cast<double>(i) * w;
  }
  return z;
}

Vector simplex(const Vector& y) {
  Vector z = sum_to_zero(y);
  double total = 0;
  for (double& each : z) total += each = std::exp(each);
  for (double& each : z) each /= total;
  return z;
}

Vector increasing(Vector y, bool is_positive) {
  for (std::size_t k = is_positive ? 0 : 1; k < y.size(); ++k) y[k] = (k == 0 ? 0 : y[k - 1]) + std::exp(y[k]);
  return y;
}

Vector unit_vector(const Vector& y) { return moved(Vector(y.size()), y, 1 / std::sqrt(inner_product(y, y))); }

Vector cholesky_factor(const Vector& y) {
  const auto order = static_cast<std::size_t>(std::lround(0.5 + std::sqrt(0.25 + 2.0 * static_cast<double>(y.size()))));
  Vector factor(order * order);
  auto next = y.begin();
  for (std::size_t i = 0; i < order; ++i) {
    double used = 0;
    for (std::size_t j = 0; j <= i; ++j) {
      factor[i * order + j] = (j < i ? std::tanh(*next++) : 1) * std::sqrt(1 - used);
      used += factor[i * order + j] * factor[i * order + j];
    }
  }
  return factor;
}

Vector times_transpose(const Vector& factor) {
  const auto order = static_cast<std::size_t>(std::lround(std::sqrt(factor.size())));
  Vector product(factor.size());
  for (std::size_t at = 0; at < product.size(); ++at)
    for (std::size_t k = 0; k < order; ++k)
      product[at] += factor[at / order * order + k] * factor[at % order * order + k];
  return product;
}

Vector corr_matrix(const Vector& by_columns) {
  std::size_t order = 1;
  while (order * (order - 1) / 2 < by_columns.size()) ++order;
  Vector by_rows(by_columns.size());
  auto next = by_columns.begin();
  for (std::size_t j = 0; j < order; ++j)
    for (std::size_t i = j + 1; i < order; ++i) by_rows[i * (i - 1) / 2 + j] = *next++;
  return times_transpose(cholesky_factor(by_rows));
}

Vector covariance_factor(const Vector& y) {
  std::size_t order = 1;
  while (order * (order + 1) / 2 < y.size()) ++order;
  Vector factor(order * order);
  auto next = y.begin();
  for (std::size_t i = 0; i < order; ++i)
    for (std::size_t j = 0; j <= i; ++j) factor[i * order + j] = j < i ? *next++ : std::exp(*next++);
  return factor;
}

struct Kind {
  std::string name;
  Vector (*map)(const Vector&);
  bool is_matrix = false;
  bool has_free_diagonal = false;
};

TEST_CASE("each constraint is Stan's map, has its log-Jacobian and its inverse, alone and in an array") {
  const Kind kind =
      GENERATE(Kind{"simplex", simplex}, Kind{"sum_to_zero", sum_to_zero}, Kind{"unit_vector", unit_vector},
               Kind{"ordered", [](const Vector& y) { return increasing(y, false); }},
               Kind{"positive_ordered", [](const Vector& y) { return increasing(y, true); }},
               Kind{"cholesky_factor_corr", cholesky_factor, true}, Kind{"corr_matrix", corr_matrix, true},
               Kind{"cholesky_factor_cov", covariance_factor, true, true},
               Kind{"cov_matrix", [](const Vector& y) { return times_transpose(covariance_factor(y)); }, true, true});
  const bool is_matrix = kind.is_matrix;
  for (const std::size_t order : {1, 2, 4, 10}) {
    for (const std::size_t count : {0, 1, 3, 20}) {
      const Program program = parse(fmt::format("data M\nparam({}) v[{}K{}]\noutput lp = 0\noutput v", kind.name,
                                                count == 1 ? "" : "M, ", is_matrix ? ", K" : ""));
      for (const Strategy strategy : {Strategy::Arena, Strategy::Loops}) {
        CAPTURE(kind.name, order, count, to_string(strategy));
        const Model model =
            Compiled(program, {strategy}).bind({{"K", static_cast<double>(order)}, {"M", static_cast<double>(count)}});
        const Vector x = Random(order).vector(model.dimension(), -1, 1);
        Vector expected;
        double log_jacobian = 0;
        for (std::size_t k = 0; k < count; ++k) {
          const auto own = std::span(x).subspan(k * x.size() / count, x.size() / count);
          const Vector y(own.begin(), own.end());
          std::ranges::copy(kind.map(y), std::back_inserter(expected));
          std::vector<Vector> slopes;
          for (std::size_t by = 0; by < y.size(); ++by) {
            Vector unit(y.size());
            unit[by] = 1;
            const Vector all = finite_difference(kind.map, y, unit);
            Vector& row = slopes.emplace_back();
            for (std::size_t at = 0; at < all.size() && row.size() < y.size(); ++at)
              if (!is_matrix || at % order < at / order + (kind.has_free_diagonal ? 1 : 0)) row.push_back(all[at]);
          }
          if (kind.name == "unit_vector") log_jacobian -= 0.5 * inner_product(y, y);
          if (kind.name != "unit_vector" && kind.name != "sum_to_zero") log_jacobian += log_abs_determinant(slopes);
        }
        Caller caller(model);
        CHECK(discrepancy(caller.value(x, 1), expected, 1e-14) == "");
        CHECK(discrepancy(caller.value(x), Vector{log_jacobian}, 1e-7) == "");
        const Vector direction = Random(5).vector(x.size(), -1, 1);
        const auto slope = [&](const Vector& at) { return caller.gradient(at); };
        CHECK(discrepancy(Vector{inner_product(slope(x), direction)},
                          finite_difference([&](const Vector& at) { return caller.value(at); }, x, direction),
                          1e-6) == "");
        CHECK(discrepancy(caller.hvp(x, direction), finite_difference(slope, x, direction), 1e-6) == "");

        const Data point = model.constrain(x);
        CHECK(discrepancy(point.at("v").values, expected, 1e-14) == "");
        CHECK(discrepancy(model.unconstrain(point), kind.name == "unit_vector" ? expected : x, 1e-11) == "");
      }
    }
  }
}

TEST_CASE("the Cholesky factor of a covariance matrix may have more rows than columns") {
  const Model model = bound("param(cholesky_factor_cov) L[M, N]\noutput lp = 0\noutput L", {{"M", 4.0}, {"N", 2.0}});
  const Vector x{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7};
  const Vector factor{std::exp(0.1), 0, 0.2, std::exp(0.3), 0.4, 0.5, 0.6, 0.7};
  CHECK(discrepancy(Caller(model).value(x, 1), factor, 1e-15) == "");
  CHECK(discrepancy(Caller(model).value(x), Vector{0.4}, 1e-15) == "");
  CHECK(discrepancy(model.unconstrain({{"L", Array(4, 2, factor)}}), x, 1e-15) == "");
  CHECK_THROWS_WITH(bound("param(cholesky_factor_cov) L[M, N]\noutput lp = 0", {{"M", 2.0}, {"N", 3.0}}),
                    Catch::Contains("cannot have more columns than rows"));
}

TEST_CASE("a matrix that breaks its constraint is refused with the reason") {
  const auto unconstrain = [](const std::string& kind, const Vector& values) {
    return bound("param(" + kind + ") S[2, 2]\noutput lp = 0").unconstrain({{"S", Array(2, 2, values)}});
  };
  CHECK_THROWS_WITH(unconstrain("cov_matrix", {1, 0.5, 0.4, 1}), Catch::Contains("must be symmetric"));
  CHECK_THROWS_WITH(unconstrain("cov_matrix", {1, 2, 2, 1}), Catch::Contains("must be positive definite"));
  CHECK_THROWS_WITH(unconstrain("corr_matrix", {1, 0, 0, 2}), Catch::Contains("a diagonal of 1, but has 2 in row 1"));
  CHECK_THROWS_WITH(unconstrain("cholesky_factor_cov", {1, 1, 0, 1}), Catch::Contains("must be lower triangular"));
  CHECK_THROWS_WITH(unconstrain("cholesky_factor_cov", {1, 0, 0, -1}), Catch::Contains("a positive diagonal"));
}

TEST_CASE("bounds may be infinite, differ by element, and depend on data and on earlier parameters") {
  constexpr double kInf = std::numeric_limits<double>::infinity();
  const std::string text =
      "data low[4], high[4]\nparam(lower=0, upper=1) a\nparam(lower=a, upper=2 - a) b\nparam(upper=b) c\n"
      "param(lower=low, upper=high) v[4]\noutput lp = a";
  const Data data{{"low", Vector{-kInf, 1, -kInf, 2}}, {"high", Vector{kInf, kInf, 3, 6}}};
  const Vector x{0, std::log(3), 1, 0.5, 0.5, 0.5, -std::log(3)};
  const double e = std::exp(0.5);
  const double log_jacobian = std::log(0.25) + std::log(3.0 / 16) + 1 + 0.5 + 0.5 + std::log(4 * 3.0 / 16);
  for (Options options : cpu_strategies()) {
    CAPTURE(describe(options));
    const Model model = bound(text, data, options);
    Vector values(7);
    Workspace(model).constrain(x, values);
    CHECK(discrepancy(values, Vector{0.5, 1.25, 1.25 - std::exp(1), 0.5, 1 + e, 3 - e, 3}, 1e-15) == "");
    CHECK(discrepancy(model.unconstrain(model.constrain(x)), x, 1e-14) == "");
    Caller caller(model);
    CHECK(discrepancy(caller.value(x), Vector{0.5 + log_jacobian}, 1e-15) == "");
    CHECK(discrepancy(caller.gradient(x), Vector{0.25 - 0.5, -0.5, 1, 0, 1, 1, 0.5}, 1e-15) == "");
    options.jacobian = false;
    CHECK(Caller(bound(text, data, options)).gradient(x) == Vector{0.25, 0, 0, 0, 0, 0, 0});
  }
  CHECK(std::isnan(
      Caller(bound("data a\nparam(lower=a, upper=0) b\noutput f = b", {{"a", 1}}, {.jacobian = false})).value({0})[0]));
}

TEST_CASE("a constrained value stays within its bounds, and its logarithm holds where it has underflowed") {
  const Model interval = bound("param(lower=0.1, upper=0.3) p\noutput p");
  CHECK(interval.constrain(Vector{800}).at("p").values == Vector{0.3});
  CHECK(interval.constrain(Vector{-800}).at("p").values == Vector{0.1});
  const Options plain{.strategy = Strategy::Loops, .jacobian = false};
  const auto at = [&](const std::string& text, const Vector& x) { return Caller(bound(text, {}, plain)).value(x)[0]; };
  CHECK(at("param(lower=0) s\noutput f = log(s)", {-900}) == -900);
  CHECK(at("param(lower=0, upper=1) p\noutput f = log(1 - p) + bernoulli_lpmf(0, p)", {900}) == -1800);
  CHECK_THAT(at("param(simplex) w[2]\noutput f = log(w)[1]", {1000}),
             Catch::Matchers::WithinRel(-1000 * std::sqrt(2), 1e-15));
  CHECK_THAT(at("param(cholesky_factor_corr) L[2, 2]\noutput f = log(L[1, 1])", {900}),
             Catch::Matchers::WithinRel(std::log(2) - 900, 1e-15));
  CHECK(at("param(unit_vector) u[2]\noutput f = u[0]", {3e200, 4e200}) == 0.6);
}

TEST_CASE("a parameter by columns has Stan's order in the flat vector, and goes by rows everywhere else") {
  for (const char* constraint : {"by_columns", "by_columns, lower=-inf"}) {
    const Model model = bound(fmt::format("param s\nparam({}) B[2, 3]\noutput f = B[0, 1]\noutput B", constraint));
    const Vector x{9, 1, 4, 2, 5, 3, 6};
    const Data point{{"s", 9}, {"B", Array(2, 3, {1, 2, 3, 4, 5, 6})}};
    CHECK(model.flatten(point) == x);
    CHECK(model.unconstrain(point) == x);
    CHECK(model.constrain(x).at("B").values == point.at("B").values);
    CHECK(Caller(model).value(x, 1) == point.at("B").values);
    CHECK(Caller(model).gradient(x) == Vector{0, 0, 0, 1, 0, 0, 0});
    CHECK(model.parameters()[1].element_name(2) == "B[0, 1]");
    CHECK(model.constrained_parameters()[1].element_name(2) == "B[0, 2]");
    CHECK(model.outputs().size() == 2);
    CHECK_THROWS_WITH(Workspace(model).prepare(Mode::Value, 2), ContainsSubstring("there is no output 2"));
  }
}

TEST_CASE("a value that breaks its constraint is named") {
  const auto fault = [](const std::string& declaration, const Array& value) -> std::string {
    try {
      bound("param" + declaration + "\noutput f = 0").unconstrain({{"v", value}});
    } catch (const Error& error) {
      return error.what();
    }
    return "accepted";
  };
  CHECK(fault("(lower=0) v[2]", Vector{1, 0}) == "parameter v[1] is 0, but must be finite and above 0");
  CHECK(fault("(lower=0, upper=1) v", 2) == "parameter v is 2, but must be strictly between 0 and 1");
  CHECK(fault("(simplex) v[2, 2]", Array(2, 2, {0.5, 0.5, 0.5, 0.75})) ==
        "parameter v[1] is simplex, so it must sum to 1, but sums to 1.25");
  CHECK_THAT(fault("(ordered) v[2]", Vector{1, 1}), ContainsSubstring("must be increasing"));
  CHECK_THAT(fault("(positive_ordered) v[2]", Vector{-1, 1}), ContainsSubstring("must be positive"));
  CHECK_THAT(fault("(sum_to_zero) v[2]", Vector{1, 1}), ContainsSubstring("must sum to 0"));
  CHECK_THAT(fault("(unit_vector) v[2]", Vector{1, 1}), ContainsSubstring("must have length 1"));
  CHECK_THAT(fault("(cholesky_factor_corr) v[2, 2]", Array(2, 2, {0.6, 0.8, 0, 1})),
             ContainsSubstring("lower triangular"));
  CHECK_THAT(fault("(simplex) v[3]", Vector{0.5, 0.5}), ContainsSubstring("has 2 elements, but needs 3"));
  CHECK_THROWS_WITH(bound("param(simplex) v[K]\noutput v", {{"K", 0}}), ContainsSubstring("cannot be empty"));
}

TEST_CASE("a built program with constraints is written as text") {
  Builder builder;
  const Value a = builder.param("a", {}, {.lower = 0});
  const Value w = builder.param("w", {Size("K")}, {Constraint::Kind::Simplex});
  const Value b = builder.param("b", {2, 3}, {.lower = -1, .upper = a + 1, .by_columns = true});
  const Value total = sum(b);
  builder.output("f", sum(w) + total);
  const std::string text = builder.build().to_text();
  CHECK(text ==
        "param(lower=0) a\nparam(simplex) w[K]\nv1 = a + 1\nparam(lower=(-1), upper=v1, by_columns) b[2, 3]\n"
        "v2 = sum(b)\nv3 = sum(w)\nv4 = v3 + v2\noutput f = v4\n");
}

}  // namespace
}  // namespace vecfuse::test
