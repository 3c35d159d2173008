// What the passes and the plan make of programs.

#include <algorithm>

#include "interp/backends.hpp"
#include "ir/lower/program.hpp"
#include "ir/passes/passes.hpp"
#include "ir/passes/pipeline.hpp"
#include "ir/vector/fold.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/chosen.hpp"

namespace vecfuse::test {
namespace {

using ir::Op;

/// A builder whose IR can be looked at.
class Sketch : public Builder {
 public:
  ir::Program finish(Value objective, const std::vector<Value>& more = {}) {
    output("f", objective);
    for (std::size_t k = 0; k < more.size(); ++k) output("more" + std::to_string(k), more[k]);
    return ir::ProgramAccess::body(build());
  }
  const Size n{"N"};
};

std::ptrdiff_t count(const ir::Program& program, Op op) { return std::ranges::count(program.nodes, op, &ir::Node::op); }
std::ptrdiff_t loops(const ir::Plan& plan) {
  return std::ranges::count(plan.stages, ir::Stage::Kind::Loop, &ir::Stage::kind);
}
std::ptrdiff_t scratch(const ir::Plan& plan) {
  return std::ranges::count(plan.buffers, ir::Buffer::Space::Scratch, &ir::Buffer::space);
}
ir::Plan gradient_plan(const ir::Program& program) { return ir::plan_entry(program, Mode::Gradient, 0, {}).call; }

TEST_CASE("sizes are sums in a normal form") {
  const Size n("N");
  const Size j("J");
  CHECK(n + j - 1 == j - 1 + n);
  CHECK(2 * n - n - n == Size(0));
  CHECK((2 * n - j - 1).to_string() == "2 * N - J - 1");
  CHECK((5 - n).to_string() == "5 - N");
  CHECK(Size(-1).to_string() == "-1");
  CHECK_THROWS_WITH((std::int64_t{1} << 40) * ((std::int64_t{1} << 40) * n), ContainsSubstring("too large"));
}

TEST_CASE("the printer shows a program after sharing, folding and dead code removal") {
  Sketch b;
  const Value x = b.param("x", b.n);
  const Value s = b.param("s");
  log(x);
  const Value ratio = exp(x * s) / exp(s * x * 1);
  CHECK(ir::to_string(b.finish(sum(ratio + -(b.constant(2) * 3)))) ==
        "%0[N] = input x\n%1 = input s\n%2[N] = mul %0 %1\n%3[N] = exp %2\n%4[N] = div %3 %3\n%5 = constant -6\n"
        "%6[N] = add %4 %5\n%7 = sum %6\noutput f = %7\n");
}

TEST_CASE("the verifier refuses malformed programs") {
  Sketch b;
  const Value x = b.param("x", b.n);
  const ir::Program good = b.finish(sum(exp(x)));
  CHECK_NOTHROW(ir::verify(good));
  const auto damaged = [&](auto damage) {
    ir::Program program = good;
    damage(program);
    ir::verify(program);
  };
  CHECK_THROWS_WITH(damaged([](auto& p) { p.nodes[1].args[0] = 2; }), ContainsSubstring("before one of its operands"));
  CHECK_THROWS_WITH(damaged([](auto& p) { p.nodes[1].size = ir::kScalar; }), ContainsSubstring("does not fit"));
  CHECK_THROWS_WITH(damaged([](auto& p) { p.nodes[1].varies = false; }), ContainsSubstring("depending on parameters"));
  CHECK_THROWS_WITH(damaged([](auto& p) { p.nodes[0].payload = 7; }), ContainsSubstring("unknown input"));
  CHECK_THROWS_WITH(damaged([](auto& p) { p.outputs[0].node = 9; }), ContainsSubstring("is no value"));
}

TEST_CASE("a pass that breaks the IR is named before the next one runs") {
  Sketch b;
  const ir::Program program = b.finish(sum(exp(b.param("x", b.n))));
  std::string last_pass;
  ir::Target target;
  target.after_pass = [&](std::string_view pass, const ir::Program&) { last_pass = pass; };
  // The next pass would rebuild the node, and so hide the fault.
  target.legalise = [](ir::Program broken) {
    broken.nodes.back().varies = false;
    return broken;
  };
  CHECK_THROWS_WITH(ir::plan_entry(program, Mode::Gradient, 0, target),
                    ContainsSubstring("malformed IR after legalise"));
  CHECK(last_pass == "call_library");
}

TEST_CASE("a logarithm joins its sum, and a call its select, unless something else needs them") {
  Sketch b;
  const Value x = b.param("x", b.n);
  const auto selected = [&](Value objective) {
    return ir::plan_entry(b.finish(objective), Mode::Value, 0, {.selects_instructions = true}).call.program;
  };
  SECTION("a private logarithm") {
    const ir::Program program = selected(sum(softplus(x)));
    CHECK(count(program, Op::LogProduct) == 1);
    CHECK(count(program, Op::Log1pUnit) == 0);
  }
  SECTION("a shared logarithm") { CHECK(count(selected(sum(softplus(x)) + max(softplus(-x))), Op::LogProduct) == 0); }
  SECTION("a short loop") { CHECK(count(selected(sum(softplus(b.param("few", 16)))), Op::LogProduct) == 0); }
  SECTION("a shared call") { CHECK(count(selected(sum(select(x < 1, x, tan(x)) * tan(x))), Op::SelectOrCall) == 0); }
  SECTION("a private call") {
    ir::Program program = selected(sum(select(x < 1, x, tan(x))));
    REQUIRE(count(program, Op::SelectOrCall) == 1);
    program.outputs.push_back({"call", std::ranges::find(program.nodes, Op::SelectOrCall, &ir::Node::op)->args[2]});
    CHECK_THROWS_WITH(ir::verify(program), ContainsSubstring("no call that may be skipped"));
  }
}

TEST_CASE("an elementwise objective and its gradient are one loop with no scratch memory") {
  Sketch b;
  const Value x = b.param("x", b.n);
  const Value y = b.param("y", b.n);
  const ir::Program program = b.finish(sum(x * y + x));
  CHECK(ir::to_string(gradient_plan(program)) ==
        "scalars\n  %6 = constant 1\n"
        "loop over N\n"
        "  %0 = load parameters.0 + 0\n  %1[N] = copy %0\n  store %1 to result.1 + N\n"
        "  %2 = load parameters.0 + N\n  %3[N] = mul_add %0 %2 %0\n  %4 = sum %3\n"
        "  %7[N] = add %2 %6\n  store %7 to result.1 + 0\n"
        "scalars\n  %5 = copy %4\n  store %5 to result.0 + 0\n");
}

TEST_CASE("with one op a stage, the adjoints of overlapping slices take turns in memory") {
  Sketch b;
  const Value x = b.param("x", b.n);
  Value total = 0;
  for (int first = 0; first < 50; ++first) total = total + sum(slice(x, first, b.n));
  CHECK(scratch(ir::plan_entry(b.finish(total), Mode::Gradient, 0, {.fuse = false}).setup) <= 3);
}

TEST_CASE("a loop ends only where a finished reduction or a whole vector is needed") {
  Sketch b;
  const Value y = b.data("y", b.n);
  const Index g = b.index("g", b.n, Size("J"));
  const Value raw = b.param("raw", Size("J"));
  const Value scale = b.param("scale");

  SECTION("a hierarchical model passes over its rows once, and over its groups twice") {
    const ir::Plan plan =
        gradient_plan(b.finish(sum(normal_lpdf(y, gather(scale * raw, g), exp(scale))) + dot(raw, raw)));
    CHECK(loops(plan) == 3);
    CHECK(scratch(plan) == 2);
  }
  SECTION("a sum that can wait joins a later loop") {
    const ir::Plan plan =
        ir::plan_entry(b.finish(sum(exp(raw)) + sum(raw - sum(y * y + scale))), Mode::Value, 0, {}).call;
    CHECK(loops(plan) == 2);
  }
  SECTION("a sum that cannot wait stays ahead, or the loops that read it would be cut in two") {
    const Value total = sum(sin(y * scale));
    const Value other = sum(b.param("w", Size("K")));
    const Value f = sum(exp(y - total)) + sum(exp(raw - total)) + sum(exp(raw - other));
    CHECK(loops(ir::plan_entry(b.finish(f), Mode::Value, 0, {}).call) == 4);
  }
  SECTION("costly work that two loops need is done once") {
    const ir::Plan plan = ir::plan_entry(b.finish(sum(sin(exp(raw) - mean(exp(raw))))), Mode::Value, 0, {}).call;
    CHECK(loops(plan) == 2);
    CHECK(scratch(plan) == 1);
  }
}

TEST_CASE("one op a stage reuses its scratch buffers") {
  Sketch b;
  Value x = b.param("x", b.n);
  for (int i = 0; i < 20; ++i) x = sin(x);
  const ir::Plan plan = ir::plan_entry(b.finish(sum(x)), Mode::Value, 0, {.fuse = false}).call;
  CHECK(loops(plan) == 21);
  CHECK(scratch(plan) == 2);
}

TEST_CASE("work on data alone and other outputs stay out of a call") {
  Sketch b;
  const Value y = b.data("y", b.n);
  const Value x = b.param("x", b.n);
  const ir::Program program = b.finish(sum(x * (y - mean(y)) - lgamma(y + 1)), {sin(x)});
  const ir::Hoisted hoisted = ir::hoist_data_work(program);
  CHECK(count(hoisted.setup, Op::Lgamma) == 1);
  const ir::EntryPlans lowered = ir::plan_entry(hoisted.rest, Mode::Gradient, 0, {});
  CHECK(lowered.setup.stages.empty());
  CHECK(loops(lowered.call) == 1);
  CHECK(count(lowered.call.program, Op::Lgamma) + count(lowered.call.program, Op::Sin) == 0);
}

TEST_CASE("a density's constants and checks stay out of its loop") {
  Sketch b;
  const Value y = b.data("y", b.n);
  const Value mu = b.param("mu", b.n);
  const ir::Plan plan = gradient_plan(b.finish(sum(normal_lpdf(y, mu, b.param("sigma")))));
  REQUIRE(loops(plan) == 1);
  for (const Op op : {Op::Log, Op::Select, Op::Add}) {
    CAPTURE(ir::info(op).name);
    CHECK(count(plan.program, op) > 0);
    CHECK(count_in_loops(plan, op) == 0);
  }
}

/// The plan of a value, on each CPU strategy that is optimised.
std::vector<ir::Plan> value_plans(const std::string& expression) {
  const Program program = parse("data d[N]\nparam x[N], y[N], s\noutput f = " + expression);
  std::vector<ir::Plan> plans;
  for (const Options& options : cpu_strategies()) {
    if (options.strategy != Strategy::Arena)
      plans.push_back(chosen_plan(program, options, {{"d", Vector(40, 1)}}, Mode::Value));
  }
  return plans;
}

void check_in_loops(const std::string& expression, Op op, int expected) {
  CAPTURE(expression, ir::info(op).name);
  for (const ir::Plan& plan : value_plans(expression)) CHECK(count_in_loops(plan, op) == expected);
}

TEST_CASE("a product is contracted into its only use, unless that could break a tie") {
  check_in_loops("x * y + d", Op::MulAdd, 1);
  check_in_loops("x * y - d", Op::MulSub, 1);
  check_in_loops("d - x * y", Op::NegMulAdd, 1);
  check_in_loops("sum(x * y)", Op::Dot, 1);
  check_in_loops("x * y + d > 0", Op::Mul, 1);
  check_in_loops("x * x - y * y", Op::Mul, 2);
  check_in_loops("(x * y + d) / (x * y)", Op::MulAdd, 0);
}

TEST_CASE("an invariant factor leaves a sum, with a fallback for when that overflows") {
  for (const char* expression : {"sum(s * x)", "sum(x / s)", "sum(-(3 * x) / s)"}) {
    for (const Op op : {Op::Mul, Op::Div, Op::Neg}) check_in_loops(expression, op, 0);
    for (const ir::Plan& plan : value_plans(expression)) {
      REQUIRE(plan.fallback != nullptr);
      CHECK(count_in_loops(*plan.fallback, Op::Mul) + count_in_loops(*plan.fallback, Op::Div) > 0);
    }
  }
  check_in_loops("sum(s * x) > 0", Op::Mul, 1);
  check_in_loops("sum(x - s)", Op::Sub, 1);
  for (const ir::Plan& plan : value_plans("sum(x - s)")) CHECK(plan.fallback == nullptr);
}

TEST_CASE("a model does its work on data alone when it is bound") {
  check_in_loops("x + log(d)", Op::Log, 0);
  check_in_loops("d + log(x)", Op::Log, 1);
  // Only factoring leaves this sum of data alone.
  check_in_loops("sum(s * d)", Op::Sum, 0);
}

TEST_CASE("a function whose last bit decides a comparison goes to the C library") {
  check_in_loops("exp(x) == y", Op::Call, 1);
  check_in_loops("exp(x) * y", Op::Call, 0);
}

TEST_CASE("only derivatives that have passed a guarding op pay for guards") {
  Sketch b;
  const Value x = b.param("x", b.n);
  const Value y = b.param("y", b.n);
  SECTION("none") { CHECK(count(ir::gradient(b.finish(sum(sin(x * y)))), Op::GuardedMul) == 0); }
  SECTION("some") {
    CHECK(count(ir::gradient(b.finish(sum(select(x < 0, sin(x), 0) + cos(y) * y))), Op::GuardedMul) == 1);
  }
}

TEST_CASE("softplus, logistic and their slopes share one exp") {
  Sketch b;
  const Value x = b.param("x", b.n);
  const ir::Program program = gradient_plan(b.finish(sum(softplus(x) * softplus(-x) + logistic(x)))).program;
  CHECK(count(program, Op::ExpNonPositive) == 1);
  CHECK(count(program, Op::Log1pUnit) == 1);
}

/// Runs a program without data or size names, and gives its last output, which must be a scalar.
double run_last_output(const ir::Program& program, const Vector& x, const Vector& direction) {
  const ir::Plan plan =
      ir::make_plan(ir::expand_compounds(ir::only_output(program, program.outputs.size() - 1)), false);
  ir::Binding binding;
  for (ir::SizeId id = 0; id < plan.program.sizes.count(); ++id)
    binding.sizes.push_back(plan.program.sizes[id].constant());
  double result = kUnwritten;
  const std::array results{&result};
  const auto backend = interp::arena_backend();
  backend->compile(plan)->instantiate(binding)->run({x.data(), direction.data(), results});
  return result;
}

TEST_CASE("a third derivative is exact in every order of the modes") {
  Sketch b;
  const Value x = b.param("x");
  const Value v = concat({x, 2 * x});
  const ir::Program program = b.finish(sum(sin(v)) + softplus(x) + sqrt(x) + select(x > 0, pow(x, 2.5), log(-x)) +
                                       element(cumsum(v * v * v), 1) + sum(exp(cumsum(v))));
  const double at = 0.7;
  const double p = 1 / (1 + std::exp(-at));
  const double expected = -std::cos(at) - 8 * std::cos(2 * at) + p * (1 - p) * (1 - 2 * p) +
                          0.375 * std::pow(at, -2.5) + 1.875 / std::sqrt(at) + 54 + std::exp(at) +
                          27 * std::exp(3 * at);
  for (int modes = 0; modes < 8; ++modes) {
    ir::Program derivative = program;
    for (int order = 0; order < 3; ++order) {
      derivative = ir::only_output((modes >> order & 1) != 0 ? ir::gradient(derivative) : ir::jvp(derivative), 1);
      ir::verify(derivative);
    }
    CAPTURE(modes);
    CHECK(discrepancy(Vector{run_last_output(derivative, {at}, {1})}, Vector{expected}, 1e-14) == "");
  }
}

}  // namespace
}  // namespace vecfuse::test
