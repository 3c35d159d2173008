/* Compiling, binding, and what a program and a model have. */

#include "glue.h"

static const char* text_of(SEXP string) { return Rf_translateCharUTF8(STRING_ELT(string, 0)); }

/* Ends in NULL, and lasts until the call returns to R. */
static const char* const* texts_of(SEXP strings) {
  const R_xlen_t count = XLENGTH(strings);
  const char** texts = (const char**)R_alloc((size_t)count + 1, sizeof(char*));
  for (R_xlen_t k = 0; k < count; ++k) texts[k] = Rf_translateCharUTF8(STRING_ELT(strings, k));
  texts[count] = NULL;
  return texts;
}

static SEXP strings_of(size_t count, const char* const* texts) {
  SEXP strings = PROTECT(Rf_allocVector(STRSXP, (R_xlen_t)count));
  for (size_t k = 0; k < count; ++k)
    SET_STRING_ELT(strings, (R_xlen_t)k, texts[k] != NULL ? Rf_mkCharCE(texts[k], CE_UTF8) : NA_STRING);
  UNPROTECT(1);
  return strings;
}

SEXP compile(SEXP text, SEXP source, SEXP options) {
  SEXP handle = PROTECT(new_handle(Compiled));
  vecfuse_compiled* compiled = NULL;
  char* message = NULL;
  const char* name = Rf_isNull(source) ? NULL : text_of(source);
  check(vecfuse_compile(text_of(text), name, texts_of(options), &compiled, &message), &message);
  R_SetExternalPtrAddr(handle, compiled);
  UNPROTECT(1);
  return handle;
}

SEXP inputs(SEXP compiled) {
  static const char* const kinds[] = {"data", "index", "parameter"};
  const char* fields[] = {"name", "kind", "axes", "into", "from", "constraint", ""};
  size_t count = 0;
  const vecfuse_input* declared = NULL;
  char* message = NULL;
  check(vecfuse_compiled_inputs(R_ExternalPtrAddr(compiled), &count, &declared, &message), &message);
  SEXP all = PROTECT(Rf_allocVector(VECSXP, (R_xlen_t)count));
  for (size_t k = 0; k < count; ++k) {
    const vecfuse_input* input = &declared[k];
    SEXP each = SET_VECTOR_ELT(all, (R_xlen_t)k, Rf_mkNamed(VECSXP, fields));
    SET_VECTOR_ELT(each, 0, strings_of(1, &input->name));
    SET_VECTOR_ELT(each, 1, strings_of(1, &kinds[input->kind]));
    SET_VECTOR_ELT(each, 2, strings_of(input->rank, input->shape));
    SET_VECTOR_ELT(each, 3, strings_of(1, &input->into));
    SET_VECTOR_ELT(each, 4, Rf_ScalarInteger(input->into != NULL ? input->from : NA_INTEGER));
    SET_VECTOR_ELT(each, 5, strings_of(1, &input->constraint));
  }
  UNPROTECT(1);
  return all;
}

SEXP sizes(SEXP compiled) {
  size_t count = 0;
  const char* const* names = NULL;
  char* message = NULL;
  check(vecfuse_compiled_sizes(R_ExternalPtrAddr(compiled), &count, &names, &message), &message);
  return strings_of(count, names);
}

SEXP new_data(void) {
  SEXP handle = PROTECT(new_handle(Data));
  vecfuse_data* data = NULL;
  char* message = NULL;
  check(vecfuse_data_create(&data, &message), &message);
  R_SetExternalPtrAddr(handle, data);
  UNPROTECT(1);
  return handle;
}

SEXP set_numbers(SEXP data, SEXP name, SEXP shape, SEXP values) {
  const size_t rank = (size_t)XLENGTH(shape);
  size_t* lengths = (size_t*)R_alloc(rank, sizeof(size_t));
  for (size_t axis = 0; axis < rank; ++axis) lengths[axis] = (size_t)REAL(shape)[axis];
  char* message = NULL;
  check(vecfuse_data_set(R_ExternalPtrAddr(data), text_of(name), rank, lengths, REAL(values), &message), &message);
  return R_NilValue;
}

SEXP set_labels(SEXP data, SEXP name, SEXP labels) {
  const size_t count = (size_t)XLENGTH(labels);
  char* message = NULL;
  check(vecfuse_data_set_labels(R_ExternalPtrAddr(data), text_of(name), count, texts_of(labels), &message), &message);
  return R_NilValue;
}

SEXP set_keys(SEXP data, SEXP name, SEXP keys) {
  const size_t count = (size_t)XLENGTH(keys);
  char* message = NULL;
  check(vecfuse_data_set_keys(R_ExternalPtrAddr(data), text_of(name), count, texts_of(keys), &message), &message);
  return R_NilValue;
}

SEXP set_json(SEXP data, SEXP json) {
  char* message = NULL;
  check(vecfuse_data_set_json(R_ExternalPtrAddr(data), text_of(json), &message), &message);
  return R_NilValue;
}

SEXP bind_data(SEXP compiled, SEXP data) {
  SEXP handle = PROTECT(new_handle(Model));
  vecfuse_model* model = NULL;
  char* message = NULL;
  check(vecfuse_bind(R_ExternalPtrAddr(compiled), R_ExternalPtrAddr(data), &model, &message), &message);
  R_SetExternalPtrAddr(handle, model);
  UNPROTECT(1);
  return handle;
}

static SEXP variable(const vecfuse_model* model, vecfuse_list list, size_t position) {
  const char* fields[] = {"name", "position", "offset", "size", "shape", "axes", "by_columns", ""};
  const char* name = NULL;
  size_t rank = 0;
  size_t offset = 0;
  size_t size = 0;
  size_t lengths[VECFUSE_MOST_AXES];
  const char* axes[VECFUSE_MOST_AXES];
  int by_columns = 0;
  char* message = NULL;
  check(vecfuse_model_describe(model, list, position, &name, &rank, &offset, &size, &message), &message);
  check(vecfuse_model_shape(model, list, position, lengths, axes, &by_columns, &message), &message);

  SEXP result = PROTECT(Rf_mkNamed(VECSXP, fields));
  SET_VECTOR_ELT(result, 0, strings_of(1, &name));
  SET_VECTOR_ELT(result, 1, Rf_ScalarReal((double)position));
  SET_VECTOR_ELT(result, 2, Rf_ScalarReal((double)offset));
  SET_VECTOR_ELT(result, 3, Rf_ScalarReal((double)size));
  SEXP shape = SET_VECTOR_ELT(result, 4, Rf_allocVector(REALSXP, (R_xlen_t)rank));
  for (size_t axis = 0; axis < rank; ++axis) REAL(shape)[axis] = (double)lengths[axis];
  SET_VECTOR_ELT(result, 5, strings_of(rank, axes));
  SET_VECTOR_ELT(result, 6, Rf_ScalarLogical(by_columns));
  UNPROTECT(1);
  return result;
}

SEXP variables(SEXP model, SEXP list) {
  const vecfuse_list which = Rf_asInteger(list);
  size_t count = 0;
  char* message = NULL;
  check(vecfuse_model_count(R_ExternalPtrAddr(model), which, &count, &message), &message);
  SEXP all = PROTECT(Rf_allocVector(VECSXP, (R_xlen_t)count));
  for (size_t k = 0; k < count; ++k) SET_VECTOR_ELT(all, (R_xlen_t)k, variable(R_ExternalPtrAddr(model), which, k));
  UNPROTECT(1);
  return all;
}

SEXP levels(SEXP model, SEXP size) {
  size_t count = 0;
  char* message = NULL;
  check(vecfuse_model_levels(R_ExternalPtrAddr(model), text_of(size), &count, NULL, &message), &message);
  const char** labels = (const char**)R_alloc(count, sizeof(char*));
  check(vecfuse_model_levels(R_ExternalPtrAddr(model), text_of(size), &count, labels, &message), &message);
  return strings_of(count, labels);
}
