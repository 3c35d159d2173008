// The C interface: scans, differential equations and host functions.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>

#include "tests/api/c/engine.hpp"

namespace vecfuse::test {
namespace {

using In = const vecfuse_array*;
using Step = std::function<vecfuse_status(const vecfuse_node* states, const vecfuse_node* rows, vecfuse_node* results,
                                          char** message)>;

vecfuse_status try_scan(Engine& engine, const Nodes& initial, const Nodes& sequences, Nodes& histories, Step step,
                        int axis = 0) {
  const vecfuse_step callback = [](void* context, vecfuse_builder*, const vecfuse_node* states,
                                   const vecfuse_node* rows, vecfuse_node* results, char** message) {
    return (*static_cast<Step*>(context))(states, rows, results, message);
  };
  return vecfuse_builder_scan(engine.builder, callback, &step, initial.size(), initial.data(), sequences.size(),
                              sequences.data(), axis, histories.size(), histories.data(), &engine.message);
}

Vector gradient_of(Engine& engine, const Vector& x) {
  Vector gradient = unwritten(x.size());
  double value = 0;
  engine.ok(vecfuse_gradient(engine.workspace, x.size(), x.data(), gradient.data(), &value, &engine.message));
  return gradient;
}

/// Its failure has added a size, so the builder makes its graph again.
void fail_a_step(Engine& engine, vecfuse_node any) {
  vecfuse_node unused = 0;
  engine.fails(vecfuse_builder_param(engine.builder, "never", "Z", "simplex", any, 0, &unused, &engine.message), "");
}

TEST_CASE("C builds nested scans, around steps that fail") {
  Engine engine;
  const vecfuse_node table = engine.input("Y", "N, K");
  const vecfuse_node phi = engine.param("phi", nullptr);
  const vecfuse_node zero = engine.constant(0);
  Nodes histories(2);
  const Step inner = [&](auto states, auto rows, auto results, auto) {
    fail_a_step(engine, zero);
    results[0] = engine.apply("+", {engine.apply("*", {phi, states[0]}), rows[0]});
    return VECFUSE_OK;
  };
  const Step outer = [&](auto states, auto rows, auto results, auto) {
    Nodes along(1);
    engine.fails(try_scan(engine, {zero}, {rows[0]}, along, [](auto...) { return 5; }), "failed with status 5",
                 VECFUSE_ERROR_HOST);
    engine.ok(try_scan(engine, {states[0]}, {rows[0]}, along, inner));
    results[0] = engine.made(engine.try_subscript(along[0], "-1"));
    results[1] = engine.apply("sum", {rows[0]});
    return VECFUSE_OK;
  };
  engine.ok(try_scan(engine, {zero}, {table}, histories, outer, 1));
  fail_a_step(engine, zero);
  CHECK(engine.shape(histories[0]) == "K");
  engine.output("last", engine.made(engine.try_subscript(histories[0], "-1")));
  engine.output("sums", histories[1]);

  const std::string text = engine.text();
  for (const char* source : {static_cast<const char*>(nullptr), text.c_str()}) {
    engine.ok(engine.try_bind(R"({"Y": [[1, 3], [2, 4]]})", {}, source));
    CHECK(engine.value("last", {10}) == Vector{1234});
    CHECK(engine.value("sums", {10}) == Vector{3, 7});
    CHECK(gradient_of(engine, {10}) == Vector{343});
  }
}

TEST_CASE("a scan that fails leaves C's builder as it was") {
  Engine engine;
  const vecfuse_node y = engine.input("y", "N");
  const vecfuse_node a = engine.param("a", nullptr);
  engine.output("lp", a);
  engine.label("loop");
  const std::string before = engine.text();
  const auto refused = [&](const Step& step, const std::string& cause, vecfuse_status status) {
    Nodes histories{a};
    engine.fails(try_scan(engine, {a}, {y}, histories, step), cause, status);
    CHECK(histories[0] == 0);
    CHECK(engine.text() == before);
  };
  refused(
      [&](auto, auto rows, auto results, auto message) {
        engine.input("extra", "M");
        return vecfuse_builder_call(engine.builder, "frobnicate", 1, rows, results, message);
      },
      "in 'loop': unknown function 'frobnicate'", VECFUSE_ERROR_PROGRAM);
  refused([](auto...) { return VECFUSE_OK; }, "has not set results[0]", VECFUSE_ERROR_USAGE);
  refused([&](auto, auto, auto results, auto) { return results[0] = y, VECFUSE_OK; },
          "but the state starts as a scalar", VECFUSE_ERROR_PROGRAM);
  refused(
      [&](auto, auto, auto, auto message) {
        char* text = nullptr;
        return vecfuse_builder_text(engine.builder, &text, message);
      },
      "cannot be finished inside", VECFUSE_ERROR_USAGE);

  Nodes histories(1);
  engine.fails(try_scan(engine, {a}, {}, histories, {}), "needs a sequence", VECFUSE_ERROR_USAGE);
  engine.fails(
      vecfuse_builder_scan(engine.builder, nullptr, nullptr, 1, &a, 1, &y, 0, 1, histories.data(), &engine.message),
      "'step' is NULL", VECFUSE_ERROR_USAGE);
  vecfuse_node leaked = 0;
  engine.ok(try_scan(engine, {a}, {y}, histories, [&](auto states, auto, auto results, auto) {
    leaked = results[0] = states[0];
    return VECFUSE_OK;
  }));
  engine.fails(engine.try_call("exp", {leaked}), "from inside a scan");
}

TEST_CASE("C builds an ode") {
  Engine engine;
  vecfuse_node k = engine.param("k", nullptr);
  const vecfuse_node times = engine.input("times", "T");
  const vecfuse_rate rate = [](void* factor, vecfuse_builder* builder, vecfuse_node t, vecfuse_node y,
                               vecfuse_node* result, char** message) {
    Nodes operands{*static_cast<vecfuse_node*>(factor), t};
    const vecfuse_status status = vecfuse_builder_call(builder, "*", 2, operands.data(), operands.data(), message);
    operands[1] = y;
    return status != VECFUSE_OK ? status : vecfuse_builder_call(builder, "*", 2, operands.data(), result, message);
  };
  const auto solve = [&](const vecfuse_ode_options* options) {
    return vecfuse_builder_ode(engine.builder, rate, &k, engine.constant(3), engine.constant(0), times, options,
                               &engine.node, &engine.message);
  };
  vecfuse_ode_options options{.rtol = -1};
  engine.fails(solve(&options), "rtol is -1");
  options = {.rtol = 1e-13, .atol = 1e-14};
  engine.output("lp", engine.apply("sum", {engine.made(solve(&options))}));
  engine.output("rough", engine.made(solve(nullptr)));
  options = {.max_steps = 77};
  engine.made(solve(&options));
  CHECK_THAT(engine.text(), ContainsSubstring("rtol=1e-08, atol=1e-10, max_steps=77"));

  engine.ok(engine.try_bind(R"({"times": [1, 2]})"));
  CHECK(discrepancy(engine.value("rough", {-1}), Vector{3 * std::exp(-0.5), 3 * std::exp(-2)}, 1e-7).empty());
  CHECK(discrepancy(gradient_of(engine, {-1}), Vector{1.5 * std::exp(-0.5) + 6 * std::exp(-2)}, 1e-11).empty());
}

/// `s * sum(v^3, axis=1)`, which counts its releases in the context.
vecfuse_function cubes(int* releases) {
  vecfuse_function f{.arity = 2, .context = releases};
  f.shape = [](void*, const char* const* x, char* reply) {
    const std::string_view first = x[0];
    const bool fits = first.find(',') != std::string_view::npos && *x[1] == '\0';
    std::snprintf(reply, VECFUSE_REPLY_ROOM, "%s",
                  fits ? std::string(first.substr(0, first.find(','))).c_str() : "no matrix");
    return fits ? 0 : 1;
  };
  f.value = [](void*, In x, In y, char* reply) {
    if (x[1].values[0] < 0) return std::snprintf(reply, VECFUSE_REPLY_ROOM, "s is %g", x[1].values[0]);
    std::fill_n(y->values, y->size, 0.0);
    for (std::size_t k = 0; k < x[0].size; ++k)
      y->values[k / x[0].shape[1]] += x[1].values[0] * std::pow(x[0].values[k], 3);
    return 0;
  };
  f.vjp = [](void*, In x, In, In g, In adjoints, char*) {
    if (x[1].values[0] > 100 || !adjoints[0].is_active || adjoints[1].is_active) return 7;
    for (std::size_t k = 0; k < x[0].size; ++k)
      adjoints[0].values[k] = g->values[k / x[0].shape[1]] * 3 * x[1].values[0] * std::pow(x[0].values[k], 2);
    return 0;
  };
  f.jvp = [](void*, In x, In, In dx, In slope, char*) {
    for (std::size_t k = 0; k < x[0].size; ++k)
      slope->values[k / x[0].shape[1]] += 3 * x[1].values[0] * std::pow(x[0].values[k], 2) * dx[0].values[k];
    return 0;
  };
  f.hvp = [](void*, In x, In, In g, In dx, In products, char*) {
    for (std::size_t k = 0; k < x[0].size; ++k)
      products[0].values[k] = g->values[k / x[0].shape[1]] * 6 * x[1].values[0] * x[0].values[k] * dx[0].values[k];
    return 0;
  };
  f.release = [](void* count) { ++*static_cast<int*>(count); };
  return f;
}

TEST_CASE("C registers a function, which lasts as long as its users") {
  int releases = 0;
  {
    Engine engine;
    const vecfuse_function function = cubes(&releases);
    engine.fails(vecfuse_register_function("exp", &function, &engine.message), "has that name", VECFUSE_ERROR_USAGE);
    engine.fails(vecfuse_register_function("cubes", nullptr, &engine.message), "NULL", VECFUSE_ERROR_USAGE);
    engine.ok(vecfuse_register_function("cubes", &function, &engine.message));
    const vecfuse_node s = engine.input("s", nullptr);
    const vecfuse_node v = engine.param("v", "2 * N, 2");
    engine.fails(engine.try_call("cubes", {s, s}),
                 "host function 'cubes' does not take the shapes [] and []: no matrix");
    engine.label(nullptr, 9);
    const vecfuse_node rows = engine.apply("cubes", {v, s});
    engine.ok(vecfuse_unregister_function("cubes", &engine.message));
    engine.fails(vecfuse_unregister_function("cubes", &engine.message), "no function", VECFUSE_ERROR_USAGE);
    fail_a_step(engine, s);
    CHECK(engine.shape(rows) == "2 * N");
    engine.output("lp", engine.apply("dot", {rows, rows}));

    const Vector x{1, 0, 1, 2};
    Vector result(4);
    double value = 0;
    engine.ok(engine.try_bind(R"({"N": 1, "s": 1})"));
    CHECK(gradient_of(engine, x) == Vector{6, 0, 54, 216});
    engine.ok(vecfuse_hvp(engine.workspace, 4, x.data(), Vector{0, 0, 1, 0}.data(), result.data(), &engine.message));
    CHECK(result == Vector{0, 0, 126, 72});

    const auto fails_for = [&](const char* json, const std::string& cause) {
      engine.ok(engine.try_bind(json));
      engine.fails(vecfuse_gradient(engine.workspace, 4, x.data(), result.data(), &value, &engine.message), cause,
                   VECFUSE_ERROR_HOST);
      CHECK(vecfuse_log_density(4, x.data(), result.data(), &value, engine.model) == VECFUSE_ERROR_HOST);
    };
    fails_for(R"({"s": -2})", "net:9: host function 'cubes' failed: s is -2");
    fails_for(R"({"s": 200})", "net:9: the vjp of host function 'cubes' failed: status 7");
    CHECK(engine.value("lp", x) == Vector{82 * 200 * 200});
    CHECK(releases == 0);
  }
  CHECK(releases == 1);
}

}  // namespace
}  // namespace vecfuse::test
