// Each rewrite at bind: that it is applied where it should be and nowhere else, and that it changes no answer.

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/ir/specialise/rewritten.hpp"
#include "tests/support/chosen.hpp"

namespace vecfuse::test {
namespace {

using Catch::Contains;

constexpr std::size_t kRows = 600;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

const char* const kDeclarations = R"(
data  x[N], y[N], w[N], hit[N], count[N], level[N], zeros[N], twos[N], X[N, K], Wide[N, L], Few[N, K], Zeros[N, K], off
index g[N] into J
index h[N] into H
index region[N] into R
index gappy[N] into Gappy
index some[M] into N
param a, b, c, s, u[J], v[J], t[H], r[R], gap[Gappy], beta[K], wide[L]
sigma = exp(s)
output f = )";

Data sample_data() {
  Random random(5);
  const Vector g = random.indices(kRows, 6);
  Vector region = g;
  Vector gappy = g;
  for (double& entry : region) entry = std::floor(entry / 2);
  for (double& entry : gappy) entry *= 2;
  return {{"x", random.vector(kRows, -1, 1)},
          {"y", random.vector(kRows, -2, 3)},
          {"w", random.vector(kRows, 0.5, 2)},
          {"hit", random.indices(kRows, 2)},
          {"count", random.indices(kRows, 4)},
          {"level", random.indices(kRows, 3)},
          {"zeros", Vector(kRows, 0)},
          {"twos", Vector(kRows, 2)},
          {"X", Array(kRows, 3, random.vector(3 * kRows, -1, 1))},
          {"Wide", Array(kRows, 21, random.vector(21 * kRows, -1, 1))},
          {"Few", Array(kRows, 3, random.indices(3 * kRows, 2))},
          {"Zeros", Array(kRows, 3, Vector(3 * kRows, 0))},
          {"off", 0.0},
          {"g", g},
          {"h", random.indices(kRows, 4)},
          {"region", region},
          {"gappy", gappy},
          {"some", random.indices(400, kRows)},
          {"J", 6.0},
          {"H", 4.0},
          {"R", 3.0},
          {"Gappy", 11.0}};
}

Program objective(const std::string& text) { return parse(kDeclarations + text); }

void check(const std::string& text, const std::string& expected, const Data& data = sample_data()) {
  CAPTURE(text);
  const Program program = objective(text);
  CHECK_THAT(rewrites_of(program, data), Contains(expected));
  const Vector x = seeded_point(program, data);
  check_every_mode(program, data, {Strategy::Loops}, x);
  CHECK(discrepancy(Caller(Compiled(program, fastest()).bind(data)).gradient(x), on_arena(program, data).gradient(x),
                    1e-12) == "");
}

TEST_CASE("a sum of squares becomes a QR factor however it is spelt") {
  for (const char* text :
       {"sum(normal_lpdf(y, a + b * x, sigma))", "sum((y - a - b * x)^2)", "dot(b * x + a - y, b * x + a - y) / sigma",
        "mean((y - (x * b + a))^2)", "sum(-0.5 * ((y - a - b * x) / sigma)^2 - s - 0.9)",
        "sum(-0.5 * (y - a - b * x) * (y - a - b * x) / (sigma * sigma))", "sum(w * (y - a - b * x) * (y - a - b * x))",
        "sum(w * normal_lpdf(y, a + b * x, sigma))", "sum(normal_lpdf(y, a + b * x, w))",
        "sum(normal_lpdf(y, a + b * x, sigma * w))", "sum(lognormal_lpdf(w, a + b * x, sigma))",
        "sum(normal_lpdf(y, a * (x - b), sigma))", "sum(normal_lpdf(y, (a + exp(b) * x) / w, sigma))",
        "log(sum((y - a - b * x)^2))", "sum(normal_lpdf(y, select(hit, a, b * x), sigma))"}) {
    check(text, "a sum of squares over 600 rows became a QR factor of 3");
  }
}

TEST_CASE("linearity is followed through matrices, slices, gathers, running sums and concatenations") {
  check("sum(normal_lpdf(y, a + X @ beta, sigma))", "QR factor of 5");
  check("sum(normal_lpdf(y, Wide @ wide + w * (X @ (a * beta)), sigma))", "QR factor of 25");
  check("sum(normal_lpdf(y[2:], a + b * y[1:-1] + c * y[:-2], sigma))", "598 rows became a QR factor of 4");
  check("sum(normal_lpdf((y - X @ beta)[1:], c * (y - X @ beta)[:-1], sigma))", "599 rows became a QR factor of 8");
  check("sum(normal_lpdf((y - u[g] - b * x)[1:], 0, sigma))", "599 rows became a QR factor of 8, in 6 groups");
  check("sum(normal_lpdf(y[some], (a + X @ beta)[some], sigma))", "400 rows became a QR factor of 5");
  check("sum(normal_lpdf(y, cumsum(a + b * x + X @ beta), 100))", "QR factor of 6");
  check("sum(normal_lpdf(y, concat(a, b * x[1:]), sigma))", "QR factor of 3");
  check("sum(normal_lpdf(y, cumsum(u)[g] * x, sigma))", "in 6 groups");
}

TEST_CASE("groups keep a few rows each") {
  check("sum(normal_lpdf(y, a + u[g] + X @ beta, sigma))", "QR factor of 10, in 6 groups");
  check("sum(normal_lpdf(y, u[g] + v[g] * x + Wide @ wide, sigma))", "QR factor of 34, in 6 groups");
  check("sum(normal_lpdf(y, u[g] + r[region] * x, sigma))", "in 6 groups");
  check("sum(normal_lpdf(y, u[g] * t[h] + b * x, sigma))", "in 24 groups");
  check("sum(normal_lpdf(y, gap[gappy], sigma))", "in 6 groups");
  check("sum(normal_lpdf(y, u[g] + X @ beta, exp(v[g])))", "QR factor of 30, in 6 groups; 600 rows merged into 6");
  check("sum(normal_lpdf(y, a + b * x, exp(s + c * hit)))", "in 2 groups");
}

TEST_CASE("equal rows are merged") {
  check("sum(bernoulli_logit_lpmf(hit, u[g] + b * level))", "600 rows merged into 18");
  check("sum(w * bernoulli_lpmf(hit, logistic(Few @ beta)))", "600 rows merged into 8");
  check("sum(poisson_log_lpmf(count, u[g] + t[h]))", "600 rows merged into 24");
  check("sum(w * poisson_lpmf(count, exp(log(w) + a + u[g] + b * level)))", "600 rows merged into 18");
  check("sum(poisson_log_lpmf(1000 * count, u[g] + 7))", "600 rows merged into 24");
  check("sum(neg_binomial_2_log_lpmf(count, u[g], sigma))", "600 rows merged into 24");
  check("sum(exponential_lpdf(w, sigma + u[g]^2))", "600 rows merged into 6");
  check("sum(hit * u[g] - softplus(u[g]))", "600 rows merged into 6");
  check("sum(hit * u[g] - w * exp(u[g]))", "600 rows merged into 6");
  check("sum(poisson_log_lpmf(count, u[g] - x))", "600 rows merged into 6");
  check("sum(normal_lpdf(y, a + b * x, sigma * w))", "600 rows merged into 1");
  check("sum(normal_lpdf(y, a + b * x, (1 + s) / sqrt(w)))", "600 rows merged into 1");
  check("logsumexp(a * level + u[g])", "600 rows merged into 18");
  check("sum(softplus(scatter_add(tanh(a * level + u[g]) / 100, h)))", "600 rows merged into 72");
  check("sum(select(level == 0 and hit == 0, student_t_lpdf(y, 4, a * x, sigma), 0))", "that a condition leaves out");
}

TEST_CASE("a density with scalar parameters is summed over ordinary data without a loop") {
  for (const char* name : {"gamma_lpdf", "inv_gamma_lpdf", "beta_lpdf"}) {
    const Program program =
        parse(fmt::format("data y[N]\nparam a, b\neach = {}(y, exp(a), exp(b))\noutput f = sum(each)", name));
    Vector y = Random(5).vector(37, 0.05, 0.95);
    CHECK(rewrites_of(program, {{"y", y}}) == "a sum over 37 rows became a few sums of data");
    check_every_mode(program, {{"y", y}}, fastest(), {0.3, -0.2});
    const auto loops = [&](bool rewrite_data) {
      const ir::Plan plan = chosen_plan(program, {.rewrite_data = rewrite_data}, {{"y", y}});
      return std::ranges::count(plan.stages, ir::Stage::Kind::Loop, &ir::Stage::kind);
    };
    CHECK((loops(true) == 0 && loops(false) > 0));

    const Compiled compiled(program);
    for (const double entry : {0.5, 0.0, 1.0, -1.0, 1e-320, kInfinity, kNaN}) {
      y[3] = entry;
      Caller caller(compiled.bind({{"y", y}}));
      Caller arena = on_arena(program, {{"y", y}});
      for (const Vector& at : {Vector{0, 0}, {1, -1}, {1, 800}, {800, 1}, {-800, 1}, {1, kNaN}}) {
        CAPTURE(name, entry, at);
        CHECK(discrepancy(caller.value(at), arena.value(at), 1e-12) == "");
      }
    }
  }
}

TEST_CASE("constant data is folded") {
  check("sum(student_t_lpdf(y, 4, a * x, 1 + sigma * twos))", "'twos' is 2 in every row");
  check("sum(select(w > 0, cos(a * x), lgamma(b * x)))", "a condition holds in every row");
  check("sum(select(off, lgamma(b * x), cos(a * x)))", "a condition holds in no row");
  check("sum(sin(a * x + Zeros @ beta + b * zeros))", "a factor is 0 in every row");
  check("sum(normal_lpdf(y, (a + b * x) * (1 + Zeros @ beta), sigma))", "QR factor of 3");
}

TEST_CASE("nothing is rewritten where it would not pay, or could change an answer") {
  for (const char* text :
       {"sum(bernoulli_logit_lpmf(hit, a + b * x))", "sum(normal_lpdf(y, exp(a * x), sigma))",
        "sum(normal_lpdf(y, a, exp(b * x)))", "sum(y - a * hit)", "sum(normal_lpdf(y, Wide @ wide, exp(u[g])))",
        "sum(cumsum(exp(u[g])))", "max(exp(u[g]))", "sum(x * (y - a - b * x) * (y - a - b * x))",
        "select(sum((y - a - b * x)^2) < 1500.5, a, b)"}) {
    check(text, "none");
  }
  const Program program = objective("sum(normal_lpdf(y, a + b * x, sigma))");
  CHECK(rewrites_of(program, sample_data(), {.strategy = Strategy::Arena}) == "none");
  CHECK(rewrites_of(program, sample_data(), {.rewrite_data = false}) == "none");
  CHECK(rewrites_of(program, sample_data(), {.split = "M"}) == "none");
  CHECK(rewrites_of(objective("normal_lpdf(y, a + b * x, sigma)"), sample_data()) == "none");
}

TEST_CASE("data that cannot be squared stays as it is") {
  for (const double entry : {kNaN, kInfinity, 1e200, 1e-200}) {
    for (const char* name : {"x", "y", "w"}) {
      Data data = sample_data();
      data[name].values[17] = entry;
      if (entry < 1) std::ranges::fill(data[name].values, entry);
      if (entry < 1) data[name].values[3] = 2 * entry;
      CHECK(rewrites_of(objective("sum(w * (y - a - b * x)^2)"), data) == "none");
    }
  }
}

TEST_CASE("a basis function may have tiny tails") {
  check("sum(normal_lpdf(y, a + b * exp(-700 * x * x), sigma))", "QR factor of 3");
}

/// Whether the gradient's assumptions hold, so that a call is not done again.
bool runs_once(const Program& program, const Data& data, const Vector& x) {
  const auto compiled = std::make_shared<const api::CompiledProgram>(program, fastest());
  const api::ModelState model(compiled, data, {});
  api::EntryRunner runner = model.make_runner(Mode::Gradient, 0);
  double value = 0;
  Vector gradient(x.size());
  runner.run(x.data(), nullptr, std::array{&value, gradient.data()});
  return !runner.has_fallen_back();
}

TEST_CASE("ordinary calls do not fall back") {
  Data data = sample_data();
  for (std::size_t row = 0; row < kRows; ++row) {
    data["y"].values[row] *= 1e-12;
    if (data["hit"].values[row] == 0) data["x"].values[row] = kNaN;
  }
  for (const char* text : {"sum(select(hit, normal_lpdf(w, a + b * x + zeros * (c + s * x), 1), 0))",
                           "sum(normal_lpdf(y, 1e-12 * a, 1e-12 * sigma))", "sum((y - 1e-12 * a)^2 / exp(v[g] - 55))",
                           "sum(normal_lpdf(y, (1e-12 * u)[g], exp(v[g] - 28)))"}) {
    CAPTURE(text);
    check(text, "QR factor", data);
    CHECK(runs_once(objective(text), data, seeded_point(objective(text), data)));
  }
  const Program program = objective("sum(normal_lpdf(y, a, sigma))");
  CHECK_FALSE(runs_once(program, data, Vector(seeded_point(program, data).size(), kInfinity)));
}

TEST_CASE("rows under a mask may hold anything") {
  Data data = sample_data();
  for (std::size_t row = 0; row < kRows; ++row) {
    if (data["g"].values[row] == 3) data["hit"].values[row] = 0;
    if (data["hit"].values[row] == 0) data["y"].values[row] = data["w"].values[row] = kNaN;
  }
  check("sum(select(hit, normal_lpdf(y, u[g] + b * x, sigma * w), 0))", "in 5 groups", data);
  check("sum(select(hit, normal_lpdf(y, u[g], sigma), poisson_log_lpmf(count, a)))", "merged into 1,", data);
}

TEST_CASE("rows that differ in the sign of a zero are not equal") {
  Data data = sample_data();
  for (std::size_t row = 0; row < kRows; row += 3) data["zeros"].values[row] = -0.0;
  check("sum(normal_lpdf(y, select(b / zeros > 0, a, c), 1))", "in 2 groups", data);
  check("sum(exp(select(b / zeros > 0, a, c)))", "merged into 2", data);
}

TEST_CASE("infinite data does not make every call fall back") {
  Data data = sample_data();
  for (std::size_t row = 0; row < kRows; ++row) {
    if (data["hit"].values[row] == 0 && data["level"].values[row] == 0) data["zeros"].values[row] = -kInfinity;
  }
  const Program program = objective("sum(bernoulli_logit_lpmf(hit, u[g] + zeros))");
  CHECK(rewrites_of(program, data) == "600 rows merged into 18");  // Not 12, with a weight of 0 for an infinite term.
  const Vector x = seeded_point(program, data);
  CHECK(discrepancy(Caller(Compiled(program).bind(data)).gradient(x), on_arena(program, data).gradient(x), 1e-12) ==
        "");
}

TEST_CASE("outcomes are checked before they are added") {
  Data data = sample_data();
  const Program program = objective("sum(poisson_log_lpmf(count, u[g] + log(w)))");
  const Vector x = seeded_point(program, data);
  const auto value = [&] {
    CHECK(rewrites_of(program, data) == "600 rows merged into 6");
    return Caller(Compiled(program).bind(data)).value(x)[0];
  };
  SECTION("no events at no exposure") {
    for (std::size_t row = 0; row < kRows; ++row) {
      if (data["g"].values[row] == 2 || row % 7 == 0) data["count"].values[row] = data["w"].values[row] = 0;
    }
    CHECK(std::isfinite(value()));
    check_every_mode(program, data, fastest(), x);
  }
  SECTION("events at no exposure") {
    data["count"].values[0] = 1;
    data["w"].values[0] = 0;
    CHECK(value() == -kInfinity);
  }
  SECTION("two half counts") {
    data["g"].values[0] = data["g"].values[1];
    data["count"].values[0] = data["count"].values[1] = 0.5;
    CHECK(value() == -kInfinity);
  }
}

TEST_CASE("at extreme parameters a rewritten program gives what the written one does") {
  const Data data = sample_data();
  for (const char* text :
       {"sum(normal_lpdf(w, a + b * w * w, sigma))", "sum(normal_lpdf(y, gap[gappy] + b * x, sigma))",
        "sum(bernoulli_logit_lpmf(zeros + (level > 0), a + b * level))", "sum((count - 1) * exp(a + b * level))",
        "sum(poisson_log_lpmf(count, a + b * level + x))", "sum(select(level < 5, a * x, cos(s * x)) + b * zeros)",
        "sum(logistic(s + b * level)^2 / a)"}) {
    CAPTURE(text);
    const Program program = objective(text);
    REQUIRE(rewrites_of(program, data) != "none");
    Caller arena = on_arena(program, data);
    for (const Options& options : {Options{Strategy::Loops}, fastest()}) {
      Caller caller(Compiled(program, options).bind(data));
      Vector x = seeded_point(program, data);
      for (const std::size_t k : {0, 1, 3, 24}) {  // a, b, s, and an element of `gap` that no row reads.
        for (const double extreme : {kInfinity, -kInfinity, kNaN, 1e200, -400.0, 0.0}) {
          CAPTURE(describe(options), k, extreme);
          const double ordinary = std::exchange(x[k], extreme);
          const Vector expected = arena.value(x);
          CHECK(discrepancy(caller.value(x), expected, 1e-12) == "");
          if (std::isfinite(expected[0])) CHECK(discrepancy(caller.gradient(x), arena.gradient(x), 1e-12) == "");
          x[k] = ordinary;
        }
      }
    }
  }
}

TEST_CASE("the fallback finds the user's rows in an order that it can use") {
  const Program program = objective("sum(normal_lpdf(y[1:], a * y[:-1], sigma)) / 1e30 + sum(sin(u[g] * y))");
  const Data data = sample_data();
  REQUIRE_THAT(rewrites_of(program, data), Contains("QR factor"));
  Vector x = seeded_point(program, data);
  x[3] = -50;  // A scale whose reciprocal is too large to be moved out of a sum.
  check_every_mode(program, data, fastest(), x);
}

TEST_CASE("outputs by row keep the user's rows beside a rewritten objective") {
  const Program program = objective(
      "sum(normal_lpdf(y, u[g], sigma))\noutput by_row = normal_lpdf(y, u[g], sigma)\n"
      "output other = sum(cos(u[g] * x)) + N");
  const Data data = sample_data();
  const Vector x = seeded_point(program, data);
  Caller arena = on_arena(program, data);
  for (const Options& options : {Options{Strategy::Loops}, fastest()}) {
    Caller caller(Compiled(program, options).bind(data));
    for (const std::size_t output : {2, 0, 1})
      CHECK(discrepancy(caller.value(x, output), arena.value(x, output), 1e-12) == "");
  }
}

TEST_CASE("inputs that change keep only their own work from being rewritten") {
  const Program program =
      objective("off * sum(normal_lpdf(y, u[g] + b * x, sigma + off)) + sum(log(twos) * cos(v[g]))");
  Data data = sample_data();
  Options options = fastest();
  options.changing = {"off", "twos"};
  CHECK(rewrites_of(program, data, options) == "a sum of squares over 600 rows became a QR factor of 8, in 6 groups");
  Model model = Compiled(program, options).bind(data);
  Caller caller(model);
  const Vector x = seeded_point(program, data);
  for (const Data& replaced : {Data{{"off", 0.5}}, Data{{"twos", data["w"]}}, Data{{"off", 0.0}}}) {
    model.replace_data(replaced);
    for (const auto& [name, array] : replaced) data[name] = array;
    CHECK(discrepancy(caller.gradient(x), on_arena(program, data).gradient(x), 1e-12) == "");
  }
  for (const char* name : {"x", "y", "g"}) {
    options.changing = {name};
    CHECK_THAT(rewrites_of(program, data, options), !Contains("QR factor"));
  }
}

TEST_CASE("data sets of one kind share their code") {
  const Program program = parse(
      "data x[N], y[N]\nindex g[N] into J\nparam u[J], b\n"
      "output f = sum((y - u[g] - b * x)^2) + sum(softplus(u[g] * (x > 0)))");
  const auto compiled = std::make_shared<api::CompiledProgram>(program, Options{Strategy::Loops});
  const auto entry_for = [&](std::size_t rows, std::size_t groups) {
    Random random(rows);
    const Data data{{"x", random.vector(rows, -1, 1)},
                    {"y", random.vector(rows, -1, 1)},
                    {"g", random.indices(rows, groups)},
                    {"J", static_cast<double>(groups)}};
    return &api::ModelState(compiled, data, {}).entry_for(Mode::Gradient, 0);
  };
  CHECK(entry_for(500, 4)->rewritten != nullptr);
  CHECK(entry_for(500, 4) == entry_for(900, 7));
  CHECK(entry_for(500, 4) != entry_for(10, 4));
}

TEST_CASE("a sample of long data finds equal rows wherever they lie") {
  constexpr std::size_t kLong = 40'000;
  const Program program = parse("data x[N]\nparam b\noutput f = sum(sin(b * x))");
  const auto rewrites_with = [&](auto entry) {
    Vector x(kLong);
    for (std::size_t row = 0; row < kLong; ++row) x[row] = static_cast<double>(entry(row));
    return rewrites_of(program, {{"x", x}});
  };
  CHECK(rewrites_with([](std::size_t row) { return row / 2; }) == "40,000 rows merged into 20,000");
  CHECK(rewrites_with([](std::size_t row) { return row % (kLong / 2); }) == "40,000 rows merged into 20,000");
  CHECK(rewrites_with([](std::size_t row) { return row % (kLong / 2 + 1); }) == "none");
  CHECK(rewrites_with([](std::size_t row) { return row; }) == "none");
}

}  // namespace
}  // namespace vecfuse::test
