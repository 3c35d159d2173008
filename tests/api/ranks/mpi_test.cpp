// Rows split across ranks, against one process that has them all. Every rank runs every test, so none may stop early.

#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <vecfuse/files.hpp>
#include <vecfuse/mpi.hpp>

#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace vecfuse::test {
namespace {

const Ranks& world() {
  static const struct Session {
    Session() {
      MPI_Init(nullptr, nullptr);
      ranks = mpi_ranks(MPI_COMM_WORLD);
    }
    ~Session() { MPI_Finalize(); }
    Ranks ranks;
  } session;
  return session.ranks;
}

bool is_last() { return world().rank == world().count - 1; }

const char* const kHierarchy = R"(
    data y[N], X[N, K], scale[J]
    index g[N] into J
    param a[J], beta[K], log_sigma
    eta   = exp(a)[g] + X @ beta
    fit   = sum(normal_lpdf((y - mean(y)) / sqrt(sum((y - mean(y))^2) / (N - 1)), eta - mean(eta), exp(log_sigma)))
    prior = sum(normal_lpdf(a, 0, scale)) + sum(normal_lpdf(beta, 0, 1)) - log_sigma^2
    output lp = fit + sum(poisson_log_lpmf(y, eta)) + logsumexp(eta) + sum(scatter_add(eta, g)^2) / N + prior
    output centred = eta - max(eta))";

constexpr std::size_t kColumns = 3;

Data all_rows(std::size_t rows) {
  Random random(rows);
  return {{"y", random.indices(rows, 9)},
          {"g", random.indices(rows, 4)},
          {"scale", Vector{1, 2, 3, 4}},
          {"X", Array(rows, kColumns, random.vector(rows * kColumns, -1, 1))}};
}

struct Share {
  std::size_t begin;
  std::size_t end;

  Vector of(const Vector& all, std::size_t width = 1) const {
    return {all.data() + begin * width, all.data() + end * width};
  }
};

/// Uneven, and if asked with nothing for the first of several ranks.
Share own_share(std::size_t rows, bool first_is_empty) {
  const auto start = [&](std::size_t rank) -> std::size_t {
    const std::size_t count = world().count;
    return first_is_empty && rank == 1 && count > 1 ? 0 : rows * rank * rank / (count * count);
  };
  return {start(world().rank), start(world().rank + 1)};
}

Data own_rows(Data data, Share share) {
  for (const char* name : {"y", "g"}) data[name] = share.of(data[name].values);
  const std::size_t rows = share.end - share.begin;
  // As in JSON, a matrix without rows does not show its columns.
  data["X"] = rows == 0 ? Array(Vector{}) : Array(rows, kColumns, share.of(data["X"].values, kColumns));
  return data;
}

void check_against_one_process(Options options, std::size_t rows, bool first_is_empty) {
  CAPTURE(describe(options), rows, first_is_empty, world().rank);
  const Program program = parse(kHierarchy);
  const Data data = all_rows(rows);
  const Share share = own_share(rows, first_is_empty);
  Caller whole(Compiled(program, {.strategy = Strategy::Arena}).bind(data));
  options.split = "N";
  const Model model = Compiled(program, options).bind(own_rows(data, share), world());
  Caller split(model);
  Random random(1);
  const Vector x = random.vector(model.dimension(), -0.5, 0.5);
  const Vector direction = random.vector(x.size(), -1, 1);
  const Vector cotangent = random.vector(rows, -1, 1);
  CHECK(discrepancy(split.value(x), whole.value(x), 1e-12) == "");
  CHECK(discrepancy(split.gradient(x), whole.gradient(x), 1e-12) == "");
  CHECK(discrepancy(split.hvp(x, direction), whole.hvp(x, direction), 1e-12) == "");
  CHECK(discrepancy(split.jvp(x, direction), whole.jvp(x, direction), 1e-12) == "");
  CHECK(discrepancy(split.jvp(x, direction, 1), share.of(whole.jvp(x, direction, 1)), 1e-12) == "");
  CHECK(discrepancy(split.vjp(x, share.of(cotangent), 1), whole.vjp(x, cotangent, 1), 1e-12) == "");
}

TEST_CASE("every rank gets the whole result, on every strategy") {
  for (const Options& options : cpu_strategies()) check_against_one_process(options, 201, false);
}

TEST_CASE("a device takes part like a CPU") {
  if (std::ranges::count(strategies(), Strategy::OpenCl) == 0 || world().count != 2) return;
  const Program program = parse("data y[N]\nparam a\noutput f = sum((y - a)^2) + a^2");
  const Data own{{"y", Vector(world().rank + 1, 3)}};
  CHECK(Caller(Compiled(program, {.strategy = Strategy::OpenCl, .split = "N"}).bind(own, world())).gradient({1}) ==
        Vector{-10});
}

TEST_CASE("all ranks do a call again if a moved factor overflows on one") {
  const Program program = parse("data y[N]\nindex g[N] into 1\nparam u[1]\noutput f = sum(y * exp(u[g]))");
  const Data own{{"y", Vector(20, world().rank == 0 ? 1e308 : 0)}, {"g", Vector(20, 0)}};
  for (Options options : cpu_strategies()) {
    options.split = "N";
    const Vector gradient = Caller(Compiled(program, options).bind(own, world())).gradient({-700});
    CHECK(discrepancy(gradient, Vector{20 * (1e308 * std::exp(-700.0))}, 1e-12) == "");
  }
}

TEST_CASE("a rank may have no rows") { check_against_one_process(cpu_strategies().back(), 7, true); }

TEST_CASE("a rank's rows may be long enough for blocks while another's are not") {
  check_against_one_process(cpu_strategies().back(), 40'000, false);
}

/// With `K` columns, and all of the rows or a share.
Data table_rows(std::size_t columns, std::size_t rows, Share share) {
  Random random(columns);
  return {{"Y", Array(share.end - share.begin, columns, share.of(random.vector(rows * columns, 0.1, 1), columns))},
          {"c", share.of(random.indices(rows, columns))},
          {"g", share.of(random.indices(rows, 4))},
          {"h", Array(share.end - share.begin, 2, share.of(random.indices(2 * rows, 4), 2))}};
}

Program table_program(const std::string& value) {
  return parse(
      "data Y[N, K]\nindex c[N] into K, g[N] into 4, h[N, 2] into 4\nparam(lower=0) s[K]\nparam A[4, K]\n"
      "T = Y * s + A[g]\nv = " +
      value + "\noutput f = sum(v^2)\noutput T\noutput turned = T.T");
}

TEST_CASE("an array with short axes besides is split by its rows") {
  constexpr std::size_t kRows = 11;  // So few that a rank's own would count as a short axis.
  const std::string all_kinds =
      "concat(sum(logsumexp(T, axis=1)), mean(T, axis=0), max(T, axis=0), logsumexp(T), sum(scatter_add(T, g)^2), "
      "sum(categorical_logit_lpmf(c, T)), sum(Y.T @ T), sum(Y @ A.T), sd(T, axis=0), sum(cumsum(T, axis=1)[:, 1:]), "
      "sum(softmax(T, axis=0)^2), mean(concat(T, Y, axis=1)), sum(prod(T, axis=1)), size(T), sum(A[h]^2), sum(A[g, "
      "c]))";
  const Program program = table_program(all_kinds);
  for (Options options : cpu_strategies()) {
    for (const bool first_is_empty : {false, true}) {
      CAPTURE(describe(options), first_is_empty, world().rank);
      const Share share = own_share(kRows, first_is_empty);
      Caller whole = on_arena(program, table_rows(3, kRows, {0, kRows}));
      options.split = "N";
      Caller split(Compiled(program, options).bind(table_rows(3, kRows, share), world()));
      const Vector x = Random(1).vector(15, -0.5, 0.5);
      CHECK(discrepancy(split.value(x), whole.value(x), 1e-12) == "");
      CHECK(discrepancy(split.gradient(x), whole.gradient(x), 1e-12) == "");
      CHECK(discrepancy(split.value(x, 1), share.of(whole.value(x, 1), 3), 1e-12) == "");
      const Vector cotangent = Random(2).vector(3 * kRows, -1, 1);
      CHECK(discrepancy(split.jvp(x, x, 1), share.of(whole.jvp(x, x, 1), 3), 1e-12) == "");
      CHECK(discrepancy(split.vjp(x, share.of(cotangent, 3), 1), whole.vjp(x, cotangent, 1), 1e-12) == "");
      const Vector all_turned = whole.value(x, 2);
      Vector turned;
      for (const double* row = all_turned.data(); row != all_turned.data() + all_turned.size(); row += kRows)
        turned.insert(turned.end(), row + share.begin, row + share.end);
      CHECK(discrepancy(split.value(x, 2), turned, 1e-12) == "");
    }
  }
}

TEST_CASE("work on an array that needs other ranks' rows, or a long second axis, is refused") {
  const auto bind = [](const std::string& value, std::size_t columns) {
    Compiled(table_program(value), {.strategy = Strategy::Loops, .split = "N"})
        .bind(table_rows(columns, 11, own_share(11, false)), world());
  };
  for (const char* value : {"prod(T, axis=0)", "cumsum(T, axis=0)", "cumsum(T)", "T[0]", "T[1:]", "T[::-1] * Y",
                            "concat(T, Y)", "T @ T.T", "reshape(T, -1)", "T[arange(N), c]", "T[:, c]",
                            "categorical_logit_lpmf(1, T[:, 0])", "scatter_add(T[:, :2], h)"}) {
    CAPTURE(value);
    CHECK_THROWS_WITH(bind(value, 3), ContainsSubstring("<text>:6:") &&
                                          Catch::Matchers::EndsWith("cannot be split across ranks by the rows of N"));
  }
  CHECK_NOTHROW(bind("T", 16));
  CHECK_THROWS_WITH(bind("T", 17), ContainsSubstring("must be short enough to be unrolled"));
}

TEST_CASE("sums that are ready together travel together") {
  std::vector<std::size_t> lengths;
  Ranks counting = world();
  counting.all_reduce = [&lengths](std::span<double> numbers) {
    lengths.push_back(numbers.size());
    world().all_reduce(numbers);
  };
  const auto messages_for = [&](const std::string& objective) {
    const Program program = parse(
        "data y[N], X[N, K]\nindex g[N] into 4\nparam a[4], b[K]\neta = a[g] + X @ b\n"
        "output f = " +
        objective);
    Caller caller(Compiled(program, {.split = "N"}).bind(own_rows(all_rows(50), own_share(50, false)), counting));
    caller.gradient(Vector(7, 0.1));
    lengths.clear();
    caller.gradient(Vector(7, 0.1));
    return lengths;
  };
  const auto sent = [](const std::vector<std::size_t>& each) {
    return world().count > 1 ? each : std::vector<std::size_t>();
  };
  CHECK(messages_for("sum((y - eta)^2) + sum(a^2)") == sent({1 + 4 + kColumns}));
  CHECK(messages_for("sum(a^2) + N") == sent({}));
  // The mean, then the slope in it, then all the rest.
  CHECK(messages_for("sum(exp(y - mean(eta)) * eta)").size() == sent({0, 0, 0}).size());
}

TEST_CASE("a NaN on one rank reaches the maximum on all") {
  const Program program = parse("data y[N]\nparam a\noutput f = max(a * y)");
  Caller caller(Compiled(program, {.split = "N"}).bind({{"y", Vector{is_last() ? std::nan("") : 1}}}, world()));
  CHECK(std::isnan(caller.value({1})[0]));
}

TEST_CASE("bad data on one rank fails on all, with its message") {
  const Compiled compiled(parse(kHierarchy), {.split = "N"});
  const auto bind_with = [&](const std::string& name, const std::optional<Array>& on_last) {
    Data data = own_rows(all_rows(36), own_share(36, false));
    if (is_last()) data.erase(name);
    if (is_last() && on_last) data[name] = *on_last;
    compiled.bind(data, world());
  };
  const Share last = own_share(36, false);
  const std::string rank = world().count > 1 ? "rank " + std::to_string(world().count - 1) + ": " : "";
  CHECK_THROWS_WITH(bind_with("y", std::nullopt), ContainsSubstring(rank + "input 'y' is missing"));
  CHECK_THROWS_WITH(bind_with("g", Vector(last.end - last.begin, 4)),
                    ContainsSubstring(rank + "input 'g' has 4 at g[0]"));
  if (world().count > 1) {
    CHECK_THROWS_WITH(bind_with("scale", Vector(5, 1)), ContainsSubstring("size 'J' is 4 on rank 0 but 5 on rank"));
    CHECK_THROWS_WITH(bind_with("scale", Vector(4, 1)), ContainsSubstring("input 'scale' differs between ranks"));
  }
  CHECK_NOTHROW(bind_with("unused", std::nullopt));
}

TEST_CASE("ranks that do not match are refused") {
  if (world().count == 1) return;
  const Data data{{"y", Vector{1}}};
  const std::string text = "data y[N]\nparam a\noutput f = sum(a * y)";
  CHECK_THROWS_WITH(Compiled(parse(text + (is_last() ? " + 1" : "")), {.split = "N"}).bind(data, world()),
                    ContainsSubstring("differ in their program"));
  CHECK_THROWS_WITH(
      Compiled(parse(text + (is_last() ? " + mean(y)" : " + sum(y)")), {.split = "N"}).bind(data, world()),
      ContainsSubstring("differ in their program"));
  CHECK_THROWS_WITH(Compiled(parse(text)).bind(data, world()), ContainsSubstring("Options::split"));

  // Each rank would number its own labels from 0.
  const auto path = std::filesystem::temp_directory_path() / ("vecfuse-rank-" + std::to_string(getpid()) + ".csv");
  std::ofstream(path) << "town,y\nEly,1\n" << (is_last() ? "Rye" : "Wye") << ",2\n";
  const Data labelled = read_data({path});
  std::filesystem::remove(path);
  const Program program = parse("data y[N]\nindex town[N] into J\nparam a[J]\noutput f = sum(a[town] * y)");
  CHECK_THROWS_WITH(Compiled(program, {.split = "N"}).bind(labelled, world()), ContainsSubstring("other labels"));

  const Compiled compiled(program, {.split = "N"});
  const Data point{{"a", Array::by_label({"Wye", "Ely", "Rye"}, Vector{3, 1, 2})}};
  Data stated = labelled;
  stated["J"] = Array::labels({"Wye", "Rye", "Ely"});
  CHECK(compiled.bind(stated, world()).flatten(point) == Vector{3, 2, 1});
  // A rank without rows learns the labels from the others.
  const Data all{{"town", Array::labels({"Wye", "Ely", "Rye"})}, {"y", Vector{1, 2, 3}}};
  const Data none{{"town", Vector{}}, {"y", Vector{}}};
  CHECK(compiled.bind(is_last() ? all : none, world()).flatten(point) == Vector{1, 2, 3});
}

TEST_CASE("ranks whose results would differ in their last bits are refused") {
  if (world().count == 1) return;
  const auto bind = [](Options options) {
    options.split = "N";
    Compiled(parse("data y[N]\nparam a\noutput f = sum(a * y)"), options).bind({{"y", Vector{1}}}, world());
  };
  const std::string last = " but rank " + std::to_string(world().count - 1) + " has ";
  for (const Strategy strategy : {Strategy::Loops, *cpu_strategies().back().strategy}) {
    if (strategy == Strategy::Fused) continue;
    CHECK_THROWS_WITH(bind({strategy, is_last() ? 64 : 128}),
                      ContainsSubstring("rank 0 has vectors of 128 bits" + last + "vectors of 64 bits"));
    // Only the width that they use counts.
    CHECK_NOTHROW(bind({strategy, is_last() ? 512 : 0}));
  }
  CHECK_NOTHROW(bind({Strategy::Arena, is_last() ? 64 : 128}));
#ifdef VECFUSE_THREADS
  CHECK_NOTHROW(bind({.threads = is_last() ? 2 : 1}));
#endif

  if (is_last()) std::fesetround(FE_UPWARD);
  CHECK_THROWS_WITH(bind({}), ContainsSubstring(last + "rounding upward"));
  std::fesetround(FE_TONEAREST);

  if (std::ranges::count(strategies(), Strategy::OpenCl) == 0 || world().count != 2) return;
  CHECK_THROWS_WITH(bind({.strategy = Strategy::OpenCl, .precision = is_last() ? Precision::F32 : Precision::F64}),
                    ContainsSubstring("the precision f64" + last + "the precision f32"));
}

TEST_CASE("what cannot be split is refused with its line") {
  world();
  const auto compile = [](const std::string& line) {
    Compiled(parse("data y[N]\nparam a\n" + line, "m.vf"), {.split = "N"});
  };
  CHECK_THROWS_WITH(compile("output f = sum(a * y[1:])"), ContainsSubstring("m.vf:3: a slice"));
  CHECK_THROWS_WITH(compile("\noutput f = sum(cumsum(a * y))"), ContainsSubstring("m.vf:4: a cumsum"));
  CHECK_THROWS_WITH(compile("output f = concat(a, y)"), ContainsSubstring("m.vf:3: a concat"));
  CHECK_THROWS_WITH(compile("index g[3] into N\noutput f = a * y[g]"), ContainsSubstring("m.vf:4: a gather"));
  CHECK_THROWS_WITH(compile("param z[K]\noutput f = sum(y * z[N - 1])"), ContainsSubstring("m.vf:4: an offset"));
  CHECK_THROWS_WITH(compile("param z[N]\noutput f = dot(y, z)"), ContainsSubstring("m.vf:3: the parameter 'z'"));
  CHECK_THROWS_WITH(compile("data z[N + 1]\noutput f = a * sum(z)"), ContainsSubstring("m.vf:3: the input 'z'"));
  CHECK_THROWS_WITH(Compiled(parse("param a\noutput f = a"), {.split = "N"}), ContainsSubstring("no size 'N'"));
}

}  // namespace
}  // namespace vecfuse::test
