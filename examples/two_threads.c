/* A model from text, called from two threads. */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <vecfuse.h>

static void check(vecfuse_status status, char** message) {
  if (status >= 0) return;
  fprintf(stderr, "%s\n", *message);
  vecfuse_message_free(*message);
  exit(EXIT_FAILURE);
}

static vecfuse_model* make_model(void) {
  const char* text =
      "data y[N]\n"
      "param mu, log_sigma\n"
      "output lp = sum(normal_lpdf(y, mu, exp(log_sigma)))\n";
  char* message;
  vecfuse_compiled* compiled;
  vecfuse_data* data;
  vecfuse_model* model;
  check(vecfuse_compile(text, "normal.vf", NULL, &compiled, &message), &message);
  check(vecfuse_data_create(&data, &message), &message);
  check(vecfuse_data_set_json(data, "{\"y\": [1, 2, 6]}", &message), &message);
  check(vecfuse_bind(compiled, data, &model, &message), &message);
  vecfuse_data_free(data);
  vecfuse_compiled_free(compiled);
  return model;
}

struct Job {
  const vecfuse_model* model;
  double x[2];
  double gradient[2];
  double value;
};

static void* run(void* argument) {
  struct Job* job = argument;
  char* message;
  vecfuse_workspace* workspace;
  check(vecfuse_workspace_create(job->model, &workspace, &message), &message);
  check(vecfuse_gradient(workspace, 2, job->x, job->gradient, &job->value, &message), &message);
  vecfuse_workspace_free(workspace);
  return NULL;
}

int main(void) {
  vecfuse_model* model = make_model();
  struct Job jobs[2] = {{model, {0, 0}}, {model, {2, 0}}};
  pthread_t threads[2];
  for (int k = 0; k < 2; ++k) {
    if (pthread_create(&threads[k], NULL, run, &jobs[k]) != 0) abort();
  }
  for (int k = 0; k < 2; ++k) {
    pthread_join(threads[k], NULL);
    printf("mu %g: lp %.6f, gradient %.6f %.6f\n", jobs[k].x[0], jobs[k].value, jobs[k].gradient[0],
           jobs[k].gradient[1]);
  }
  vecfuse_model_free(model);
  return EXIT_SUCCESS;
}
