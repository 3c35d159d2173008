// Gives the language Lambert's W, the solution of w * exp(w) = x. The solver is plain C++, and the derivative comes
// from the equation. Exits with 0 if the gradient is right.

#include <array>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <vecfuse/host.hpp>
#include <vecfuse/vecfuse.hpp>

namespace {

/// By Newton's method, for x from 0.
double lambert_w(double x) {
  double w = std::log1p(x);
  for (int step = 0; step < 20; ++step) w -= (w - x * std::exp(-w)) / (1 + w);
  return w;
}

}  // namespace

int main() try {
  using vecfuse::HostInput, vecfuse::HostInputs, vecfuse::HostOutput, vecfuse::HostOutputs;
  vecfuse::HostFunction function;
  function.value = [](HostInputs x, HostOutput w) {
    for (std::size_t k = 0; k < w.size(); ++k) w[k] = lambert_w(x[0][k]);
  };
  function.vjp = [](HostInputs /*x*/, HostInput w, HostInput cotangent, HostOutputs adjoints) {
    for (std::size_t k = 0; k < w.size(); ++k) adjoints[0][k] = cotangent[k] * std::exp(-w[k]) / (1 + w[k]);
  };
  vecfuse::register_function("lambert_w", function);
  const vecfuse::Program program = vecfuse::parse("param a[2]\noutput lp = sum(lambert_w(a))");

  vecfuse::Workspace workspace(vecfuse::Compiled(program).bind({}));
  std::array<double, 2> gradient{};
  const double value = workspace.gradient(std::array{0.0, std::numbers::e}, gradient);
  std::printf("value %g, gradient %g %g\n", value, gradient[0], gradient[1]);
  const double error = std::abs(value - 1) + std::abs(gradient[0] - 1) + std::abs(gradient[1] - 0.5 / std::numbers::e);
  return error < 1e-12 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
