// One call on several threads.

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <cerrno>
#include <cfenv>
#include <cmath>
#include <filesystem>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/child.hpp"
#include "tests/support/harness.hpp"

namespace {
std::atomic<int> threads_allowed = 1000;
}

// These stand in for glibc's functions: the process has seven cores on any machine, and a limit on its threads.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int sched_getaffinity(pid_t /*process*/, size_t bytes, cpu_set_t* cores) noexcept {
  CPU_ZERO_S(bytes, cores);
  for (int core = 0; core < 7; ++core) CPU_SET_S(core, bytes, cores);
  return 0;
}

extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                              void* argument) noexcept {
  if (threads_allowed-- <= 0) return EAGAIN;
  const auto create = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  return create(thread, attributes, run, argument);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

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

constexpr std::size_t kLongRows = 100'000;

Model long_sum(int threads) {
  return Compiled(parse("param x[N]\noutput f = sum(x^2)"), {.threads = threads}).bind({{"N", double{kLongRows}}});
}

bool is_right(Caller& caller, double x = 3) { return caller.value(Vector(kLongRows, x)) == Vector{x * x * kLongRows}; }

std::ptrdiff_t threads_in_process() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), std::filesystem::directory_iterator());
}

/// Asserts how many threads a value is shared among. The library keeps those that it has started, so a child counts
/// them.
void check_threads([[maybe_unused]] const Model& model, [[maybe_unused]] int expected) {
#ifndef VECFUSE_NO_FORK_AMID_THREADS
  CAPTURE(expected);
  CHECK(holds_in_child([&] {
    Caller(model).value(Vector(model.dimension(), 1));
    return threads_in_process() == expected;
  }));
#endif
}

// In a process of its own, since the library keeps the threads that it has started.
TEST_CASE("threads start only for a loop that is long enough, and only if asked for", "[.alone]") {
  const auto call = [](int threads, std::size_t rows) {
    const Model model = Compiled(parse("param x[N]\noutput f = sum(x^2)"), {.threads = threads})
                            .bind({{"N", static_cast<double>(rows)}});
    CHECK(Caller(model).value(Vector(rows, 1)) == Vector{static_cast<double>(rows)});
    return threads_in_process();
  };
  const std::ptrdiff_t before = threads_in_process();
  CHECK(call(1, 100'000) == before);
  CHECK(call(2, 16'384) == before);
  CHECK(call(2, 100'000) == before + 1);
  CHECK(call(1000, 100'000) == before + 6);
}

TEST_CASE("a call makes do with the threads that can start") {
  for (const int allowed : {0, 2}) {
    CAPTURE(allowed);
    CHECK(holds_in_child([&] {
      const std::ptrdiff_t before = threads_in_process();
      threads_allowed = allowed;
      Caller caller(long_sum(7));
      return is_right(caller) && threads_in_process() == before + allowed;
    }));
  }
}

TEST_CASE("arrays have the same bits on any number of threads") {
  const Program program = parse(R"(
      data X[N, 2]
      index y[N] into K
      param B[2, K]
      param(simplex) p[K]
      eta = X @ B + log(p)
      output lp = sum(categorical_logit_lpmf(y, eta)) + sum(mean(eta, axis=0)^2) + sum(max(eta, axis=1))
      output shares = scatter_add(softmax(eta, axis=1), y))");
  constexpr std::size_t kRows = 33'001;
  for (const std::size_t categories : {3, 20}) {  // Unrolled, and flat.
    CAPTURE(categories);
    Random random(categories);
    const Data data{{"K", static_cast<double>(categories)},
                    {"X", Array(kRows, 2, random.vector(2 * kRows, -1, 1))},
                    {"y", random.indices(kRows, categories)}};
    const Vector x = random.vector(3 * categories - 1, -1, 1);
    const Model shared = Compiled(program, {.threads = 3}).bind(data);
    check_threads(shared, 3);
    Caller one(Compiled(program).bind(data));
    Caller three(shared);
    CHECK(three.gradient(x) == one.gradient(x));
    CHECK(three.value(x, 1) == one.value(x, 1));
    CHECK(discrepancy(three.gradient(x), on_arena(program, data).gradient(x), 1e-11) == "");
  }
}

TEST_CASE("several callers share the threads") {
  const Model model = long_sum(3);
  check_threads(model, 3);
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> callers;
    for (const double x : {1, 2, 3, 4}) {
      callers.emplace_back([&, x] {
        Caller caller(model);
        for (int call = 0; call < 25; ++call) right += is_right(caller, x);
      });
    }
  }
  CHECK(right == 100);
}

#ifndef VECFUSE_NO_FORK_AMID_THREADS
TEST_CASE("another thread takes a share of the rows") {
  // The last row overflows, which raises a flag in the thread that computes it and in no other.
  Vector x(kLongRows, 1);
  x.back() = 1e200;
  const auto falls_to_caller = [&x](Caller& caller) {
    std::feclearexcept(FE_OVERFLOW);
    return !std::isinf(caller.value(x)[0]) || std::fetestexcept(FE_OVERFLOW) != 0;
  };
  Caller alone(long_sum(1));
  for (int call = 0; call < 2; ++call) CHECK(falls_to_caller(alone));
  CHECK(holds_in_child([&] {
    Caller shared(long_sum(2));
    while (falls_to_caller(shared)) std::this_thread::yield();  // A caller does the work of a thread that is late.
    return true;
  }));
}

TEST_CASE("a child that is forked while the threads work gets threads of its own") {
  const Model model = long_sum(2);
  Caller caller(model);
  REQUIRE(is_right(caller));
  const std::jthread busy([&](const std::stop_token& stop) {
    for (Caller other(model); !stop.stop_requested();) is_right(other);
  });
  for (int trial = 0; trial < 50; ++trial) {
    REQUIRE(holds_in_child([&] { return is_right(caller) && threads_in_process() == 2; }));
    REQUIRE(is_right(caller));
  }
}
#endif

TEST_CASE("1, 2 and 7 threads give the same bits") {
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
    for (const auto& [shared, threads] : {std::pair{compiled[1].bind(data), 2}, {compiled[2].bind(data), 7}}) {
      const auto together = results(shared);
      check_threads(shared, threads);
      for (std::size_t k = 0; k < alone.size(); ++k) CHECK(discrepancy(together[k], alone[k], 0) == "");
    }
  }
}

TEST_CASE("the threads round as the caller does") {
  const Program program = parse("param x[N]\noutput thirds = x / 3");
  const Vector x = Random(1).vector(40 * std::size_t{16'384}, 1, 2);
  const Data data{{"N", static_cast<double>(x.size())}};
  Caller alone(Compiled(program).bind(data));
  const Model model = Compiled(program, {.threads = 7}).bind(data);
  check_threads(model, 7);
  Caller shared(model);
  const Vector nearest = shared.value(x);
  CHECK(discrepancy(alone.value(x), nearest, 0) == "");
  std::fesetround(FE_UPWARD);
  const std::array upward{alone.value(x), shared.value(x)};
  std::fesetround(FE_TONEAREST);
  CHECK(discrepancy(upward[0], nearest, 0) != "");
  CHECK(discrepancy(upward[1], upward[0], 0) == "");
}

TEST_CASE("partial results for a million groups take a few copies of them, whatever the threads and blocks") {
  constexpr std::size_t kGroups = 1'000'000;
  constexpr std::size_t kRows = 40 * std::size_t{16'384};
  // A parameter for each row keeps the rows in their random order, so every block reaches all the groups.
  const Program program = parse("index g[N] into J\nparam x[N]\noutput totals = scatter_add(x, g)");
  const Data data{{"J", double{kGroups}}, {"g", Random(1).indices(kRows, kGroups)}};
  const Vector x = Random(2).vector(kRows, 1, 2);
  const Model model = Compiled(program, {.threads = 7}).bind(data);
  Workspace workspace(model);
  workspace.prepare(Mode::Value);
  check_threads(model, 7);
  CHECK(workspace.scratch_bytes() >= kGroups * sizeof(double));
  CHECK(workspace.scratch_bytes() < 3 * kGroups * sizeof(double));
  CHECK(discrepancy(Caller(model).value(x), Caller(Compiled(program).bind(data)).value(x), 0) == "");
}

TEST_CASE("there is at least one thread") {
  CHECK_THROWS_WITH(Compiled(parse("param x\noutput f = x"), {.threads = 0}), ContainsSubstring("at least 1"));
}

}  // namespace
}  // namespace vecfuse::test
