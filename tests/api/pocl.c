/* PoCL brings an LLVM of its own. Usage: embed_pocl LIBRARY before|after, for when PoCL loads and builds a kernel. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vecfuse.h>

#define FUNCTION(name) ((__typeof__(&(name)))dlsym(library, #name))

static void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "%s failed\n", what);
  exit(EXIT_FAILURE);
}

static cl_device_id find_pocl(void) {
  cl_platform_id platforms[16];
  cl_uint count = 0;
  clGetPlatformIDs(16, platforms, &count);
  for (cl_uint k = 0; k < count && k < 16; ++k) {
    char name[256] = "";
    cl_device_id device;
    clGetPlatformInfo(platforms[k], CL_PLATFORM_NAME, sizeof name, name, NULL);
    if (strstr(name, "Portable") && clGetDeviceIDs(platforms[k], CL_DEVICE_TYPE_CPU, 1, &device, NULL) == 0)
      return device;
  }
  puts("PoCL is not installed");
  exit(77);
}

static void use_pocl(void) {
  const char* source = "kernel void twice(global float* x) { x[get_global_id(0)] *= 2; }";
  cl_device_id device = find_pocl();
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  require(clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS, "building a kernel");
  clReleaseProgram(program);
  clReleaseContext(context);
}

static void use_vecfuse(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  require(library != NULL, "loading vecfuse");
  vecfuse_compiled* compiled;
  vecfuse_data* data;
  vecfuse_model* model;
  FUNCTION(vecfuse_compile)("param a[2]\noutput lp = sum(a * a * a)", NULL, NULL, &compiled, NULL);
  FUNCTION(vecfuse_data_create)(&data, NULL);
  FUNCTION(vecfuse_bind)(compiled, data, &model, NULL);
  const double x[2] = {2, 3};
  double gradient[2] = {NAN, NAN};
  double value = NAN;
  require(FUNCTION(vecfuse_log_density)(2, x, gradient, &value, model) == VECFUSE_OK, "the call");
  require(value == 35 && gradient[0] == 12 && gradient[1] == 27, "the gradient");
  FUNCTION(vecfuse_model_free)(model);
  FUNCTION(vecfuse_data_free)(data);
  FUNCTION(vecfuse_compiled_free)(compiled);
  dlclose(library);
}

int main(int argc, char** argv) {
  require(argc == 3, "reading the arguments");
  if (strcmp(argv[2], "before") == 0) use_pocl();
  use_vecfuse(argv[1]);
  use_pocl();
  use_vecfuse(argv[1]);
  return EXIT_SUCCESS;
}
