// The passes that only `jit` asks for, and loops that are cut into subloops.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "jit/tiling/order.hpp"
#include "tests/jit/against_arena.hpp"

namespace vecfuse::test {
namespace {

using ir::Op;
using Kind = jit::Subloop::Kind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

TEST_CASE("tiles of every height cover a matrix, and sums of logarithms stay accurate over many") {
  const std::string text = R"(
      data X[N, K]
      param u[K], v[K]
      output f = sum(softplus(X @ u)) + sum(logaddexp(X @ v, -(X @ u))) + sum(select(X @ v > 0, X @ u, 0)^2))";
  for (const auto& [rows, columns] : {std::pair{255, 1}, {256, 7}, {257, 15}, {600, 33}, {70, 90}, {20'000, 2}}) {
    const Array matrix(rows, columns, Random(rows).vector(std::size_t{1} * rows * columns, -1, 1));
    check_against_arena(text, {{"X", matrix}}, [](const ir::Plan& plan, const jit::Host& host) {
      CHECK(has_subloop(plan, host, Kind::MatVec));
      CHECK(has_subloop(plan, host, Kind::VecMat));
      CHECK(count_in_loops(plan, Op::LogProduct) == 2);
    });
  }
}

TEST_CASE("a long body is cut into subloops that hand values on, and a short one is not") {
  for (const std::size_t rows : {2 * 256 + 37, 16'384 + 256 + 5}) {
    const Data data{{"y", Random(rows).vector(rows, 1, 2)}};
    check_against_arena("data y[N]\nparam x[N]\noutput f = sum(log(y + exp(x)) * expm1(x * y) + tan(x) * x)", data,
                        [rows](const ir::Plan& plan, const jit::Host& host) {
                          const jit::LoopShape shape = loop_shapes(plan, host).at(0);
                          CHECK(shape.subloops.size() > 2);
                          CHECK(shape.slots > 1);
                          CHECK(std::cmp_less(2 * shape.tile_rows, rows));
                          CHECK(shape.slots_on_stack <= (rows > 16'384));
                        });
    check_against_arena(
        "data y[N]\nparam x[N]\noutput f = dot(x, y)", data,
        [](const ir::Plan& plan, const jit::Host& host) { CHECK(loop_shapes(plan, host).at(0).subloops.size() == 1); });
  }
}

TEST_CASE("a sum of softplus keeps tiny terms, the largest factors, infinities and NaN") {
  const Program program = parse("param x[N]\noutput f = sum(softplus(x))");
  for (const Options& options : jit_configurations()) {
    CAPTURE(describe(options));
    CHECK(count_in_loops(chosen_plan(program, options, {{"N", 3001}}, Mode::Value), Op::LogProduct) == 1);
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

TEST_CASE("a sum of logarithms that is taken as a product does not overflow when every factor is 2") {
  constexpr std::size_t kRows = 20'001;
  const Program program = parse("data y[N]\nparam a\noutput f = sum(softplus(a * y))");
  const Data data{{"y", Vector(kRows, 1)}};
  for (const Options& options : jit_configurations()) {
    CAPTURE(describe(options));
    CHECK(count_in_loops(chosen_plan(program, options, data, Mode::Value), Op::LogProduct) == 1);
    Caller caller(Compiled(program, options).bind(data));
    CHECK(discrepancy(caller.value({0}), Vector{kRows * std::log(2)}, 1e-13) == "");
  }
}

TEST_CASE("logarithms are summed apart through additions, constant factors and selects") {
  struct Sum {
    const char* term;
    int products;
    int logarithms;
  };
  const Vector y = Random(2).vector(256 + 37, -1, 1);
  for (const auto& [term, products, logarithms] : {Sum{"y * x - softplus(x)", 1, 0},
                                                   {"y - softplus(x) - softplus(-x)", 1, 0},
                                                   {"x + 3 * softplus(x * y) - logaddexp(x, y) / 2", 2, 0},
                                                   {"select(y > 0, x, -logaddexp(x, log(-y)))", 1, 0},
                                                   {"select(x > y, softplus(x), 2 * softplus(x + y))", 2, 0},
                                                   {"y * softplus(x)", 0, 1},
                                                   {"softplus(x) + softplus(x)^2", 0, 1}}) {
    check_against_arena(fmt::format("data y[N]\nparam x[N]\noutput f = sum({})", term), {{"y", y}},
                        [&](const ir::Plan& plan, const jit::Host&) {
                          CHECK(count_in_loops(plan, Op::LogProduct) == products);
                          CHECK(count_in_loops(plan, Op::Log1pUnit) == logarithms);
                        });
  }
  Caller caller(Compiled(parse("param x[N]\noutput f = sum(x - softplus(x))")).bind({{"N", 100}}));
  CHECK(std::abs(caller.value(Vector(100, 50))[0] / (-100 * std::exp(-50)) - 1) < 1e-14);
}

TEST_CASE("a body is ordered so that the fewest values cross a cut") {
  using enum jit::BodyOp::Freedom;
  using Order = std::vector<std::size_t>;
  // Two values made of one wait until after the cut, with what is tied to them.
  CHECK(
      jit::order_for_cuts({{Movable}, {Movable, {0}}, {Tied, {1}}, {Movable, {0}}, {Cut, {0}}, {Movable, {1, 3, 4}}}) ==
      Order{0, 4, 1, 2, 3, 5});
  // One value made of two is made before it, though neither step alone frees anything.
  CHECK(jit::order_for_cuts({{Movable},
                             {Movable},
                             {Movable, {0, 1}},
                             {Cut, {2}},
                             {Movable, {0, 1}},
                             {Movable, {0, 1, 4}},
                             {Movable, {3, 5}}}) == Order{0, 1, 2, 4, 5, 3, 6});
  CHECK(jit::order_for_cuts({{Fixed}, {Cut}, {Fixed, {0}}}) == Order{0, 1, 2});
}

TEST_CASE("with few registers a polynomial has a subloop to itself, and conditions are handed past it") {
  const std::size_t rows = 256 + 37;
  const Data data{{"y", Random(3).vector(rows, -1, 1)}, {"X", Array(rows, 2, Random(4).vector(2 * rows, -1, 1))}};
  // The condition serves as a mask and as a number, and then as the vector of a product.
  for (const std::string more : {"", " + sum((both @ X)^2 * w)"}) {
    const std::string text = R"(
        data y[N], X[N, K]
        param x[N], w[K]
        u = x * y
        v = x + y
        both = (u > 0 and v > 0) or u < -0.1
        output f = sum(select(both, 2, x) * exp(u - v) + both * exp(u - v)))" +
                             more;
    check_against_arena(text, data, [](const ir::Plan& plan, const jit::Host& host) {
      if (!jit::has_few_registers(host)) return;
      const auto is = [&](jit::TileOp::Action action, Op op) {
        return [&plan, action, op](jit::TileOp at) { return at.action == action && plan.program[at.node].op == op; };
      };
      const std::vector<jit::Subloop> subloops = loop_shapes(plan, host).at(0).subloops;
      CHECK(std::ranges::any_of(subloops, [&](const jit::Subloop& subloop) {
        return std::ranges::any_of(subloop.tile_ops, is(jit::TileOp::Action::LoadSlot, Op::Select));
      }));
      CHECK(std::ranges::any_of(subloops, [&](const jit::Subloop& subloop) {
        return is(jit::TileOp::Action::StoreSlot, Op::Exp)(subloop.tile_ops.back());
      }));
    });
  }
}

TEST_CASE("library functions become vector code, and are called only for the arguments that it does not cover") {
  struct Inlined {
    const char* call;
    Op op;
    int calls_left;
  };
  // Most are ordinary; the others are negative, or too large an angle to reduce.
  Vector x = Random(1).vector(256 + 37, 0.1, 5);
  for (std::size_t row = 0; row < x.size(); row += 41) x[row] = row % 2 == 0 ? 1e15 : -2.5;
  const Data data{{"N", static_cast<double>(x.size())}};
  for (const auto& [call, op, calls_left] : {Inlined{"sin(x)", Op::Sin, 1},
                                             {"cos(x)", Op::Cos, 1},
                                             {"tan(x)", Op::Tan, 1},
                                             {"atan(x)", Op::Atan, 0},
                                             {"lbeta(x, 3)", Op::Lbeta, 1},
                                             {"x^5", Op::Pow, 0},
                                             {"x^6", Op::Pow, 1},
                                             {"x^-3", Op::Pow, 1},
                                             {"erf(x)", Op::Erf, 0},
                                             {"erfc(x)", Op::Erfc, 0},
                                             {"lgamma(x)", Op::Lgamma, 1},
                                             {"digamma(x)", Op::Polygamma, 1},
                                             {"x^1.3", Op::Pow, 1}}) {
    CAPTURE(call);
    const Program program = parse(fmt::format("param x[N]\noutput f = {}", call));
    const Vector expected = on_arena(program, data).value(x);
    for (const Options& options : jit_configurations()) {
      CAPTURE(describe(options));
      const ir::Plan plan = chosen_plan(program, options, data, Mode::Value);
      CHECK(count_in_loops(plan, op) == calls_left);
      CHECK(count_in_loops(plan, Op::SelectOrCall) == calls_left);
      const Vector actual = Caller(Compiled(program, options).bind(data)).value(x);
      for (std::size_t row = 0; row < x.size(); ++row)
        REQUIRE(discrepancy(Vector{actual[row]}, Vector{expected[row]}, 1e-13) == "");
    }
  }
}

TEST_CASE("a loop multiplies by the reciprocal of an invariant, unless the quotient is seen or could tie") {
  const auto divisions = [](const std::string& expression) {
    const Program program = parse("param x[N], s\noutput f = " + expression);
    return count_in_loops(chosen_plan(program, {}, {{"N", 40}}, Mode::Value), Op::Div);
  };
  CHECK(divisions("exp(x / s)") == 0);
  CHECK(divisions("exp(x / 3)") == 0);
  CHECK(divisions("x / s") == 1);
  CHECK(divisions("x / s == 1") == 1);
  CHECK(divisions("sqrt(1 - x / s)") == 1);
}

TEST_CASE("a loop multiplies by the reciprocals of data, also where they are 0, infinite or out of range") {
  const Program program = parse("data s[N]\nparam x[N]\noutput f = atan(x / s)");
  for (const Vector& divisors : {Vector{3, 0, -0.0, kInfinity, std::nan("")}, {3, 1e-310, -2e-310, 1, 1}}) {
    const Data data{{"s", divisors}};
    // The one division that is left is in atan.
    CHECK(count_in_loops(chosen_plan(program, {}, data, Mode::Value), Op::Div) == 1);
    const Vector x{2, 1e-310, 1e-310, 1, 1};
    CHECK(discrepancy(Caller(Compiled(program).bind(data)).value(x), on_arena(program, data).value(x), 1e-15) == "");
  }
}

}  // namespace
}  // namespace vecfuse::test
