// What every back end must do: against plain C++, against `arena` and against finite differences.
// VECFUSE_TEST_STRATEGY names the one to test. Without it, all that run on the CPU are tested.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "tests/opencl-backend/device.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/op_cases.hpp"
#include "tests/support/properties.hpp"
#include "tests/support/random_program.hpp"

namespace vecfuse::test {
namespace {

constexpr double kDifferenceError = 1e-7;
// The most rows in a tile, and in a block.
constexpr std::size_t kTile = 256;
constexpr std::size_t kBlock = 16'384;

std::vector<Options> configurations() {
  std::vector<Options> all = cpu_configurations();
  const char* name = std::getenv("VECFUSE_TEST_STRATEGY");
  if (name == nullptr) return all;
  const Strategy strategy = parse_strategy(name);
  if (strategy == Strategy::OpenCl) return {on_device()};
  std::erase_if(all, [strategy](const Options& options) { return options.strategy != strategy; });
  REQUIRE(!all.empty());
  return all;
}

/// All that the suite makes of a back end. One that is slow to compile meets fewer programs.
struct Allowance {
  double rounding = 1e-13;
  double random_rounding = 1e-11;  ///< Over a random program.
  std::size_t ops_in_a_program = 1;
  std::uint64_t random_programs = 120;
  std::uint64_t ties = 180;  ///< From the 45th on they use the C library's functions, which a device does not have.
  std::uint64_t scales = 45;
  int points_compared = 20;  ///< On average over those.
};

Allowance allowance(const Options& options) {
  if (options.strategy == Strategy::OpenCl) return {tolerance(), 10 * tolerance(), op_cases().size(), 4, 9, 3, 10};
  return options.strategy == Strategy::Jit ? Allowance{.random_programs = 42} : Allowance{};
}

/// Rounded so that both precisions start from the same numbers, and so take the same branches.
Vector in_precision(const Options& options, Vector values) {
  if (options.precision == Precision::F64) return values;
  for (double& entry : values) entry = static_cast<float>(entry);
  return values;
}

Program program_of(std::span<const OpCase> ops) {
  Builder builder;
  const Operands operands(builder);
  std::vector<Value> results;
  for (const OpCase& op : ops) results.push_back(op.build(operands));
  builder.output("results", ops.size() == 1 ? results.front() : concat(results));
  return builder.build();
}

enum class Derivatives { No, Yes };

void check_program_of(std::span<const OpCase> ops, const Options& options, const std::vector<std::size_t>& lengths,
                      Derivatives derivatives) {
  const Program program = program_of(ops);
  const Compiled compiled(program, options);
  const Compiled on_cpu(program, {Strategy::Arena});
  const double rounding = allowance(options).rounding;
  for (const std::size_t rows : lengths) {
    CAPTURE(describe(options), rows, ops.front().name);
    const OperandValues values(rows);
    const Vector x = in_precision(options, values.point());
    Random random(rows);
    const Vector direction = random.vector(x.size(), -1, 1);
    Caller caller(compiled.bind(values.data()));
    Caller arena(on_cpu.bind(values.data()));
    const Vector results = caller.value(x);
    const Vector tangent = derivatives == Derivatives::Yes ? caller.jvp(x, direction) : Vector();
    const Vector arena_tangent = derivatives == Derivatives::Yes ? arena.jvp(x, direction) : Vector();

    std::size_t start = 0;
    for (const OpCase& op : ops) {
      CAPTURE(op.name);
      const auto reference = [&](const Vector& point) { return op.reference(values.at(point)); };
      const Vector expected = reference(x);
      REQUIRE(start + expected.size() <= results.size());
      const auto part = [&](const Vector& all) { return std::span(all).subspan(start, expected.size()); };
      REQUIRE(discrepancy(part(results), expected, rounding) == "");
      if (derivatives == Derivatives::Yes) {
        REQUIRE(discrepancy(part(tangent), part(arena_tangent), rounding) == "");
        REQUIRE(discrepancy(part(arena_tangent), finite_difference(reference, x, direction), kDifferenceError) == "");
      }
      start += expected.size();
    }
    REQUIRE(start == results.size());
    if (derivatives == Derivatives::No) continue;

    const Vector cotangent = random.vector(results.size(), -1, 1);
    const Vector product = caller.vjp(x, cotangent);
    REQUIRE(discrepancy(product, arena.vjp(x, cotangent), rounding) == "");
    // <w, J v> = <J' w, v>, to the rounding of a sum of such terms.
    double terms = 1;
    for (const double entry : tangent) terms += std::abs(entry);
    REQUIRE(std::abs(inner_product(cotangent, tangent) - inner_product(product, direction)) <= rounding * terms);
  }
}

void check_ops(std::span<const OpCase> ops, const std::vector<std::size_t>& lengths, Derivatives derivatives) {
  for (const Options& options : configurations()) {
    const std::size_t count = std::min(ops.size(), allowance(options).ops_in_a_program);
    for (std::size_t first = 0; first < ops.size(); first += count)
      check_program_of(ops.subspan(first, count), options, lengths, derivatives);
  }
}

TEST_CASE("every op and its derivatives agree with plain C++ at every length") {
  std::vector<std::size_t> lengths(34);
  std::iota(lengths.begin(), lengths.end(), 0);
  // Past two panels of a matrix and two iterations of the widest loop, and past two tiles.
  lengths.insert(lengths.end(), {77, 2 * kTile + 88});
  check_ops(op_cases(), lengths, Derivatives::Yes);
}

// For a simulator or a sanitizer, which would take too long over the last.
TEST_CASE("every op has the right value at a few lengths", "[.values]") {
  check_ops(op_cases(), {0, 1, 77}, Derivatives::No);
}

TEST_CASE("reductions over several blocks of rows agree with plain C++") {
  std::vector<OpCase> ops = op_cases();
  std::erase_if(ops, [](const OpCase& op) {
    return op.name != "sum" && op.name != "dot" && op.name != "maximum" && op.name != "vec_mat" &&
           op.name != "scatter_add";
  });
  REQUIRE(ops.size() == 5);
  check_ops(ops, {2 * kBlock + 37}, Derivatives::No);
}

/// Within one tile, over several and, for every fourth program, over several blocks. None is a multiple of a vector.
std::vector<std::size_t> random_lengths(std::uint64_t seed) {
  const std::size_t ragged = 1 + 2 * (seed * 37 % 128);
  std::vector<std::size_t> lengths{1 + seed * 7 % 45, (2 + seed % 3) * kTile + ragged};
  if (seed % 4 == 1) lengths.push_back(2 * kBlock + seed % 3 * kTile + ragged);
  return lengths;
}

void check_random_program(const Options& options, std::uint64_t seed, const std::vector<std::size_t>& lengths) {
  const Program program = random_program(seed, 24);
  const Compiled compiled(program, options);
  const double rounding = allowance(options).random_rounding;
  for (const std::size_t rows : lengths) {
    CAPTURE(describe(options), seed, rows);
    const OperandValues values(rows);
    const Vector x = in_precision(options, values.point());
    Random random(seed);
    const Vector direction = random.vector(x.size(), -1, 1);
    Caller caller(compiled.bind(values.data()));
    Caller arena = on_arena(program, values.data());
    const Vector expected = arena.value(x, 1);
    REQUIRE(std::ranges::all_of(expected, [](double entry) { return std::isfinite(entry); }));
    const Vector cotangent = random.vector(expected.size(), -1, 1);
    CHECK(discrepancy(caller.value(x, 1), expected, rounding) == "");
    CHECK(discrepancy(caller.gradient(x), arena.gradient(x), rounding) == "");
    if (seed % 3 == 0) CHECK(discrepancy(caller.hvp(x, direction), arena.hvp(x, direction), rounding) == "");
    if (seed % 3 == 1) CHECK(discrepancy(caller.jvp(x, direction), arena.jvp(x, direction), rounding) == "");
    if (seed % 3 == 2) CHECK(discrepancy(caller.vjp(x, cotangent, 1), arena.vjp(x, cotangent, 1), rounding) == "");
  }
}

/// On few rows, where a step seldom crosses a kink.
void check_random_derivatives(const Options& options, std::uint64_t seed) {
  CAPTURE(seed);
  const OperandValues values(random_lengths(seed).front());
  const Vector x = values.point();
  Random random(seed);
  const Vector direction = random.vector(x.size(), -1, 1);
  Caller caller(Compiled(random_program(seed, 24), options).bind(values.data()));
  const Vector cotangent = random.vector(caller.value(x, 1).size(), -1, 1);
  const auto slope_of = [&](auto function) { return finite_difference(function, x, direction); };
  const Vector slope = caller.jvp(x, direction);
  REQUIRE(std::isfinite(caller.value(x)[0]));
  CHECK(discrepancy(slope, slope_of([&](const Vector& at) { return caller.value(at); }), 1e-6) == "");
  CHECK(discrepancy(caller.hvp(x, direction), slope_of([&](const Vector& at) { return caller.gradient(at); }), 1e-6) ==
        "");
  CHECK(discrepancy(slope, Vector{inner_product(caller.gradient(x), direction)}, 1e-11) == "");
  CHECK(discrepancy(Vector{inner_product(cotangent, caller.jvp(x, direction, 1))},
                    Vector{inner_product(caller.vjp(x, cotangent, 1), direction)}, 1e-11) == "");
}

TEST_CASE("random programs agree with arena, and arena with finite differences", "[slow]") {
  for (const Options& options : configurations()) {
    for (std::uint64_t seed = 0; seed < allowance(options).random_programs; ++seed) {
      constexpr std::array kWidths{0, 256, 0, 128, 0, 64, 0};
      const bool has_widths = options.strategy == Strategy::Loops || options.strategy == Strategy::Jit;
      if (options.strategy == Strategy::Arena) {
        check_random_derivatives(options, seed);
      } else if (!has_widths || options.max_vector_bits == kWidths[seed % kWidths.size()]) {
        check_random_program(options, seed, random_lengths(seed));
      } else if (options.strategy == Strategy::Loops) {
        check_random_program(options, seed, {random_lengths(seed).front()});
      }
    }
  }
}

TEST_CASE("a few random programs agree with arena over several tiles and blocks", "[.few-programs]") {
  for (const Options& options : configurations()) {
    if (options.max_vector_bits != 0 || options.strategy == Strategy::Arena) continue;
    for (std::uint64_t seed = 0; seed < 4; ++seed) check_random_program(options, seed, random_lengths(seed));
  }
}

TEST_CASE("a result falls on the same side of a tie as the program as written") {
  for (const Options& options : configurations()) {
    if (options.max_vector_bits != 0) continue;
    for (std::uint64_t seed = 0; seed < allowance(options).ties; ++seed) check_ties(options, seed, seed >= 45);
  }
}

TEST_CASE("a gradient is right at every scale at which the terms are ordinary") {
  for (const Options& options : configurations()) {
    if (options.max_vector_bits != 0) continue;
    const Allowance allowed = allowance(options);
    int compared = 0;
    for (std::uint64_t seed = 0; seed < allowed.scales; ++seed) compared += check_scales(options, seed);
    CHECK(std::cmp_greater(compared, allowed.points_compared * allowed.scales));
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
  for (const Options& options : configurations()) {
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

TEST_CASE("slices that overlap in many ways each add their slopes", "[host]") {
  constexpr int kRows = 40;
  Builder builder;
  const Size n("N");
  const Value x = builder.param("x", n);
  Value total = 0;
  Vector expected(kRows);
  for (int first = 0; first < 30; ++first) {
    total =
        total + sum(slice(x, first, n)) + 2 * sum(slice(x, first, first + 1 + first % 7)) + element(x, n - 1 - first);
    for (int row = first; row < kRows; ++row) expected[row] += row <= first + first % 7 ? 3 : 1;
    ++expected[kRows - 1 - first];
  }
  builder.output("f", total);
  for (const Options& options : cpu_strategies()) {
    CAPTURE(describe(options));
    const Model model = Compiled(builder.build(), options).bind({{"N", double{kRows}}});
    CHECK(Caller(model).gradient(Vector(kRows, 1)) == expected);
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

// Not for a device, whose compiler would get a kernel of that length.
TEST_CASE("a chain a million nodes deep runs", "[slow][host]") {
  constexpr int kPairs = 500'000;
  const Program program = deep_chain(kPairs);
  const Vector x{1, 0.5, 2, -4};
  for (const Options& options : configurations()) {
    if (options.max_vector_bits != 0) continue;
    CAPTURE(describe(options));
    const Model model = Compiled(program, options).bind({});
    CHECK(Caller(model).gradient(x) == Vector{-3.0 * kPairs, 1, 4, -8});
  }
}

TEST_CASE("a long loop body runs on every strategy") {
  for (const Options& options : configurations()) {
    CAPTURE(describe(options));
    CHECK(Caller(Compiled(deep_chain(150), options).bind({})).gradient({1, 0.5, 2, -4}) == Vector{-450, 1, 4, -8});
  }
}

}  // namespace
}  // namespace vecfuse::test
