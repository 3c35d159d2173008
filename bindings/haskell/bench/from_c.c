/* The baseline: gradients in a loop in C, with a workspace of its own. */

#include <vecfuse.h>

/* NOLINTBEGIN(misc-use-internal-linkage): Haskell calls these. */

/* The workspace lasts until the benchmark ends. It is NULL after any failure. */
vecfuse_workspace* workspace_for(const char* text, const char* json) {
  vecfuse_compiled* compiled = NULL;
  vecfuse_data* data = NULL;
  vecfuse_model* model = NULL;
  vecfuse_workspace* workspace = NULL;
  vecfuse_compile(text, NULL, NULL, &compiled, NULL);
  vecfuse_data_create(&data, NULL);
  vecfuse_data_set_json(data, json, NULL);
  vecfuse_bind(compiled, data, &model, NULL);
  vecfuse_workspace_create(model, &workspace, NULL);
  vecfuse_model_free(model);
  vecfuse_data_free(data);
  vecfuse_compiled_free(compiled);
  return workspace;
}

/* Gives the last value. */
double repeat_gradient(vecfuse_workspace* workspace, size_t dimension, const double* x, double* gradient, int calls) {
  double value = 0;
  for (int call = 0; call < calls; ++call) vecfuse_gradient(workspace, dimension, x, gradient, &value, NULL);
  return value;
}

/* NOLINTEND(misc-use-internal-linkage) */
