// A QR factor must be as accurate as the sum of squares that it replaces, also where the gradient nearly vanishes.

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/ir/specialise/rewritten.hpp"

namespace vecfuse::test {
namespace {

constexpr std::size_t kRows = 2000;
constexpr std::size_t kGroups = 4;

/// y = u[g] + b[0] x + b[1] z + noise, with the parameters in that order.
struct Regression {
  Regression(Vector coefficients, double noise, Vector first, Vector second)
      : truth(std::move(coefficients)), x(std::move(first)), z(std::move(second)) {
    Random random(3);
    g = random.indices(kRows, kGroups);
    y = random.vector(kRows, -noise, noise);
    for (std::size_t i = 0; i < kRows; ++i)
      y[i] += truth[static_cast<std::size_t>(g[i])] + truth[kGroups] * x[i] + truth[kGroups + 1] * z[i];
  }

  Data data() const { return {{"x", x}, {"y", y}, {"z", z}, {"g", g}, {"J", static_cast<double>(kGroups)}}; }

  /// The largest error of a gradient of the sum of squares. The residuals are summed without rounding.
  double error(const Vector& gradient, const Vector& at) const {
    std::vector<long double> exact(at.size());
    for (std::size_t i = 0; i < kRows; ++i) {
      const auto group = static_cast<std::size_t>(g[i]);
      const double p = at[kGroups] * x[i];
      const double q = at[kGroups + 1] * z[i];
      double high = 0;
      long double low = std::fma(at[kGroups], x[i], -p) + std::fma(at[kGroups + 1], z[i], -q);
      for (const double term : {at[group], p, q, -y[i]}) {
        const double total = high + term;
        low += std::abs(high) > std::abs(term) ? (high - total) + term : (term - total) + high;
        high = total;
      }
      const long double twice = 2 * (high + low);
      exact[group] += twice;
      exact[kGroups] += twice * x[i];
      exact[kGroups + 1] += twice * z[i];
    }
    double worst = 0;
    for (std::size_t k = 0; k < at.size(); ++k)
      worst = std::max(worst, static_cast<double>(std::abs(gradient[k] - exact[k])));
    return worst;
  }

  Vector truth, x, z, g, y;
};

const char* const kText =
    "data x[N], y[N], z[N]\nindex g[N] into J\nparam u[J], b[2]\n"
    "output f = sum((y - (u[g] + b[0] * x + b[1] * z))^2)";

void check_accuracy(const Regression& regression, double condition = 0) {
  const Program program = parse(kText);
  REQUIRE_THAT(rewrites_of(program, regression.data()), Catch::Contains("QR factor"));
  Caller rewritten(Compiled(program).bind(regression.data()));
  Caller plain(Compiled(program, {.rewrite_data = false}).bind(regression.data()));
  const Vector& truth = regression.truth;
  const Vector gradient = rewritten.gradient(truth);
  // Where columns are nearly parallel, as years are to an intercept, R's roundings grow with their condition number.
  const double of_factor =
      condition * std::numeric_limits<double>::epsilon() * std::sqrt(inner_product(gradient, gradient));
  CHECK(regression.error(gradient, truth) <= std::max(2 * regression.error(plain.gradient(truth), truth), of_factor));
  // Far from the mode both are within a few roundings of the largest slope.
  const Vector start = Random(1).vector(truth.size(), -1, 1);
  CHECK(discrepancy(rewritten.gradient(start), plain.gradient(start), 1e-13) == "");
}

Vector column(std::uint64_t seed, double low, double high) { return Random(seed).vector(kRows, low, high); }

TEST_CASE("a QR factor is as accurate at the mode as the rows are") {
  SECTION("ordinary data") { check_accuracy({{1, 2, 3, 4, 0.5, -2}, 1, column(1, -1, 1), column(2, -1, 1)}); }
  SECTION("a nearly perfect fit") { check_accuracy({{1, 2, 3, 4, 0.5, -2}, 1e-9, column(1, -1, 1), column(2, -1, 1)}); }
  SECTION("groups far apart") {
    check_accuracy({{7e11, 5, -3e10, 1e9, 0.5, -2}, 1, column(1, -1, 1), column(2, 0, 1)});
  }
  SECTION("years") { check_accuracy({{-50, -51, -49, -50, 0.03, 1}, 1, column(1, 1950, 2020), column(2, -1, 1)}, 200); }
  SECTION("columns in other units") {
    check_accuracy({{1, 2, 3, 4, 1e-12, 1e12}, 0.1, column(1, -1e12, 1e12), column(2, 0, 1e-12)});
  }
  SECTION("tiny data") { check_accuracy({{1e-30, 0, 3e-30, 0, 1e-30, 0}, 1e-31, column(1, -1, 1), column(2, -1, 1)}); }
}

TEST_CASE("rows that the first fit passes over still count") {
  constexpr std::size_t kLong = 20'000;
  constexpr std::size_t kPassedOver = 200;
  const Program program = parse("data X[N, 2], y[N]\nparam b[2]\noutput f = sum((y - X @ b)^2)");
  Vector entries(2 * kLong);
  Vector y = Random(1).vector(kLong, 0, 1);
  for (std::size_t row = 0; row < kLong; ++row) entries[2 * row + (row / 4 == kPassedOver / 4 ? 1 : 0)] = 1;
  for (std::size_t row = kPassedOver; row < kPassedOver + 4; ++row) y[row] += 1e12;
  const Data data{{"X", Array(kLong, 2, entries)}, {"y", y}};
  REQUIRE_THAT(rewrites_of(program, data), Catch::Contains("QR factor"));
  check_every_mode(program, data, {Strategy::Loops}, {0.25, 1e12});
  y[kPassedOver] = 1e200;
  CHECK(rewrites_of(program, {{"X", Array(kLong, 2, entries)}, {"y", y}}) == "none");
}

TEST_CASE("a QR factor serves at deficient rank") {
  const Program program = parse(kText);
  for (const Vector& second : {column(1, -1, 1), Vector(kRows, 3), column(2, 0, 0)}) {
    const Data data = Regression({1, 2, 3, 4, 0.5, -2}, 1, column(1, -1, 1), second).data();
    CHECK_THAT(rewrites_of(program, data), Catch::Contains("QR factor"));
    check_every_mode(program, data, {Strategy::Loops}, seeded_point(program, data));
  }
}

TEST_CASE("a fit that lies far out along nearly equal columns is no centre") {
  const Vector x = column(1, -1, 1);
  const Regression regression({0, 0, 0, 0, 1e6, -1e6}, 0.1, x, moved(x, column(2, -1, 1), 1e-6));
  CHECK(rewrites_of(parse(kText), regression.data()) == "none");

  const Data years = Regression({-1005, -1005, -1005, -1005, 0.5, 0}, 1, column(4, 2000, 2020), x).data();
  CHECK(rewrites_of(parse(kText), years) == "none");
  CHECK(rewrites_of(
            parse("data x[N], y[N]\nindex g[N] into J\nparam u[J], v[J]\noutput f = sum((y - u[g] - v[g] * x)^2)"),
            years) == "none");
}

TEST_CASE("a difference that cancels is not multiplied out") {
  const std::string declarations = "data x[N], y[N]\nindex g[N] into 2\nparam h, c, m, u[2]\noutput f = ";
  for (const double origin : {0.0, 2e3, 1.7e9, 1.7e12}) {
    const Data data{
        {"x", column(1, origin - 5, origin + 5)}, {"y", column(2, 0, 3)}, {"g", Random(2).indices(kRows, 2)}};
    for (const char* text :
         {"sum((y - (h - c * (x - m)^2))^2)", "sum((y - (u[g] - c * (x - m)^2))^2)", "sum((y - h - c * (x - m))^2)",
          "sum((y - h - (x - m) / c)^2)", "sum(normal_lpdf(y, h - c * (x - m)^2, exp(u[g])))"}) {
      CAPTURE(origin, text);
      const Program program = parse(declarations + text);
      if (origin > 0) CHECK_THAT(rewrites_of(program, data), !Catch::Contains("QR factor"));
      check_every_mode(program, data, {Strategy::Loops}, {1, 0.3, origin + 0.1, 0.5, 0.7}, 1e-13);
    }
  }
}

TEST_CASE("columns that differ only in their last digits stay as they are") {
  const Regression regression({0, 0, 0, 0, 1e-12, 0}, 1, column(1, 1.7e12, 1.7e12 + 10), column(2, -1, 1));
  CHECK(rewrites_of(parse(kText), regression.data()) == "none");
}

TEST_CASE("a sum of coefficients keeps its remainder") {
  const Program program = parse("data y[N]\nindex g[N] into 2\nparam mu, u[2]\noutput f = sum((y - mu - u[g])^2)");
  const Data data{{"y", column(1, 100, 101)}, {"g", Random(2).indices(kRows, 2)}};
  REQUIRE_THAT(rewrites_of(program, data), Catch::Contains("QR factor"));
  check_every_mode(program, data, {Strategy::Loops}, {100, 0.49, 0.51}, 2e-14);
}

TEST_CASE("a linear sum is merged about its mean") {
  const Program program = parse("data y[N]\nindex g[N] into 2\nparam mu, u[2]\noutput f = sum(y - mu - u[g])");
  const Data data{{"y", column(1, 1e9, 1e9 + 1)}, {"g", Random(2).indices(kRows, 2)}};
  REQUIRE(rewrites_of(program, data) == "2,000 rows merged into 2");
  check_every_mode(program, data, {Strategy::Loops}, {1e9, 0.49, 0.51});
}

TEST_CASE("terms are regrouped only where that loses nothing") {
  // As written, y - mu is exact. The coefficient mu + u[g] would be rounded.
  const Program program = parse("data y[N]\nindex g[N] into J\nparam mu, u[J]\noutput f = sum((y - mu - u[g])^2)");
  for (const double offset : {10.0, 1e9}) {
    const Data data{{"y", column(1, offset, offset + 1)}, {"g", Random(2).indices(kRows, 2)}, {"J", 2.0}};
    CHECK((rewrites_of(program, data) == "none") == (offset > 10));
    check_every_mode(program, data, {Strategy::Loops}, {offset, 0.1, 0.7});
  }
}

}  // namespace
}  // namespace vecfuse::test
