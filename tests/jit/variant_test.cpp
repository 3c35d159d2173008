// Code that is made to suit its data.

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
#include "jit/backend.hpp"
#include "tests/jit/against_arena.hpp"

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

/// Asserts that this is the variant, and that the loops follow it. Without SIMD there are no lanes to suit.
CheckApplied is_variant(const std::string& expected) {
  return [expected](const ir::Plan& plan, const jit::Host& host) {
    if (host.lanes == 1) return;
    CHECK(describe_variant(plan) == expected);
    const auto is_named = [&](const char* kind) { return expected.find(kind) != std::string::npos; };
    const auto some_node = [&](auto has) {
      const std::vector<ir::Node>& nodes = plan.program.nodes;
      for (ir::NodeId id = 0; id < nodes.size(); ++id) {
        if (nodes[id].op == ir::Op::ScatterAdd && has(plan, id)) return true;
      }
      return false;
    };
    CHECK(has_subloop(plan, host, jit::Subloop::Kind::Strips) == is_named("strips"));
    CHECK(some_node(jit::is_uniform) == is_named("uniform"));
    CHECK(some_node(jit::sums_by_lane) == is_named("conflicting"));
  };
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

TEST_CASE("nested indices share their strips, and of crossed ones the coarser") {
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
  const std::string text = R"(
      data y[N], X[N, K]
      index g[N] into J
      index h[N] into L
      param a[J], s[J], b[L], beta[K]
      eta = a[g] * b[h] + X @ beta
      output lp = sum(bernoulli_logit_lpmf(y, eta)) + sum(normal_lpdf(y, eta - mean(eta), exp(s[g]))) + max(eta)
      output eta
      output by_group = scatter_add(eta * y, g))";
  check_against_arena(text, grouped_data(0, 3, 2, false), is_variant(""));
  check_against_arena(text, grouped_data(3, 9, 9000, false), is_variant(""));
  check_against_arena(text, grouped_data(61, 3, 2, false), is_variant("many-to-one g, strips g, strips h"));
  check_against_arena(text, grouped_data(777, 40, 500, true), is_variant("many-to-one g, strips g"));
  check_against_arena(text, grouped_data(16'384 + 1001, 7, 3, false),
                      is_variant("many-to-one g, strips g, strips h, long N"));
}

TEST_CASE("an index that is mostly uniform in a vector is right in the other vectors too", "[slow]") {
  const auto design = [](int persons, int items, int gap = std::numeric_limits<int>::max()) {
    const auto [person, item] = crossed_design(persons, items, gap);
    return Data{{"J", persons},
                {"I", items},
                {"person", as_numbers(person)},
                {"item", as_numbers(item)},
                {"y", Random(1).vector(item.size(), -1, 1)}};
  };
  const std::string inputs = "data y[N]\nindex person[N] into J\nindex item[N] into I\nparam a[J], b[I], c[I]\n";
  const std::string movable = inputs + "output lp = sum((y - a[person] * b[item] - c[item])^2)";
  check_against_arena(movable, design(203, 14), is_variant("strips person, uniform item, conflicting item"));
  check_against_arena(movable, design(1500, 12, 997),
                      is_variant("strips person, uniform item, conflicting item, long N"));
  check_against_arena(movable, design(48, 1100), is_variant("strips item, uniform person, conflicting person, long N"));
  const std::string fixed = inputs + "param noise[N]\noutput lp = sum((y - a[person] * b[item] * noise)^2)";
  check_against_arena(fixed, design(203, 14), is_variant("uniform item, conflicting item"));
  check_against_arena(fixed, design(1500, 12, 997), is_variant("uniform item, conflicting item, long N"));
  // Too many items for sums by lane.
  check_against_arena(fixed, design(32, 4200), is_variant("uniform item, long N"));
}

TEST_CASE("a scatter of rows that cannot move has sums by lane") {
  const std::string text = "data y[N]\nindex g[N] into J\nparam a[J], noise[N]\noutput lp = sum((y - a[g] * noise)^2)";
  check_against_arena(text, grouped_data(333, 5, 1, false), is_variant("conflicting g"));
  check_against_arena(text, grouped_data(333, 5, 1, true), is_variant("uniform g, conflicting g"));
  check_against_arena(text, grouped_data(2 * 16'384 + 5, 100, 1, true), is_variant("uniform g, conflicting g, long N"));
}

TEST_CASE("a function of a gather runs once for each group, if that is less often") {
  const std::string text = "data y[N]\nindex g[N] into J\nparam a[J]\noutput lp = sum(y * exp(a[g]))";
  const auto exp_runs_over = [](const std::string& size) {
    return [size](const ir::Plan& plan, const jit::Host&) {
      const auto node = std::ranges::find(plan.program.nodes, ir::Op::Exp, &ir::Node::op);
      REQUIRE(node != plan.program.nodes.end());
      CHECK(plan.program.sizes[node->size].to_string() == size);
    };
  };
  check_against_arena(text, grouped_data(600, 300, 1, false), exp_runs_over("J"));
  check_against_arena(text, grouped_data(600, 301, 1, false), exp_runs_over("N"));
}

TEST_CASE("a size is long from the first row of its second block") {
  const std::string text = "data y[N]\nparam x[N]\noutput f = dot(x, y) * max(x)";
  check_against_arena(text, grouped_data(16'384, 1, 1, false), is_variant(""));
  check_against_arena(text, grouped_data(16'385, 1, 1, false), is_variant("long N"));
}

TEST_CASE("infinite data gets guards, where finite data gets a fallback") {
  const Program program = parse("data y[N]\nparam a, b\noutput f = sum(logistic((y - a) * b))");
  const Data infinite{{"y", Vector{1, kInfinity}}};
  const ir::Plan guarded = chosen_plan(program, {}, infinite);
  const ir::Plan assuming = chosen_plan(program, {}, {{"y", Vector{1, 2}}});
  CHECK(describe_variant(guarded) == "infinite data");
  CHECK(describe_variant(assuming) == "");
  CHECK(count_in_loops(guarded, ir::Op::GuardedMul) > count_in_loops(assuming, ir::Op::GuardedMul));
  CHECK(assuming.fallback != nullptr);
  CHECK(Caller(Compiled(program).bind(infinite)).gradient({1, 2}) == Vector{-0.5, 0});
}

TEST_CASE("the logarithm of a count of 0 is no infinite data, but that of a dose of 0 is") {
  const Data data{{"y", Vector{0, 3, 0, 5}}};
  for (const std::string term : {"poisson_log_lpmf(y, a * x)", "binomial_logit_lpmf(y, 5, a * x)"}) {
    check_against_arena("data y[N]\nparam a, x[N]\noutput f = sum(" + term + ")", data, is_variant("conditions hold"));
  }
  check_against_arena("data y[N]\nparam a\noutput f = sum(logistic((1 + a) * log(y)))", data,
                      is_variant("infinite data"));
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
      CHECK(describe_variant(chosen_plan(program, options, data, Mode::Value)) ==
            (count <= 512 ? "conditions hold" : ""));
      CHECK(discrepancy(Caller(compiled.bind(data)).value(x), on_arena(program, data).value(x), 1e-13) == "");
    }
  }
}

TEST_CASE("small counts get less work than large ones") {
  const Program program = parse("data y[N]\nparam eta[N]\noutput f = sum(poisson_log_lpmf(y, eta))");
  const auto operations = [&](double count) {
    return chosen_plan(program, {}, {{"y", Vector(5, count)}}).program.nodes.size();
  };
  CHECK(operations(512) < operations(513));
}

TEST_CASE("a binomial without trials keeps a NaN, for which one of a probability takes the general form") {
  const Program of_logit = parse("data y[N], n[N]\nparam eta\noutput f = sum(binomial_logit_lpmf(y, n, eta))");
  const Program of_chance = parse("data y[N], n[N]\nparam p\noutput f = sum(binomial_lpmf(y, n, p))");
  const Data data{{"y", Vector{0}}, {"n", Vector{0}}};
  CHECK(describe_variant(chosen_plan(of_logit, {}, data, Mode::Value)) == "conditions hold");
  CHECK(describe_variant(chosen_plan(of_chance, {}, data, Mode::Value)) == "");
  CHECK(describe_variant(chosen_plan(of_chance, {}, {{"y", Vector{0}}, {"n", Vector{1}}}, Mode::Value)) ==
        "conditions hold");
  for (const Program& program : {of_logit, of_chance})
    CHECK(std::isnan(Caller(Compiled(program).bind(data)).value({std::nan("")})[0]));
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
    CHECK(describe_variant(chosen_plan(program, {}, data, Mode::Value, output)) == "conditions hold");
    CHECK(discrepancy(caller.value(x, output), arena.value(x, output), 3e-13) == "");
  }
}

TEST_CASE("results are streamed only if they fill a quarter of the cache, or all of it beside a function") {
  for (const auto& [term, share] : {std::pair{"x^2", 0.25}, {"exp(x)", 1}}) {
    CAPTURE(term);
    const Program program = parse(std::string("param x[N]\noutput f = sum(") + term + ")");
    const double rows = std::floor(share * static_cast<double>(jit::detect_host(0).cache_bytes) / sizeof(double));
    CHECK_FALSE(chosen_plan(program, {}, {{"N", rows}}).variant.streams);
    CHECK(chosen_plan(program, {}, {{"N", rows + 1}}).variant.streams);
    CHECK_FALSE(chosen_plan(program, {}, {{"N", rows + 1}}, Mode::Value).variant.streams);
  }
}

TEST_CASE("a long loop over many streams takes a cache line at a time, so that it can prefetch them") {
  const std::string text = "param a[N], b[N], c[N], d[N]\noutput f = sum(a * b + c / (2 + d))";
  check_against_arena(text, {{"N", 16'384 + 7}}, [](const ir::Plan& plan, const jit::Host& host) {
    const jit::Subloop subloop = loop_shapes(plan, host).at(0).subloops.at(0);
    CHECK(subloop.prefetches);
    CHECK((host.lanes < 4 || subloop.vectors * host.lanes == jit::kLineDoubles));
  });
}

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
    REQUIRE(has_subloop(plan, jit::detect_host(bits), jit::Subloop::Kind::StreamOut));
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
        Vector memory = expected;
        std::fill_n(&memory[shift], 2 * rows, kUnwritten);
        for (std::int64_t row = 0; row < rows; ++row) {
          expected[shift + row] = x[rows + row] + 1;
          expected[shift + rows + row] = x[row];
        }
        double value = kUnwritten;
        code->instantiate(binding)->run({x.data(), nullptr, std::array{&value, &memory[shift]}});
        REQUIRE(discrepancy(memory, expected, 0) == "");
      }
    }
  }
}

TEST_CASE("a streamed result keeps its slot from tile to tile, while later subloops use others") {
  const ir::Program program = ir::ProgramAccess::body(
      parse("param a[1003], b[1003], c[1003]\noutput f = sum(exp(a)) + sum(exp(b)) + sum(exp(c))"));
  const auto backend = jit::backend(0);
  const Vector x = Random(1).vector(3009, -1, 1);
  const auto gradient = [&](bool streams, std::size_t shift) {
    const ir::Plan plan = ir::plan_entry(program, Mode::Gradient, 0, backend->target(), {.streams = streams}).call;
    REQUIRE(has_subloop(plan, jit::detect_host(0), jit::Subloop::Kind::StreamOut) == streams);
    ir::Binding binding{{}, api::Inputs(plan.program.inputs.size())};
    for (ir::SizeId id = 0; id < plan.program.sizes.count(); ++id)
      binding.sizes.push_back(plan.program.sizes[id].constant());
    const auto code = backend->compile(plan);
    binding.resident = code->make_resident(binding);
    Vector memory(shift + x.size(), kUnwritten);
    double value = kUnwritten;
    code->instantiate(binding)->run({x.data(), nullptr, std::array{&value, &memory[shift]}});
    return Vector(&memory[shift], memory.data() + memory.size());
  };
  for (const std::size_t shift : {0, 1, 6}) CHECK(discrepancy(gradient(true, shift), gradient(false, shift), 0) == "");
}

}  // namespace
}  // namespace vecfuse::test
