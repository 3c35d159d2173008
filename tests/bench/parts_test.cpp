// The hand-written rows, the generated inputs, the statistics and the table.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "bench/chain/chain.hpp"
#include "bench/harness/check.hpp"
#include "bench/harness/random.hpp"
#include "bench/harness/report.hpp"
#include "bench/models/workloads.hpp"
#include "tests/support/catch.hpp"

using namespace vecfuse;
using namespace vecfuse::bench;

namespace {

/// Every unrolled length and last leg; lengths around a vector, a tile and a block; one for streaming stores.
std::vector<bench::hand::Shape> shapes() {
  std::vector<bench::hand::Shape> all{{257, 41}, {1033, 18}, {8193, 3}, {16403, 4}, {32768, 7}};
  for (std::size_t ops = 1; ops <= 26; ++ops) all.push_back({19, ops});
  for (std::size_t n = 1; n <= 17; ++n) {
    all.push_back({n, 7});
    all.push_back({n, 33});
  }
  return all;
}

/// Gives the function an output with margins, and checks that it keeps off them.
Function fenced(const Function& function) {
  return [function](const CallArguments& call) {
    constexpr std::ptrdiff_t margin = 8;
    Buffer padded(call.out.size() + 2 * margin, NAN);
    const std::span<double> inside = std::span(padded).subspan(margin, call.out.size());
    const Result result = function({call.x, call.direction, inside});
    std::ranges::copy(inside, call.out.begin());
    std::ranges::fill(inside, NAN);
    CHECK(std::ranges::all_of(padded, [](double entry) { return std::isnan(entry); }));
    return result;
  };
}

double total(std::span<const double> numbers) { return std::accumulate(numbers.begin(), numbers.end(), 0.0); }

Row timed(const std::string& name, Mode mode, const std::vector<double>& samples) {
  return {{name, mode}, 0, {samples, samples}};
}

}  // namespace

TEST_CASE("every variant of the hand-written rows is right") {
  for (const bench::hand::Shape shape : shapes()) {
    CAPTURE(shape.n, shape.ops);
    Benchmark benchmark{.inputs = chain_inputs(shape, 1), .reference = std::bind_front(chain_reference, shape)};
    for (const Mode mode : {Mode::Value, Mode::Gradient, Mode::Jvp}) {
      for (const char* row : {"hand-scalar", "hand-simd"}) {
        for (const auto& [entry, function, device_time] : hand::variants(row, mode, shape)) {
          benchmark.implementations.push_back({entry, fenced(function)});
        }
      }
    }
    CHECK(benchmark.implementations.size() >= 6);
    const std::vector<std::string> failures = cross_check(benchmark).failures;
    CAPTURE(failures);
    CHECK(failures.empty());
  }
}

TEST_CASE("the floor moves every byte that the chain does") {
  for (const bench::hand::Shape shape : shapes()) {
    CAPTURE(shape.n, shape.ops);
    Inputs inputs = chain_inputs(shape, 1);
    const CallArguments call = inputs.at(0);
    for (const Mode mode : {Mode::Value, Mode::Gradient, Mode::Jvp}) {
      for (const Implementation& floor : hand::variants("floor", mode, shape)) {
        const Result result = fenced(floor.function)(call);
        CHECK((mode == Mode::Gradient ? std::ranges::equal(call.out, call.x)
                                      : std::abs(result.value - total(call.x)) < 1e-3));
        if (mode == Mode::Jvp) CHECK(std::abs(result.slope - total(call.direction)) < 1e-3);
      }
    }
  }
}

TEST_CASE("the chain's reference on one row") {
  // ((2 + 3) * 4 - 5) / 6
  const std::vector<double> x{2, 3, 4, 5, 6};
  const std::vector<double> slopes{4.0 / 6, 4.0 / 6, 5.0 / 6, -1.0 / 6, -15.0 / 36};
  const Reference reference = chain_reference({1, 4}, {x, std::vector<double>(5, 1.0), {}});
  CHECK(reference.value.value == 2.5);
  CHECK(reference.value.tolerance == 2.5 * 1e-12);
  for (std::size_t i = 0; i < x.size(); ++i) {
    CHECK(std::abs(reference.gradient[i].value - slopes[i]) < 1e-15);
    CHECK(reference.gradient[i].tolerance == 1e-12);
  }
  CHECK(std::abs(reference.slope_difference.value - total(slopes)) < 1e-9);
  CHECK(reference.slope_difference.tolerance < 1e-6);
}

TEST_CASE("the chain's input sets rotate, and the default pool stays within 1 GiB") {
  Inputs inputs = chain_inputs({40, 2}, 3);
  CHECK(inputs.at(2).x[2 * 40 + 35] == 0.5 + 0.121);  // 31 * 35 + 17 * 2 + 2 = 1121
  for (const std::size_t salt : {1, 2, 0, 1}) CHECK(inputs.next().x.data() == inputs.at(salt).x.data());

  CHECK(default_pool({1 << 20, 7}) == 16);
  CHECK(default_pool({(1 << 20) + 1, 7}) == 15);
  CHECK(default_pool({1 << 30, 7}) == 1);
}

TEST_CASE("a finite difference finds its step at any scale") {
  const double rate = GENERATE(1e-3, 1.0, 1e3, 1e6);
  // Flat on both sides of a narrow slope, where large steps agree on 0.
  const auto bump = [rate](double x) { return rate * x * std::exp(-rate * rate * x * x); };
  const std::vector<double> zero{0};
  const std::vector<double> one{1};
  const Expected rounding{0, 1e-15};
  // Whatever slope it is asked about, it answers with the true one.
  const Expected claimed{rate * GENERATE(1.0, 1.001, 2.0)};
  const Expected slope =
      finite_difference([&](auto x) { return std::vector{bump(x[0])}; }, {zero, one, {}}, {&rounding, 1}, {&claimed, 1})
          .front();
  CHECK(std::abs(slope.value - rate) <= slope.tolerance);
  CHECK(slope.tolerance < 1e-4 * rate);
}

TEST_CASE("each of many results has its own finite difference") {
  const std::vector<double> zero{0};
  const std::vector<double> one{1};
  std::vector<Expected> slopes(70'000);
  for (std::size_t k = 0; k < slopes.size(); ++k) slopes[k].value = static_cast<double>(k);
  int calls = 0;
  const auto function = [&](std::span<const double> x) {
    ++calls;
    std::vector<double> results(slopes.size());
    for (std::size_t k = 0; k < results.size(); ++k) results[k] = slopes[k].value * x[0];
    return results;
  };
  const auto found = finite_difference(function, {zero, one, {}}, std::vector<Expected>(slopes.size()), slopes);
  CHECK(std::ranges::equal(found, slopes, [](Expected a, Expected b) { return std::abs(a.value - b.value) < 1e-6; }));
  CHECK(calls == 4);
}

TEST_CASE("seeded draws do not depend on the standard library") {
  // The standard gives this engine's 10,000th output from this seed.
  Random random(5489);
  for (int draw = 1; draw < 10000; ++draw) random.uniform();
  CHECK(random.uniform() == static_cast<double>(9981545732273789042U >> 11) * 0x1p-53);
}

TEST_CASE("radon has 85 uneven groups in no order") {
  const Workload radon = find_workload("radon");
  const std::vector<double> county = radon.generate(radon.default_n).at("county").values;
  CHECK(county.size() == 919);
  CHECK(std::set(county.begin(), county.end()).size() == 85);
  CHECK(std::ranges::count(county, 1) > 10 * std::ranges::count(county, 85));
  CHECK_FALSE(std::is_sorted(county.begin(), county.begin() + 10));
  CHECK(radon.generate(919).at("county").values == county);
}

TEST_CASE("quantiles interpolate") {
  CHECK(median({7}) == 7);
  CHECK(median({9, 1, 4}) == 4);
  CHECK(median({9, 1, 4, 2}) == 3);
  CHECK(quantile({9, 1, 4, 2}, 0.25) == 1.75);
}

TEST_CASE("the fastest variant stands for a row") {
  Standings standings;
  for (const double time : {3, 1, 2}) standings.add(timed("floor", Mode::Value, {time}));
  standings.add(timed("floor", Mode::Jvp, {4}));
  REQUIRE(standings.rows.size() == 2);
  CHECK(standings.rows[0].timing.samples.front() == 1);
  CHECK(standings.rows[1].timing.samples.front() == 4);
}

TEST_CASE("a sweep says from which size the device wins for good") {
  const auto crossover = [](const std::vector<double>& device_times) {
    std::vector<Standings> sweep;
    for (const double time : device_times) {
      const std::vector rows{timed("arena", Mode::Value, {9}), timed("jit", Mode::Value, {2}),
                             timed("opencl", Mode::Value, {time}), timed("floor", Mode::Value, {0.1})};
      sweep.push_back({{.series = "m", .n = 10 * (sweep.size() + 1)}, rows});
    }
    return to_crossovers(sweep);
  };
  CHECK(crossover({1, 3, 1, 1}) ==
        "\nm, value: opencl wins from n = 30; at n = 40 it takes 0.5 times as long as jit\n");
  CHECK_THAT(crossover({5, 3}), ContainsSubstring("never wins"));
  CHECK_THAT(crossover({1, 3}), ContainsSubstring("only at smaller sizes"));
  CHECK(crossover({1}).empty());
}

TEST_CASE("the table says what each row is, gives its figures, and ends with what fusion is worth") {
  Standings standings{{.family = "chain", .unit = "cell", .units = 4000},
                      {timed("arena", Mode::Value, {24}), timed("loops", Mode::Value, {3}),
                       timed("fused", Mode::Value, {48}), timed("jit", Mode::Value, {1.4, 1.5, 1.6, 1.6, 1.4}),
                       timed("hand-simd", Mode::Value, {1.2}), timed("arena", Mode::Gradient, {50}),
                       timed("loops", Mode::Gradient, {10}), timed("jit", Mode::Gradient, {2.5})}};
  standings.rows[3].info.compile_ms = 8.5;
  standings.rows[3].info.paid_start_up = true;
  standings.rows[4].info.variant = "avx2";

  CHECK(to_table(standings) == R"(Time in µs/call, and speed-up over arena. In every ratio here, higher is faster.
              value       gradient
arena       24.0  1.00x   50.0 1.00x  a loop per op, a call per element
loops       3.00  8.00x   10.0 5.00x  a SIMD loop per op
fused       48.0 0.500x               ops fused, interpreted per element
jit         1.50  16.0x   2.50 20.0x  ops fused, compiled to SIMD code
hand-simd   1.20  20.0x               fused by hand, with SIMD

               value     compile   gradient  compile
            ns/cell spread    ms   ns/cell spread ms
arena          6.00   0.0%            12.5   0.0%
loops         0.750   0.0%            2.50   0.0%
fused          12.0   0.0%
jit           0.375  13.3% *8.50     0.625   0.0%
hand-simd     0.300   0.0%                            avx2
* first in this process, so it includes the compiler's start-up

What fusion is worth: jit is 4.00x as fast as loops for the gradient (value 2.00x).
SIMD without fusion: loops is 5.00x as fast as arena for the gradient (value 8.00x).
Interpreted fusion: fused is 0.500x as fast as arena for the value.
Against code by hand: jit is 0.800x as fast as hand-simd for the value.
)");
}

TEST_CASE("the conclusion claims no more than the rows show") {
  Standings standings{{.family = "model"}, {timed("loops", Mode::Hvp, {10}), timed("jit", Mode::Hvp, {2.5})}};
  CHECK_THAT(to_table(standings), ContainsSubstring("speed-up over loops") && !ContainsSubstring("arena") &&
                                      ContainsSubstring("jit is 4.00x as fast as loops for the hvp.\n") &&
                                      ContainsSubstring("not fusion alone"));
  CHECK_THAT(to_preface({standings}), ContainsSubstring("hvp is the Hessian") && !ContainsSubstring("jvp"));

  standings.rows[1].info.threads = 4;
  CHECK_THAT(to_table(standings), ContainsSubstring("\njit, 4 threads   2.50 4.00x") && !ContainsSubstring("as fast") &&
                                      ContainsSubstring("cannot tell what fusion is worth"));
}

TEST_CASE("a row on a device shows its kernels and transfers") {
  Standings standings{{}, {timed("opencl", Mode::Value, {9})}};
  standings.rows[0].info.device = "gpu";
  CHECK_THAT(to_preface({standings}), ContainsSubstring("OpenCL device: gpu, in f64; it has no clock"));
  standings.rows[0].timing.kernel_samples = {2};
  standings.rows[0].timing.transfer_samples = {3};
  CHECK_THAT(to_preface({standings}), ContainsSubstring("OpenCL device: gpu, in f64\n"));
  CHECK_THAT(to_table(standings), ContainsSubstring("\nopencl, µs in kernels + transfers: value 2.00 + 3.00\n"));
}

TEST_CASE("a row that is too noisy, or always interrupted, gets no ratio") {
  const Timing noisy = GENERATE(Timing{{11, 12, 36, 140, 160}, {12}},
                                Timing{.samples = {36, 36, 36}, .cpu_samples = {12, 12, 12}, .is_on_one_thread = true});
  const Standings standings{{},
                            {timed("arena", Mode::Gradient, {90}),
                             {{"loops", Mode::Gradient}, 0, noisy},
                             timed("jit", Mode::Gradient, {1.2}),
                             timed("loops", Mode::Jvp, {10}),
                             timed("jit", Mode::Jvp, {2.5})}};
  CHECK_THAT(to_table(standings), ContainsSubstring("~36.0     ?") && ContainsSubstring("\n~ unsteady: ") &&
                                      ContainsSubstring("jit is 4.00x as fast as loops for the jvp (gradient ?).\n") &&
                                      ContainsSubstring("too noisy to compare loops with arena.\n"));
  CHECK_THAT(to_json({standings}, 1), ContainsSubstring(R"("unsteady": true)"));
}

TEST_CASE("a sweep names the sizes at which noise hides the winner") {
  const auto crossover = [](const std::vector<double>& small, const std::vector<double>& large) {
    const Row jit = timed("jit", Mode::Value, {2});
    return to_crossovers({{{.series = "m", .n = 10}, {jit, timed("opencl", Mode::Value, small)}},
                          {{.series = "m", .n = 20}, {jit, timed("opencl", Mode::Value, large)}}});
  };
  const std::vector<double> noisy{1, 1.5, 9};
  CHECK(crossover({5}, noisy) == "\nm, value: cannot tell whether opencl wins at n = 20\n");
  CHECK_THAT(crossover(noisy, {1}), ContainsSubstring("wins from n = 20; cannot tell whether opencl wins at n = 10;"));
  CHECK_THAT(crossover(noisy, {5}), ContainsSubstring("loses at the largest size; cannot tell"));
  CHECK(crossover({5}, {3, 9, 30}) == "\nm, value: opencl never wins\n");
}
