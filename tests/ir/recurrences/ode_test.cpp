// Differential equations against their solutions in closed form.

#include <cmath>

#include "ir/runtime/failure_log.hpp"
#include "tests/ir/recurrences/same_function.hpp"

namespace vecfuse::test {
namespace {

constexpr double kTolerance = 1e-8;
const std::string kTight = ", rtol=1e-11, atol=1e-12)\n";
const std::string kOutputs = "output f = sum(sin(y))\noutput y";

Data at_times(Vector times) { return {{"ts", std::move(times)}}; }

void check_solution(const std::string& head, const std::string& solved, const std::string& closed, const Data& data) {
  check_same_function(parse(head + solved + kTight + kOutputs), parse(head + closed + "\n" + kOutputs), data,
                      kTolerance);
}

TEST_CASE("logistic growth, with a scalar state") {
  for (const Vector& times : {Vector{}, Vector{0}, Vector{0, 0.5, 0.5, 3, 7}}) {
    check_solution("data ts[T]\nparam r, u\n",
                   "function rate(t, y) = r * y * (1 - y)\ny = ode(rate, logistic(u), 0, ts",
                   "y = logistic(u + r * ts)", at_times(times));
  }
}

TEST_CASE("an oscillator, with a rate that depends on the time") {
  check_solution(
      "data ts[T]\nparam a, b, c\nw = 2 + c\n",
      "function rate(t, y, k) = [y[1], -k * y[0], 2 * t * a]\ny = ode(rate, [a, b * w, 1], 0, ts, args=(w^2)",
      "y = stack(a * cos(w * ts) + b * sin(w * ts), w * (b * cos(w * ts) - a * sin(w * ts)), 1 + a * ts^2, axis=1)",
      at_times({0.3, 1, 4}));
}

TEST_CASE("a state of any shape, with few parameters or many") {
  for (const int count : {0, 2, 9, 40}) {
    CAPTURE(count);
    Data data = at_times({0.5, 1});
    data["M"] = count;
    check_solution("data ts[T]\nparam k[M], start[2, M], s\n",
                   "function rate(t, y) = (s - k) * y\ny = ode(rate, start, 0, ts",
                   "y = start * exp((s - k) * ts[:, None, None])", data);
  }
}

TEST_CASE("the times may depend on parameters") {
  check_solution("data ts[T]\nparam a, lag, scale\ntimes = 1 + ts * exp(scale)\n",
                 "function rate(t, y) = [a * t * y[0], 1]\ny = ode(rate, [2, 0], lag, times",
                 "y = stack(2 * exp(a * (times^2 - lag^2) / 2), times - lag, axis=1)", at_times({0, 0.25, 0.5}));
}

TEST_CASE("a scan of solves gives doses") {
  const std::string head = "data ts[T]\nparam k, dose\nfunction rate(t, y) = -exp(k) * y\n";
  const std::string rest = "y = scan(step, 0, ts[:-1], ts[1:])\n" + kOutputs;
  check_same_function(parse(head + "function step(y, from, to) = ode(rate, y + dose, from, to" + kTight + rest),
                      parse(head + "function step(y, from, to) = (y + dose) * exp(-exp(k) * (to - from))\n" + rest),
                      at_times({0, 1, 1.5, 4}), kTolerance);
}

TEST_CASE("a rate that jumps is still under error control") {
  check_solution("data ts[T]\nparam a\n", "function rate(t, y) = select(t > 1, a, 0) - y\ny = ode(rate, 0, 0, ts",
                 "y = select(ts > 1, a * (1 - exp(1 - ts)), 0)", at_times({0.5, 2, 3}));
}

TEST_CASE("the error follows the tolerance") {
  double before = 1;
  for (const std::string tolerance : {"1e-4", "1e-7", "1e-10"}) {
    const Program program =
        parse(fmt::format("param w\nfunction rate(t, y) = [y[1], -w * w * y[0]]\noutput f = ode(rate, [1, 0], 0, 10, "
                          "rtol={0}, atol={0})[0]",
                          tolerance));
    const double error = std::abs(on_arena(program, {}).gradient({2})[0] + 10 * std::sin(20));
    CHECK(error < 100 * std::stod(tolerance));
    CHECK(error < before / 100);
    before = error;
  }
}

TEST_CASE("a solve that fails gives NaN from there on, and a cause") {
  const auto [rate, times, cause] = GENERATE(table<std::string, Vector, std::string>({
      {"a * y * y", {0.5, 2, 3}, "no step from the time 1 meets the tolerance"},
      {"select(t < 0.6, 0, -1e9 * a * (y - 2))", {0.5, 2, 3}, "max_steps=5000 took it from the time 0.5 only to 0.6"},
      {"a * y", {0.5, 0.25, 3}, "0.25 follows 0.5"},
      {"a * y", {0.5, HUGE_VAL, 3}, "must be finite"},
      {"sqrt(-a * y)", {0, 1, 3}, "not finite at the first time"},
  }));
  const Program program =
      parse("data ts[T]\nparam a\nfunction rate(t, y) = " + rate + "\noutput y = ode(rate, 1, 0, ts, max_steps=5000)");
  for (const Options& options : cpu_strategies()) {
    Caller caller(Compiled(program, options).bind(at_times(times)));
    const ir::FailureLog log;
    const Vector y = caller.value({1});
    CHECK((std::isfinite(y[0]) && std::isnan(y[1]) && std::isnan(y[2])));
    REQUIRE(log.entries().size() == 1);
    CHECK(log.entries()[0].line == 4);
    CHECK_THAT(log.entries()[0].cause, ContainsSubstring(cause));
  }
}

TEST_CASE("a failed solve in a branch that is not taken adds nothing") {
  check_same_function(
      parse("param a\nfunction rate(t, y) = y * y + a\noutput f = select(a > 5, ode(rate, 2, 0, 9), a^3)"),
      parse("param a\noutput f = a^3"), {}, 1e-14);
}

TEST_CASE("a wrong ode is refused with its cause") {
  const auto [text, phrase] = GENERATE(table<std::string, std::string>({
      {"ode(rate, 1, ts)", "expected ode(rate, y0, t0, times)"},
      {"ode(rate, (1, 2), 0, ts)", "written in square brackets"},
      {"ode(rate, 1, ts, ts)", "the first time of ode must be a scalar"},
      {"ode(rate, 1, 0, ts[:, None])", "must be a vector or a scalar"},
      {"ode(rate, 1, 0, ts, args=(a))", "the time and the state, and then 1 from args, but it takes 2 arguments"},
      {"ode(pair, [1, 2, 3], 0, ts)", "the rate is a vector of size 2, but the state starts as a vector of size 3"},
      {"ode(two, 1, 0, ts)", "the rate must be one value"},
      {"ode(rate, 1, 0, ts, rtol=0)", "rtol is 0"},
      {"ode(rate, 1, 0, ts, atol=0)", "atol is 0"},
      {"ode(rate, 1, 0, ts, max_steps=0)", "max_steps is 0"},
      {"ode(rate, 1, 0, ts, rtol=a)", "expected a number"},
  }));
  CHECK_THROWS_WITH(parse("data ts[T]\nparam a\nfunction rate(t, y) = a * y\nfunction pair(t, y) = [t, t]\n"
                          "function two(t, y) = t, y\noutput f = " +
                          text),
                    ContainsSubstring(phrase));
}

}  // namespace
}  // namespace vecfuse::test
