// Arrays with the rest of the library: new data in place, and one program for many sizes and threads.

#include <algorithm>
#include <cmath>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace vecfuse::test {
namespace {

/// It reads a matrix by columns, by rows and whole, and its indices as positions and as categories.
const char* const kTables = R"(
    data X[N, K], T[2, K, N]
    index y[N] into K from 1
    index g[N, 2] into 4
    param b[K], a[4]
    eta = X * b + log(T[1]).T + sum(a[g], axis=1)[:, None]
    squares = sum((X @ b - X[:, 0] * a[g[:, 1]])^2)
    output lp = sum(categorical_logit_lpmf(y, eta)) + squares + sum(T[0].T * b[y][:, None])
    output eta)";

Data tables(std::uint64_t seed, std::size_t rows, std::size_t columns) {
  Random random(seed);
  Vector categories = random.indices(rows, columns);
  for (double& category : categories) ++category;
  return {{"X", Array(rows, columns, random.vector(rows * columns, -1, 1))},
          {"T", Array({2, columns, rows}, random.vector(2 * rows * columns, 0.5, 2))},
          {"y", categories},
          {"g", Array(rows, 2, random.indices(2 * rows, 4))}};
}

TEST_CASE("replaced arrays give the results of a fresh bind, and bad ones change nothing") {
  const Program program = parse(kTables);
  for (Options options : cpu_strategies()) {
    for (const std::size_t columns : {3, 20}) {  // Unrolled, and flat.
      CAPTURE(describe(options), columns);
      options.changing = {"X", "T", "y", "g"};
      Data data = tables(0, 37, columns);
      const Compiled compiled(program, options);
      Model model = compiled.bind(data);
      Caller caller(model);
      const Vector x = Random(1).vector(model.dimension(), -1, 1);
      caller.gradient(x);
      for (const auto& [name, array] : tables(1, 37, columns)) {
        CAPTURE(name);
        model.replace_values({{name, array.values}});
        data[name] = array;
        CHECK(caller.gradient(x) == Caller(compiled.bind(data)).gradient(x));
      }
      CHECK(discrepancy(caller.gradient(x), on_arena(program, data).gradient(x), 1e-12) == "");
      CHECK(discrepancy(caller.value(x, 1), on_arena(program, data).value(x, 1), 1e-12) == "");

      const Vector before = caller.gradient(x);
      const auto refuses = [&](const std::string& name, const auto& spoil, const char* cause) {
        Data bad = tables(2, 37, columns);
        spoil(bad[name]);
        CHECK_THROWS_WITH(model.replace_data(bad), ContainsSubstring(cause));
      };
      refuses("g", [](Array& g) { g.values[73] = 4; }, "has 4 at g[36, 1]");
      refuses("y", [](Array& y) { y.values[5] = 0; }, "has 0 at y[5]");
      refuses("T", [](Array& t) { std::swap(t.shape[1], t.shape[2]); }, "has 37 elements along axis 1");
      CHECK(caller.gradient(x) == before);
      for (const auto& [name, array] : model.changing_data()) {
        CHECK(array.shape == data.at(name).shape);
        CHECK(array.values == data.at(name).values);
      }
    }
  }
}

TEST_CASE("an index of several axes is replaced and read back by its labels") {
  const auto table = [](const std::vector<std::string>& labels) {
    Array array = Array::labels(labels);
    array.shape = {2, 2};
    return array;
  };
  const Compiled compiled(parse("index g[2, N] into J\nparam a[J]\noutput v = a[g]"), {.changing = {"g"}});
  Model model = compiled.bind({{"g", table({"b", "a", "c", "a"})}});
  model.replace_data({{"g", table({"c", "c", "a", "b"})}});
  CHECK(Caller(model).value({1, 2, 3}) == Vector{3, 3, 1, 2});
  CHECK(Caller(compiled.bind(model.changing_data())).value({1, 2, 3}) == Vector{3, 3, 1, 2});
  CHECK_THROWS_WITH(model.replace_data({{"g", table({"c", "a", "b"})}}), ContainsSubstring("holds 3 labels"));
}

TEST_CASE("a subscript that is computed from changing data is refused") {
  const Program program = parse("data t[N]\nparam a[4]\noutput f = sum(a[t - 1])");
  CHECK_THROWS_WITH(Compiled(program, {.changing = {"t"}}).bind({{"t", Vector{1, 2}}}),
                    ContainsSubstring("declare its positions as an index"));
}

TEST_CASE("threads bind one program to arrays of many sizes", "[threads]") {
  const Program program = parse(kTables);
  const Compiled compiled(program);
  compiled.prepare(Mode::Gradient);
  const std::vector<std::pair<std::size_t, std::size_t>> shapes{{40, 3}, {50, 20}, {2, 3}, {0, 2}, {61, 3}, {9, 33}};
  std::vector<std::string> faults(2 * shapes.size(), "not run");
  {
    std::vector<std::jthread> threads;
    for (std::size_t first = 0; first < faults.size(); first += 4) {
      threads.emplace_back([&, first] {
        for (std::size_t k = first; k < first + 4; ++k) {
          const auto [rows, columns] = shapes[k % shapes.size()];
          const Data data = tables(k, rows, columns);
          const Vector x = Random(k).vector(columns + 4, -1, 1);
          faults[k] = discrepancy(Caller(compiled.bind(data)).gradient(x), on_arena(program, data).gradient(x), 1e-12);
        }
      });
    }
  }
  CHECK(faults == std::vector<std::string>(faults.size()));
}

TEST_CASE("the C++ builder's errors name the caller's label") {
  Builder builder;
  const Value y = builder.data("y", Size("N"));
  builder.label("node 3");
  CHECK_THROWS_WITH(call("frobnicate", {y}), "in 'node 3': unknown function 'frobnicate'");
  CHECK_THROWS_WITH(call("exp", {y, y}), ContainsSubstring("in 'node 3': expected exp(x)"));
  CHECK_THROWS_WITH(builder.build(), "the program has no output");

  const Value first = element(builder.param("a", Size("J")), 0);
  builder.index("g", Size("N"), Size("J"));
  builder.label("");
  builder.output("f", first);
  CHECK_THROWS_WITH(Compiled(builder.build()).bind({{"y", Vector{1}}, {"g", Array::labels({"x"})}}),
                    ContainsSubstring("in 'node 3': taking an element by its position depends on the order"));

  // Each term is one node of the builder's, but expands to many.
  builder.label("node 4");
  Value total = builder.param("w");
  for (int k = 0; k < 20'000; ++k) total = skew_normal_lcdf(total, first, total, total);
  builder.label("node 5");
  builder.output("total", -total);
  CHECK_THROWS_WITH(builder.build(), ContainsSubstring("in 'node 4': the program is too large"));
}

}  // namespace
}  // namespace vecfuse::test
