#include <cmath>

#include "tests/ir/recurrences/same_function.hpp"
#include "tests/support/chosen.hpp"

namespace vecfuse::test {
namespace {

constexpr double kTolerance = 1e-11;

Data series(std::size_t steps) { return {{"y", Random(steps).vector(steps, -1, 1)}}; }

std::vector<const ir::Plan*> bodies(const ir::Plan& plan) {
  std::vector<const ir::Plan*> found;
  for (const ir::Stage& stage : plan.stages)
    if (stage.body) found.push_back(stage.body.get());
  return found;
}

bool has_op(const ir::Plan& plan, ir::Op op) { return std::ranges::count(plan.program.nodes, op, &ir::Node::op) > 0; }

const std::string kAutoregression =
    "data y[T]\nparam a, start\nfunction step(x, e) = exp(a) * x + e\nx = scan(step, start, y)\n"
    "output f = sum(x^2)\noutput x";

TEST_CASE("a linear recurrence has its closed form, for any number of steps") {
  const Program closed = parse(
      "data y[T]\nparam a, start\npower = exp(a * (arange(T) + 1))\nx = power * (start + cumsum(y / power))\n"
      "output f = sum(x^2)\noutput x");
  for (const std::size_t steps : {0, 1, 2, 19}) {
    CAPTURE(steps);
    check_same_function(parse(kAutoregression), closed, series(steps), kTolerance);
  }
}

TEST_CASE("series run side by side, along any axis") {
  const Program looped = parse(
      "data y[M, T]\nparam a[M]\nfunction step(x, e) = x + a * e\nx = scan(step, a, y, axis=1)\n"
      "output f = sum(x^2)\noutput x");
  const Program closed =
      parse("data y[M, T]\nparam a[M]\nx = a[:, None] * (1 + cumsum(y, axis=1))\noutput f = sum(x^2)\noutput x");
  for (const auto& [series, steps] : {std::pair<std::size_t, std::size_t>{0, 3}, {3, 0}, {3, 4}, {21, 5}, {300, 2}}) {
    CAPTURE(series, steps);
    check_same_function(looped, closed, {{"y", Array(series, steps, Random(1).vector(series * steps, -1, 1))}},
                        kTolerance);
  }
  const ir::Plan plan = chosen_plan(looped, {Strategy::Fused}, {{"y", Array(21, 5, Vector(105, 1))}}, Mode::Value);
  CHECK(count_in_loops(*bodies(plan).at(0), ir::Op::MulAdd) == 1);
}

TEST_CASE("a hidden Markov model sums over all its paths") {
  const std::string head = "data y[3]\nparam(simplex) A[K, K]\nparam mu[K]\n";
  const Program forward =
      parse(head +
            "function step(alpha, x) = logsumexp(alpha[:, None] + log(A), axis=0) + normal_lpdf(x, mu, 1)\n"
            "alpha = scan(step, normal_lpdf(y[0], mu, 1), y[1:])\noutput lp = logsumexp(alpha[-1])");
  const Program paths =
      parse(head +
            "e = normal_lpdf(y[:, None], mu, 1)\n"
            "output lp = logsumexp(e[0, :, None, None] + log(A)[:, :, None] + e[1, :, None] + log(A) + e[2])");
  for (const int states : {1, 2, 3, 6, 10}) {
    CAPTURE(states);
    Data data = series(3);
    data["K"] = states;
    check_same_function(forward, paths, data, kTolerance);
  }
}

TEST_CASE("an impossible state has the slope 0") {
  const Program program = parse(
      "data y[T]\nparam mu[2], stay\nlog_A = [[log(logistic(stay)), log(logistic(-stay))], [-inf, 0]]\n"
      "function step(alpha, x) = logsumexp(alpha[:, None] + log_A, axis=0) + normal_lpdf(x, mu, 1)\n"
      "output lp = logsumexp(scan(step, [-inf, 0], y)[-1])");
  check_same_function(program, parse("data y[T]\nparam mu[2], stay\noutput lp = sum(normal_lpdf(y, mu[1], 1))"),
                      series(6), kTolerance);
}

TEST_CASE("steps whose results are not used add nothing, even where they are not finite") {
  const Program program = parse(
      "data y[T]\nparam a\nfunction step(x, e) = sqrt(x * x * e + a * a)\nx = scan(step, 1, y)\n"
      "output f = x[0] + sum(select(y[1:] > 0, x[1:], 0))");
  const Program first = parse("data y[T]\nparam a\noutput f = sqrt(y[0] + a * a)");
  for (const double bad : {-100.0, std::nan("")})
    check_same_function(program, first, {{"y", Vector{2, bad, bad}}}, kTolerance);
}

TEST_CASE("scans nest in text, through args") {
  const Program nested = parse(
      "data y[T]\nparam a\nfunction inner(x, k, e) = x + k * e * a\n"
      "function outer(x, e) = scan(inner, x * a, arange(4), args=(e))[-1]\noutput f = sum(scan(outer, 1, y))");
  const Program flat =
      parse("data y[T]\nparam a\nfunction step(x, e) = (x + 6 * e) * a\noutput f = sum(scan(step, 1, y))");
  check_same_function(nested, flat, series(5), kTolerance);
}

TEST_CASE("a subscript may depend on the rows, and is checked at bind") {
  const Program program = parse(
      "data y[T], shift\nparam w[W]\nfunction step(x, t) = x + w[t + shift] * y[t]\n"
      "output f = sum(scan(step, 0, arange(T))^2)");
  const Program closed = parse("data y[T], shift\nparam w[W]\noutput f = sum(cumsum(w[arange(T) + shift] * y)^2)");
  Data data = series(20);
  data["W"] = 22;
  data["shift"] = 2;
  check_same_function(program, closed, data, kTolerance);
  data["shift"] = 3;
  CHECK_THROWS_WITH(Compiled(program).bind(data), ContainsSubstring(":3:") && ContainsSubstring("comes to 22"));
}

TEST_CASE("a step may multiply by a matrix of the data, and scatter") {
  const std::string head =
      "data X[M, M], y[2]\nindex g[M] into M\nparam v[M]\nfunction step(x, e) = tanh(X @ x + e * scatter_add(x, g))\n";
  Random random(1);
  const Data data{{"X", Array(37, 37, random.vector(std::size_t{37} * 37, -0.2, 0.2))},
                  {"g", random.indices(37, 37)},
                  {"y", Vector{1, 2}}};
  check_same_function(parse(head + "output f = sum(scan(step, v, y)[-1])"),
                      parse(head + "output f = sum(step(step(v, y[0]), y[1]))"), data, kTolerance);
}

TEST_CASE("a step too large for one native function still runs") {
  std::string body = "function step(x0, e) {\n";
  constexpr int kLines = 500;
  for (int k = 0; k < kLines; ++k)
    body += "x" + std::to_string(k + 1) + " = x" + std::to_string(k) + " * (1 - a * a / " + std::to_string(k + 500) +
            ") + e\n";
  const std::string head = "data y[2]\nparam a\n" + body + "return x" + std::to_string(kLines) + "\n}\n";
  check_same_function(parse(head + "output f = scan(step, 1, y)[-1]"),
                      parse(head + "output f = step(step(1, y[0]), y[1])"), series(2), kTolerance, {{}});
}

TEST_CASE("work that needs no state leaves the loop, and a total needs no loop") {
  const std::string head = "data y[T]\nparam a, b\n";
  const Program volatility =
      parse(head +
            "function step(v, total, e) {\n next = exp(a + e) + b * b * v\n return next, total + log(next)\n}\n"
            "v, total = scan(step, (1, 0), y)\noutput f = total[-1]");
  const ir::Plan plan = chosen_plan(volatility, {Strategy::Fused}, series(100));
  REQUIRE(bodies(plan).size() == 2);
  for (const ir::Plan* body : bodies(plan)) CHECK((!has_op(*body, ir::Op::Exp) && !has_op(*body, ir::Op::Log)));

  const Program total = parse(head + "function step(s, e) = s + a * e - b\noutput f = sum(scan(step, 0, y))");
  CHECK(bodies(chosen_plan(total, {Strategy::Fused}, series(100))).empty());
}

TEST_CASE("a scan of data alone runs at bind") {
  const Program program =
      parse("data y[T]\nparam a\nfunction step(s, e) = max(s, e)\noutput f = a * sum(scan(step, 0, y))");
  CHECK(bodies(chosen_plan(program, {}, series(4))).empty());
  Model model = Compiled(program, {.changing = {"y"}}).bind({{"y", Vector{1, 3, 2, 4}}});
  Caller caller(model);
  CHECK(caller.gradient({1}) == Vector{11});
  model.replace_data({{"y", Vector{-1, 5, 2, 4}}});
  CHECK(caller.gradient({1}) == Vector{15});
}

TEST_CASE("a gradient stores only the states, and a value not even those") {
  const Program program = parse(
      "data y[T]\nparam a\nfunction step(x, e) = sin(exp(x * a) + cos(x + e) * x)\noutput f = scan(step, 0, y)[-1]");
  constexpr std::size_t kSteps = 100'000;
  const Model model = Compiled(program).bind(series(kSteps));
  const auto doubles = [&](Mode mode) {
    Workspace workspace(model);
    workspace.prepare(mode);
    return workspace.scratch_bytes() / sizeof(double);
  };
  CHECK(doubles(Mode::Value) < 1000);
  // Once for the code, and once for its fallback, which does not touch that memory unless it runs.
  CHECK(doubles(Mode::Gradient) < 2 * kSteps + 1000);
}

TEST_CASE("what a comparison in a step reads is rounded as it is written") {
  const Program program = parse(
      "data y[T]\nparam a, b\nfunction step(x, e) {\n return x * a + b, x == e\n}\n"
      "x, ties = scan(step, a, y)\noutput f = sum(ties)");
  const double a = 0.7312345678912;
  const double b = 0.1987654321987;
  Vector states{a};
  while (states.size() < 30) states.push_back(states.back() * a + b);
  for (const Options& options : cpu_configurations())
    CHECK(Caller(Compiled(program, options).bind({{"y", states}})).value({a, b}) == Vector{30});
}

TEST_CASE("a wrong scan is refused with its cause") {
  const auto [text, phrase] = GENERATE(table<std::string, std::string>({
      {"scan(exp, 0, y)", "needs a function that the text has defined before"},
      {"scan(add, 0)", "needs a sequence"},
      {"scan(add)", "expected scan(step, initial, sequence, ...)"},
      {"scan(add, 0, a, y)", "several states go in one pair of round brackets"},
      {"scan(add, 0, y, y)", "gives 'add' 1 state and 2 rows, but it takes 2 arguments"},
      {"scan(add, (), y, y[1:])", "must have one length, but have T and T - 1"},
      {"scan(add, 0, Y)",
       "result 1 of the step is a vector of size 3, but the state starts as a scalar; start it from"},
      {"scan(short, (0, 0), y)", "must give its 2 states next, but gives 1"},
      {"scan(look, 0, y)", "must not depend on parameters or on a state"},
      {"scan(by_row, 0, y)", "declare it with 'index'"},
      {"scan(add, 0, y, axis=1)", "has no axis 1"},
      {"scan(add, 0, y, rtol=1)", "takes only 'args' and 'axis' by name"},
      {"scan(add, 0, axis=0, y)", "the arguments with names come last"},
  }));
  CHECK_THROWS_WITH(parse("data y[T], Y[T, 3]\nparam a\nfunction add(x, e) = x + e\nfunction short(u, v, e) = u\n"
                          "function look(x, e) = y[x]\nfunction by_row(x, e) = y[e]\noutput f = " +
                          text),
                    ContainsSubstring(phrase));
}

TEST_CASE("a program may still have its own function or value by the name scan") {
  CHECK(on_arena(parse("param ode\nfunction scan(x) = 2 * x\noutput f = scan(ode)"), {}).value({3}) == Vector{6});
}

TEST_CASE("a value cannot leave its step, and a step that fails leaves the builder usable") {
  Builder builder;
  const Value y = builder.param("y", 3);
  Value inside;
  const ScanStep failing = [&](const auto& states, const auto&) -> std::vector<Value> {
    inside = states[0] + 1;
    throw std::runtime_error("no step");
  };
  CHECK_THROWS_WITH(scan(failing, {0}, {y}), "no step");
  CHECK_THROWS_WITH(inside * 2, ContainsSubstring("used after it"));
  builder.output(
      "f", scan([](const auto& states, const auto& rows) { return std::vector{states[0] * rows[0]}; }, {1}, {y})[0]);
  CHECK(on_arena(builder.build(), {}).value({2, 3, 4}) == Vector{2, 6, 24});
}

TEST_CASE("ranks refuse a scan over their rows by name") {
  CHECK_THROWS_WITH(Compiled(parse(kAutoregression, "m.vf"), {.split = "T"}),
                    ContainsSubstring("m.vf:4: scan cannot be split"));
}

TEST_CASE("OpenCL refuses a scan by name, unless it is of data alone", "[.opencl]") {
  const Options options{.strategy = Strategy::OpenCl, .device = "portable"};
  CHECK_THROWS_WITH(Compiled(parse(kAutoregression, "m.vf"), options),
                    ContainsSubstring("m.vf:4: scan cannot run on 'opencl'"));
  const Program program =
      parse("data y[T]\nparam a\nfunction step(s, e) = max(s, e)\noutput f = a * sum(scan(step, 0, y))");
  CHECK(Caller(Compiled(program, options).bind({{"y", Vector{1, 3, 2, 4}}})).gradient({1}) == Vector{11});
}

}  // namespace
}  // namespace vecfuse::test
