// Exits with 0 if the library works from outside.

#include <vecfuse/c_model.hpp>
#include <vecfuse/vecfuse.hpp>

int main() try {
  vecfuse::Compiled compiled(vecfuse::parse("data y[N]\nparam mu\noutput lp = -0.5 * sum((y - mu) * (y - mu))"));
  vecfuse::Model model = compiled.bind({{"y", std::vector{1.0, 2.0, 6.0}}});
  vecfuse::Workspace workspace(model);
  std::vector<double> x(model.dimension());
  std::vector<double> gradient(model.dimension());
  double lp = workspace.gradient(x, gradient);
  if (lp != -20.5 || gradient[0] != 9) return 1;

  x[0] = 3;
  vecfuse::CModel context = vecfuse::to_c(model);
  int status = vecfuse_log_density(x.size(), x.data(), gradient.data(), &lp, context.get());
  if (status != VECFUSE_OK || lp != -7 || gradient[0] != 0) return 2;

  try {
    compiled.bind({});
  } catch (const vecfuse::Error& error) {
    return error.kind() == vecfuse::Error::Kind::Data ? 0 : 3;
  }
  return 4;
} catch (...) {
  return 5;
}
