// The code of docs/engines.md, and some of docs/embedding.md. Exits with 0 if the results are right.

#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <thread>
#include <vecfuse/vecfuse.hpp>

namespace {

bool replaces_data(const vecfuse::Program& program) {
  const std::vector x{-1.0, 2.0};
  const std::vector y{0.0, 1.0};
  const std::vector simulated{1.0, 1.0};

  const vecfuse::Compiled compiled(program, {.changing = {"x", "y"}});
  vecfuse::Model model = compiled.bind({{"x", x}, {"y", y}});
  vecfuse::Workspace workspace(model);
  model.replace_values({{"y", simulated}});

  std::array<double, 2> gradient{};
  workspace.gradient(std::array{0.0, 0.0}, gradient);
  return std::abs(gradient[0] - 1) + std::abs(gradient[1] - 0.5) < 1e-14;
}

bool builds_mixture() {
  using vecfuse::Subscript;
  vecfuse::Builder builder;
  const vecfuse::Size k("K");
  const vecfuse::Value y = builder.data("y", vecfuse::Size("N"));
  const vecfuse::Value weight = builder.param("weight", {k}, {vecfuse::Constraint::Kind::Simplex});
  const vecfuse::Value mu = builder.param("mu", k);
  const vecfuse::Value sigma = builder.param("sigma", {}, {.lower = 0});

  builder.label("likelihood");
  const vecfuse::Value column = subscript(y, {Subscript::all(), Subscript::new_axis()});
  const vecfuse::Value terms = log(weight) + vecfuse::call("normal_lpdf", {column, mu, sigma});
  builder.output("lp", sum(logsumexp(terms, vecfuse::Axis(1))));

  // At the origin both components are standard normals.
  const vecfuse::Model model =
      vecfuse::Compiled(builder.build(), {.jacobian = false}).bind({{"y", std::vector{2.0}}, {"K", 2.0}});
  return std::abs(vecfuse::Workspace(model).value(std::array<double, 4>{}) + 2 + std::log(2 * std::numbers::pi) / 2) <
         1e-14;
}

bool converts_points() {
  const vecfuse::Program program = vecfuse::parse("param(simplex) p[3]\noutput lp = dirichlet_lpdf(p, [2, 3, 5])");
  const vecfuse::Model model = vecfuse::Compiled(program, {.jacobian = false}).bind({});
  const std::vector<double> x = model.unconstrain({{"p", std::vector{0.25, 0.25, 0.5}}});  // Two free numbers.
  const vecfuse::Data point = model.constrain(x);
  return x.size() == 2 && std::abs(point.at("p").values[2] - 0.5) < 1e-14;
}

}  // namespace

int main() try {
  vecfuse::Builder builder;
  const vecfuse::Size n("N");
  const vecfuse::Value x = builder.data("x", n);
  const vecfuse::Value y = builder.data("y", n);
  const vecfuse::Value a = builder.param("a");
  const vecfuse::Value b = builder.param("b");
  builder.output("lp", sum(bernoulli_logit_lpmf(y, a + b * x)));
  const vecfuse::Program program = builder.build();

  const vecfuse::Compiled compiled(program);
  const vecfuse::Model model = compiled.bind({{"x", std::vector{-1.0, 2.0}}, {"y", std::vector{0.0, 1.0}}});

  const auto run_chain = [&model](std::vector<double>& gradient) {
    vecfuse::Workspace workspace(model);
    workspace.prepare(vecfuse::Mode::Gradient);
    const std::vector<double> position(model.dimension());
    gradient.resize(model.dimension());
    workspace.gradient(position, gradient);  // Your sampler calls this at every step.
  };

  std::array<std::vector<double>, 2> gradients;
  std::thread other(run_chain, std::ref(gradients[1]));
  run_chain(gradients[0]);
  other.join();
  // At the origin the residuals are -1/2 and 1/2.
  for (const std::vector<double>& gradient : gradients)
    if (!(std::abs(gradient[0]) + std::abs(gradient[1] - 1.5) < 1e-14)) return 1;
  return replaces_data(program) && builds_mixture() && converts_points() ? 0 : 1;
} catch (...) {
  return 2;
}
