// The device against plain C++ and against `arena`. Kernels are slow to build, so many ops share one program.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "ir/array/graph.hpp"
#include "ir/math/special.hpp"
#include "tests/opencl-backend/device.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/op_cases.hpp"
#include "tests/support/properties.hpp"
#include "tests/support/random_program.hpp"

namespace vecfuse::test {
namespace {

Program all_ops() {
  Builder builder;
  const Operands operands(builder);
  std::vector<Value> results;
  for (const OpCase& op : op_cases()) results.push_back(op.build(operands));
  builder.output("all", concat(results));
  return builder.build();
}

/// Rounded so that both precisions start from the same numbers, and so take the same branches.
Vector as_floats(Vector values) {
  for (double& entry : values) entry = static_cast<float>(entry);
  return values;
}

void check_every_op(const std::vector<std::size_t>& lengths, bool derivatives) {
  const Program program = all_ops();
  const Compiled compiled(program, on_device());
  const Compiled on_cpu(program, {Strategy::Arena});
  for (const std::size_t rows : lengths) {
    const OperandValues values(rows);
    const Vector x = as_floats(values.point());
    Random random(rows);
    const Vector direction = random.vector(x.size(), -1, 1);
    Caller device(compiled.bind(values.data()));
    Caller arena(on_cpu.bind(values.data()));
    const Vector results = device.value(x);
    const Vector expected_tangent = arena.jvp(x, direction);
    const Vector tangent = derivatives ? device.jvp(x, direction) : Vector();

    std::size_t start = 0;
    for (const OpCase& op : op_cases()) {
      CAPTURE(rows, op.name);
      const Vector expected = op.reference(values.at(x));
      const auto part = [&](const Vector& all) { return std::span(all).subspan(start, expected.size()); };
      CHECK(discrepancy(part(results), expected, tolerance()) == "");
      if (derivatives) CHECK(discrepancy(part(tangent), part(expected_tangent), tolerance()) == "");
      start += expected.size();
    }
    REQUIRE(start == results.size());
    if (!derivatives) continue;
    CAPTURE(rows);
    const Vector cotangent = random.vector(results.size(), -1, 1);
    CHECK(discrepancy(device.vjp(x, cotangent), arena.vjp(x, cotangent), tolerance()) == "");
  }
}

TEST_CASE("every op and its derivatives are right at every length", "[ops]") {
  std::vector<std::size_t> lengths(34);
  std::iota(lengths.begin(), lengths.end(), 0);
  lengths.insert(lengths.end(), {77, 600});
  check_every_op(lengths, true);
}

TEST_CASE("every op has the right value at a few lengths", "[values]") { check_every_op({0, 1, 77}, false); }

TEST_CASE("random programs agree with arena", "[random]") {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    CAPTURE(seed);
    const Program program = random_program(seed, 24);
    const OperandValues values(9 + 13 * seed);
    const Vector x = values.point();
    const Vector direction = Random(seed).vector(x.size(), -1, 1);
    Caller device(Compiled(program, on_device()).bind(values.data()));
    Caller arena = on_arena(program, values.data());
    const auto result = [&](Caller& caller) { return seed % 2 == 0 ? caller.gradient(x) : caller.hvp(x, direction); };
    CHECK(discrepancy(result(device), result(arena), 10 * tolerance()) == "");
  }
}

TEST_CASE("ties and extreme scales come out as the program is written", "[random]") {
  // A device has its own exp, log and pow, so bounds from the C library cannot tie with those.
  for (std::uint64_t seed = 0; seed < 9; ++seed) check_ties(on_device(), seed, false);
  CHECK(check_scales(on_device(), 0) + check_scales(on_device(), 1) + check_scales(on_device(), 2) > 30);
}

TEST_CASE("the functions that OpenCL lacks agree with the CPU's, at poles and in the tails too", "[special]") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr int kOrders = 5;
  const Vector points = as_floats({0.0,    -0.0, 1e-6,  -1e-6,     0.3,   0.999,     1,          1.4616,      2,
                                   9.9,    10,   37.5,  1e6,       1e15,  -0.25,     -0.5,       -0.75,       -1,
                                   -2.001, -7,   -33.3, -100000.5, -1e17, kInfinity, -kInfinity, std::nan("")});
  Vector x;
  Vector y;
  for (const double first : points) {
    x.insert(x.end(), points.size(), first);
    y.insert(y.end(), points.begin(), points.end());
  }
  Builder builder;
  const Value a = builder.param("a", std::ssize(x));
  std::vector<Value> functions{lbeta(a, builder.data("b", std::ssize(y)))};
  static constexpr array::Function kPolygamma{
      .name = "polygamma", .expand = [](auto given) { return ir::apply(ir::Op::Polygamma, given[0], given[1]); }};
  for (int order = 0; order < kOrders; ++order)
    functions.push_back(array::call(kPolygamma, std::array{a, Value(order)}));
  builder.output("all", concat(functions));

  const Vector results = Caller(Compiled(builder.build(), on_device()).bind({{"b", y}})).value(x);
  const double bound = tolerance() / 10;
  for (std::size_t i = 0; i < x.size(); ++i) {
    CAPTURE(x[i], y[i]);
    CHECK(discrepancy(Vector{results[i]}, Vector{ir::special::lbeta(x[i], y[i])}, bound) == "");
    if (x[i] == 1 && y[i] == 1) CHECK(results[i] == 0);
    for (int order = 0; order < kOrders && i % points.size() == 0; ++order) {
      CAPTURE(order);
      const double expected = ir::special::polygamma(x[i], order);
      // For positive arguments the higher orders have no zeros, so they are right in proportion however small.
      const double unit = order > 0 && x[i] > 0 && std::abs(expected) > 1e-30 ? expected : 1;
      CHECK(discrepancy(Vector{results[(order + 1) * x.size() + i] / unit}, Vector{expected / unit}, bound) == "");
    }
  }
}

TEST_CASE("built-in functions are right at the ends of their ranges", "[special]") {
  const double top = on_device().precision == Precision::F64 ? 709.7827128 : 88.72283172607421875;
  const Program program = parse("param x[9]\noutput all = concat(exp(x), expm1(x), lgamma(-exp(2 * x)))");
  const Vector results = Caller(Compiled(program, on_device()).bind({})).value(Vector(9, top));
  CHECK(discrepancy(std::span(results).first(18), Vector(18, std::exp(top)), tolerance() / 100) == "");
  CHECK(results.back() == std::numeric_limits<double>::infinity());
}

}  // namespace
}  // namespace vecfuse::test
