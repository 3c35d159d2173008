/* Values and derivatives, which read and write R's own vectors. */

#include "glue.h"

static size_t length_of(SEXP vector) { return (size_t)XLENGTH(vector); }
static size_t count_in(SEXP number) { return (size_t)Rf_asReal(number); }
static SEXP numbers(size_t count) { return Rf_allocVector(REALSXP, (R_xlen_t)count); }

/* Unprotects the result. */
static SEXP finish(SEXP result, vecfuse_status status, char** message) {
  check(status, message);
  UNPROTECT(1);
  return result;
}

SEXP new_workspace(SEXP model) {
  SEXP handle = PROTECT(new_handle(Workspace));
  vecfuse_workspace* workspace = NULL;
  char* message = NULL;
  const vecfuse_status status = vecfuse_workspace_create(R_ExternalPtrAddr(model), &workspace, &message);
  R_SetExternalPtrAddr(handle, workspace);
  return finish(handle, status, &message);
}

SEXP value(SEXP workspace, SEXP output, SEXP x, SEXP size) {
  SEXP result = PROTECT(numbers(count_in(size)));
  char* message = NULL;
  const vecfuse_status status = vecfuse_value(R_ExternalPtrAddr(workspace), count_in(output), length_of(x), REAL(x),
                                              length_of(result), REAL(result), &message);
  return finish(result, status, &message);
}

SEXP gradient(SEXP workspace, SEXP x) {
  const char* fields[] = {"value", "gradient", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, fields));
  SEXP objective = SET_VECTOR_ELT(result, 0, numbers(1));
  SEXP slopes = SET_VECTOR_ELT(result, 1, numbers(length_of(x)));
  char* message = NULL;
  const vecfuse_status status =
      vecfuse_gradient(R_ExternalPtrAddr(workspace), length_of(x), REAL(x), REAL(slopes), REAL(objective), &message);
  return finish(result, status, &message);
}

SEXP jvp(SEXP workspace, SEXP output, SEXP x, SEXP direction, SEXP size) {
  const char* fields[] = {"value", "tangent", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, fields));
  SEXP values = SET_VECTOR_ELT(result, 0, numbers(count_in(size)));
  SEXP tangent = SET_VECTOR_ELT(result, 1, numbers(count_in(size)));
  char* message = NULL;
  const vecfuse_status status = vecfuse_jvp(R_ExternalPtrAddr(workspace), count_in(output), length_of(x), REAL(x),
                                            REAL(direction), length_of(values), REAL(values), REAL(tangent), &message);
  return finish(result, status, &message);
}

SEXP vjp(SEXP workspace, SEXP output, SEXP x, SEXP cotangent) {
  SEXP result = PROTECT(numbers(length_of(x)));
  char* message = NULL;
  const vecfuse_status status = vecfuse_vjp(R_ExternalPtrAddr(workspace), count_in(output), length_of(x), REAL(x),
                                            length_of(cotangent), REAL(cotangent), REAL(result), &message);
  return finish(result, status, &message);
}

SEXP hvp(SEXP workspace, SEXP x, SEXP direction) {
  SEXP result = PROTECT(numbers(length_of(x)));
  char* message = NULL;
  const vecfuse_status status =
      vecfuse_hvp(R_ExternalPtrAddr(workspace), length_of(x), REAL(x), REAL(direction), REAL(result), &message);
  return finish(result, status, &message);
}

SEXP hessian(SEXP workspace, SEXP x) {
  SEXP result = PROTECT(Rf_allocMatrix(REALSXP, LENGTH(x), LENGTH(x)));
  char* message = NULL;
  const vecfuse_status status =
      vecfuse_hessian(R_ExternalPtrAddr(workspace), length_of(x), REAL(x), REAL(result), &message);
  return finish(result, status, &message);
}

SEXP constrain(SEXP workspace, SEXP x, SEXP size) {
  SEXP result = PROTECT(numbers(count_in(size)));
  char* message = NULL;
  const vecfuse_status status =
      vecfuse_constrain(R_ExternalPtrAddr(workspace), length_of(x), REAL(x), length_of(result), REAL(result), &message);
  return finish(result, status, &message);
}

SEXP unconstrain(SEXP workspace, SEXP values, SEXP size) {
  SEXP result = PROTECT(numbers(count_in(size)));
  char* message = NULL;
  const vecfuse_status status = vecfuse_unconstrain(R_ExternalPtrAddr(workspace), length_of(values), REAL(values),
                                                    length_of(result), REAL(result), &message);
  return finish(result, status, &message);
}
