// The device's special functions. The suite of all back ends is ../ir/conformance_test.cpp.

#include <cmath>
#include <limits>

#include "ir/array/operations.hpp"
#include "ir/math/special.hpp"
#include "tests/opencl-backend/device.hpp"
#include "tests/support/catch.hpp"

namespace vecfuse::test {
namespace {

/// Rounded so that both precisions start from the same numbers, and so take the same branches.
Vector as_floats(Vector values) {
  for (double& entry : values) entry = static_cast<float>(entry);
  return values;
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

TEST_CASE("the incomplete functions and their derivatives agree with the CPU's", "[special]") {
  // One product needs the values and both derivatives. Mesa is slow to build many calls, so only `a` varies.
  const Program program = parse(
      "data b[N], t[N]\nparam a[N]\n"
      "output f = sum(sqrt(1 - log(inc_beta(a, b, logistic(t))) - log(gamma_q(b, a))))");
  const Vector x = as_floats({0.25, 0.125, 3, 2, 300, 40, 0.5});
  const Data data{{"b", Vector{0.5, 1.25, 7, 1, 310, 900, 2}}, {"t", Vector{-1, 2, 0, 3, 0, -4, -200}}};
  const auto results = [&](const Options& options) {
    Vector product(x.size());
    Workspace(Compiled(program, options).bind(data)).hvp(x, Vector(x.size(), 1), product);
    return product;
  };
  CHECK(discrepancy(results(on_device()), results({.strategy = Strategy::Arena}), tolerance()) == "");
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
