/* Registers a function of C, and calls it in each step of a scan. Exits with 0 if the gradient is right. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <vecfuse.h>

static char* message;

static void check(vecfuse_status status) {
  if (status >= 0) return;
  fprintf(stderr, "%s\n", message);
  vecfuse_message_free(message);
  exit(EXIT_FAILURE);
}

/* NOLINTBEGIN(readability-non-const-parameter, misc-unused-parameters): vecfuse.h gives the types of callbacks. */

static int hypot_value(void* context, const vecfuse_array* x, const vecfuse_array* y, char* reply) {
  (void)context, (void)reply;
  for (size_t k = 0; k < y->size; ++k) y->values[k] = hypot(x[0].values[k], x[1].values[k]);
  return 0;
}

static int hypot_vjp(void* context, const vecfuse_array* x, const vecfuse_array* y, const vecfuse_array* cotangent,
                     const vecfuse_array* adjoints, char* reply) {
  (void)context;
  for (size_t k = 0; k < y->size; ++k) {
    if (y->values[k] == 0) {
      snprintf(reply, VECFUSE_REPLY_ROOM, "there is no slope at the origin");
      return 1;
    }
    for (int side = 0; side < 2; ++side)
      adjoints[side].values[k] = cotangent->values[k] * x[side].values[k] / y->values[k];
  }
  return 0;
}

/* NOLINTEND(readability-non-const-parameter, misc-unused-parameters) */

static vecfuse_status step(void* context, vecfuse_builder* builder, const vecfuse_node* states,
                           const vecfuse_node* rows, vecfuse_node* results, char** cause) {
  (void)context;
  return vecfuse_builder_call(builder, "hypot", 2, (vecfuse_node[]){states[0], rows[0]}, &results[0], cause);
}

static vecfuse_compiled* compile_norm(void) {
  vecfuse_builder* builder;
  vecfuse_compiled* compiled;
  vecfuse_node v;
  vecfuse_node zero;
  vecfuse_node norms;
  vecfuse_node last;
  check(vecfuse_builder_create("norm", &builder, &message));
  check(vecfuse_builder_param(builder, "v", "3", NULL, 0, 0, &v, &message));
  check(vecfuse_builder_constant(builder, 0, &zero, &message));
  check(vecfuse_builder_scan(builder, step, NULL, 1, &zero, 1, &v, 0, 1, &norms, &message));
  check(vecfuse_builder_subscript(builder, norms, "-1", 0, NULL, &last, &message));
  check(vecfuse_builder_output(builder, "norm", last, &message));
  check(vecfuse_builder_compile(builder, NULL, &compiled, &message));
  vecfuse_builder_free(builder);
  return compiled;
}

int main(void) {
  const double x[3] = {3, 4, 12};
  double gradient[3];
  double norm;
  vecfuse_compiled* compiled;
  vecfuse_data* data;
  vecfuse_model* model;
  vecfuse_workspace* workspace;
  const vecfuse_function function = {.arity = 2, .value = hypot_value, .vjp = hypot_vjp};
  check(vecfuse_register_function("hypot", &function, &message));

  compiled = compile_norm();
  check(vecfuse_data_create(&data, &message));
  check(vecfuse_bind(compiled, data, &model, &message));
  check(vecfuse_workspace_create(model, &workspace, &message));
  check(vecfuse_gradient(workspace, 3, x, gradient, &norm, &message));
  printf("norm %g, gradient %g %g %g\n", norm, gradient[0], gradient[1], gradient[2]);
  vecfuse_workspace_free(workspace);
  vecfuse_model_free(model);
  vecfuse_data_free(data);
  vecfuse_compiled_free(compiled);
  return fabs(norm - 13) + fabs(gradient[0] - 3.0 / 13) + fabs(gradient[2] - 12.0 / 13) < 1e-12 ? 0 : 1;
}
