/* Errors and lifetimes. */

#include "glue.h"

static SEXP copy_message(void* message) { return Rf_ScalarString(Rf_mkCharCE(message, CE_UTF8)); }
static void free_message(void* message) { vecfuse_message_free(message); }

void check(vecfuse_status status, char** message) {
  if (status >= 0) return;
  SEXP text = PROTECT(*message != NULL ? R_ExecWithCleanup(copy_message, *message, free_message, *message)
                                       : Rf_mkString("there is not enough memory"));
  SEXP kind = PROTECT(Rf_ScalarInteger(-status));
  SEXP call = PROTECT(Rf_lang3(Rf_install("fail_in_library"), kind, text));
  SEXP package = PROTECT(Rf_mkString("vecfuse"));
  Rf_eval(call, PROTECT(R_FindNamespace(package)));
  UNPROTECT(5);
}

static void finalize(SEXP handle) {
  void* address = R_ExternalPtrAddr(handle);
  R_ClearExternalPtr(handle);
  switch ((handle_kind)INTEGER(R_ExternalPtrTag(handle))[0]) {
    case Compiled: vecfuse_compiled_free(address); break;
    case Data: vecfuse_data_free(address); break;
    case Model: vecfuse_model_free(address); break;
    case Workspace: vecfuse_workspace_free(address); break;
  }
}

SEXP new_handle(handle_kind kind) {
  SEXP tag = PROTECT(Rf_ScalarInteger((int)kind));
  SEXP handle = PROTECT(R_MakeExternalPtr(NULL, tag, R_NilValue));
  R_RegisterCFinalizer(handle, finalize);
  UNPROTECT(2);
  return handle;
}

SEXP release(SEXP handle) {
  finalize(handle);
  return R_NilValue;
}

SEXP is_live(SEXP handle) { return Rf_ScalarLogical(TYPEOF(handle) == EXTPTRSXP && R_ExternalPtrAddr(handle) != NULL); }
