// One call on several threads.

#include <oneapi/tbb/global_control.h>

#include <cfenv>
#include <cmath>
#include <filesystem>

#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace vecfuse::test {
namespace {

const char* const kHierarchy = R"(
    data y[N], X[N, K]
    index g[N] into J
    index h[N] into L
    param a[J], b[L], beta[K]
    eta = a[g] + b[h] + X @ beta
    output lp = sum(bernoulli_logit_lpmf(y, eta - mean(eta))) + logsumexp(eta) + sum(normal_lpdf(a, 0, 1))
    output eta)";

Data hierarchy(std::size_t rows, std::size_t groups, std::size_t others) {
  Random random(rows);
  return {{"J", static_cast<double>(groups)},  {"L", static_cast<double>(others)},
          {"y", random.indices(rows, 2)},      {"g", random.indices(rows, groups)},
          {"h", random.indices(rows, others)}, {"X", Array(rows, 2, random.vector(2 * rows, -1, 1))}};
}

/// Even on fewer cores.
tbb::global_control allow_seven() { return {tbb::global_control::max_allowed_parallelism, 7}; }

std::ptrdiff_t threads_in_process() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), std::filesystem::directory_iterator());
}

// In a process of its own, since oneTBB keeps the threads that it has started.
TEST_CASE("threads start only for a loop that is long enough, and only if asked for", "[.alone]") {
  const auto allowed = allow_seven();
  const auto call = [](int threads, std::size_t rows) {
    const Model model = Compiled(parse("param x[N]\noutput f = sum(x^2)"), {.threads = threads})
                            .bind({{"N", static_cast<double>(rows)}});
    CHECK(Caller(model).value(Vector(rows, 1)) == Vector{static_cast<double>(rows)});
    return threads_in_process();
  };
  const std::ptrdiff_t before = threads_in_process();
  CHECK(call(1, 100'000) == before);
  CHECK(call(2, 16'384) == before);
  CHECK(call(2, 100'000) > before);
}

TEST_CASE("1, 2 and 7 threads give the same bits") {
  const auto allowed = allow_seven();
  const Program program = parse(kHierarchy);
  const std::array compiled{Compiled(program), Compiled(program, {.threads = 2}), Compiled(program, {.threads = 7})};
  // Few groups; and many, crossed, whose windows allow only a few parts.
  for (const Data& data : {hierarchy(9 * 16'384 + 3, 40, 3), hierarchy(7 * 16'384 + 1, 20'000, 15'000)}) {
    const Model model = compiled[0].bind(data);
    const Vector x = Random(1).vector(model.dimension(), -1, 1);
    const auto results = [&x](const Model& bound) {
      Caller caller(bound);
      return std::array{caller.value(x), caller.gradient(x), caller.hvp(x, x), caller.value(x, 1)};
    };
    const auto alone = results(model);
    const auto by_loops = results(Compiled(program, {.strategy = Strategy::Loops}).bind(data));
    for (std::size_t k = 0; k < alone.size(); ++k) CHECK(discrepancy(alone[k], by_loops[k], 1e-11) == "");
    for (const Compiled& shared : {compiled[1], compiled[2]}) {
      const auto together = results(shared.bind(data));
      for (std::size_t k = 0; k < alone.size(); ++k) CHECK(discrepancy(together[k], alone[k], 0) == "");
    }
  }
}

TEST_CASE("the threads round as the caller does") {
  const auto allowed = allow_seven();
  const Program program = parse("param x[N]\noutput thirds = x / 3");
  const Vector x = Random(1).vector(40 * std::size_t{16'384}, 1, 2);
  const Data data{{"N", static_cast<double>(x.size())}};
  Caller alone(Compiled(program).bind(data));
  Caller shared(Compiled(program, {.threads = 7}).bind(data));
  const Vector nearest = shared.value(x);
  CHECK(discrepancy(alone.value(x), nearest, 0) == "");
  std::fesetround(FE_UPWARD);
  const std::array upward{alone.value(x), shared.value(x)};
  std::fesetround(FE_TONEAREST);
  CHECK(discrepancy(upward[0], nearest, 0) != "");
  CHECK(discrepancy(upward[1], upward[0], 0) == "");
}

TEST_CASE("partial results for a million groups take a few copies of them, whatever the threads and blocks") {
  const auto allowed = allow_seven();
  constexpr std::size_t kGroups = 1'000'000;
  constexpr std::size_t kRows = 40 * std::size_t{16'384};
  // A parameter for each row keeps the rows in their random order, so every block reaches all the groups.
  const Program program = parse("index g[N] into J\nparam x[N]\noutput totals = scatter_add(x, g)");
  const Data data{{"J", double{kGroups}}, {"g", Random(1).indices(kRows, kGroups)}};
  const Vector x = Random(2).vector(kRows, 1, 2);
  const Model model = Compiled(program, {.threads = 7}).bind(data);
  Workspace workspace(model);
  workspace.prepare(Mode::Value);
  CHECK(workspace.scratch_bytes() < 3 * kGroups * sizeof(double));
  CHECK(discrepancy(Caller(model).value(x), Caller(Compiled(program).bind(data)).value(x), 0) == "");
}

TEST_CASE("there is at least one thread") {
  CHECK_THROWS_WITH(Compiled(parse("param x\noutput f = x"), {.threads = 0}), ContainsSubstring("at least 1"));
}

}  // namespace
}  // namespace vecfuse::test
