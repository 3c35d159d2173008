/* The C interface of vecfuse (C99). docs/embedding.md is its manual.
 *
 *     text -> vecfuse_compile -> vecfuse_bind (data) -> vecfuse_workspace_create -> calls
 *
 * A function that can fail returns a status and takes `message` last. Unless `message` is NULL, it is set to NULL, or
 * for a negative status to a text that names the cause, which the caller passes to vecfuse_message_free. A function
 * that fails to make a handle sets it to NULL. A NULL handle is refused, except that freeing one does nothing.
 *
 * Every function copies what it keeps, and handles may be freed in any order. Threads may share a `const` handle.
 */
#ifndef VECFUSE_H
#define VECFUSE_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int vecfuse_status;
enum {
  VECFUSE_OK = 0,
  VECFUSE_NOT_FINITE = 1,         /* Every result was written, and at least one is NaN or infinite. */
  VECFUSE_ERROR_PROGRAM = -1,     /* The program's text is wrong, or it is too large. */
  VECFUSE_ERROR_DATA = -2,        /* The data is malformed, or does not fit the program. */
  VECFUSE_ERROR_USAGE = -3,       /* The arguments are wrong. */
  VECFUSE_ERROR_UNAVAILABLE = -4, /* The strategy cannot run in this build or on this machine. */
  VECFUSE_ERROR_DEVICE = -5,      /* A device or its driver failed. */
  VECFUSE_ERROR_MEMORY = -6,
  VECFUSE_ERROR_INTERNAL = -7 /* A fault in vecfuse. */
};

typedef struct vecfuse_compiled vecfuse_compiled;   /* A program's code, without data. */
typedef struct vecfuse_data vecfuse_data;           /* Arrays by name. */
typedef struct vecfuse_model vecfuse_model;         /* Code with checked data. */
typedef struct vecfuse_workspace vecfuse_workspace; /* Scratch memory for one call at a time. */

/* Such as "0.1.0". */
const char* vecfuse_version(void);

void vecfuse_message_free(char* message);

/* ---- Making a model ---- */

/* `source` is what messages call the text, or NULL. `options` is NULL, or strings such as "strategy=loops" followed by
 * NULL. The keys are strategy, max_vector_bits, device, precision, threads, rewrite_data (true or false) and changing
 * (names parted by commas), as in vecfuse::Options. */
vecfuse_status vecfuse_compile(const char* text, const char* source, const char* const* options,
                               vecfuse_compiled** compiled, char** message);
void vecfuse_compiled_free(vecfuse_compiled* compiled);

vecfuse_status vecfuse_data_create(vecfuse_data** data, char** message);
/* A scalar (rank 0), a vector (1) or a row-major matrix (2); `shape` has `rank` lengths. Indices and sizes are doubles
 * too. It replaces any array of that name. */
vecfuse_status vecfuse_data_set(vecfuse_data* data, const char* name, size_t rank, const size_t* shape,
                                const double* values, char** message);
/* Labels, as the entries of an index or as the levels of a size (docs/files.md). They are UTF-8. */
vecfuse_status vecfuse_data_set_labels(vecfuse_data* data, const char* name, size_t count, const char* const* labels,
                                       char** message);
/* Says which group each entry, or each row, of an array that is already set belongs to. */
vecfuse_status vecfuse_data_set_keys(vecfuse_data* data, const char* name, size_t count, const char* const* labels,
                                     char** message);
/* Sets an array for each member of a JSON object in CmdStan's format. */
vecfuse_status vecfuse_data_set_json(vecfuse_data* data, const char* json, char** message);
/* Adds the arrays of a JSON, CSV or TSV file. A name that is there already must have the same values. */
vecfuse_status vecfuse_data_read(vecfuse_data* data, const char* path, char** message);
/* The same for a table whose decimal mark is known to be '.' or ','. The other mark may then part thousands. */
vecfuse_status vecfuse_data_read_decimal(vecfuse_data* data, const char* path, char decimal_mark, char** message);
void vecfuse_data_free(vecfuse_data* data);

vecfuse_status vecfuse_bind(const vecfuse_compiled* compiled, const vecfuse_data* data, vecfuse_model** model,
                            char** message);
void vecfuse_model_free(vecfuse_model* model);

/* ---- New data of the same shape ----
 *
 * These overwrite some of the inputs named in the option `changing`, for the model and all its workspaces, none of
 * which may be in a call. Bad data changes nothing.
 */

vecfuse_status vecfuse_replace_data(vecfuse_model* model, const vecfuse_data* data, char** message);
/* The same from the caller's own memory: the input names[k] gets the sizes[k] numbers at values[k], row by row. */
vecfuse_status vecfuse_replace_values(vecfuse_model* model, size_t count, const char* const* names, const size_t* sizes,
                                      const double* const* values, char** message);

/* ---- What a model has. Its strings live as long as its handle. ---- */

vecfuse_status vecfuse_model_strategy(const vecfuse_model* model, const char** name, char** message);
/* The length of the flat parameter vector. */
vecfuse_status vecfuse_model_dimension(const vecfuse_model* model, size_t* dimension, char** message);

typedef int vecfuse_list;
enum { VECFUSE_PARAMETERS = 0, VECFUSE_OUTPUTS = 1 };

vecfuse_status vecfuse_model_count(const vecfuse_model* model, vecfuse_list list, size_t* count, char** message);
vecfuse_status vecfuse_model_find(const vecfuse_model* model, vecfuse_list list, const char* name, size_t* position,
                                  char** message);
/* Any of the four results may be NULL. `rank` is 0 for a scalar and 1 for a vector. An output's offset is 0. */
vecfuse_status vecfuse_model_describe(const vecfuse_model* model, vecfuse_list list, size_t position, const char** name,
                                      size_t* rank, size_t* offset, size_t* size, char** message);

/* The labels of a size's groups, in the order of the elements of its vectors. `count` brings the room in `labels`, and
 * takes their number, which is 0 if the size has none. `labels` may be NULL. */
vecfuse_status vecfuse_model_levels(const vecfuse_model* model, const char* size, size_t* count, const char** labels,
                                    char** message);
/* Parameter values (or a direction), given by name and perhaps by label, as the flat vector `x`. */
vecfuse_status vecfuse_model_flatten(const vecfuse_model* model, const vecfuse_data* point, size_t dimension, double* x,
                                     char** message);

/* ---- Calls ----
 *
 * `output` is a position in VECFUSE_OUTPUTS; calls without one are of output 0, which must be a scalar. `dimension` is
 * the length of `x`, `direction`, `gradient` and `product`, and `size` that of `values`, `tangent` and `cotangent`.
 * Both must be what the model says. No result may overlap another argument. An empty array may be NULL.
 */

vecfuse_status vecfuse_workspace_create(const vecfuse_model* model, vecfuse_workspace** workspace, char** message);
void vecfuse_workspace_free(vecfuse_workspace* workspace);

typedef int vecfuse_mode;
enum {
  VECFUSE_MODE_VALUE = 0,
  VECFUSE_MODE_GRADIENT = 1,
  VECFUSE_MODE_JVP = 2,
  VECFUSE_MODE_VJP = 3,
  VECFUSE_MODE_HVP = 4
};

/* Does now what the first such call would. After that, one on a CPU strategy allocates nothing and takes no lock. */
vecfuse_status vecfuse_prepare(vecfuse_workspace* workspace, vecfuse_mode mode, size_t output, char** message);

vecfuse_status vecfuse_value(vecfuse_workspace* workspace, size_t output, size_t dimension, const double* x,
                             size_t size, double* values, char** message);
vecfuse_status vecfuse_gradient(vecfuse_workspace* workspace, size_t dimension, const double* x, double* gradient,
                                double* value, char** message);
vecfuse_status vecfuse_jvp(vecfuse_workspace* workspace, size_t output, size_t dimension, const double* x,
                           const double* direction, size_t size, double* values, double* tangent, char** message);
vecfuse_status vecfuse_vjp(vecfuse_workspace* workspace, size_t output, size_t dimension, const double* x, size_t size,
                           const double* cotangent, double* product, char** message);
/* The Hessian times `direction`. */
vecfuse_status vecfuse_hvp(vecfuse_workspace* workspace, size_t dimension, const double* x, const double* direction,
                           double* product, char** message);
/* `matrix` has dimension * dimension elements. VECFUSE_MODE_HVP prepares this call too. */
vecfuse_status vecfuse_hessian(vecfuse_workspace* workspace, size_t dimension, const double* x, double* matrix,
                               char** message);

/* vecfuse_gradient as the callback that samplers take. `model` is a vecfuse_model*, which any number of threads may
 * share: it keeps a workspace for each call that runs at the same time. */
int vecfuse_log_density(size_t dimension, const double* x, double* gradient, double* value, void* model);
/* The same for samplers that stop at any status but 0. In place of VECFUSE_NOT_FINITE it returns 0, with a value of
 * -inf and a gradient of zeros. */
int vecfuse_log_density_or_minus_inf(size_t dimension, const double* x, double* gradient, double* value, void* model);

/* ---- Diagnosis (docs/diagnosis.md) ----
 *
 * Each function compiles and binds what it needs, with the options of `compiled`. The caller passes a text that it
 * gives to vecfuse_message_free.
 */

/* The labels of the elements of a parameter or an output, as a JSON list, which is empty if the data gives none. */
vecfuse_status vecfuse_element_labels(const vecfuse_compiled* compiled, const vecfuse_data* data, const char* name,
                                      char** json, char** message);
/* `form` is NULL for the stages, or "ir", "gradient", "plan", "llvm", "asm" or "opencl". */
vecfuse_status vecfuse_explain(const vecfuse_compiled* compiled, const char* form, char** text, char** message);
/* The same for the code that this data gets. The stages then say how the data was rewritten. */
vecfuse_status vecfuse_explain_with_data(const vecfuse_compiled* compiled, const vecfuse_data* data, const char* form,
                                         char** text, char** message);
/* A named value and its adjoint; either may be NULL. `size` brings the room in each, and takes the value's length. */
vecfuse_status vecfuse_probe(const vecfuse_compiled* compiled, const vecfuse_data* data, size_t dimension,
                             const double* x, const char* name, size_t* size, double* values, double* adjoint,
                             char** message);
/* What made a value (VECFUSE_MODE_VALUE) or the gradient (VECFUSE_MODE_GRADIENT) not finite. NULL if it is finite. */
vecfuse_status vecfuse_find_non_finite(const vecfuse_compiled* compiled, const vecfuse_data* data, size_t dimension,
                                       const double* x, vecfuse_mode mode, size_t output, char** text, char** message);
/* `passed` is 1 if all strategies agree, and the gradient is finite and agrees with finite differences. */
vecfuse_status vecfuse_cross_check(const vecfuse_compiled* compiled, const vecfuse_data* data, size_t dimension,
                                   const double* x, int* passed, char** text, char** message);
/* Saves the call for `vecfuse replay`. `written` is the folder, or a new one inside it if it was not empty. */
vecfuse_status vecfuse_write_dump(const vecfuse_compiled* compiled, const vecfuse_data* data, size_t dimension,
                                  const double* x, const char* reason, const char* folder, char** written,
                                  char** message);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
