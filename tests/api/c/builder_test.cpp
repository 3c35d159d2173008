// The C interface: its builder, arrays and constraints.

#include <array>
#include <cmath>
#include <cstring>
#include <memory>
#include <numbers>
#include <string>
#include <vector>

#include "tests/api/c/engine.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "vecfuse.h"

using namespace vecfuse;
using namespace vecfuse::test;

namespace {

using Lengths = std::vector<std::size_t>;

constexpr const char* kConstrained = R"(
    data T[2, J, K - 1]
    index g[N] into J from 1
    param(by_columns) B[2, K]
    param(lower=1) s
    param(simplex) p[2]
    output lp = s + sum(B)
    output M = s * B
    output p)";
constexpr const char* kConstrainedData = R"({"K": 3, "T": [[[1, 2]], [[3, 4]]], "g": [1]})";

}  // namespace

TEST_CASE_METHOD(Engine, "a graph that is built in C has the results of its text") {
  const vecfuse_node cube = input("T", "2, J, 2 * (K - 1)");
  const vecfuse_node g = made(vecfuse_builder_index(builder, "g", "N", "J", 1, &node, &message));
  const vecfuse_node a = param("a", nullptr, nullptr, constant(1), apply("max", {cube}));
  const vecfuse_node b = param("B", "2, 2", "by_columns");
  const vecfuse_node picked = made(try_subscript(cube, "-1, ?, ::-1", {g}));
  const vecfuse_node totals = along("sum", {cube}, {0, -1}, 1);
  output("lp", apply("-", {a}));
  output("picked", picked);
  output("totals", totals);
  output("product", apply("@", {b, apply("+", {apply("arange", {size("2")}), size("K")})}));
  output("joined", along("concat", {b, made(try_subscript(b, "..., 0, None"))}, {1}));
  output("flat", apply("reshape", {made(try_subscript(cube, "0, 1:, :K - 1")), constant(-1)}));
  output("counts", apply("scatter_add", {constant(1), g}));
  CHECK(shape(cube) == "2, J, 2 * K - 2");
  CHECK(shape(totals) == "1, J, 1");
  CHECK(shape(a).empty());
  std::size_t rank = 0;
  ok(vecfuse_builder_shape(builder, picked, &rank, nullptr, &message));
  CHECK(rank == 2);

  const Lengths lengths{2, 2, 2};
  const Vector numbers{1, 2, 3, 4, 5, 6, 7, 9};
  ok(vecfuse_data_set(data, "T", 3, lengths.data(), numbers.data(), &message));
  const std::string written = text();
  for (const char* source : {static_cast<const char*>(nullptr), written.c_str()}) {
    ok(try_bind(R"({"K": 2, "g": [2, 1, 2]})", {"jacobian=false"}, source));
    const Vector x{0, 1, 2, 3, 4};
    CHECK(value("lp", x) == Vector{-5});
    CHECK(value("picked", x) == Vector{9, 7, 6, 5, 9, 7});
    CHECK(value("totals", x) == Vector{14, 23});
    CHECK(value("product", x) == Vector{11, 16});
    CHECK(value("joined", x) == Vector{1, 3, 1, 2, 4, 2});
    CHECK(value("flat", x) == Vector{3});
    CHECK(value("counts", x) == Vector{1, 2});
  }
}

TEST_CASE_METHOD(Engine, "a mistake in a C graph names its label, and leaves nothing behind") {
  fails(vecfuse_builder_compile(builder, nullptr, &compiled, &message), "the program has no output");
  const vecfuse_node y = input("y", "N");
  const vecfuse_node m = param("m", "N, 2");
  output("f", apply("sum", {y}));
  const std::string before = text();

  label("node 7");
  const auto refused = [&](vecfuse_status status, const std::string& cause,
                           vecfuse_status expected = VECFUSE_ERROR_PROGRAM) {
    CHECK(take(strdup(message != nullptr ? message : "")).starts_with("in 'node 7': " + cause));
    fails(status, cause, expected);
    CHECK(node == 0);
  };
  refused(try_call("frobnicate", {y}), "unknown function 'frobnicate'");
  refused(try_call("frobnicate", {}), "unknown function 'frobnicate'");
  refused(try_call("exp", {y, y}), "expected exp(x), found 2 arguments");
  refused(try_call("+", {y, m}), "the shapes [N] and [N, 2] do not match");
  refused(try_call("exp", {99}), "this builder has no node 99", VECFUSE_ERROR_USAGE);
  refused(try_call("exp", {0}), "this builder has no node 0", VECFUSE_ERROR_USAGE);
  refused(try_call(nullptr, {y}), "'function' is NULL", VECFUSE_ERROR_USAGE);
  refused(try_subscript(m, "Typo:100, 5"), "element 5 is out of range");
  refused(try_subscript(m, "?"), "the subscript '?' takes 1 indices, but has 0");
  refused(try_subscript(m, "::N"), "'::N' is not a slice");
  refused(vecfuse_builder_data(builder, "y", "Other", &node, &message), "input 'y' is declared twice");
  refused(vecfuse_builder_data(builder, "z", "N,", &node, &message), "'' is not a size");
  refused(vecfuse_builder_data(builder, "z", "N K", &node, &message), "'N K' is not a size");
  refused(vecfuse_builder_size(builder, "N / 2", &node, &message), "'N / 2' is not a size");
  refused(vecfuse_builder_param(builder, "p", "Q", "simplx", 0, 0, &node, &message), "unknown constraint 'simplx'");
  refused(vecfuse_builder_param(builder, "p", "Q", nullptr, m, 0, &node, &message), "parameter 'p' is a vector");
  refused(vecfuse_builder_call_along(builder, "sum", 1, &y, 0, nullptr, 0, &node, &message),
          "the list of axes is empty", VECFUSE_ERROR_USAGE);
  refused(vecfuse_builder_output(builder, "f", y, &message), "output 'f' is declared twice");
  fails(vecfuse_builder_constant(nullptr, 1, &node, &message), "'builder' is NULL", VECFUSE_ERROR_USAGE);
  label(nullptr, 12);
  fails(try_call("exp", {}), "net:12:1: expected exp(x)");

  CHECK(text() == before);
  node = y;
  ok(vecfuse_builder_call(builder, "-", 1, &node, &node, &message));
  output("minus", node);
  ok(try_bind(R"({"y": [1, 2]})"));
  CHECK(value("minus", Vector(4)) == Vector{-1, -2});
}

TEST_CASE_METHOD(Engine, "binding and diagnosis name the labels of a C graph") {
  const vecfuse_node y = input("y", "N");
  label("scale");
  const vecfuse_node s = param("s", nullptr, nullptr, constant(1));
  label("tail");
  const vecfuse_node tail = made(try_subscript(y, "2:"));
  label("roots");
  const vecfuse_node roots = apply("sqrt", {apply("*", {tail, s})});
  label(nullptr);
  output("f", apply("sum", {roots}));
  fails(try_bind(R"({"y": [1]})"), "in 'tail': the slice from 2 to N is out of range", VECFUSE_ERROR_DATA);

  const double x = 0;
  Vector probed(2);
  std::size_t count = 1;
  ok(try_bind(R"({"y": [0, 0, 8]})"));
  ok(vecfuse_probe(compiled, data, 1, &x, "scale", &count, probed.data(), &probed[1], &message));
  CHECK(probed == Vector{2, 1});
  ok(vecfuse_probe(compiled, data, 1, &x, "roots", &count, probed.data(), &probed[1], &message));
  CHECK(probed == Vector{4, 1});

  char* cause = nullptr;
  ok(try_bind(R"({"y": [0, 0, -1]})"));
  ok(vecfuse_find_non_finite(compiled, data, 1, &x, VECFUSE_MODE_VALUE, 0, &cause, &message));
  CHECK_THAT(take(cause), ContainsSubstring("in 'roots': sqrt(-2) is NaN"));
}

TEST_CASE_METHOD(Engine, "C lists what a program needs before it is bound") {
  ok(vecfuse_compile(kConstrained, nullptr, nullptr, &compiled, &message));
  std::size_t count = 0;
  const vecfuse_input* inputs = nullptr;
  ok(vecfuse_compiled_inputs(compiled, &count, &inputs, &message));
  std::string list;
  for (const vecfuse_input& each : std::span(inputs, count)) {
    list += std::to_string(each.kind) + " " + each.name;
    for (const char* length : std::span(each.shape).first(each.rank)) list += std::string("|") + length;
    if (each.into != nullptr) list += std::string(" into ") + each.into + " from " + std::to_string(each.from);
    list += each.constraint != nullptr ? std::string(" ") + each.constraint + "\n" : "\n";
  }
  CHECK(list == "0 T|2|J|K - 1\n1 g|N into J from 1\n2 B|2|K\n2 s bounds\n2 p|2 simplex\n");
  const char* const* names = nullptr;
  ok(vecfuse_compiled_sizes(compiled, &count, &names, &message));
  CHECK(std::vector<std::string>(names, names + count) == std::vector<std::string>{"J", "K", "N"});
}

TEST_CASE_METHOD(Engine, "C gives the shapes of parameters and outputs, and names their elements") {
  ok(try_bind(kConstrainedData, {}, kConstrained));
  const auto describe = [&](vecfuse_list list, std::size_t position, std::size_t element) {
    std::size_t rank = 0;
    std::size_t offset = 0;
    std::array<std::size_t, VECFUSE_MOST_AXES> lengths{};
    std::array<const char*, VECFUSE_MOST_AXES> sizes{};
    int by_columns = -1;
    char* name = nullptr;
    ok(vecfuse_model_describe(model, list, position, nullptr, &rank, &offset, nullptr, &message));
    ok(vecfuse_model_shape(model, list, position, lengths.data(), sizes.data(), &by_columns, &message));
    ok(vecfuse_model_element_name(model, list, position, element, &name, &message));
    std::string words = take(name) + " after " + std::to_string(offset) + (by_columns == 0 ? "" : " by columns");
    for (std::size_t k = 0; k < rank; ++k) words += std::string(", ") + sizes[k] + "=" + std::to_string(lengths[k]);
    return words;
  };
  CHECK(describe(VECFUSE_PARAMETERS, 0, 1) == "B[1, 0] after 0 by columns, 2=2, K=3");
  CHECK(describe(VECFUSE_CONSTRAINED, 0, 1) == "B[0, 1] after 0, 2=2, K=3");
  CHECK(describe(VECFUSE_PARAMETERS, 1, 0) == "s after 6");
  CHECK(describe(VECFUSE_PARAMETERS, 2, 0) == "p[0] after 7, 1=1");
  CHECK(describe(VECFUSE_CONSTRAINED, 2, 1) == "p[1] after 7, 2=2");
  CHECK(describe(VECFUSE_OUTPUTS, 1, 5) == "M[1, 2] after 0, 2=2, K=3");
  char* name = nullptr;
  fails(vecfuse_model_element_name(model, VECFUSE_OUTPUTS, 1, 6, &name, &message), "no element 6", VECFUSE_ERROR_USAGE);
}

TEST_CASE_METHOD(Engine, "C constrains and unconstrains a point, flat and by name") {
  ok(try_bind(kConstrainedData, {}, kConstrained));
  std::size_t count = 0;
  ok(vecfuse_model_constrained_dimension(model, &count, &message));
  Vector own{1, 2, 3, 4, 5, 6, 2, 0.5, 0.5};
  const Vector free{1, 4, 2, 5, 3, 6, 0, 0};
  Vector x = unwritten(8);
  Vector values = unwritten(count);
  ok(vecfuse_unconstrain(workspace, 9, own.data(), 8, x.data(), &message));
  ok(vecfuse_constrain(workspace, 8, x.data(), 9, values.data(), &message));
  CHECK(x == free);
  CHECK(discrepancy(values, own, 1e-15) == "");

  vecfuse_data* point = nullptr;
  const std::size_t* lengths = nullptr;
  const double* numbers = nullptr;
  ok(vecfuse_model_constrain(model, 8, free.data(), &point, &message));
  ok(vecfuse_data_get(point, "B", &count, &lengths, &numbers, &message));
  CHECK(Lengths(lengths, lengths + count) == Lengths{2, 3});
  CHECK(Vector(numbers, numbers + 6) == Vector{1, 2, 3, 4, 5, 6});
  x = unwritten(8);
  ok(vecfuse_model_unconstrain(model, point, 8, x.data(), &message));
  CHECK(x == free);
  fails(vecfuse_model_unconstrain(model, point, 7, x.data(), &message), "needs 8", VECFUSE_ERROR_USAGE);
  fails(vecfuse_data_get(point, "q", nullptr, nullptr, nullptr, &message), "no array 'q'", VECFUSE_ERROR_USAGE);
  vecfuse_data_free(point);

  own[6] = 0.5;
  fails(vecfuse_unconstrain(workspace, 9, own.data(), 8, x.data(), &message), "s is 0.5", VECFUSE_ERROR_DATA);
  fails(vecfuse_constrain(workspace, 8, x.data(), 8, values.data(), &message), "needs 9", VECFUSE_ERROR_USAGE);
  CHECK(x == free);
}

TEST_CASE_METHOD(Engine, "one C call gives several outputs") {
  const Vector x{1, 4, 2, 5, 3, 6, std::log(2), 0};
  const double jacobians = std::log(2) + 2 * std::log(0.5) + 0.5 * std::log(2);
  for (const auto& [option, lp] : {std::pair{"jacobian=true", 24 + jacobians}, {"jacobian=false", 24}}) {
    ok(try_bind(kConstrainedData, {"join=p, lp,M", "join=p,p", option}, kConstrained));
    CHECK(discrepancy(value("p,lp,M", x), Vector{0.5, 0.5, lp, 3, 6, 9, 12, 15, 18}, 1e-15) == "");
    CHECK(discrepancy(value("p,p", x), Vector(4, 0.5), 1e-15) == "");
    CHECK(discrepancy(value("lp", x), Vector{lp}, 1e-15) == "");
  }
}

TEST_CASE("C has the functions and constraints of matrices") {
  Engine engine;
  const vecfuse_node sigma = engine.param("S", "K, K", "cov_matrix");
  engine.param("R", "K, K", "corr_matrix");
  engine.param("L", "K, K", "cholesky_factor_cov");
  const vecfuse_node y = engine.input("y", "K");
  const vecfuse_node a = engine.apply("+", {sigma, engine.apply("eye", {engine.size("K")})});
  engine.output("lp", engine.apply("multi_normal_lpdf", {y, y, a}));
  engine.output("solved", engine.apply("solve", {a, y}));
  engine.ok(engine.try_bind(R"({"y": [2, 4, 6, 8, 10]})", {"jacobian=false"}));
  const Vector x(15 + 10 + 15);  // Each matrix is the identity.
  CHECK(discrepancy(engine.value("lp", x), Vector{-2.5 * std::log(4 * std::numbers::pi)}, 1e-14).empty());
  CHECK(discrepancy(engine.value("solved", x), Vector{1, 2, 3, 4, 5}, 1e-14).empty());
}
