/* An engine that has a graph and no text. It builds a mixture of normals, and evaluates that at a point. */

#include <stdio.h>
#include <stdlib.h>
#include <vecfuse.h>

static char* message;

static void check(vecfuse_status status) {
  if (status >= 0) return;
  fprintf(stderr, "%s\n", message);
  exit(EXIT_FAILURE);
}

static vecfuse_node apply(vecfuse_builder* builder, const char* function, size_t count, const vecfuse_node* arguments) {
  vecfuse_node result;
  check(vecfuse_builder_call(builder, function, count, arguments, &result, &message));
  return result;
}

static void build_mixture(vecfuse_builder* builder) {
  const int components = 1;
  vecfuse_node y;
  vecfuse_node zero;
  vecfuse_node weight;
  vecfuse_node mu;
  vecfuse_node sigma;
  vecfuse_node column;
  vecfuse_node terms;
  vecfuse_node rows;
  check(vecfuse_builder_data(builder, "y", "N", &y, &message));
  check(vecfuse_builder_constant(builder, 0, &zero, &message));
  check(vecfuse_builder_param(builder, "weight", "K", "simplex", 0, 0, &weight, &message));
  check(vecfuse_builder_param(builder, "mu", "K", "ordered", 0, 0, &mu, &message));
  check(vecfuse_builder_param(builder, "sigma", NULL, NULL, zero, 0, &sigma, &message));

  check(vecfuse_builder_label(builder, "likelihood", 0, 0, &message));
  check(vecfuse_builder_subscript(builder, y, ":, None", 0, NULL, &column, &message));
  terms = apply(builder, "normal_lpdf", 3, (vecfuse_node[]){column, mu, sigma});
  terms = apply(builder, "+", 2, (vecfuse_node[]){terms, apply(builder, "log", 1, &weight)});
  check(vecfuse_builder_call_along(builder, "logsumexp", 1, &terms, 1, &components, 0, &rows, &message));
  check(vecfuse_builder_output(builder, "lp", apply(builder, "sum", 1, &rows), &message));

  /* A mistake is reported under its label, and does the graph no harm. */
  check(vecfuse_builder_label(builder, "typo", 0, 0, &message));
  if (vecfuse_builder_call(builder, "normal", 1, &y, &terms, &message) < 0) printf("refused: %s\n", message);
  vecfuse_message_free(message);
}

static vecfuse_model* make_model(void) {
  const char* options[] = {"jacobian=false", NULL};
  vecfuse_builder* builder;
  vecfuse_compiled* compiled;
  vecfuse_data* data;
  vecfuse_model* model;
  check(vecfuse_builder_create("mixture", &builder, &message));
  build_mixture(builder);
  check(vecfuse_builder_compile(builder, options, &compiled, &message));
  check(vecfuse_data_create(&data, &message));
  check(vecfuse_data_set_json(data, "{\"y\": [-2, 2], \"K\": 2}", &message));
  check(vecfuse_bind(compiled, data, &model, &message));
  vecfuse_data_free(data);
  vecfuse_compiled_free(compiled);
  vecfuse_builder_free(builder);
  return model;
}

static void print_parameters(const vecfuse_model* model, const double* values) {
  size_t count;
  check(vecfuse_model_count(model, VECFUSE_CONSTRAINED, &count, &message));
  for (size_t k = 0; k < count; ++k) {
    size_t offset;
    size_t size;
    check(vecfuse_model_describe(model, VECFUSE_CONSTRAINED, k, NULL, NULL, &offset, &size, &message));
    for (size_t element = 0; element < size; ++element) {
      char* name;
      check(vecfuse_model_element_name(model, VECFUSE_CONSTRAINED, k, element, &name, &message));
      printf("%s %g\n", name, values[offset + element]);
      vecfuse_message_free(name);
    }
  }
}

int main(void) {
  const double start[5] = {0.5, 0.5, -2, 2, 1};
  double x[4]; /* The simplex has one free number. */
  double gradient[4];
  double values[5];
  double lp;
  vecfuse_model* model = make_model();
  vecfuse_workspace* workspace;
  check(vecfuse_workspace_create(model, &workspace, &message));
  check(vecfuse_unconstrain(workspace, 5, start, 4, x, &message));
  check(vecfuse_gradient(workspace, 4, x, gradient, &lp, &message));
  check(vecfuse_constrain(workspace, 4, x, 5, values, &message));
  printf("lp %.6f\n", lp);
  print_parameters(model, values);
  vecfuse_workspace_free(workspace);
  vecfuse_model_free(model);
  return EXIT_SUCCESS;
}
