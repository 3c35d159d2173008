/* Registers the functions, which R then knows with the prefix C_. */

#include <R_ext/Rdynload.h>

#include "glue.h"

#define CALL(name, arity) {#name, (DL_FUNC)(void (*)(void))(name), arity}

static const R_CallMethodDef calls[] = {
    CALL(release, 1),   CALL(is_live, 1),     CALL(compile, 3),    CALL(inputs, 1),        CALL(sizes, 1),
    CALL(new_data, 0),  CALL(set_numbers, 4), CALL(set_labels, 3), CALL(set_keys, 3),      CALL(set_json, 2),
    CALL(bind_data, 2), CALL(variables, 2),   CALL(levels, 2),     CALL(new_workspace, 1), CALL(value, 4),
    CALL(gradient, 2),  CALL(jvp, 5),         CALL(vjp, 4),        CALL(hvp, 3),           CALL(hessian, 2),
    CALL(constrain, 3), CALL(unconstrain, 3), {NULL, NULL, 0}};

/* NOLINTNEXTLINE(readability-identifier-naming, misc-use-internal-linkage): R looks for this name. */
void R_init_vecfuse(DllInfo* library) {
  R_registerRoutines(library, NULL, calls, NULL, NULL);
  R_useDynamicSymbols(library, FALSE);
  R_forceSymbols(library, TRUE);
}
