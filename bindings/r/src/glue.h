/* What the R code calls. It has checked the type of every argument, and the lengths that the library cannot.
 *
 * An R error leaves by longjmp, so each handle belongs to an external pointer before anything else can fail. */
#ifndef VECFUSE_R_GLUE_H
#define VECFUSE_R_GLUE_H

#define R_NO_REMAP
#include <Rinternals.h>
#include <vecfuse.h>

/* These names are too plain to export. */
#pragma GCC visibility push(hidden)

/* ---- handles.c ---- */

/* For a negative status, frees the message and raises it as an R error. */
void check(vecfuse_status status, char** message);

typedef enum { Compiled, Data, Model, Workspace } handle_kind;

/* An external pointer without an address, which frees the one that it is given. */
SEXP new_handle(handle_kind kind);
SEXP release(SEXP handle);
/* A pointer that was saved and read again has no address. */
SEXP is_live(SEXP handle);

/* ---- model.c ---- */

SEXP compile(SEXP text, SEXP source, SEXP options);
SEXP inputs(SEXP compiled);
SEXP sizes(SEXP compiled);
SEXP new_data(void);
SEXP set_numbers(SEXP data, SEXP name, SEXP shape, SEXP values);
SEXP set_labels(SEXP data, SEXP name, SEXP labels);
SEXP set_keys(SEXP data, SEXP name, SEXP keys);
SEXP set_json(SEXP data, SEXP json);
SEXP bind_data(SEXP compiled, SEXP data);
SEXP variables(SEXP model, SEXP list);
SEXP levels(SEXP model, SEXP size);

/* ---- calls.c. `size` is the length of the result, where that is not the length of `x`. ---- */

SEXP new_workspace(SEXP model);
SEXP value(SEXP workspace, SEXP output, SEXP x, SEXP size);
SEXP gradient(SEXP workspace, SEXP x);
SEXP jvp(SEXP workspace, SEXP output, SEXP x, SEXP direction, SEXP size);
SEXP vjp(SEXP workspace, SEXP output, SEXP x, SEXP cotangent);
SEXP hvp(SEXP workspace, SEXP x, SEXP direction);
SEXP hessian(SEXP workspace, SEXP x);
SEXP constrain(SEXP workspace, SEXP x, SEXP size);
SEXP unconstrain(SEXP workspace, SEXP values, SEXP size);

#pragma GCC visibility pop

#endif
