// The code of docs/engines.md, and of replacing data in docs/embedding.md. Exits with 0 if the gradients are right.

#include <array>
#include <cmath>
#include <functional>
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
  return replaces_data(program) ? 0 : 1;
} catch (...) {
  return 2;
}
