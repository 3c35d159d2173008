// The cross-check stops a wrong row, and lets right ones through however badly the model is scaled.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "bench/harness/rows.hpp"
#include "bench/run.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folder.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/host.hpp"

using namespace vecfuse;
using namespace vecfuse::bench;

namespace {

struct Outcome {
  Checks checks;
  std::string out;
  std::string err;
};

/// Runs as fusebench does, with `change` made to the last benchmark.
Outcome run_changed(const Settings& settings, const std::function<void(Benchmark&)>& change) {
  BenchmarkList benchmarks = schedule(settings);
  benchmarks.back() = [make = benchmarks.back(), change] {
    Benchmark benchmark = make();
    change(benchmark);
    return benchmark;
  };
  std::ostringstream out;
  std::ostringstream err;
  const Checks checks = run(benchmarks, settings, {out, err});
  return {checks, out.str(), err.str()};
}

using Fault = std::function<void(const CallArguments&, Result&)>;

Outcome run_with_fault(const Settings& settings, const Fault& fault) {
  return run_changed(settings, [&](Benchmark& benchmark) {
    Function& function = benchmark.implementations.back().function;
    function = [right = function, fault](const CallArguments& call) {
      Result result = right(call);
      fault(call, result);
      return result;
    };
  });
}

void check_caught(const Outcome& outcome, const std::string& message) {
  CHECK(outcome.checks == Checks::Failed);
  CHECK_THAT(outcome.err, ContainsSubstring(message));
  CHECK_THAT(outcome.out, ContainsSubstring("FAILED"));
  CHECK_THAT(outcome.out, !ContainsSubstring("/call"));
}

void check_passed(const Outcome& outcome) {
  CHECK(outcome.err.empty());
  CHECK(outcome.checks == Checks::Passed);
}

Settings chain(Mode mode) { return {.sizes = {37}, .rows = {"arena", "fused"}, .modes = {mode}, .min_time = 1e-3}; }

Settings workload(const std::string& name, Mode mode) {
  return {.sizes = {200}, .workloads = {name}, .rows = {"loops"}, .modes = {mode}, .min_time = 1e-3};
}

/// Multiplies the result that is particular to the mode.
Fault scale(Mode mode, double factor) {
  return [=](const CallArguments& call, Result& result) {
    double& derivative = mode == Mode::Jvp ? result.slope : call.out.back();
    (mode == Mode::Value ? result.value : derivative) *= factor;
  };
}

}  // namespace

TEST_CASE("a planted mismatch or NaN in the chain stops the run") {
  const Mode mode = GENERATE(Mode::Value, Mode::Gradient, Mode::Jvp);
  CAPTURE(mode_name(mode));
  const std::string row = fmt::format("{0}/fused: {0}", mode_name(mode));
  check_passed(run_with_fault(chain(mode), scale(mode, 1 + 1e-14)));
  check_caught(run_with_fault(chain(mode), scale(mode, mode == Mode::Jvp ? 1 + 1e-9 : 1 + 3e-12)), row);
  check_caught(run_with_fault(chain(mode), scale(mode, NAN)), row);
}

TEST_CASE("a row in single precision has wider tolerances, which still catch an error") {
  const double factor = GENERATE(1 + 1e-6, 1.01);
  for (const Settings& settings : {chain(Mode::Gradient), workload("logistic", Mode::Gradient)}) {
    const Outcome outcome = run_changed(settings, [&](Benchmark& benchmark) {
      Implementation& row = benchmark.implementations.back();
      row.info.precision = Precision::F32;
      row.function = [right = row.function, factor](const CallArguments& call) {
        const Result result = right(call);
        for (double& entry : call.out) entry *= factor;
        return result;
      };
    });
    CHECK(outcome.checks == (factor < 1.01 ? Checks::Passed : Checks::Failed));
  }
}

TEST_CASE_METHOD(Folder, "an ode passes at ordinary tolerances, and a wrong derivative of it does not") {
  file("m.vf",
       "param a[4]\nfunction rate(t, y) = [(2 * a[0] - a[1] * y[1]) * y[0], (a[2] * y[0] - 2 * a[3]) * y[1]]\n"
       "output lp = sum(log(ode(rate, [3, 1], 0, [2, 7, 12], rtol=1e-6, atol=1e-6))^2)");
  for (const Mode mode : {Mode::Value, Mode::Gradient, Mode::Jvp, Mode::Hvp}) {
    CAPTURE(mode_name(mode));
    Settings settings{.rows = {"fused"}, .modes = {mode}, .min_time = 1e-3};
    settings.model = path() / "m.vf";
    check_passed(run_with_fault(settings, scale(mode, 1)));
    check_caught(run_with_fault(settings, scale(mode, 1.01)), fmt::format("{}/fused", mode_name(mode)));
  }
}

TEST_CASE_METHOD(Folder, "a mode for which a host function has no rule is left out") {
  file("m.vf", "param a\noutput lp = cube(a)");
  Settings settings{.rows = {"fused"}, .min_time = 1e-3};
  settings.model = path() / "m.vf";
  const auto run_with_slope = [&](double factor) {
    register_function("cube",
                      {.value = [](HostInputs x, HostOutput y) { y[0] = x[0][0] * x[0][0] * x[0][0]; },
                       .jvp = [factor](HostInputs x, HostInput, HostInputs tangents,
                                       HostOutput slope) { slope[0] = factor * x[0][0] * x[0][0] * tangents[0][0]; }});
    return run_changed(settings, [](Benchmark&) {});
  };
  const Outcome outcome = run_with_slope(3);
  check_passed(outcome);
  CHECK_THAT(outcome.out,
             ContainsSubstring("gradient is left out") && ContainsSubstring("the vjp of host function 'cube'"));
  check_caught(run_with_slope(3.01), "jvp/fused: slope against finite difference");
  unregister_function("cube");
}

TEST_CASE("a gradient that is not written does not pass with another row's") {
  check_caught(run_changed(chain(Mode::Gradient),
                           [](Benchmark& benchmark) {
                             benchmark.implementations.back().function =
                                 [reference = benchmark.reference](const CallArguments& call) {
                                   return Result{reference(call, Precision::F64).value.value};
                                 };
                           }),
               "gradient/fused: gradient, entry 0: got nan");
}

TEST_CASE("a row that remembers its first result is caught") {
  std::optional<Result> first;
  const Fault stale = [&](const CallArguments&, Result& result) { result = *(first = first.value_or(result)); };
  check_caught(run_with_fault(chain(Mode::Value), stale), "value/fused");
}

TEST_CASE_METHOD(Folder, "a failure late in a sweep leaves no timings and no file") {
  Settings settings = chain(Mode::Value);
  settings.sizes = {5, 9};
  settings.json = path() / "run.json";
  check_caught(run_with_fault(settings, scale(Mode::Value, 2)), "value/fused");
  CHECK(std::filesystem::is_empty(path()));
}

TEST_CASE("a planted error in a model stops the run") {
  const std::string name = GENERATE("radon", "logistic", "poisson", "mixture");
  const Mode mode = GENERATE(Mode::Value, Mode::Gradient, Mode::Jvp, Mode::Hvp);
  CAPTURE(name, mode_name(mode));
  const std::string row = fmt::format("{0}/loops: {0}", mode_name(mode));
  check_caught(run_with_fault(workload(name, mode), scale(mode, 1 + 1e-6)), row);
  check_caught(run_with_fault(workload(name, mode), scale(mode, NAN)), row);
}

TEST_CASE("finite differences catch a wrong derivative on which all strategies agree") {
  const Mode mode = GENERATE(Mode::Gradient, Mode::Jvp, Mode::Hvp);
  CAPTURE(mode_name(mode));
  constexpr double factor = 1.001;
  const Outcome outcome = run_changed(workload("logistic", mode), [](Benchmark& benchmark) {
    benchmark.reference = [right = benchmark.reference](const CallArguments& call, Precision precision) {
      Reference reference = right(call, precision);
      for (Expected& entry : reference.gradient) entry.value *= factor;
      for (Expected& entry : reference.hvp) entry.value *= factor;
      reference.slope.value *= factor;
      return reference;
    };
    Function& function = benchmark.implementations.back().function;
    function = [right = function](const CallArguments& call) {
      Result result = right(call);
      for (double& entry : call.out) entry *= factor;
      result.slope *= factor;
      return result;
    };
  });
  check_caught(outcome, "against finite difference");
}

TEST_CASE_METHOD(Folder, "awkward models raise no false alarm") {
  const auto [objective, a, b, has_difference] = GENERATE(table<std::string, double, double, bool>({
      {"sum(normal_lpdf(1e8 + y, a + b * x, 1e-3))", 1e8, 0.5, false},       // Residuals that have lost most digits.
      {"sum(bernoulli_logit_lpmf(y > 0, a + 1e6 * b * x))", 0, 1e-6, true},  // A feature narrower than most steps.
      {"sum((y - a)^2) + sum((x - b)^2)", 0, 0, true},                       // The optimum, where the gradient cancels.
      {"sum(abs(y - a)) + sum(max(x, b))", 0.3, 0.1, false},                 // On kinks.
      {"max(a, 0.5) + b^2", 0.5, 0.1, false},               // On a kink whose slope is that of one side.
      {"sum(select(x > b, a * y, 0))", 2, 0.1, false},      // On a step.
      {"sum(a * y) + 1e12 * b^2 + 1e15", 0.5, 0.5, true},   // A constant that swamps the rest.
      {"sum(x^2 * log(a)) + sqrt(b)", 1e-12, 1e-9, false},  // Nearer to a pole than any step.
      {"sum(exp(40 * a * x) * b)", 9, -3, true},            // Huge.
  }));
  CAPTURE(objective);
  const Outcome outcome =
      run_changed({.model = file("m.vf", "data x[N], y[N]\nparam a, b\noutput f = " + objective),
                   .data = {file("d.json", R"({"x": [0.1, -0.7, 0.9, -0.3, 0.6, -0.2, 0.4, -1.1, 0.3],
                                   "y": [0.3, 1.7, -0.9, -0.4, 0.2, -1.3, 0.8, -0.1, -0.3]})")},
                   .point = file("x.json", fmt::format(R"({{"a": {}, "b": {}}})", a, b)),
                   .check_only = true},
                  [](Benchmark&) {});
  CHECK(outcome.err.empty());
  CHECK(outcome.checks == (has_difference ? Checks::Passed : Checks::Inconclusive));
}

TEST_CASE("a row that cannot run is left out with one note, unless it was asked for") {
  const auto make = [](const std::string& row, Mode mode) {
    if (row == "opencl") throw Error(Error::Kind::Unavailable, "no device");
    return std::vector{Implementation{{row, mode}}};
  };
  Lineup lineup{{"opencl", "arena"}, {Mode::Value, Mode::Gradient}};
  Benchmark benchmark;
  enter(benchmark, lineup, make);
  CHECK(benchmark.implementations.size() == 2);
  CHECK(benchmark.notes == std::vector<std::string>{"opencl is left out: no device"});

  lineup.asked_for = true;
  CHECK_THROWS_WITH(enter(benchmark, lineup, make), "no device");
}
