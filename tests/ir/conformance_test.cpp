// Strategies against plain C++, against each other and against finite differences.

#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/catch.hpp"
#include "tests/support/op_cases.hpp"
#include "tests/support/random_program.hpp"

namespace vecfuse::test {
namespace {

constexpr double kRounding = 1e-13;
constexpr double kDifferenceError = 1e-7;

Program program_of(const OpCase& op) {
  Builder builder;
  builder.output("result", op.build(Operands(builder)));
  return builder.build();
}

void check_op(const OpCase& op, const Compiled& compiled, std::size_t rows) {
  CAPTURE(op.name, rows);
  const OperandValues values(rows);
  const Vector x = values.point();
  const Vector expected = op.reference(values);
  Random random(rows);
  const Vector direction = random.vector(x.size(), -1, 1);
  const Vector cotangent = random.vector(expected.size(), -1, 1);

  Caller caller(compiled.bind(values.data()));
  REQUIRE(discrepancy(caller.value(x), expected, kRounding) == "");
  const Vector tangent = caller.jvp(x, direction);
  const auto reference = [&](const Vector& point) { return op.reference(values.at(point)); };
  REQUIRE(discrepancy(tangent, finite_difference(reference, x, direction), kDifferenceError) == "");
  // <w, J v> = <J' w, v>, to the rounding of a sum of such terms.
  double terms = 1;
  for (const double entry : tangent) terms += std::abs(entry);
  REQUIRE(std::abs(inner_product(cotangent, tangent) - inner_product(caller.vjp(x, cotangent), direction)) <=
          kRounding * terms);
}

TEST_CASE("every op agrees with plain C++ on every strategy, at every length") {
  for (const Options& options : cpu_configurations()) {
    CAPTURE(describe(options));
    for (const OpCase& op : op_cases()) {
      const Compiled compiled(program_of(op), options);
      for (std::size_t rows = 0; rows <= 33; ++rows) check_op(op, compiled, rows);
      check_op(op, compiled, 77);  // Past two panels of a matrix, and two iterations of the widest loop.
    }
  }
}

TEST_CASE("reductions over several blocks of rows agree with plain C++") {
  const OperandValues values(2 * 16384 + 37);
  for (const OpCase& op : op_cases()) {
    if (op.name != "sum" && op.name != "dot" && op.name != "maximum" && op.name != "vec_mat" &&
        op.name != "scatter_add")
      continue;
    for (const Options& options : cpu_configurations()) {
      CAPTURE(op.name, describe(options));
      Caller caller(Compiled(program_of(op), options).bind(values.data()));
      CHECK(discrepancy(caller.value(values.point()), op.reference(values), kRounding) == "");
    }
  }
}

TEST_CASE("random programs agree across strategies and with finite differences", "[slow]") {
  const std::vector<Options> configurations = cpu_configurations();
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    const Program program = random_program(seed, 24);
    const OperandValues values(1 + seed * 7 % 45);
    const Vector x = values.point();
    Random random(seed);
    const Vector direction = random.vector(x.size(), -1, 1);
    const auto caller_for = [&](const Options& options) {
      return Caller(Compiled(program, options).bind(values.data()));
    };
    CAPTURE(seed);

    Caller arena = caller_for(configurations.front());
    const Vector cotangent = random.vector(arena.value(x, 1).size(), -1, 1);
    const auto slope_of = [&](auto function) { return finite_difference(function, x, direction); };
    REQUIRE(std::isfinite(arena.value(x)[0]));
    CHECK(discrepancy(arena.jvp(x, direction), slope_of([&](const Vector& at) { return arena.value(at); }), 1e-6) ==
          "");
    CHECK(discrepancy(arena.hvp(x, direction), slope_of([&](const Vector& at) { return arena.gradient(at); }), 1e-6) ==
          "");
    CHECK(discrepancy(arena.jvp(x, direction), Vector{inner_product(arena.gradient(x), direction)}, 1e-11) == "");
    CHECK(discrepancy(Vector{inner_product(cotangent, arena.jvp(x, direction, 1))},
                      Vector{inner_product(arena.vjp(x, cotangent, 1), direction)}, 1e-11) == "");

    // The JIT takes most of the time, so it meets only some of the programs, each at one width.
    for (const Options& options : configurations) {
      constexpr std::array kJitWidths{0, 256, 0, 128, 0, 64, 0};
      if (options.strategy == Strategy::Jit && (seed >= 42 || options.max_vector_bits != kJitWidths[seed % 7]))
        continue;
      CAPTURE(describe(options));
      Caller caller = caller_for(options);
      CHECK(discrepancy(caller.value(x, 1), arena.value(x, 1), 1e-11) == "");
      CHECK(discrepancy(caller.gradient(x), arena.gradient(x), 1e-11) == "");
      if (seed % 3 == 0) CHECK(discrepancy(caller.hvp(x, direction), arena.hvp(x, direction), 1e-11) == "");
      if (seed % 3 == 1) CHECK(discrepancy(caller.jvp(x, direction), arena.jvp(x, direction), 1e-11) == "");
      if (seed % 3 == 2) CHECK(discrepancy(caller.vjp(x, cotangent, 1), arena.vjp(x, cotangent, 1), 1e-11) == "");
    }
  }
}

/// A copy of a vector that touches a page which cannot be read or written.
class GuardedVector {
 public:
  GuardedVector(const Vector& values, bool guard_after)
      : pages_(static_cast<char*>(mmap(nullptr, 3 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    REQUIRE(mprotect(pages_ + page_, page_, PROT_READ | PROT_WRITE) == 0);
    const std::size_t start = guard_after ? 2 * page_ - values.size() * sizeof(double) : page_;
    span_ = {reinterpret_cast<double*>(pages_ + start), values.size()};
    std::ranges::copy(values, span_.begin());
  }
  GuardedVector(const GuardedVector&) = delete;
  GuardedVector& operator=(const GuardedVector&) = delete;
  ~GuardedVector() { munmap(pages_, 3 * page_); }

  std::span<double> span() const { return span_; }

 private:
  std::size_t page_ = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  char* pages_;
  std::span<double> span_;
};

TEST_CASE("no strategy touches memory outside the caller's arrays", "[guard-pages]") {
  // One parameter vector, so that it both starts and ends the flat one.
  const Program program = parse(R"(
      data d[N], m[N, N]
      index g[N] into N
      param x[N]
      output f = sum(exp(x) * d + x[g]) + sum(x @ m) + max(x)
      output rows = sin(x) + log(x)
      output product = m @ x
      output groups = scatter_add(x, g)
      output running = cumsum(x))");
  for (const Options& options : cpu_configurations()) {
    const Compiled compiled(program, options);
    for (std::size_t n = 0; n <= 41; ++n) {
      Random random(n);
      const Model model = compiled.bind(
          {{"d", random.vector(n, 0, 1)}, {"m", Array(n, n, random.vector(n * n, 0, 1))}, {"g", random.indices(n, n)}});
      const Vector point = random.vector(n, 0.5, 1);
      Caller ordinary(model);
      Workspace workspace(model);
      for (const bool guard_after : {false, true}) {
        CAPTURE(describe(options), n, guard_after);
        const GuardedVector x(point, guard_after);
        const GuardedVector first(point, guard_after);
        const GuardedVector second(point, guard_after);
        workspace.gradient(x.span(), first.span());
        REQUIRE(discrepancy(first.span(), ordinary.gradient(point), 0) == "");
        for (std::size_t output = 1; output < model.outputs().size(); ++output) {
          workspace.jvp(output, x.span(), x.span(), first.span(), second.span());
          REQUIRE(discrepancy(second.span(), ordinary.jvp(point, point, output), 0) == "");
        }
      }
    }
  }
}

/// x + 1 and back, `pairs` times, squared and summed.
Program deep_chain(int pairs) {
  Builder builder;
  const Value one = builder.param("one");
  Value value = builder.param("x", 3);
  for (int i = 0; i < pairs; ++i) value = (value + one) - 1;
  builder.output("f", sum(value * value));
  return builder.build();
}

TEST_CASE("a chain a million nodes deep runs", "[slow]") {
  constexpr int kPairs = 500'000;
  const Program program = deep_chain(kPairs);
  const Vector x{1, 0.5, 2, -4};
  for (const Options& options : cpu_strategies()) {
    CAPTURE(describe(options));
    const Model model = Compiled(program, options).bind({});
    if (options.strategy == Strategy::Jit) {
      CHECK_THROWS_WITH(Caller(model).value(x), ContainsSubstring("too large for 'jit'"));
    } else {
      CHECK(Caller(model).gradient(x) == Vector{-3.0 * kPairs, 1, 4, -8});
    }
  }
}

TEST_CASE("a long loop body runs on every strategy") {
  for (const Options& options : cpu_configurations()) {
    CAPTURE(describe(options));
    CHECK(Caller(Compiled(deep_chain(150), options).bind({})).gradient({1, 0.5, 2, -4}) == Vector{-450, 1, 4, -8});
  }
}

}  // namespace
}  // namespace vecfuse::test
