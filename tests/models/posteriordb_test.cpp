// The ports in models/posteriordb. Their comparison with Stan needs posteriordb's data, and is in scripts/test-python.
// The values here are those of switches that the data leaves off.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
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
  CHECK(count == 96);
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
