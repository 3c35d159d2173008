// The C interface: workspaces and calls.

#include <algorithm>
#include <functional>
#include <limits>

#include "api/bind/finite.hpp"
#include "api/c/boundary.hpp"
#include "io/text/errors.hpp"

using namespace vecfuse;
using api::guarded;
using api::required;
using api::required_array;

namespace {

template <class... Arrays>
vecfuse_status status_of(Arrays... results) {
  return (api::all_finite(results) && ...) ? VECFUSE_OK : VECFUSE_NOT_FINITE;
}

bool lies_in(const double* number, std::span<const double> array) {
  constexpr std::less<> kBefore;
  return !kBefore(number, array.data()) && kBefore(number, array.data() + array.size());
}

[[noreturn, gnu::cold, gnu::noinline]] void fail_value_overlaps(const char* other) {
  throw usage_error("'value' overlaps '{}' in memory", other);
}

/// `source` is a workspace, or a pool of them.
template <class Source>
vecfuse_status gradient_from(Source& source, size_t dimension, const double* x, double* gradient, double* value) {
  const std::span point = required_array(x, dimension, "x");
  const std::span slopes = required_array(gradient, dimension, "gradient");
  required(value, "value");
  const double result = source.gradient(point, slopes);  // Checks `dimension`, on which the next lines rely.
  if (lies_in(value, point)) fail_value_overlaps("x");
  if (lies_in(value, slopes)) fail_value_overlaps("gradient");
  *value = result;
  return status_of(std::span(&result, 1), slopes);
}

Workspace& workspace_of(vecfuse_workspace* workspace) { return required(workspace, "workspace")->workspace; }

}  // namespace

vecfuse_status vecfuse_workspace_create(const vecfuse_model* model, vecfuse_workspace** workspace, char** message) {
  return api::create(workspace, "workspace", message, [&] { return Workspace(required(model, "model")->model); });
}

void vecfuse_workspace_free(vecfuse_workspace* workspace) { delete workspace; }

vecfuse_status vecfuse_prepare(vecfuse_workspace* workspace, vecfuse_mode mode, size_t output, char** message) {
  return guarded(message, [&] { workspace_of(workspace).prepare(api::mode_of(mode), output); });
}

vecfuse_status vecfuse_value(vecfuse_workspace* workspace, size_t output, size_t dimension, const double* x,
                             size_t size, double* values, char** message) {
  return guarded(message, [&] {
    const std::span result = required_array(values, size, "values");
    workspace_of(workspace).value(output, required_array(x, dimension, "x"), result);
    return status_of(result);
  });
}

vecfuse_status vecfuse_gradient(vecfuse_workspace* workspace, size_t dimension, const double* x, double* gradient,
                                double* value, char** message) {
  return guarded(message, [&] { return gradient_from(workspace_of(workspace), dimension, x, gradient, value); });
}

vecfuse_status vecfuse_jvp(vecfuse_workspace* workspace, size_t output, size_t dimension, const double* x,
                           const double* direction, size_t size, double* values, double* tangent, char** message) {
  return guarded(message, [&] {
    const std::span result = required_array(values, size, "values");
    const std::span slopes = required_array(tangent, size, "tangent");
    workspace_of(workspace).jvp(output, required_array(x, dimension, "x"),
                                required_array(direction, dimension, "direction"), result, slopes);
    return status_of(result, slopes);
  });
}

vecfuse_status vecfuse_vjp(vecfuse_workspace* workspace, size_t output, size_t dimension, const double* x, size_t size,
                           const double* cotangent, double* product, char** message) {
  return guarded(message, [&] {
    const std::span result = required_array(product, dimension, "product");
    workspace_of(workspace).vjp(output, required_array(x, dimension, "x"), required_array(cotangent, size, "cotangent"),
                                result);
    return status_of(result);
  });
}

vecfuse_status vecfuse_hvp(vecfuse_workspace* workspace, size_t dimension, const double* x, const double* direction,
                           double* product, char** message) {
  return guarded(message, [&] {
    const std::span result = required_array(product, dimension, "product");
    workspace_of(workspace).hvp(required_array(x, dimension, "x"), required_array(direction, dimension, "direction"),
                                result);
    return status_of(result);
  });
}

vecfuse_status vecfuse_hessian(vecfuse_workspace* workspace, size_t dimension, const double* x, double* matrix,
                               char** message) {
  return guarded(message, [&] {
    const std::span result = required_array(matrix, dimension * dimension, "matrix");
    workspace_of(workspace).hessian(required_array(x, dimension, "x"), result);
    return status_of(result);
  });
}

vecfuse_status vecfuse_constrain(vecfuse_workspace* workspace, size_t dimension, const double* x, size_t size,
                                 double* values, char** message) {
  return guarded(message, [&] {
    const std::span result = required_array(values, size, "values");
    workspace_of(workspace).constrain(required_array(x, dimension, "x"), result);
    return status_of(result);
  });
}

vecfuse_status vecfuse_unconstrain(vecfuse_workspace* workspace, size_t size, const double* values, size_t dimension,
                                   double* x, char** message) {
  return guarded(message, [&] {
    const std::span result = required_array(x, dimension, "x");
    workspace_of(workspace).unconstrain(required_array(values, size, "values"), result);
    return status_of(result);
  });
}

int vecfuse_log_density(size_t dimension, const double* x, double* gradient, double* value, void* model) {
  return guarded(nullptr, [&] {
    return gradient_from(required(static_cast<vecfuse_model*>(model), "model")->pool, dimension, x, gradient, value);
  });
}

int vecfuse_log_density_or_minus_inf(size_t dimension, const double* x, double* gradient, double* value, void* model) {
  const int status = vecfuse_log_density(dimension, x, gradient, value, model);
  if (status != VECFUSE_NOT_FINITE) return status;
  *value = -std::numeric_limits<double>::infinity();
  std::fill_n(gradient, dimension, 0.0);
  return VECFUSE_OK;
}
