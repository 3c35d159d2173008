// Fits a hierarchical model of eight schools with NLopt's L-BFGS, and takes standard errors from the Hessian.

#include <nlopt.h>

#include <cmath>
#include <cstdio>
#include <memory>
#include <vecfuse/vecfuse.hpp>

using namespace vecfuse;

namespace {

Model make_model() {
  Builder b;
  const Size schools("J");
  const Value y = b.data("y", schools);
  const Value sigma = b.data("sigma", schools);
  const Value tau = b.data("tau");
  const Value mu = b.param("mu");
  const Value theta = b.param("theta", schools);
  b.output("lp", sum(normal_lpdf(theta, mu, tau) + normal_lpdf(y, theta, sigma)));

  const Data data{{"y", std::vector<double>{28, 8, -3, 7, -1, 1, 18, 12}},
                  {"sigma", std::vector<double>{15, 10, 16, 11, 9, 11, 10, 18}},
                  {"tau", 5.0}};
  return Compiled(b.build()).bind(data);
}

double objective(unsigned n, const double* x, double* gradient, void* context) {
  Workspace& workspace = *static_cast<Workspace*>(context);
  return gradient == nullptr ? workspace.value({x, n}) : workspace.gradient({x, n}, {gradient, n});
}

/// The roots of the diagonal of minus the inverse. Sweeping on every pivot leaves that matrix in place.
std::vector<double> standard_errors(std::vector<double> hessian, std::size_t n) {
  const auto at = [&](std::size_t row, std::size_t column) -> double& { return hessian[row * n + column]; };
  for (std::size_t k = 0; k < n; ++k) {
    const double pivot = at(k, k);
    for (std::size_t i = 0; i < n; ++i) {
      if (i == k) continue;
      const double factor = at(i, k) / pivot;
      for (std::size_t j = 0; j < n; ++j) at(i, j) -= factor * at(k, j);
      at(i, k) = factor;
    }
    for (std::size_t j = 0; j < n; ++j) at(k, j) /= pivot;
    at(k, k) = -1 / pivot;
  }
  std::vector<double> errors(n);
  for (std::size_t k = 0; k < n; ++k) errors[k] = std::sqrt(at(k, k));
  return errors;
}

}  // namespace

int main() try {
  const Model model = make_model();
  Workspace workspace(model);
  const std::size_t n = model.dimension();
  std::vector<double> x(n);

  const std::unique_ptr<nlopt_opt_s, decltype(&nlopt_destroy)> optimizer(nlopt_create(NLOPT_LD_LBFGS, n),
                                                                         nlopt_destroy);
  nlopt_set_max_objective(optimizer.get(), objective, &workspace);
  nlopt_set_xtol_rel(optimizer.get(), 1e-10);
  double best = 0;
  if (nlopt_optimize(optimizer.get(), x.data(), &best) < 0) throw std::runtime_error("L-BFGS did not converge");

  std::vector<double> hessian(n * n);
  workspace.hessian(x, hessian);
  const std::vector<double> errors = standard_errors(hessian, n);
  for (const Variable& parameter : model.parameters()) {
    for (std::size_t k = parameter.offset; k < parameter.offset + parameter.size; ++k) {
      std::printf("%s %.3f (%.3f)\n", parameter.name.c_str(), x[k], errors[k]);
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
