// The ports in models/posteriordb. Their comparison with Stan needs posteriordb's data, and is in scripts/test-python.
// The values here are those of switches that the data leaves off, and of recurrences written as plain loops.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <numbers>
#include <string>
#include <vector>

#include "tests/support/catch.hpp"
#include "vecfuse/files.hpp"
#include "vecfuse/model.hpp"

using namespace vecfuse;
using Catch::Matchers::WithinRel;

namespace {

using Vector = std::vector<double>;

Compiled compile(const std::string& name) {
  return Compiled(read_program(VECFUSE_PORTS "/" + name + ".vf"), {.strategy = Strategy::Loops});
}

Vector output(const Model& model, const std::string& name, const Data& point) {
  const auto found = std::ranges::find(model.outputs(), name, &Variable::name);
  REQUIRE(found != model.outputs().end());
  Vector values(found->size);
  Workspace(model).value(static_cast<std::size_t>(found - model.outputs().begin()), model.unconstrain(point), values);
  return values;
}

}  // namespace

TEST_CASE("every port has a gradient, and credits its source") {
  int count = 0;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(VECFUSE_PORTS)) {
    if (path.extension() != ".vf") continue;
    const std::string name = path.stem().string();
    CAPTURE(name);
    CHECK_NOTHROW(compile(name).prepare(Mode::Gradient));
    std::ifstream file(path);
    CHECK_THAT(std::string(std::istreambuf_iterator<char>(file), {}),
               ContainsSubstring("# Source: posteriordb's " + name));
    ++count;
  }
  CHECK(count == 120);
}

TEST_CASE("Prophet's logistic trend is that of the paper's recursion") {
  const Vector t{0, 0.3, 0.5, 1};
  const Vector t_change{0.3, 0.6};
  const Vector delta{-3, 2.5};
  const Vector cap{2, 3, 4, 5};
  const Model model = compile("prophet").bind({{"t", t},
                                               {"y", t},
                                               {"t_change", t_change},
                                               {"trend_indicator", 1.0},
                                               {"cap", cap},
                                               {"X", Array(4, 1, t)},
                                               {"s_a", Vector{1}},
                                               {"s_m", Vector{0}},
                                               {"tau", 1.0},
                                               {"sigmas", Vector{1}}});
  double rate = 2;
  double offset = 0.1;
  const Vector trend =
      output(model, "trend", {{"k", rate}, {"m", offset}, {"delta", delta}, {"sigma_obs", 1.0}, {"beta", Vector{0}}});
  for (std::size_t i = 0, change = 0; i < t.size(); ++i) {
    for (; change < delta.size() && t_change[change] <= t[i]; ++change) {
      offset += (t_change[change] - offset) * (1 - rate / (rate + delta[change]));
      rate += delta[change];
    }
    CHECK_THAT(trend[i], WithinRel(cap[i] / (1 + std::exp(-rate * (t[i] - offset))), 1e-14));
  }
}

TEST_CASE("the data chooses the curve of losses") {
  const Vector one{1};
  const Compiled compiled = compile("losscurve_sislob");
  const auto growth = [&](double curve) {
    const Model model = compiled.bind({{"loss", one},
                                       {"premium", one},
                                       {"t_value", Vector{0, 6}},
                                       {"growthmodel_id", curve},
                                       {"cohort_id", one},
                                       {"t_idx", one}});
    const Vector values =
        output(model, "growth",
               {{"omega", 2.0}, {"theta", 3.0}, {"LR", one}, {"mu_LR", 0.0}, {"sd_LR", 1.0}, {"loss_sd", 1.0}});
    CHECK(values[0] == 0);
    return values[1];
  };
  CHECK_THAT(growth(1), WithinRel(1 - std::exp(-4.0), 1e-14));
  CHECK_THAT(growth(0), WithinRel(36.0 / (36 + 9), 1e-14));
}

TEST_CASE("the forward algorithm sums over all paths of hidden states") {
  const Vector y{2.5, 4, 3, 6, 5.5};
  const std::vector<Vector> theta{{0.7, 0.3}, {0.2, 0.8}};
  const Vector mu{3, 5};
  const auto normal = [](double z) { return std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi); };
  double total = 0;
  for (std::size_t path = 0; path < std::size_t{1} << y.size(); ++path) {
    const auto state = [&](std::size_t t) { return (path >> t) & 1U; };
    double probability = normal(y[0] - mu[state(0)]);
    for (std::size_t t = 1; t < y.size(); ++t)
      probability *= theta[state(t - 1)][state(t)] * normal(y[t] - mu[state(t)]);
    total += probability;
  }
  const Compiled compiled(read_program(VECFUSE_PORTS "/hmm_example.vf"),
                          {.strategy = Strategy::Loops, .jacobian = false});
  const Vector lp = output(compiled.bind({{"y", y}}), "lp", {{"theta1", theta[0]}, {"theta2", theta[1]}, {"mu", mu}});
  CHECK_THAT(lp[0], WithinRel(std::log(total * normal(mu[0] - 3) * normal(mu[1] - 10)), 1e-13));
}

TEST_CASE("the carbon of pools that do not feed each other decays exponentially") {
  const Vector ts{0.5, 2, 9};
  const Model model = compile("soil_incubation").bind({{"t0", 0.25}, {"totalC_t0", 8.0}, {"ts", ts}, {"eCO2mean", ts}});
  const Vector given_off =
      output(model, "eCO2_hat",
             {{"k1", 0.6}, {"k2", 0.1}, {"alpha21", 1e-30}, {"alpha12", 1e-30}, {"gamma", 0.75}, {"sigma", 1.0}});
  for (std::size_t i = 0; i < ts.size(); ++i) {
    const double time = ts[i] - 0.25;
    CHECK_THAT(given_off[i], WithinRel(8 - 6 * std::exp(-0.6 * time) - 2 * std::exp(-0.1 * time), 1e-5));
  }
}
