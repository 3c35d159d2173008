// Functions that the host registers, against the same functions written in the language.

#include <cmath>
#include <memory>
#include <stdexcept>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/child.hpp"
#include "tests/support/harness.hpp"
#include "vecfuse/host.hpp"

namespace vecfuse::test {
namespace {

class Registered {
 public:
  Registered(std::string name, HostFunction function) : name_(std::move(name)) {
    register_function(name_, std::move(function));
  }
  Registered(const Registered&) = delete;
  Registered& operator=(const Registered&) = delete;
  ~Registered() { unregister_function(name_); }

 private:
  std::string name_;
};

constexpr const char* kInText = "function wave(A, b, s) = s * sin(A @ b)\nfunction mix(a, b) = a * exp(b)\n";

double row_times(const HostInput& matrix, std::size_t row, const HostInput& vector) {
  double total = 0;
  for (std::size_t k = 0; k < matrix.shape[1]; ++k) total += matrix[row * matrix.shape[1] + k] * vector[k];
  return total;
}

/// Adds the adjoints that `weight * (A @ b)[row]` has.
void pull_row(HostInputs x, std::size_t row, double weight, HostOutputs adjoints) {
  for (std::size_t k = 0; k < x[1].size(); ++k) {
    adjoints[0][row * x[1].size() + k] += weight * x[1][k];
    adjoints[1][k] += weight * x[0][row * x[1].size() + k];
  }
}

HostFunction wave() {
  HostFunction f{.arity = 3};
  f.shape = [](const std::vector<Shape>& x) {
    if (x[0].size() != 2 || x[1] != Shape{x[0][1]} || !x[2].empty()) throw std::invalid_argument("it needs A, b, s");
    return Shape{x[0][0]};
  };
  f.value = [](HostInputs x, HostOutput y) {
    for (std::size_t i = 0; i < y.size(); ++i) y[i] = x[2][0] * std::sin(row_times(x[0], i, x[1]));
  };
  f.vjp = [](HostInputs x, HostInput y, HostInput g, HostOutputs adjoints) {
    for (std::size_t i = 0; i < y.size(); ++i) {
      pull_row(x, i, g[i] * x[2][0] * std::cos(row_times(x[0], i, x[1])), adjoints);
      adjoints[2][0] += g[i] * y[i] / x[2][0];
    }
  };
  f.jvp = [](HostInputs x, HostInput y, HostInputs dx, HostOutput slope) {
    for (std::size_t i = 0; i < y.size(); ++i) {
      const double du = row_times(dx[0], i, x[1]) + row_times(x[0], i, dx[1]);
      slope[i] = dx[2][0] * y[i] / x[2][0] + x[2][0] * std::cos(row_times(x[0], i, x[1])) * du;
    }
  };
  f.hvp = [](HostInputs x, HostInput y, HostInput g, HostInputs dx, HostOutputs products) {
    for (std::size_t i = 0; i < y.size(); ++i) {
      const double cosine = std::cos(row_times(x[0], i, x[1]));
      const double du = row_times(dx[0], i, x[1]) + row_times(x[0], i, dx[1]);
      pull_row(x, i, g[i] * (dx[2][0] * cosine - y[i] * du), products);
      pull_row(dx, i, g[i] * x[2][0] * cosine, products);
      products[2][0] += g[i] * cosine * du;
    }
  };
  return f;
}

HostFunction mix() {
  HostFunction f{.arity = 2};
  f.value = [](HostInputs x, HostOutput y) {
    for (std::size_t k = 0; k < y.size(); ++k) y[k] = x[0][k] * std::exp(x[1][k]);
  };
  f.vjp = [](HostInputs x, HostInput y, HostInput g, HostOutputs adjoints) {
    for (std::size_t k = 0; k < y.size(); ++k) {
      adjoints[0][k] = g[k] * std::exp(x[1][k]);
      adjoints[1][k] = g[k] * y[k];
    }
  };
  f.jvp = [](HostInputs x, HostInput y, HostInputs dx, HostOutput slope) {
    for (std::size_t k = 0; k < y.size(); ++k) slope[k] = dx[0][k] * std::exp(x[1][k]) + y[k] * dx[1][k];
  };
  f.hvp = [](HostInputs x, HostInput y, HostInput g, HostInputs dx, HostOutputs products) {
    for (std::size_t k = 0; k < y.size(); ++k) {
      products[0][k] = g[k] * std::exp(x[1][k]) * dx[1][k];
      products[1][k] = g[k] * (dx[0][k] * std::exp(x[1][k]) + y[k] * dx[1][k]);
    }
  };
  return f;
}

/// `factor * x`, with no derivative.
HostFunction scaling(double factor) {
  return {.value = [factor](HostInputs x, HostOutput y) {
    for (std::size_t k = 0; k < y.size(); ++k) y[k] = factor * x[0][k];
  }};
}

Data sample_data(std::size_t rows, std::size_t columns) {
  Random random(rows);
  return {{"X", Array(rows, columns, random.vector(rows * columns, -1, 1))},
          {"y", random.vector(rows, -1, 1)},
          {"g", random.indices(rows, columns)}};
}

constexpr const char* kInputs = "data X[N, K], y[N]\nindex g[N] into K\nparam b[K], s\n";

Caller on_loops(const std::string& text, const Data& data = {}) {
  return Caller(Compiled(parse(text, "m.vf"), {.strategy = Strategy::Loops}).bind(data));
}

template <class Work>
Error error_of(Work work) {
  try {
    work();
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("nothing was thrown");
}

TEST_CASE("a host function gives what the language does, in every mode") {
  const Registered first("wave", wave());
  const Registered second("mix", mix());
  const std::string text =
      kInputs +
      std::string(GENERATE(
          "output lp = sum(normal_lpdf(y, wave(X, b, s), 2))", "output lp = sum(wave(X * s + b, b * b, exp(s))^2)",
          "output lp = sum(wave((X * s).T, y + b[g], 2) * b)", "output lp = sum(mix(b[g], y * s) * b[g]) + mix(s, s)",
          "output lp = sum(mix(X, b)^2) + sum(mix(y[:, None], s * b) * X)",
          "output lp = sum(mix(wave(X, b, s), wave(X, b, s)) * y)",
          "function step(h, row) = wave(X[:2, :2], h, s) + mix(row, b[0])\n"
          "output lp = sum(scan(step, b[:2], y)^2)",
          "function step(h, row) = mix(row, sin(h * s))\noutput lp = sum(scan(step, 1, y) * b[g])",
          "function rate(t, h) = wave(X[:2, :2] * b[2], h, s) - mix(h, b[0] * t)\n"
          "output lp = sum(ode(rate, b[:2], 0, [0.5, 1], rtol=1e-11, atol=1e-12)^2)"));
  INFO(text);
  for (const auto& [rows, columns] : {std::pair<std::size_t, std::size_t>(37, 3), {150, 20}}) {
    const Data data = sample_data(rows, columns);
    Random random(7);
    const Vector x = random.vector(columns + 1, 0.2, 0.9);
    const Vector direction = random.vector(x.size(), -1, 1);
    std::string reference = text;
    reference.insert(std::string_view(kInputs).size(), kInText);
    Caller expected = on_arena(parse(reference), data);
    for (Options options : cpu_strategies()) {
      INFO(describe(options) << ", " << rows << " rows");
      options.rewrite_data = true;
      Caller actual(Compiled(parse(parse(text).to_text()), options).bind(data));
      constexpr double kTolerance = 1e-11;
      CHECK(discrepancy(actual.value(x), expected.value(x), kTolerance).empty());
      CHECK(discrepancy(actual.gradient(x), expected.gradient(x), kTolerance).empty());
      CHECK(discrepancy(actual.jvp(x, direction), expected.jvp(x, direction), kTolerance).empty());
      CHECK(discrepancy(actual.vjp(x, {3}), expected.vjp(x, {3}), kTolerance).empty());
      CHECK(discrepancy(actual.hvp(x, direction), expected.hvp(x, direction), kTolerance).empty());
    }
  }
}

TEST_CASE("a host function sees its shapes, and which derivatives count") {
  std::vector<std::vector<std::size_t>> shapes;
  std::vector<bool> active;
  HostFunction spy = wave();
  spy.vjp = [&](HostInputs, HostInput y, HostInput, HostOutputs adjoints) {
    for (const HostOutput& adjoint : adjoints) {
      shapes.emplace_back(adjoint.shape.begin(), adjoint.shape.end());
      active.push_back(adjoint.is_active);
    }
    shapes.emplace_back(y.shape.begin(), y.shape.end());
  };
  const Registered registered("wave", spy);
  const std::string text = kInputs + std::string("output lp = sum(wave(X, b, 2))");
  CHECK(on_loops(text, sample_data(5, 3)).gradient(Vector(4, 1)) == Vector(4, 0));
  CHECK(shapes == decltype(shapes){{5, 3}, {3}, {}, {5}});
  CHECK(active == std::vector{false, true, false});
  CHECK(on_loops(text, sample_data(0, 3)).gradient(Vector(4, 1)) == Vector(4, 0));
}

TEST_CASE("an element that a host function does not write is NaN") {
  const Registered registered("first", {.value = [](HostInputs, HostOutput y) { y[0] = 1; }});
  CHECK(std::isnan(on_loops("param a[2]\noutput lp = sum(first(a))").value({1, 2})[0]));
}

TEST_CASE("a mode that lacks a rule is refused, and the others work") {
  HostFunction function = mix();
  function.jvp = nullptr;
  function.hvp = nullptr;
  const Registered registered("mix", function);
  const Registered without("twice", scaling(2));
  const auto refusal = [](const std::string& text, Mode mode) {
    const Error error = error_of([&] { Compiled(parse(text, "m.vf"), {.strategy = Strategy::Loops}).prepare(mode); });
    CHECK(error.kind() == Error::Kind::Program);
    return std::string(error.what());
  };
  const std::string text = "param a\noutput lp = mix(a, a)";
  CHECK(refusal(text, Mode::Jvp) ==
        "m.vf:2: this derivative needs the jvp of host function 'mix', which was registered without one");
  CHECK_THAT(refusal(text, Mode::Hvp),
             ContainsSubstring("m.vf:2: this derivative needs the hvp of host function 'mix'"));
  CHECK_THAT(refusal("param a\noutput lp = twice(a)", Mode::Gradient),
             ContainsSubstring("the vjp of host function 'twice'"));
  CHECK_THAT(refusal("param a\nfunction rate(t, h) = mix(h, a)\noutput lp = ode(rate, 1, 0, 1)", Mode::Gradient),
             ContainsSubstring("m.vf:2: this derivative needs the jvp of host function 'mix', which was registered "
                               "without one; inside an ode"));

  for (const Options& options : cpu_strategies()) {
    const Compiled compiled(parse(text), options);
    compiled.prepare_all();
    Caller caller(compiled.bind({}));
    CHECK_THROWS_AS(caller.jvp({0}, {1}), Error);
    CHECK(caller.gradient({0}) == Vector{1});
  }
  // Only a comparison reads this one.
  Caller flat = on_loops("param a\noutput lp = select(twice(a) > 0, a * a, 0)");
  CHECK(flat.jvp({3}, {1}) == Vector{6});
  CHECK(flat.hvp({3}, {1}) == Vector{2});
}

TEST_CASE("a host function of data alone runs at bind, and needs no rule") {
  int calls = 0;
  const Registered registered("twice", {.value = [&](HostInputs x, HostOutput y) {
                                ++calls;
                                scaling(2).value(x, y);
                              }});
  const Program program = parse("data y[N]\nparam a\noutput lp = sum(twice(y)) * a^2");
  for (Options options : cpu_strategies()) {
    calls = 0;
    Caller caller(Compiled(program, options).bind({{"y", Vector{1, 2}}}));
    CHECK(calls == 1);
    CHECK(caller.gradient({1}) == Vector{12});
    CHECK(caller.hvp({1}, {1}) == Vector{12});
    CHECK(calls == 1);

    options.changing = {"y"};
    Model model = Compiled(program, options).bind({{"y", Vector{1, 2}}});
    model.replace_data({{"y", Vector{3, 4}}});
    CHECK(Caller(model).gradient({1}) == Vector{28});
  }
}

TEST_CASE("a failure of the host while data is replaced leaves the old data") {
  const Registered registered("twice", {.value = [](HostInputs x, HostOutput y) {
                                if (x[0][1] > 5) throw std::range_error("too large");
                                scaling(2).value(x, y);
                              }});
  const Program program = parse("data y[N]\nparam a\noutput lp = sum(exp(a * y) + a * twice(y + 1))");
  for (Options options : cpu_strategies()) {
    INFO(describe(options));
    options.changing = {"y"};
    Model model = Compiled(program, options).bind({{"y", Vector{1, 2}}});
    Caller caller(model);
    CHECK(caller.gradient({0}) == Vector{13});
    CHECK_THROWS_WITH(model.replace_data({{"y", Vector{3, 9}}}), ContainsSubstring("too large"));
    CHECK(caller.gradient({0}) == Vector{13});
    model.replace_data({{"y", Vector{3, 4}}});
    CHECK(caller.gradient({0}) == Vector{25});
  }
}

TEST_CASE("a branch that is not taken does not call the host's derivatives") {
  const auto refuse = [](auto...) { throw std::logic_error("it was called"); };
  const Registered registered("root", {.value = [](HostInputs x, HostOutput y) { y[0] = std::sqrt(x[0][0]); },
                                       .vjp = refuse,
                                       .jvp = refuse,
                                       .hvp = refuse});
  for (const Options& options : cpu_strategies()) {
    INFO(describe(options));
    Caller caller(Compiled(parse("param a, b\noutput lp = select(a > 0, root(a), 0) + b^2"), options).bind({}));
    CHECK(caller.gradient({-1, 3}) == Vector{0, 6});
    CHECK(caller.jvp({-1, 3}, {0, 1}) == Vector{6});
    CHECK(caller.hvp({-1, 3}, {1, 1}) == Vector{0, 2});
  }
}

TEST_CASE("a failure of the host is an error of that call alone") {
  HostFunction function = mix();
  function.value = [](HostInputs x, HostOutput y) {
    if (x[1][0] > 5) throw std::range_error("too large");
    mix().value(x, y);
  };
  function.vjp = [](HostInputs x, HostInput y, HostInput g, HostOutputs adjoints) {
    if (x[1][0] < -5) throw 42;  // NOLINT(bugprone-std-exception-baseclass): a host may throw anything.
    mix().vjp(x, y, g, adjoints);
  };
  const Registered registered("mix", function);
  const std::string text =
      GENERATE("param a\noutput lp = mix(1, a)",
               "param a\nfunction step(h, row) = mix(h, a * row)\noutput lp = scan(step, 1, [0, 1])[1]");
  for (const Options& options : cpu_strategies()) {
    INFO(describe(options) << text);
    Caller caller(Compiled(parse(text, "m.vf"), options).bind({}));
    try {
      caller.gradient({6});
      FAIL("nothing was thrown");
    } catch (const Error& error) {
      CHECK(error.kind() == Error::Kind::Host);
      CHECK(error.what() == std::string("m.vf:2: host function 'mix' failed: too large"));
      CHECK_THROWS_AS(std::rethrow_if_nested(error), std::range_error);
    }
    CHECK(caller.gradient({0}) == Vector{1});
    CHECK_THROWS_WITH(caller.gradient({-6}),
                      "m.vf:2: the vjp of host function 'mix' failed: it threw an exception of an unknown type");
    CHECK(caller.gradient({0}) == Vector{1});
  }
}

TEST_CASE("a failure of the host inside an ode, or at bind, is an error too") {
  const Registered registered("decay", {.value = [](HostInputs x, HostOutput y) {
                                if (x[0][0] < 0.5) throw std::range_error("too small");
                                y[0] = -x[0][0];
                              }});
  const Program solve = parse("param a\nfunction rate(t, h) = decay(h)\noutput lp = ode(rate, a, 0, 1)");
  for (const Options& options : cpu_strategies()) {
    Caller caller(Compiled(solve, options).bind({}));
    CHECK(error_of([&] { caller.value({1}); }).kind() == Error::Kind::Host);
    CHECK(discrepancy(caller.value({2}), Vector{2 / std::exp(1)}, 1e-7).empty());
    const Compiled of_data(parse("data c\noutput lp = decay(c)"), options);
    CHECK(error_of([&] { of_data.bind({{"c", 0.0}}); }).kind() == Error::Kind::Host);
    CHECK(Caller(of_data.bind({{"c", 1.0}})).value({}) == Vector{-1});
  }
}

TEST_CASE("a wrong call of a host function is refused") {
  const Registered first("wave", wave());
  const Registered second("mix", mix());
  const auto refused = [](const std::string& call, const std::string& cause) {
    CHECK_THROWS_WITH(parse(kInputs + ("output lp = " + call)), ContainsSubstring(cause));
  };
  refused("mix(s)", "4:13: host function 'mix' takes 2 arguments, found 1");
  refused("mix()", "takes 2 arguments, found 0");
  refused("mix(y, b)", "does not take the shapes [N] and [K]: it has no shape rule, so they must broadcast");
  refused("wave(X, y, s)", "host function 'wave' does not take the shapes [N, K] and [N] and []: it needs A, b, s");
  refused("mix(y, g)", "'g' is an index");
  refused("mix(y, y, axis=0)", "function 'mix' takes no axis");
  refused("wavee(X, b, s)", "did you mean 'wave'?");
  refused("mix", "the function is called as mix(...)");

  HostFunction shorter = scaling(1);
  shorter.shape = [](const std::vector<Shape>& x) { return Shape{x[0][0] - 3}; };
  const Registered third("shorter", shorter);
  CHECK_THROWS_WITH(on_loops("data y[N]\noutput v = shorter(y)", {{"y", Vector{1}}}),
                    ContainsSubstring("the size N - 3 of the result of 'shorter' is negative"));
}

TEST_CASE("rows that are split across ranks refuse a host function by name") {
  const Registered registered("twice", scaling(2));
  const Program program = parse("data y[N]\nparam a\noutput lp = sum(twice(a * y))", "m.vf");
  CHECK_THROWS_WITH(Compiled(program, {.split = "N"}), ContainsSubstring("m.vf:3") && ContainsSubstring("twice"));
}

TEST_CASE("only a free name that text can spell is registered") {
  for (const char* name : {"exp", "concat", "normal_lpdf", "scan", "ode", "and", "not"})
    CHECK_THROWS_WITH(register_function(name, scaling(1)), ContainsSubstring("the language has that name already"));
  for (const char* name : {"", "2x", "a b", "a.b", "+", "\u00E9"})
    CHECK_THROWS_WITH(register_function(name, scaling(1)), ContainsSubstring("a name is made of"));
  CHECK_THROWS_WITH(register_function("f", {}), ContainsSubstring("no function for its value"));
  CHECK_THROWS_WITH(register_function("f", {.arity = 0, .value = scaling(1).value}), ContainsSubstring("from 1 to 32"));
  CHECK_FALSE(unregister_function("f"));
}

TEST_CASE("a program keeps the host function that it was made with") {
  const std::string text = "param a\noutput lp = scaled(a)";
  auto token = std::make_shared<int>();
  const std::weak_ptr<int> watch = token;
  register_function("scaled", {.value = [kept = std::move(token)](auto x, auto y) { scaling(2).value(x, y); }});
  Builder builder;
  const Value a = builder.param("a");
  const Value doubled = call("scaled", {a});
  std::optional<Program> first = parse(text);

  register_function("scaled", scaling(3));
  builder.output("lp", 10 * doubled + call("scaled", {a}));
  CHECK(on_arena(builder.build(), {}).value({1}) == Vector{23});
  CHECK(on_loops(text).value({1}) == Vector{3});
  CHECK(on_loops("function scaled(v) = 4 * v\n" + text).value({1}) == Vector{4});

  CHECK(unregister_function("scaled"));
  CHECK(on_arena(*first, {}).value({1}) == Vector{2});
  CHECK_THROWS_WITH(parse(text), ContainsSubstring("unknown function 'scaled'"));
  builder = Builder();
  CHECK_FALSE(watch.expired());
  first.reset();
  CHECK(watch.expired());
}

// A sanitizer's allocator is itself not safe across such a fork.
#ifndef VECFUSE_SANITIZED
TEST_CASE("threads and forks may meet in the registry") {
  const Registered registered("scaled", scaling(2));
  const auto is_right = [] { return on_loops("param a\noutput lp = scaled(a)").value({1}) == Vector{2}; };
  const std::jthread other([](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      register_function("scaled", scaling(2));
      const Registered brief("brief", scaling(3));
    }
  });
  for (int trial = 0; trial < 20; ++trial) {
    REQUIRE(is_right());
    REQUIRE(holds_in_child(is_right));
  }
}
#endif

}  // namespace
}  // namespace vecfuse::test
