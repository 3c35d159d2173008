// Large plans, which run as calls of small functions.

#include <fmt/format.h>

#include "api/bind/bind.hpp"
#include "ir/lower/program.hpp"
#include "ir/passes/pipeline.hpp"
#include "jit/backend.hpp"
#include "tests/jit/against_arena.hpp"

namespace vecfuse::test {
namespace {

/// The pattern for each number from 0 on, where `{0}` is the number and `{1}` the next.
std::string repeated(int count, const std::string& pattern) {
  std::string text;
  for (int k = 0; k < count; ++k) text += fmt::format(fmt::runtime(pattern), k, k + 1);
  return text;
}

/// How many OutlinedFunctions are compiled for the plan.
int outlined_functions(const ir::Plan& plan, int max_vector_bits = 0) {
  const std::string text = jit::llvm_text(plan, max_vector_bits);
  constexpr std::string_view kParameters = "(ptr %0, ptr %1, i64 %2, i64 %3)";
  int count = 0;
  for (auto at = text.find(kParameters); at != std::string::npos; at = text.find(kParameters, at + 1)) ++count;
  return count;
}

bool has_outlined_body(const ir::Plan& plan) {
  return std::ranges::any_of(loop_shapes(plan, jit::detect_host(0)), &jit::LoopShape::is_outlined);
}

struct Case {
  std::string text;
  Data data;
};

/// Every mode at the CPU's own width, and the gradient at the narrowest.
void check_outlined(const Case& example) {
  const Program program = parse(example.text);
  Caller arena = on_arena(program, example.data);
  for (const Options& options : {jit_configurations().front(), jit_configurations().back()}) {
    CAPTURE(describe(options));
    const Model model = Compiled(program, options).bind(example.data);
    Caller caller(model);
    const Vector x = Random(1).vector(model.dimension(), 0.1, 0.6);
    const Vector direction = Random(2).vector(model.dimension(), -1, 1);
    const ir::Plan plan = chosen_plan(program, options, example.data);
    REQUIRE(outlined_functions(plan, options.max_vector_bits) > 0);
    CHECK(discrepancy(caller.gradient(x), arena.gradient(x), 1e-12) == "");
    if (options.max_vector_bits != 0) continue;
    CHECK(discrepancy(caller.gradient(direction), arena.gradient(direction), 1e-12) == "");
    CHECK(discrepancy(caller.value(x), arena.value(x), 1e-12) == "");
    CHECK(discrepancy(caller.jvp(x, direction), arena.jvp(x, direction), 1e-12) == "");
    CHECK(discrepancy(caller.vjp(x, {1.5}), arena.vjp(x, {1.5}), 1e-12) == "");
    CHECK(discrepancy(caller.hvp(x, direction), arena.hvp(x, direction), 1e-12) == "");
  }
}

/// Loops that differ in their sizes, their data and a constant. The first has no rows.
Case blocks(int count) {
  Case example{repeated(count, "data y{0}[N{0}]\nparam a{0}, v{0}[{1}]\n") + "output lp = 0" +
                   repeated(count, " + sum((a{0} * y{0} - {1}.5)^2) + max(cumsum(v{0}))"),
               {}};
  for (int k = 0; k < count; ++k) example.data[fmt::format("y{}", k)] = Random(k).vector(k, -1, 1);
  return example;
}

Case recursion(int count) {
  return {"data y[N]\nparam a, b\nv0 = 1\n" + repeated(count, "v{1} = a * a + (y[{0}] - b)^2 + v{0} / (2 + {0})\n") +
              "output lp = 0" + repeated(count, " + log(v{1})"),
          {{"y", Random(1).vector(count, -1, 1)}}};
}

/// One loop with every kind of subloop and of reduction.
Case long_body(int count, std::size_t rows) {
  Random random(rows);
  return {"data x[N], X[N, K]\nindex g[N] into J\nindex h[N] into L\nparam a[J], c[L], beta[K]\n" +
              fmt::format("param b[{}]\n", count) + "eta = a[g] + c[h] + X @ beta\n" +
              "output lp = max(eta) + sum(softplus(eta)) + sum(log(1" + repeated(count, " + exp(b[{0}] * x + eta)") +
              "))",
          {{"J", 5.0},
           {"L", 3.0},
           {"x", random.vector(rows, -1, 1)},
           {"g", random.indices(rows, 5)},
           {"h", random.indices(rows, 3)},
           {"X", Array(rows, 2, random.vector(2 * rows, -1, 1))}}};
}

/// Each function is a formula, with a call for the arguments that it does not cover. `x` has some of those.
Case special_functions(int count) {
  Vector x = Random(1).vector(70, 0.5, 2);
  x[3] = -0.3;
  return {fmt::format("data x[N]\nparam b[{}]\noutput lp = sum(0", count) +
              repeated(count, " + lgamma(x * (0.5 + b[{0}]^2))") + ")",
          {{"x", x}}};
}

ir::Plan plan_of(const Case& example) { return chosen_plan(parse(example.text), {}, example.data); }

TEST_CASE("many loops are outlined") { check_outlined(blocks(22)); }

TEST_CASE("many scalar steps are outlined") { check_outlined(recursion(150)); }

TEST_CASE("the subloops of a long body are outlined") {
  const Case example = long_body(34, 301);
  REQUIRE(has_outlined_body(plan_of(example)));
  check_outlined(example);
}

TEST_CASE("a long body of very few rows, or of none, is outlined") {
  for (const int rows : {0, 3}) {
    const Case example{fmt::format("param a, x[{}]\nv0 = x\n", rows) + repeated(800, "v{1} = (v{0} + a) * 0.75\n") +
                           "output lp = a + sum(v800^2)",
                       {}};
    check_outlined(example);
  }
}

TEST_CASE("every use of a special function is vector code") {
  const Case example = special_functions(70);
  const ir::Plan plan = plan_of(example);
  CHECK(count_in_loops(plan, ir::Op::Lgamma) == 70);
  CHECK(count_in_loops(plan, ir::Op::SelectOrCall) ==
        count_in_loops(plan, ir::Op::Lgamma) + count_in_loops(plan, ir::Op::Polygamma));
  check_outlined(example);
}

TEST_CASE("a program that repeats itself needs no more functions as it grows") {
  const auto check = [](auto make, int count) {
    CAPTURE(count);
    const int few = outlined_functions(plan_of(make(count)));
    REQUIRE(few > 0);
    // The ends of a run of scalar steps may be cut another way.
    CHECK(outlined_functions(plan_of(make(4 * count))) < few + few / 2);
  };
  check(blocks, 60);
  check(recursion, 300);
  check(special_functions, 30);
}

TEST_CASE("a small plan is not outlined") { CHECK(outlined_functions(plan_of(long_body(2, 301))) == 0); }

#ifdef VECFUSE_THREADS
TEST_CASE("threads share the long loops of an outlined plan, and change no bit") {
  constexpr std::size_t kRows = 2 * 16'384 + 77;
  Case many_loops = blocks(22);
  many_loops.data["y1"] = Random(1).vector(kRows, -1, 1);
  many_loops.data["y2"] = Random(2).vector(kRows + 1, -1, 1);
  for (const Case& example : {many_loops, long_body(34, kRows)}) {
    const Program program = parse(example.text);
    const Model model = Compiled(program, {.threads = 2}).bind(example.data);
    const Vector x = Random(1).vector(model.dimension(), 0.1, 0.6);
    const Vector gradient = Caller(model).gradient(x);
    CHECK(discrepancy(gradient, on_arena(program, example.data).gradient(x), 1e-12) == "");
    CHECK(gradient == Caller(Compiled(program).bind(example.data)).gradient(x));
  }
}
#endif

TEST_CASE("outlined subloops stream their results") {
  constexpr int kVectors = 20;
  constexpr std::size_t kRows = 203;
  const ir::Program program = ir::ProgramAccess::body(
      parse(repeated(kVectors, "param a{0}[203]\n") + "output f = 0" + repeated(kVectors, " + sum(exp(a{0}))")));
  const auto backend = jit::backend(0);
  const ir::Plan plan = ir::plan_entry(program, Mode::Gradient, 0, backend->target(), {.streams = true}).call;
  REQUIRE(has_outlined_body(plan));
  REQUIRE(has_subloop(plan, jit::detect_host(0), jit::Subloop::Kind::StreamOut));
  ir::Binding binding{{}, api::Inputs(plan.program.inputs.size())};
  for (ir::SizeId id = 0; id < plan.program.sizes.count(); ++id)
    binding.sizes.push_back(plan.program.sizes[id].constant());
  const auto code = backend->compile(plan);
  binding.resident = code->make_resident(binding);
  const Vector x = Random(1).vector(kVectors * kRows, -1, 1);
  Vector expected;
  for (const double entry : x) expected.push_back(std::exp(entry));
  Vector gradient = unwritten(x.size());
  double value = kUnwritten;
  code->instantiate(binding)->run({x.data(), nullptr, std::array{&value, gradient.data()}});
  CHECK(discrepancy(gradient, expected, 1e-15) == "");
}

}  // namespace
}  // namespace vecfuse::test
