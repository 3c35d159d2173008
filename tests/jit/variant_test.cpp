// Code that is made to suit its data, and loops that are cut into subloops, against `arena`, which has neither.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "api/bind/bind.hpp"
#include "ir/lower/program.hpp"
#include "ir/passes/passes.hpp"
#include "ir/passes/pipeline.hpp"
#include "ir/specialise/choices.hpp"
#include "ir/specialise/row_order.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "vecfuse/diagnose.hpp"

#ifdef VECFUSE_JIT
#include "jit/backend.hpp"
#endif

namespace vecfuse::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

using Entries = std::vector<ir::BoundIndex>;

/// Group sizes fall off steeply, as real ones do.
Entries uneven_groups(Random& random, std::size_t rows, int groups) {
  Entries entries(rows);
  for (auto& entry : entries) entry = static_cast<int>(groups * std::pow(random.uniform(0, 1), 3));
  return entries;
}

Vector as_numbers(const Entries& entries) { return {entries.begin(), entries.end()}; }

std::vector<Options> jit_configurations() {
  std::vector<Options> all = cpu_configurations();
  std::erase_if(all, [](const Options& options) { return options.strategy != Strategy::Jit; });
  return all;
}

/// The value, the gradient and, at the CPU's own width, a Hessian-vector product.
void check_against_arena(const std::string& text, const std::vector<Data>& data_sets) {
  const Program program = parse(text);
  for (const Options& options : jit_configurations()) {
    const Compiled compiled(program, options);
    for (std::size_t set = 0; set < data_sets.size(); ++set) {
      CAPTURE(describe(options), set);
      const Model model = compiled.bind(data_sets[set]);
      Caller arena = on_arena(program, data_sets[set]);
      Caller caller(model);
      Random random(set);
      const Vector x = random.vector(model.dimension(), -0.5, 0.5);
      Vector gradient = unwritten(x.size());
      CHECK(discrepancy(Vector{Workspace(model).gradient(x, gradient)}, arena.value(x), 1e-12) == "");
      CHECK(discrepancy(gradient, arena.gradient(x), 1e-12) == "");
      if (options.max_vector_bits != 0) continue;
      CHECK(discrepancy(caller.hvp(x, x), arena.hvp(x, x), 1e-12) == "");
      for (std::size_t output = 1; output < model.outputs().size(); ++output) {
        CHECK(discrepancy(caller.value(x, output), arena.value(x, output), 1e-12) == "");
      }
    }
  }
}

TEST_CASE("a row order keeps every row once, and makes few strips") {
  for (const int lanes : {1, 2, 4, 8}) {
    for (const std::size_t rows : {200, 919, 40'003}) {
      CAPTURE(lanes, rows);
      Random random(rows);
      const Entries groups = uneven_groups(random, rows, 20);
      const auto [strip_invariant, order] = ir::choose_row_order(std::array{ir::IndexData{groups, 20}}, lanes);
      REQUIRE(strip_invariant == std::vector{true});
      std::vector<std::uint32_t> all(rows);
      std::iota(all.begin(), all.end(), 0);
      std::vector<std::uint32_t> sorted = order;
      std::ranges::sort(sorted);
      REQUIRE(sorted == all);
      std::size_t changes = 0;
      for (std::size_t at = lanes; at < rows; ++at) changes += groups[order[at]] != groups[order[at - lanes]];
      CHECK(changes <= 60 + rows / 100);
    }
  }
}

TEST_CASE("nested indices are steady together, and of crossed ones the coarser") {
  Random random(1);
  const Entries fine = uneven_groups(random, 2000, 150);
  const Entries crossed = uneven_groups(random, 2000, 60);
  Entries coarse = fine;
  for (auto& entry : coarse) entry /= 10;
  Entries distinct(2000);
  std::iota(distinct.begin(), distinct.end(), 0);
  const auto strip_invariant = [](std::vector<ir::IndexData> indices) {
    return ir::choose_row_order(indices, 4).strip_invariant;
  };
  CHECK(strip_invariant({{fine, 150}, {coarse, 15}}) == std::vector{true, true});
  CHECK(strip_invariant({{fine, 150}, {crossed, 60}}) == std::vector{false, true});
  CHECK(strip_invariant({{distinct, 2000}}) == std::vector{false});
}

/// Every person with every item, item by item, but for each `gap`th cell.
std::pair<Entries, Entries> crossed_design(int persons, int items, int gap = std::numeric_limits<int>::max()) {
  std::pair<Entries, Entries> design;
  for (int cell = 0; cell < persons * items; ++cell) {
    if (cell % gap == gap - 1) continue;
    design.first.push_back(cell % persons);
    design.second.push_back(cell / persons);
  }
  return design;
}

TEST_CASE("in a fully crossed design the lanes are persons, who meet the items in step") {
  const auto [persons, items] = crossed_design(203, 14);
  for (const int lanes : {4, 8}) {
    const std::array indices{ir::IndexData{persons, 203}, ir::IndexData{items, 14}};
    const auto [strip_invariant, order] = ir::choose_row_order(indices, lanes);
    CHECK(strip_invariant == std::vector{true, false});
    CHECK(ir::is_uniform(indices[1], order, lanes));
    CHECK_FALSE(ir::is_uniform(indices[0], order, lanes));
  }
}

TEST_CASE("rows may be reordered only where nothing shows their order") {
  const auto reorderable = [](auto objective) {
    Builder builder;
    const Size n("N");
    const Index g = builder.index("g", n, Size("J"));
    const Value rows = gather(builder.param("a", Size("J")), g) * builder.data("y", n);
    const Value result = objective(builder, rows);
    builder.output("f", result);
    return !ir::list_choices(ir::ProgramAccess::body(builder.build())).reorderable.empty();
  };
  const Size n("N");
  CHECK(reorderable([](Builder&, Value rows) { return sum(exp(rows - max(rows))); }));
  CHECK(reorderable([&](Builder& b, Value rows) { return matmul(rows, b.matrix("X", n, 3)); }));
  CHECK_FALSE(reorderable([](Builder&, Value rows) { return rows; }));
  CHECK_FALSE(reorderable([](Builder&, Value rows) { return element(rows, 0); }));
  CHECK_FALSE(reorderable([](Builder&, Value rows) { return sum(cumsum(rows)); }));
  CHECK_FALSE(reorderable([](Builder&, Value rows) { return concat({rows, 1}); }));
  CHECK_FALSE(reorderable([&](Builder& b, Value rows) { return sum(rows * b.param("noise", n)); }));
  CHECK_FALSE(reorderable([&](Builder& b, Value rows) { return sum(gather(rows, b.index("pick", n, n))); }));
  CHECK_FALSE(reorderable([&](Builder& b, Value rows) { return sum(matmul(b.matrix("X", n, n), rows)); }));
  CHECK_FALSE(reorderable([&](Builder& b, Value rows) { return dot(rows, slice(b.data("z", n + 1), 1, n + 1)); }));
}

Data grouped_data(std::size_t rows, int groups, int others, bool sorted) {
  Random random(rows);
  Entries g = uneven_groups(random, rows, groups);
  if (sorted) std::ranges::sort(g);
  return {{"J", groups},
          {"L", others},
          {"g", as_numbers(g)},
          {"h", as_numbers(uneven_groups(random, rows, others))},
          {"y", random.indices(rows, 2)},
          {"X", Array(rows, 3, random.vector(3 * rows, -1, 1))}};
}

TEST_CASE("every layout of grouped rows gives the same results, and outputs in the user's order", "[slow]") {
  check_against_arena(R"(
      data y[N], X[N, K]
      index g[N] into J
      index h[N] into L
      param a[J], s[J], b[L], beta[K]
      eta = a[g] * b[h] + X @ beta
      output lp = sum(bernoulli_logit_lpmf(y, eta)) + sum(normal_lpdf(y, eta - mean(eta), exp(s[g]))) + max(eta)
      output eta
      output by_group = scatter_add(eta * y, g))",
                      {grouped_data(0, 3, 2, false), grouped_data(3, 9, 9, false), grouped_data(61, 3, 2, false),
                       grouped_data(777, 40, 500, true), grouped_data(16'384 + 1001, 7, 3, false)});
}

TEST_CASE("an index that is mostly uniform in a vector is right in the other vectors too", "[slow]") {
  std::vector<Data> data_sets;
  // The last has too many items for sums by lane.
  for (const auto& [persons, items, gap] : {std::array{203, 14, 1 << 30}, {1500, 12, 997}, {48, 1100, 1 << 30}}) {
    const auto [person, item] = crossed_design(persons, items, gap);
    data_sets.push_back({{"J", persons},
                         {"I", items},
                         {"person", as_numbers(person)},
                         {"item", as_numbers(item)},
                         {"y", Random(1).vector(item.size(), -1, 1)}});
  }
  const std::string inputs = "data y[N]\nindex person[N] into J\nindex item[N] into I\nparam a[J], b[I], c[I]\n";
  check_against_arena(inputs + "output lp = sum((y - a[person] * b[item] - c[item])^2)", data_sets);
  check_against_arena(inputs + "param noise[N]\noutput lp = sum((y - a[person] * b[item] * noise)^2)", data_sets);
}

TEST_CASE("a running sum of positive numbers never falls") {
  const Program program = parse("param x[N]\noutput f = cumsum(exp(x))");
  const Vector x = Random(1).vector(1003, -45, 0);
  for (const Options& options : cpu_configurations()) {
    CAPTURE(describe(options));
    CHECK(std::ranges::is_sorted(Caller(Compiled(program, options).bind({{"N", 1003}})).value(x)));
  }
}

TEST_CASE("a scatter of sorted rows that cannot move has sums by lane") {
  check_against_arena(R"(
      data y[N]
      index g[N] into J
      param a[J], noise[N]
      output lp = sum((y - a[g] * noise)^2))",
                      {grouped_data(333, 5, 1, true), grouped_data(2 * 16'384 + 5, 100, 1, true)});
}

TEST_CASE("tiles of every height cover a matrix, and sums of logarithms stay accurate over many") {
  std::vector<Data> data_sets;
  for (const auto& [rows, columns] : {std::pair{255, 1}, {256, 7}, {257, 15}, {600, 33}, {70, 90}, {20'000, 2}}) {
    Random random(rows);
    data_sets.push_back({{"X", Array(rows, columns, random.vector(std::size_t{1} * rows * columns, -1, 1))}});
  }
  check_against_arena(R"(
      data X[N, K]
      param u[K], v[K]
      output f = sum(softplus(X @ u)) + sum(logaddexp(X @ v, -(X @ u))) + sum(select(X @ v > 0, X @ u, 0)^2))",
                      data_sets);
}

TEST_CASE("a sum of softplus keeps tiny terms, the largest factors, infinities and NaN") {
  const Program program = parse("param x[N]\noutput f = sum(softplus(x))");
  for (const Options& options : jit_configurations()) {
    CAPTURE(describe(options));
    Caller caller(Compiled(program, options).bind({{"N", 3001}}));
    for (const double x : {-700.0, -40.0, 0.0}) {
      CHECK(std::abs(caller.value(Vector(3001, x))[0] / (3001 * std::log1p(std::exp(x))) - 1) < 1e-14);
    }
    Vector x(3001, -kInfinity);
    CHECK(caller.value(x)[0] == 0);
    x[1500] = kInfinity;
    CHECK(caller.value(x)[0] == kInfinity);
    x[3000] = std::nan("");
    CHECK(std::isnan(caller.value(x)[0]));
  }
}

TEST_CASE("a guarded product with a matrix hides the rows that were not taken") {
  const Program program = parse("data X[N, K], keep[N]\nparam b[K]\noutput f = sum(select(keep, X @ b, 0))");
  Vector entries(std::size_t{2} * 70, 1);
  Vector keep(70, 1);
  entries[2 * 40 + 1] = kInfinity;
  keep[40] = 0;
  for (const Options& options : cpu_configurations()) {
    CAPTURE(describe(options));
    Caller caller(Compiled(program, options).bind({{"X", Array(70, 2, entries)}, {"keep", keep}}));
    CHECK(caller.gradient({1, 2}) == Vector{69, 69});
  }
}

TEST_CASE("a divisor at either end of the range still scales sums and scatters") {
  const Program program = parse(R"(
      data y[N], w[N]
      index g[N] into J
      param s
      output f = sum((y / s)^2) + dot(y / s, w) + sum(scatter_add(y / s * w, g)^2))");
  for (const Options& options : cpu_configurations()) {
    for (const double s : {0x1p-1060, 1.0, 0x1p1023}) {
      CAPTURE(describe(options), s);
      Caller caller(Compiled(program, options)
                        .bind({{"J", 1}, {"y", Vector(40, s / 2)}, {"w", Vector(40, 3)}, {"g", Vector(40, 0)}}));
      CHECK(caller.value({s})[0] == 10 + 60 + 3600);
    }
  }
}

TEST_CASE("one compiled program serves small and huge counts, in either order") {
  const Program program = parse("data y[N]\nparam eta\noutput f = sum(poisson_log_lpmf(y, eta))");
  for (const Options& options : jit_configurations()) {
    const Compiled compiled(program, options);
    compiled.prepare(Mode::Value);
    for (const double count : {512.0, 1e12, 3.0}) {
      CAPTURE(describe(options), count);
      const Data data{{"y", Vector(5, count)}};
      const Vector x{std::log(count) + 1e-7};
      CHECK(discrepancy(Caller(compiled.bind(data)).value(x), on_arena(program, data).value(x), 1e-13) == "");
    }
  }
}

TEST_CASE("a binomial without trials keeps a NaN") {
  const Program program = parse("data y[N], n[N]\nparam eta\noutput f = sum(binomial_logit_lpmf(y, n, eta))");
  CHECK(std::isnan(Caller(Compiled(program).bind({{"y", Vector{0}}, {"n", Vector{0}}})).value({std::nan("")})[0]));
}

TEST_CASE("densities of small counts keep their accuracy at the peak, where their terms cancel") {
  const Program program = parse(R"(
      data y[N], trials[N]
      param near[N], phi
      output poisson = poisson_lpmf(y, y * near)
      output poisson_log = poisson_log_lpmf(y, log(y * near))
      output binomial = binomial_lpmf(y, trials, y / (trials + 1) * near)
      output binomial_logit = binomial_logit_lpmf(y, trials, logit(y / (trials + 1) * near))
      output negative = neg_binomial_2_lpmf(y, y * near, phi))");
  Vector counts(512);
  std::iota(counts.begin(), counts.end(), 1);
  const Data data{{"y", counts}, {"trials", Vector(512, 512)}};
  Vector x = Random(1).vector(512, 0.99, 1);
  x.push_back(1e6);
  Caller arena = on_arena(program, data);
  Caller caller(Compiled(program).bind(data));
  for (std::size_t output = 0; output < 5; ++output) {
    CAPTURE(output);
    CHECK(discrepancy(caller.value(x, output), arena.value(x, output), 3e-13) == "");
  }
}

TEST_CASE("a sum of logarithms that is taken as a product does not overflow when every factor is 2") {
  constexpr std::size_t kRows = 20'001;
  const Program program = parse("data y[N]\nparam a\noutput f = sum(softplus(a * y))");
  for (const Options& options : jit_configurations()) {
    CAPTURE(describe(options));
    CHECK_THAT(explain(program, Explanation::Plan, options, Mode::Value), ContainsSubstring("log_product"));
    Caller caller(Compiled(program, options).bind({{"y", Vector(kRows, 1)}}));
    CHECK(discrepancy(caller.value({0}), Vector{kRows * std::log(2)}, 1e-13) == "");
  }
}

#ifdef VECFUSE_JIT
TEST_CASE("streamed results are whole at every length and alignment, and nothing beside them is written") {
  Builder builder;
  const Size n("N");
  const Value a = builder.param("a", n);
  const Value f = sum(a * builder.param("b", n) + a);
  builder.output("f", f);
  const ir::Program program = ir::ProgramAccess::body(builder.build());
  for (const int bits : {0, 128}) {
    const auto backend = jit::backend(bits);
    const ir::Plan plan = ir::plan_entry(program, Mode::Gradient, 0, backend->target(),
                                         {.long_sizes = {program.inputs[0].size}, .streams = true})
                              .call;
    const auto code = backend->compile(plan);
    for (const std::int64_t rows : {0, 5, 32, 33, 64, 65, 96, 203, 16'384 + 99}) {
      ir::Binding binding{{}, api::Inputs(plan.program.inputs.size())};
      for (ir::SizeId id = 0; id < plan.program.sizes.count(); ++id) {
        binding.sizes.push_back(ir::evaluate(plan.program.sizes[id], {{"N", rows}}));
      }
      binding.resident = code->make_resident(binding);
      const Vector x = Random(rows).vector(2 * rows, 1, 2);
      for (std::int64_t shift = 1; shift <= 8; ++shift) {
        CAPTURE(bits, rows, shift);
        Vector expected(2 * rows + 16, -1);
        Vector written = expected;
        for (std::int64_t row = 0; row < rows; ++row) {
          expected[shift + row] = x[rows + row] + 1;
          expected[shift + rows + row] = x[row];
        }
        double value = kUnwritten;
        code->instantiate(binding)->run({x.data(), nullptr, std::array{&value, &written[shift]}});
        REQUIRE(discrepancy(written, expected, 0) == "");
      }
    }
  }
}
#endif

}  // namespace
}  // namespace vecfuse::test
