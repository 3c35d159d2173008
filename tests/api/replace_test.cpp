// New data of the same shape, in place.

#include <cmath>
#include <limits>
#include <numbers>

#include "tests/support/catch.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/random_program.hpp"
#include "vecfuse/diagnose.hpp"
#include "vecfuse/files.hpp"

namespace vecfuse::test {
namespace {

using Names = std::vector<std::string>;

Compiled compile(const Program& program, Names changing, Options options = {}) {
  options.changing = std::move(changing);
  return Compiled(program, options);
}

Data updated(Data data, const Data& replacements) {
  for (const auto& [name, array] : replacements) data[name] = array;
  return data;
}

Data only(const Data& data, const Names& names) {
  Data chosen;
  for (const std::string& name : names) chosen[name] = data.at(name);
  return chosen;
}

/// Holds a model and a workspace from before any replacement, and compares them with fresh ones.
class Replacer {
 public:
  Replacer(const Program& program, Data data, const Names& changing, const Options& options = {})
      : compiled_(compile(program, changing, options)),
        reference_(program, {Strategy::Arena}),
        data_(std::move(data)),
        model_(compiled_.bind(data_)),
        caller_(model_),
        x_(Random(1).vector(model_.dimension(), 0.1, 0.9)) {
    caller_.gradient(x_);
  }

  void replace(const Data& replacements) {
    model_.replace_data(replacements);
    data_ = updated(data_, replacements);
  }

  void check(double tolerance_to_fresh = 0) {
    Caller fresh(compiled_.bind(data_));
    Caller reference(reference_.bind(data_));
    const auto compare = [&](auto call) {
      CHECK(discrepancy(call(caller_), call(fresh), tolerance_to_fresh).empty());
      CHECK(discrepancy(call(caller_), call(reference), 1e-11).empty());
    };
    compare([&](Caller& caller) { return caller.gradient(x_); });
    for (std::size_t output = 0; output < model_.outputs().size(); ++output)
      compare([&](Caller& caller) { return caller.value(x_, output); });
  }

 private:
  Compiled compiled_;
  Compiled reference_;
  Data data_;
  Model model_;
  Caller caller_;
  Vector x_;
};

const char* const kCounts = R"(
    data count[N], hours[N], X[N, 3], u[J], scale
    index g[N] into J from 0
    index h[N] into 40 from 0
    param a[J], c[40], b[3]
    eta = log(hours / max(hours)) + (a + u / sum(u))[g] + c[h] + X @ b / scale
    output lp = sum(poisson_log_lpmf(count, eta)) + sum(sqrt(u[g] + count) * c[h])
    output eta
)";
const Names kCountsInputs{"count", "hours", "X", "u", "scale", "g", "h"};

Data counts_data(std::uint64_t seed, std::size_t rows, std::size_t groups, std::size_t most = 20) {
  Random random(seed);
  return {{"count", random.indices(rows, most)},
          {"hours", random.vector(rows, 0.5, 2)},
          {"X", Array(rows, 3, random.vector(3 * rows, -1, 1))},
          {"u", random.vector(groups, 1, 2)},
          {"scale", random.uniform(1, 2)},
          {"g", random.indices(rows, groups)},
          {"h", random.indices(rows, 40)}};
}

TEST_CASE("replaced data gives the results of a fresh bind") {
  const Program program = parse(kCounts);
  const auto try_inputs = [&](const Names& changing, const Options& options) {
    INFO(describe(options) << ", changing " << changing.front() << " to " << changing.back());
    Replacer replacer(program, counts_data(0, 203, 7), changing, options);
    // Counts past 512 need a longer formula than the first data did.
    replacer.replace(only(counts_data(1, 203, 7, 100'000), changing));
    replacer.check();
    replacer.replace(only(counts_data(2, 203, 7), {changing.back()}));
    replacer.check();
  };
  for (const Options& options : cpu_strategies()) try_inputs(kCountsInputs, options);
  // With an index that stays, the rows are reordered.
  for (const Names& changing : {Names{"count", "X", "hours"}, {"h", "u"}, {"g"}, {"scale"}}) try_inputs(changing, {});
}

TEST_CASE("a formula that only small counts allow is not kept for large ones") {
  const Program program = parse("data y[N]\nparam m\noutput lp = sum(poisson_log_lpmf(y, m))");
  const Data large{{"y", Vector(9, 1e12)}};
  const Vector x{std::log(1e12)};
  Model model = compile(program, {"y"}).bind({{"y", Vector(9, 3)}});
  Caller caller(model);
  caller.value(x);
  model.replace_data(large);
  CHECK(discrepancy(caller.value(x), Vector{-4.5 * std::log(2e12 * std::numbers::pi)}, 1e-13).empty());
}

TEST_CASE("a long scatter follows an index that was sorted at bind") {
  constexpr std::size_t kRows = 70'001;
  constexpr std::size_t kGroups = 3000;
  const Program program = parse(
      "data y[N]\nindex g[N] into 3000 from 0\nparam a[3000]\n"
      "output lp = sum(a[g] * a[g] * y) + sum(a * scatter_add(y, g))");
  Random random(3);
  Vector sorted = random.indices(kRows, kGroups);
  std::ranges::sort(sorted);
  Replacer replacer(program, {{"y", random.vector(kRows, 0, 1)}, {"g", sorted}}, {"g"}, {.threads = 2});
  replacer.replace({{"g", random.indices(kRows, kGroups)}});
  replacer.check();
}

TEST_CASE("data may stop being constant, repeated or finite, and start again") {
  const Program program = parse(
      "data y[N], w[N], high[N]\nindex g[N] into 2 from 0\nparam a[2], b, s\n"
      "output lp = sum(normal_lpdf(y, a[g] + b * w, s)) + sum(log(logistic((high - b) / s)))");
  constexpr std::size_t kRows = 2000;
  Random random(4);
  const Data dull{
      {"y", Vector(kRows, 1)}, {"w", Vector(kRows, 0)}, {"high", Vector(kRows, 2)}, {"g", Vector(kRows, 0)}};
  Data varied{{"y", random.vector(kRows, -1, 1)},
              {"w", random.vector(kRows, -1, 1)},
              {"high", random.vector(kRows, 1, 2)},
              {"g", random.indices(kRows, 2)}};
  varied["high"].values[5] = std::numeric_limits<double>::infinity();
  for (const Names& changing : {Names{"y"}, {"w"}, {"high"}, {"g"}}) {
    INFO(changing.front());
    for (const auto& [first, second] : {std::pair{dull, varied}, {varied, dull}}) {
      Replacer replacer(program, first, changing);
      replacer.replace(only(second, changing));
      replacer.check(1e-12);  // Infinite data is bound to other code.
    }
  }
}

TEST_CASE("random programs follow their data") {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    INFO("seed " << seed);
    constexpr std::size_t kRows = 37;
    Random random(seed);
    const Names changing = std::vector<Names>{{"d"}, {"g", "m"}, {"d", "g", "m"}}[seed % 3];
    Replacer replacer(random_program(seed, 30), OperandValues(kRows).data(), changing);
    replacer.replace(
        only({{"d", random.vector(kRows, 0.1, 0.9)},
              {"g", random.indices(kRows, Operands::kGroups)},
              {"m", Array(kRows, Operands::kColumns, random.vector(kRows * Operands::kColumns, 0.1, 0.9))}},
             changing));
    replacer.check();
  }
}

TEST_CASE("bad new data is refused, and leaves the old whole") {
  const Data data = counts_data(0, 4, 3);
  Model model = compile(parse(kCounts), {"count", "X", "g", "scale"}, {Strategy::Loops}).bind(data);
  Caller caller(model);
  const Vector x(model.dimension(), 0.25);
  const Vector before = caller.gradient(x);
  const auto refuses = [&](const Data& bad, const char* cause) {
    CHECK_THROWS_WITH(model.replace_data(updated({{"X", Array(4, 3, Vector(12, 7))}}, bad)), ContainsSubstring(cause));
  };
  refuses({{"count", Vector(5)}}, "input 'count' has 5 elements, but needs N = 4");
  refuses({{"X", Array(3, 4, Vector(12))}}, "input 'X' has 3 rows, but needs N = 4");
  refuses({{"scale", Vector{1}}}, "must be a scalar");
  refuses({{"g", Vector{0, 1, 2, 3}}}, "input 'g' has 3 at g[3], which is out of range");
  refuses({{"g", Vector{0, 0.5, 2, 2}}}, "not a whole number");
  refuses({{"g", Vector{0, 1, std::nan(""), 2}}}, "at g[2]");
  refuses({{"g", Array::labels({"a", "b", "c", "a"})}}, "bound without any for J");
  refuses({{"count", Array::labels({"a", "b", "c", "a"})}}, "has labels, not numbers");
  refuses({{"hours", Vector(4, 1)}}, "'hours' cannot be replaced");
  refuses({{"cuont", Vector(4, 1)}}, "naming only 'X', 'count', 'g', 'scale'");

  const Vector four{0, 1, 2, -1};
  CHECK_THROWS_WITH(model.replace_values({{"count", four}, {"g", four}}), ContainsSubstring("has -1 at g[3]"));
  CHECK_THROWS_WITH(model.replace_values({{"count", four}, {"X", four}}),
                    ContainsSubstring("4 elements, but needs 12"));
  CHECK_THROWS_WITH(model.replace_values({{"count", four}, {"count", four}}), ContainsSubstring("given twice"));
  CHECK_THROWS_WITH(model.replace_values({{"count", four}, {"a", four}}), ContainsSubstring("'a' cannot be replaced"));

  model.replace_data({});
  CHECK(caller.gradient(x) == before);
  for (const auto& [name, array] : model.changing_data()) {
    CHECK(array.shape == data.at(name).shape);
    CHECK(array.values == data.at(name).values);
  }
  CHECK_THROWS_WITH(Compiled(parse(kCounts)).bind(data).replace_data(data), ContainsSubstring("'changing' empty"));
}

TEST_CASE("only inputs may change, and only in one process's memory") {
  const Program program = parse(kCounts);
  CHECK_THROWS_WITH(compile(program, {"a"}), ContainsSubstring("'a', which is neither data nor an index"));
  CHECK_THROWS_WITH(compile(program, {"eta"}), ContainsSubstring("'eta', which is neither"));
  CHECK_THROWS_WITH(compile(program, {"N"}), ContainsSubstring("'N', which is a size"));
  CHECK_THROWS_WITH(compile(program, {"count"}, {.split = "N"}), ContainsSubstring("split across ranks"));
  if (std::ranges::count(strategies(), Strategy::OpenCl) == 0) return;
  CHECK_THROWS_WITH(compile(program, {"count"}, {Strategy::OpenCl}), ContainsSubstring("cannot replace data"));
}

TEST_CASE("new labels are matched with the groups that were bound") {
  const Program program = parse("data u[J]\nindex g[N] into J from 0\nparam a[J]\noutput f = sum((a * u)[g])");
  const Data data{{"g", Array::labels({"c", "a", "b"})}, {"u", Array::by_label({"a", "b", "c"}, Vector{1, 2, 3})}};
  const Compiled compiled = compile(program, {"g", "u"}, {Strategy::Loops});
  Model model = compiled.bind(data);
  Caller caller(model);
  const Vector x(3);
  model.replace_data(
      {{"g", Array::labels({"c", "c", "b"})}, {"u", Array::by_label({"c", "a", "b"}, Vector{30, 10, 20})}});
  CHECK(caller.gradient(x) == Vector{0, 20, 60});
  CHECK(Caller(compiled.bind(updated(data, model.changing_data()))).gradient(x) == Vector{0, 20, 60});

  const Vector positions{0, 1, 1};
  CHECK_THROWS_WITH(model.replace_data({{"g", Array::labels({"c", "d", "b"})}}),
                    ContainsSubstring("not among the levels"));
  CHECK_THROWS_WITH(model.replace_values({{"g", positions}}), ContainsSubstring("whose order nothing states"));
  CHECK_THROWS_WITH(model.replace_values({{"u", positions}}), ContainsSubstring("state the levels"));
  CHECK(caller.gradient(x) == Vector{0, 20, 60});

  Model stated = compiled.bind(updated(data, {{"J", Array::labels({"c", "b", "a"})}}));
  stated.replace_values({{"g", positions}});
  CHECK(Caller(stated).gradient(x) == Vector{3, 4, 0});

  // Where the labels are numbers, so are the entries of the index.
  Model numbered = compiled.bind({{"J", Vector{2, 1, 0}}, {"g", Vector{0, 1, 2}}, {"u", Vector{1, 2, 3}}});
  numbered.replace_values({{"g", positions}});
  CHECK(Caller(numbered).gradient(x) == Vector{0, 4, 3});
}

TEST_CASE("files replace data, and a dump keeps the inputs that may change") {
  const Folder folder;
  const Program program = parse("data y[N], w[N]\nparam m\noutput f = sum(log(y - w) * m)");
  const Evaluation evaluation{program, {{"y", Vector{3, 4}}, {"w", Vector{1, 2}}}, {1}, {.changing = {"y"}}};
  Model model = Compiled(program, evaluation.options).bind(evaluation.data);
  model.replace_data(read_data({folder.file("new.csv", "id,Y\n7,2\n8,3\n")}));
  CHECK(Caller(model).value({1}) == Vector{0});
  CHECK_THROWS_WITH(model.replace_data(read_data({folder.file("both.csv", "y,W\n7,2\n8,3\n")})),
                    ContainsSubstring("'W' cannot be replaced"));
  CHECK(read_dump(write_dump({evaluation}, folder.path() / "dump")).evaluation.options.changing == Names{"y"});
  CHECK(cross_check(evaluation).agrees);
}

}  // namespace
}  // namespace vecfuse::test
