// The builder, bind and calls, as an engine meets them.

#include <array>
#include <cmath>
#include <thread>

#include "api/state.hpp"
#include "ir/lower/program.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/random_program.hpp"

namespace vecfuse::test {
namespace {

const char* const kRegression = R"(
    data y[N], m[N, K]
    index g[N] into J from 1
    param a[J], b[K], s
    mu = a[g] + m @ b
    output f = -sum((y - mu)^2) * s
    output mu)";

Data regression_data() {
  return {{"y", Vector{1, 2, 3}}, {"m", Array(3, 1, {1, 0, 2})}, {"g", Vector{2, 1, 2}}, {"J", 2.0}};
}

std::string bind_error(const std::string& text, const Data& data) {
  try {
    Compiled(parse(text, "model.vf"), {Strategy::Arena}).bind(data);
  } catch (const Error& error) {
    CHECK(error.kind() == Error::Kind::Data);
    return error.what();
  }
  return "no error";
}

TEST_CASE("the builder makes a model that lists its variables") {
  Builder builder;
  const Value y = builder.data("y", Size("N"));
  const Value scale = builder.param("scale");
  const Value mu = builder.param("mu", Size("N"));
  builder.output("f", scale * dot(y - mu, y - mu));
  builder.output("residual", y - mu);
  const Model model = Compiled(builder.build()).bind({{"y", Vector{1, 2}}});

  CHECK(model.strategy() == (cpu_strategies().size() == 4 ? Strategy::Jit : Strategy::Loops));
  CHECK(model.dimension() == 3);
  const Variable& listed = model.parameters().at(1);
  CHECK(std::tuple(listed.name, listed.offset, listed.size, listed.is_scalar) == std::tuple("mu", 1, 2, false));
  CHECK(model.outputs().at(1).size == 2);
  CHECK(model.sizes() == std::vector<std::pair<std::string, std::size_t>>{{"N", 2}});

  const Vector x = model.flatten({{"mu", Vector{0, 0}}, {"scale", 3.0}});
  Vector gradient = unwritten(3);
  Workspace workspace(model);
  CHECK(workspace.value(x) == 15);
  CHECK(workspace.gradient(x, gradient) == 15);
  CHECK(gradient == Vector{5, -6, -12});
  CHECK(workspace.jvp(x, Vector{1, 1, 0}).derivative == -1);
}

TEST_CASE("the builder refuses what does not fit") {
  Builder builder;
  const Value x = builder.param("x", Size("N"));
  const Value three = builder.param("three", 3);
  const Index g = builder.index("g", Size("N"), Size("J"));
  CHECK_THROWS_WITH(x + three, ContainsSubstring("size N and the other 3"));
  CHECK_THROWS_WITH(gather(x, g),
                    ContainsSubstring("index 'g' points into vectors of size J, but the vector has size N"));
  CHECK_THROWS_WITH(element(three, 3), ContainsSubstring("element 3 is out of range for a vector of size 3"));
  CHECK_THROWS_WITH(slice(three, 2, 1), ContainsSubstring("out of range"));
  CHECK_THROWS_WITH(element(x, Size("N")), ContainsSubstring("out of range"));
  CHECK_THROWS_WITH(builder.param("x"), ContainsSubstring("declared twice"));
  CHECK_THROWS_WITH(builder.data("d", -1), ContainsSubstring("negative"));
  CHECK_THROWS_WITH(builder.build(), ContainsSubstring("no output"));
  Builder other;
  CHECK_THROWS_WITH(x + other.param("y"), ContainsSubstring("two different builders"));
  CHECK_THROWS_WITH(other.output("f", x), ContainsSubstring("two different builders"));
}

TEST_CASE("bind names the input and the position of bad data") {
  const auto with = [](const char* name, const Array& array) {
    Data data = regression_data();
    data[name] = array;
    return bind_error(kRegression, data);
  };
  CHECK(with("unused", Vector{1}) == "no error");
  CHECK(bind_error(kRegression, {}) == "input 'y' is missing from the data");
  CHECK(bind_error(kRegression, {{"J", 1.0}, {"Y", 1.0}}) == "input 'y' is missing from the data, which has 'J', 'Y'");
  CHECK(with("g", Vector{1, 1}) == "input 'g' has 2 elements, but needs N = 3 (from the elements of 'y')");
  CHECK(with("N", 4.0) == "input 'y' has 3 elements, but needs N = 4 (as given in the data)");
  CHECK(with("y", 1.0) == "input 'y' must be a vector, but is a scalar");
  CHECK(with("m", Array(3, 2, {1, 2})) == "input 'm' is a 3 x 2 matrix, but holds 2 values");
  CHECK(with("J", 2.5) == "size 'J' is 2.5, but must be a whole number from 0 to 2^53");
  CHECK(with("g", Vector{1, 1.5, 1}) == "input 'g' has 1.5 at g[1], which is not a whole number");
  CHECK_THAT(with("g", Vector{1, 1, 0}),
             ContainsSubstring("has 0 at g[2], which is out of range") && ContainsSubstring("`from 0`"));
  CHECK_THAT(with("g", Vector{3, 1, 1}), ContainsSubstring("goes up to 2") && !ContainsSubstring("declare"));
  CHECK_THAT(with("J", 1e12), ContainsSubstring("the limit for an index"));
  CHECK_THAT(bind_error("index g[1] into 2\nparam a[2]\noutput f = a[g]", {{"g", Vector{2}}}),
             ContainsSubstring("`from 1`"));
  CHECK_THAT(bind_error("param a[J]\noutput a", {}), ContainsSubstring("size 'J' is not known"));
  CHECK_THAT(bind_error("param a[J - 1]\noutput a", {{"J", 0.0}}), ContainsSubstring("is negative, with J = 0"));
  CHECK_THAT(bind_error("data y[N]\noutput f = y[2:]", {{"y", Vector{1}}}),
             ContainsSubstring("model.vf:2:") && ContainsSubstring("out of range for a vector of size N, with N = 1"));
}

TEST_CASE("calls refuse wrong lengths, overlaps and modes that do not apply") {
  const Model model = Compiled(parse(kRegression)).bind(regression_data());
  Workspace workspace(model);
  Vector memory(7);
  const std::span x = std::span(memory).first(4);
  CHECK_THROWS_WITH(workspace.value(memory), "'x' has 7 elements, but needs 4");
  CHECK_THROWS_WITH(workspace.gradient(x, std::span(memory).last(3)), "'gradient' has 3 elements, but needs 4");
  CHECK_THROWS_WITH(workspace.gradient(x, std::span(memory).last(4)), "'gradient' overlaps 'x' in memory");
  CHECK_THROWS_WITH(workspace.value(2, x, {}), ContainsSubstring("there is no output 2"));
  CHECK_THROWS_WITH(workspace.prepare(Mode::Gradient, 1), ContainsSubstring("'mu' is a vector"));
  CHECK_THROWS_WITH(model.flatten({{"a", Vector{1, 2}}}), "parameter 'b' is missing");
  CHECK_THROWS_WITH(model.flatten({{"c", 1.0}}), "'c' is not a parameter of the program");
  CHECK_THROWS_WITH(parse_strategy("fast"), ContainsSubstring("arena, loops, fused, jit"));
}

TEST_CASE("one compiled program serves data of any size, and outlives its sources") {
  for (const Options& options : cpu_strategies()) {
    std::optional<Compiled> compiled(std::in_place, parse(kRegression), options);
    Caller small(compiled->bind(regression_data()));
    Caller empty(compiled->bind({{"y", Vector{}}, {"m", Vector{}}, {"g", Vector{}}, {"J", 1.0}, {"K", 2.0}}));
    compiled.reset();
    CHECK(small.gradient({1, 0, 1, 2}) == Vector{4, 4, 8, -2});
    CHECK(empty.gradient({1, 0, 1, 2}) == Vector{0, 0, 0, 0});
  }
}

TEST_CASE("the dense Hessian is right and symmetric") {
  Workspace workspace(Compiled(parse("param a, b[2]\noutput f = a^3 * b[0] + b[0] * b[1]^2")).bind({}));
  Vector hessian = unwritten(9);
  workspace.hessian(Vector{2, 3, 5}, hessian);
  CHECK(hessian == Vector{36, 12, 0, 12, 0, 10, 0, 10, 6});
  CHECK_THROWS_WITH(workspace.hessian(Vector(3), std::span(hessian).first(3)), "'matrix' has 3 elements, but needs 9");
  CHECK_THROWS_WITH(workspace.hessian(std::span(hessian).last(3), hessian), "'matrix' overlaps 'x' in memory");
}

TEST_CASE("a built program prints as text") {
  Builder builder;
  const Size n("N");
  const Value v1 = builder.data("v1", n);
  const Value mu = builder.param("mu");
  const Value fit = -normal_lpdf(slice(v1, 1, n), mu, 0.1);
  const Value total = sum(fit) * -2;
  builder.output("lp", total / builder.count(n - 1));
  builder.output("mu", mu);
  CHECK(builder.build().to_text() ==
        "data v1[N]\nparam mu\nv_1 = v1[1:N]\nv_2 = normal_lpdf(v_1, mu, 0.1)\nv_3 = -v_2\nv_4 = sum(v_3)\n"
        "v_5 = v_4 * (-2)\nv_6 = N - 1\nv_7 = v_5 / v_6\noutput lp = v_7\noutput mu\n");

  builder.output("v1", mu);
  CHECK_THROWS_WITH(builder.build().to_text(), ContainsSubstring("cannot be written as text"));
  builder.param("a, b");
  CHECK_THROWS_WITH(builder.build().to_text(), ContainsSubstring("'a, b' is not a name"));
}

TEST_CASE("printed programs parse back to the same results") {
  const OperandValues values(11);
  const auto check_round_trip = [&](const Program& program) {
    const std::string text = program.to_text();
    CAPTURE(text);
    Caller built(Compiled(program, {Strategy::Arena}).bind(values.data()));
    Caller parsed(Compiled(parse(text), {Strategy::Arena}).bind(values.data()));
    const Vector x = values.point();
    CHECK(discrepancy(parsed.value(x), built.value(x), 0) == "");
    CHECK(discrepancy(parsed.jvp(x, x), built.jvp(x, x), 0) == "");
  };
  for (std::uint64_t seed = 0; seed < 100; ++seed) check_round_trip(random_program(seed, 24));

  Builder builder;
  const Operands in(builder);
  const Value count = 3 * (in.d > 0.5);
  const Value hit = in.d > 0.5;
  builder.output("f", concat({lognormal_lpdf(in.x, in.s, in.y),
                              student_t_lpdf(in.d, in.x, in.s, in.y),
                              cauchy_lpdf(in.x, in.s, in.y),
                              logistic_lpdf(in.x, in.s, in.y),
                              double_exponential_lpdf(in.x, in.s, in.y),
                              exponential_lpdf(in.x, in.s),
                              gamma_lpdf(in.x, in.s, in.y),
                              inv_gamma_lpdf(in.x, in.s, in.y),
                              beta_lpdf(in.x, in.s, in.y),
                              weibull_lpdf(in.x, in.s, in.y),
                              uniform_lpdf(in.x, -in.s, 1),
                              normal_lcdf(in.x, in.s, in.y),
                              bernoulli_lpmf(hit, in.x),
                              -bernoulli_logit_lpmf(1, in.x),
                              binomial_lpmf(count, 5, in.x),
                              binomial_logit_lpmf(count, 5, in.x),
                              poisson_lpmf(count, in.x),
                              poisson_log_lpmf(count, in.x),
                              neg_binomial_2_lpmf(count, in.x, in.s),
                              neg_binomial_2_log_lpmf(count, in.x, in.s),
                              1 / (in.s * -0.0),
                              5e-324,
                              std::nan(""),
                              -HUGE_VAL}));
  check_round_trip(builder.build());
}

TEST_CASE("binding data of the same kind compiles nothing") {
  Builder builder;
  const Value x = gather(builder.param("x", 2), builder.index("g", Size("N"), 2));
  builder.output("f", dot(x, builder.data("y", Size("N"))));
  const auto compiled = std::make_shared<api::CompiledProgram>(builder.build(), Options{.rewrite_data = false});
  const ir::Choices choices = compiled->for_sizes({}).choices(0);
  const api::EntryPoint& prepared = compiled->for_sizes({}).entry(Mode::Gradient, 0, choices.likeliest());
  for (const std::size_t rows : {30, 1000}) {
    const api::ModelState model(compiled, {{"g", Random(rows).indices(rows, 2)}, {"y", Vector(rows, 1)}}, {});
    CHECK(&model.entry_for(Mode::Gradient, 0) == &prepared);
  }
}

TEST_CASE("fused strategies need no more scratch memory for more rows") {
  const Program program = parse("param x[N], y[N], z[N]\noutput f = sum((x + y) * z / x - y)");
  for (const Options& options : cpu_strategies()) {
    const auto scratch = [&](double rows) {
      Workspace workspace(Compiled(program, options).bind({{"N", rows}}));
      for (const Mode mode : {Mode::Value, Mode::Gradient, Mode::Jvp}) workspace.prepare(mode);
      return workspace.scratch_bytes();
    };
    CAPTURE(describe(options));
    CHECK((scratch(10) == scratch(100'000)) ==
          (options.strategy == Strategy::Fused || options.strategy == Strategy::Jit));
  }
}

TEST_CASE("threads share a model from its first use, and get the same bits") {
  const Vector x{0.1, 0.2, 0.3, 0.4};
  for (const Options& options : cpu_strategies()) {
    const Model model = Compiled(parse(kRegression), options).bind(regression_data());
    std::array<Vector, 4> results;
    {
      std::vector<std::jthread> threads;
      threads.reserve(results.size());
      for (Vector& result : results) threads.emplace_back([&] { result = Caller(model).hvp(x, x); });
    }
    for (const Vector& result : results) CHECK(result == Caller(model).hvp(x, x));
  }
}

}  // namespace
}  // namespace vecfuse::test
