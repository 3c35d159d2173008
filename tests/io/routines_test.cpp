// Data that is replaced in place or split across ranks, and that scans, odes and algebra read.

#include <algorithm>
#include <barrier>
#include <future>
#include <string>

#include "tests/io/bound.hpp"

namespace vecfuse::test {
namespace {

constexpr std::size_t kOrder = 6;

Data rows(std::uint64_t seed, std::size_t count) {
  Random random(seed);
  return {{"y", random.vector(count, 0.5, 1)},
          {"g", random.indices(count, 3)},
          {"X", Array(count, 2, random.vector(2 * count, -1, 1))},
          {"S", Array(kOrder, kOrder, random.vector(kOrder * kOrder, -1, 1))},
          {"w", random.vector(4, 0.5, 1)}};
}

Program program_of(std::string body) {
  std::ranges::replace(body, ';', '\n');
  return parse("data y[N], X[N, 2], S[6, 6], w[4]\nindex g[N] into 3\nparam a, b[3]\n" + body, "m.vf");
}

const Vector kPoint{0.3, 0.1, -0.2, 0.4};

TEST_CASE("replaced data reaches each kind of routine") {
  for (const char* body :
       {"function step(x, e, k, r) = a * x + e * b[k] + r[1] * w[2];output f = sum(scan(step, w[0], y, g, X)^2)",
        "function step(x, e) = sin(x) + e * w[1];output f = a * sum(scan(step, 0, y[::-1]) * b[g])",
        "function step(x, e) = e * tanh(X @ x[:2])[:3] + x[g[:3]];output f = sum(scan(step, b * a, w))",
        "function rate(t, z) = -w[1] * z;output f = a * sum(ode(rate, w[0], 0, cumsum(y)))",
        "function rate(t, z) = a * w[:3] - z[g[:3]];output f = sum(ode(rate, b, 0, w[3], rtol=1e-12, atol=1e-12))",
        "output f = sum(solve_lower(cholesky(S @ S.T + eye(6)), concat(b, b * a))) + log_determinant(S + a)"}) {
    const Program program = program_of(body);
    for (Options options : cpu_strategies()) {
      CAPTURE(body, describe(options));
      options.changing = {"y", "g", "X", "S", "w"};
      Model model = Compiled(program, options).bind(rows(1, 9));
      Caller caller(model);
      caller.gradient(kPoint);
      model.replace_data(rows(2, 9));
      const Model fresh = Compiled(program, {Strategy::Arena}).bind(rows(2, 9));
      CHECK(discrepancy(caller.gradient(kPoint), Caller(fresh).gradient(kPoint), 1e-10) == "");
    }
  }
}

TEST_CASE("a subscript in a step cannot be computed from data that changes") {
  const Program program = program_of("function step(x, e) = a * x + b[floor(e)];output f = sum(scan(step, 0, y))");
  CHECK_THROWS_WITH(Compiled(program, {.changing = {"y"}}).bind(rows(1, 9)),
                    ContainsSubstring("declare its positions"));
}

/// The gradient on two ranks, each of which is a thread.
Vector split_gradient(const Compiled& compiled, const Data& data) {
  std::barrier barrier(2);
  std::array<Vector, 2> parts;
  const auto run = [&](int rank) {
    Data own = data;
    for (const char* name : {"y", "g", "X"}) {
      Array& array = own[name];
      const auto cut =
          array.values.begin() + 2 * std::ssize(array.values) / static_cast<std::ptrdiff_t>(array.shape[0]);
      array.values = rank == 0 ? Vector(array.values.begin(), cut) : Vector(cut, array.values.end());
      array.shape[0] = rank == 0 ? 2 : array.shape[0] - 2;
    }
    const auto all_reduce = [&](std::span<double> numbers) {
      parts.at(rank).assign(numbers.begin(), numbers.end());
      barrier.arrive_and_wait();
      std::ranges::transform(parts[0], parts[1], numbers.begin(), std::plus());
      barrier.arrive_and_wait();
    };
    return Caller(compiled.bind(own, {rank, 2, all_reduce})).gradient(kPoint);
  };
  std::future<Vector> other = std::async(std::launch::async, run, 1);
  Vector gradient = run(0);
  CHECK(other.get() == gradient);
  return gradient;
}

TEST_CASE("ranks run the routines that need no other rank's rows") {
  for (const char* body :
       {"function step(x, e) = sin(x) * a + e;output f = sum(y * scan(step, mean(y), w)[-1] * b[g])",
        "function step(x, e) = x + a * e;output f = scan(step, 1, y)[-1]^2",
        "function step(x, e) = x + a * a;output f = scan(step, 1, ones(N))[-1] * sum(y)",
        "function each(e) = exp(a * e) / N;output f = sum(scan(each, (), y))",
        "function rate(t, z) = -z * sum(y * a);output f = ode(rate, b[0], 0, 1, rtol=1e-12, atol=1e-12)",
        "output f = sum(multi_normal_lpdf(X, b[:2], [[1, a], [a, 1]])) + log_determinant(S + a * mean(y))"}) {
    CAPTURE(body);
    const Program program = program_of(body);
    const Model whole = Compiled(program, {Strategy::Arena}).bind(rows(1, 9));
    CHECK(discrepancy(split_gradient(Compiled(program, {.split = "N"}), rows(1, 9)), Caller(whole).gradient(kPoint),
                      1e-10) == "");
  }
}

TEST_CASE("ranks refuse a routine that goes through their rows, or counts them") {
  for (const char* body : {"function step(x, e) = sin(x) * a + e;output f = sum(scan(step, 0, y))",
                           "function step(x, e) = sin(x) * a + e;output f = scan(step, 1, ones(N))[-1] * sum(y)",
                           "function step(x, e) = sin(x) + e;output f = a * scan(step, 0, y)[-1]",
                           "function step(x, e) = x + a * e;output f = sum(scan(step, 0, y))",
                           "function step(x, e) = sin(x) * a / N + e;output f = sum(y) * scan(step, 1, w)[-1]",
                           "function step(x, e) = sum(sin(x * y)) + e;output f = scan(step, a, w)[-1]",
                           "function step(x, e) = sin(x) * a + e;output f = sum(scan(step, y, w)[-1])",
                           "function rate(t, z) = -a * z;output f = sum(ode(rate, 1, 0, y))",
                           "function rate(t, z) = -a * z;output f = sum(ode(rate, y, 0, 1))"}) {
    CAPTURE(body);
    CHECK_THROWS_WITH(Compiled(program_of(body), {.split = "N"}).bind(rows(1, 9), {0, 1, [](std::span<double>) {}}),
                      ContainsSubstring("cannot be split across ranks"));
  }
}

}  // namespace
}  // namespace vecfuse::test
