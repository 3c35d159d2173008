// All strategies share the lowering, so their agreement does not prove it. `arena` flattens every axis, and the others
// unroll the short ones.

#include "ir/lower/program.hpp"
#include "tests/ir/lower/naive_evaluator.hpp"
#include "tests/ir/lower/random_arrays.hpp"
#include "tests/support/catch.hpp"

namespace vecfuse::test {
namespace {

Vector part(const std::vector<Jet>& jets, double Jet::* member) {
  Vector numbers;
  for (const Jet& jet : jets) numbers.push_back(jet.*member);
  return numbers;
}

void compare(std::uint64_t seed, const std::vector<Options>& strategies) {
  constexpr double kTolerance = 1e-10;
  CAPTURE(seed);
  const auto [program, data] = random_arrays(seed);
  const std::string text = program.to_text();
  std::string sizes;
  for (const std::string& name : program.size_names())
    sizes += name + " = " + std::to_string(data.at(name).values[0]) + " ";
  CAPTURE(text, sizes);
  Random random(seed);
  const std::size_t dimension = Compiled(program, {Strategy::Arena}).bind(data).dimension();
  const Vector x = random.vector(dimension, -1, 1);
  const Vector direction = random.vector(dimension, -1, 1);
  const auto expected = evaluate_naively(ir::ProgramAccess::graph(program), data, x, direction);
  const Vector cotangent = random.vector(expected[1].size(), -1, 1);
  const auto along = [&](const Vector& product) { return Vector{inner_product(product, direction)}; };

  for (const Options& options : strategies) {
    CAPTURE(describe(options));
    Caller caller(Compiled(program, options).bind(data));
    CHECK(discrepancy(caller.value(x, 0), part(expected[0], &Jet::value), kTolerance).empty());
    CHECK(discrepancy(caller.value(x, 1), part(expected[1], &Jet::value), kTolerance).empty());
    CHECK(discrepancy(caller.jvp(x, direction, 1), part(expected[1], &Jet::first), kTolerance).empty());
    CHECK(discrepancy(along(caller.gradient(x)), part(expected[0], &Jet::first), kTolerance).empty());
    CHECK(discrepancy(along(caller.hvp(x, direction)), part(expected[0], &Jet::second), kTolerance).empty());
    CHECK(discrepancy(along(caller.vjp(x, cotangent, 1)),
                      Vector{inner_product(cotangent, part(expected[1], &Jet::first))}, kTolerance)
              .empty());
  }
  // Its text means the same.
  CHECK(discrepancy(on_arena(parse(text), data).value(x, 1), part(expected[1], &Jet::value), kTolerance).empty());
}

TEST_CASE("random array programs agree with a naive evaluator, flattened and unrolled", "[random]") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) compare(seed, {{Strategy::Arena}, {Strategy::Loops}});
}

TEST_CASE("random array programs agree with it on every strategy, data rewrites included", "[few-programs]") {
  std::vector<Options> all = cpu_strategies();
  for (Options& options : all) options.rewrite_data = true;
  for (std::uint64_t seed = 1000; seed < 1012; ++seed) compare(seed, all);
}

TEST_CASE("random array programs agree with it on OpenCL", "[.long-opencl]") {
  for (std::uint64_t seed = 2000; seed < 2020; ++seed)
    compare(seed, {{.strategy = Strategy::OpenCl, .device = "portable"}});
}

// A driver takes seconds to build the kernels of one random program.
TEST_CASE("unrolled and flat axes run on OpenCL", "[.opencl]") {
  const Program program = parse(
      "data y[N], X[N, 2]\nparam(simplex) w[3]\nparam B[2, 3], a[L, L]\n"
      "output f = sum(logsumexp(log(w) + normal_lpdf(y[:, None], X @ B, 1), axis=1)) + sum(max(a, axis=1) * sum(a, "
      "axis=0))");
  Random random(1);
  const Data data{{"y", random.vector(40, -1, 1)}, {"X", Array(40, 2, random.vector(80, -1, 1))}, {"L", 9}};
  const Model model = Compiled(program, {.strategy = Strategy::OpenCl, .device = "portable"}).bind(data);
  const Vector x = random.vector(model.dimension(), -1, 1);
  CHECK(discrepancy(Caller(model).gradient(x), on_arena(program, data).gradient(x), 1e-12) == "");
}

TEST_CASE("many more random array programs", "[.long]") {
  for (std::uint64_t seed = 3000; seed < 6000; ++seed)
    compare(seed, {{Strategy::Arena}, {Strategy::Loops}, {Strategy::Fused}});
  for (std::uint64_t seed = 6000; seed < 6200; ++seed) compare(seed, {{}});
}

}  // namespace
}  // namespace vecfuse::test
