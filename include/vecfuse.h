/* The C interface of vecfuse (C99). docs/embedding.md is its manual.
 *
 *     text or a builder -> compile -> vecfuse_bind (data) -> vecfuse_workspace_create -> calls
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
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int vecfuse_status;
enum {
  VECFUSE_OK = 0,
  VECFUSE_NOT_FINITE = 1,         /* Every result was written, and at least one is NaN or infinite. */
  VECFUSE_ERROR_PROGRAM = -1,     /* The program's text or graph is wrong, or it is too large. */
  VECFUSE_ERROR_DATA = -2,        /* The data is malformed, or does not fit the program. */
  VECFUSE_ERROR_USAGE = -3,       /* The arguments are wrong. */
  VECFUSE_ERROR_UNAVAILABLE = -4, /* The strategy cannot run in this build or on this machine. */
  VECFUSE_ERROR_DEVICE = -5,      /* A device or its driver failed. */
  VECFUSE_ERROR_MEMORY = -6,
  VECFUSE_ERROR_INTERNAL = -7, /* A fault in vecfuse. */
  VECFUSE_ERROR_HOST = -8      /* A callback of yours failed. */
};

typedef struct vecfuse_compiled vecfuse_compiled;   /* A program's code, without data. */
typedef struct vecfuse_data vecfuse_data;           /* Arrays by name. */
typedef struct vecfuse_model vecfuse_model;         /* Code with checked data. */
typedef struct vecfuse_workspace vecfuse_workspace; /* Scratch memory for one call at a time. */

enum { VECFUSE_MOST_AXES = 8 };

/* Such as "0.1.0". */
const char* vecfuse_version(void);

void vecfuse_message_free(char* message);

/* ---- Making a model ---- */

/* `source` is what messages call the text, or NULL. `options` is NULL, or strings such as "strategy=loops" followed by
 * NULL. The keys are strategy, max_vector_bits, device, precision, threads, rewrite_data and jacobian (true or false)
 * and changing (names parted by commas), as in vecfuse::Options.
 *
 * Each option such as "join=mu,sigma" adds a last output "mu,sigma", which is a vector of all the elements of those
 * outputs in turn. One call then gives them all, and does their common work once. */
vecfuse_status vecfuse_compile(const char* text, const char* source, const char* const* options,
                               vecfuse_compiled** compiled, char** message);
void vecfuse_compiled_free(vecfuse_compiled* compiled);

enum { VECFUSE_INPUT_DATA = 0, VECFUSE_INPUT_INDEX = 1, VECFUSE_INPUT_PARAMETER = 2 };

/* An input as it is declared. Sizes are formulas, such as "N" or "K - 1". */
typedef struct vecfuse_input {
  const char* name;
  int kind;
  size_t rank;
  const char* shape[VECFUSE_MOST_AXES];
  const char* into;       /* What an index points into, or NULL. */
  int from;               /* What an index counts from. */
  const char* constraint; /* Of a parameter: NULL, "bounds", or a name such as "simplex". */
} vecfuse_input;

/* What a program declares, in order, and its size names. Both lists live as long as `compiled`. The data must state
 * each size that no input's length or labels settle. */
vecfuse_status vecfuse_compiled_inputs(const vecfuse_compiled* compiled, size_t* count, const vecfuse_input** inputs,
                                       char** message);
vecfuse_status vecfuse_compiled_sizes(const vecfuse_compiled* compiled, size_t* count, const char* const** names,
                                      char** message);

vecfuse_status vecfuse_data_create(vecfuse_data** data, char** message);
/* A scalar (rank 0) or an array, whose last axis runs fastest; `shape` has `rank` lengths. Indices and sizes are
 * doubles too. It replaces any array of that name. */
vecfuse_status vecfuse_data_set(vecfuse_data* data, const char* name, size_t rank, const size_t* shape,
                                const double* values, char** message);
/* The inverse of that. Any result may be NULL. The pointers last until `data` is changed or freed. */
vecfuse_status vecfuse_data_get(const vecfuse_data* data, const char* name, size_t* rank, const size_t** shape,
                                const double** values, char** message);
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

/* ---- Building a program from a graph (docs/engines.md) ----
 *
 * A size is a formula such as "N", "3" or "2 * (K - 1)", and a shape is sizes parted by commas. NULL or "" is the shape
 * of a scalar. A message starts with the current label, and a function that fails leaves the builder as it was.
 */

typedef struct vecfuse_builder vecfuse_builder;
/* A value of one builder. 0 is none, which a function that fails gives. */
typedef size_t vecfuse_node;

/* `source` is what messages call the program, or NULL. */
vecfuse_status vecfuse_builder_create(const char* source, vecfuse_builder** builder, char** message);
void vecfuse_builder_free(vecfuse_builder* builder);

/* What messages call the nodes that are made from now on, or NULL; and their line and column from 1, or 0 for none. */
vecfuse_status vecfuse_builder_label(vecfuse_builder* builder, const char* label, int line, int column, char** message);

vecfuse_status vecfuse_builder_data(vecfuse_builder* builder, const char* name, const char* shape, vecfuse_node* node,
                                    char** message);
/* Positions in axes of the size `into`, which count from `from` (0 or 1). */
vecfuse_status vecfuse_builder_index(vecfuse_builder* builder, const char* name, const char* shape, const char* into,
                                     int from, vecfuse_node* node, char** message);
/* `constraint` is NULL, a name such as "simplex", or "by_columns". Either bound may be 0 for none. The node is the
 * constrained value. */
vecfuse_status vecfuse_builder_param(vecfuse_builder* builder, const char* name, const char* shape,
                                     const char* constraint, vecfuse_node lower, vecfuse_node upper, vecfuse_node* node,
                                     char** message);
vecfuse_status vecfuse_builder_constant(vecfuse_builder* builder, double number, vecfuse_node* node, char** message);
/* A size as a number. Functions such as "reshape", "zeros" and "arange" take their sizes this way. */
vecfuse_status vecfuse_builder_size(vecfuse_builder* builder, const char* size, vecfuse_node* node, char** message);

/* Any function or operator of the language, such as "normal_lpdf", "-" or "@". */
vecfuse_status vecfuse_builder_call(vecfuse_builder* builder, const char* function, size_t count,
                                    const vecfuse_node* arguments, vecfuse_node* node, char** message);
/* The same with `axis=` and `keepdims=`. */
vecfuse_status vecfuse_builder_call_along(vecfuse_builder* builder, const char* function, size_t count,
                                          const vecfuse_node* arguments, size_t axis_count, const int* axes,
                                          int keepdims, vecfuse_node* node, char** message);
/* `items` is what text has between the brackets, with a `?` for each of the `indices`: "?, 1:K, None". */
vecfuse_status vecfuse_builder_subscript(vecfuse_builder* builder, vecfuse_node array, const char* items, size_t count,
                                         const vecfuse_node* indices, vecfuse_node* node, char** message);

/* Scans and differential equations (docs/recurrences.md). Each calls its callback once, before it returns, to learn
 * what a step does. That adds nodes to the builder, and may use earlier ones. It returns 0, or else a status of its own
 * or of one of its calls, to which it may hand `message`. The nodes that a failed callback made are gone. */
typedef vecfuse_status (*vecfuse_step)(void* context, vecfuse_builder* builder, const vecfuse_node* states,
                                       const vecfuse_node* rows, vecfuse_node* results, char** message);
/* One step for each position along `axis` of the sequences. The step sets `result_count` results, of which the first
 * are the next states. `histories` takes each result of all the steps. */
vecfuse_status vecfuse_builder_scan(vecfuse_builder* builder, vecfuse_step step, void* context, size_t state_count,
                                    const vecfuse_node* initial, size_t sequence_count, const vecfuse_node* sequences,
                                    int axis, size_t result_count, vecfuse_node* histories, char** message);

typedef vecfuse_status (*vecfuse_rate)(void* context, vecfuse_builder* builder, vecfuse_node t, vecfuse_node y,
                                       vecfuse_node* result, char** message);
/* As vecfuse::OdeOptions. 0 stands for the default. */
typedef struct vecfuse_ode_options {
  double rtol;
  double atol;
  int64_t max_steps;
} vecfuse_ode_options;
/* Solves dy/dt = rate(t, y) from `y0` at `t0`. The node is `y` at each of the times. `options` may be NULL. */
vecfuse_status vecfuse_builder_ode(vecfuse_builder* builder, vecfuse_rate rate, void* context, vecfuse_node y0,
                                   vecfuse_node t0, vecfuse_node times, const vecfuse_ode_options* options,
                                   vecfuse_node* node, char** message);

/* Either result may be NULL. The caller passes `shape` to vecfuse_message_free. */
vecfuse_status vecfuse_builder_shape(const vecfuse_builder* builder, vecfuse_node node, size_t* rank, char** shape,
                                     char** message);

/* The first output is the objective. */
vecfuse_status vecfuse_builder_output(vecfuse_builder* builder, const char* name, vecfuse_node node, char** message);
/* The program so far, in the language. The caller passes `text` to vecfuse_message_free. */
vecfuse_status vecfuse_builder_text(const vecfuse_builder* builder, char** text, char** message);
/* As vecfuse_compile. The builder may go on. */
vecfuse_status vecfuse_builder_compile(const vecfuse_builder* builder, const char* const* options,
                                       vecfuse_compiled** compiled, char** message);

/* ---- Functions of your own, which text and builders call by name (docs/host-functions.md) ---- */

enum { VECFUSE_MOST_ARGUMENTS = 32, VECFUSE_REPLY_ROOM = 1024 };

/* A scalar or an array, whose last axis runs fastest. It is valid only during the callback that gets it. */
typedef struct vecfuse_array {
  double* values;
  size_t size;
  size_t rank;
  const size_t* shape;
  int is_active; /* 0 for a tangent that is always 0, and for an adjoint that nothing reads. */
} vecfuse_array;

/* A function y = f(x...) and its derivatives, as in vecfuse::HostFunction. All but `value` may be NULL.
 *
 * `x`, `tangents`, `adjoints` and `products` have an array for each argument. A callback writes only to the values of
 * its last arrays. It returns 0, or else fails the call, and may then write the cause to `reply`, which has
 * VECFUSE_REPLY_ROOM bytes. It must be pure, and safe to call from several threads at once. */
typedef struct vecfuse_function {
  size_t arity;
  void* context;
  /* Writes the shape of `y` to `reply`, from those of `x`. All are written as for a builder, such as "N, K - 1".
   * Without it, the arguments are broadcast to one shape, which `y` has too. */
  int (*shape)(void* context, const char* const* x, char* reply);
  int (*value)(void* context, const vecfuse_array* x, const vecfuse_array* y, char* reply);
  int (*vjp)(void* context, const vecfuse_array* x, const vecfuse_array* y, const vecfuse_array* cotangent,
             const vecfuse_array* adjoints, char* reply);
  int (*jvp)(void* context, const vecfuse_array* x, const vecfuse_array* y, const vecfuse_array* tangents,
             const vecfuse_array* slope, char* reply);
  int (*hvp)(void* context, const vecfuse_array* x, const vecfuse_array* y, const vecfuse_array* cotangent,
             const vecfuse_array* tangents, const vecfuse_array* products, char* reply);
  /* Called once, on any thread, when neither the name nor a handle has the function. Not if registering fails. */
  void (*release)(void* context);
} vecfuse_function;

/* For the whole process, in place of any function registered by that name. A program keeps the ones it was made with.
 */
vecfuse_status vecfuse_register_function(const char* name, const vecfuse_function* function, char** message);
vecfuse_status vecfuse_unregister_function(const char* name, char** message);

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
/* The length of the vector of the parameters' own values. */
vecfuse_status vecfuse_model_constrained_dimension(const vecfuse_model* model, size_t* size, char** message);

typedef int vecfuse_list;
enum {
  VECFUSE_PARAMETERS = 0, /* As the flat vector has them. One with a constraint has its free numbers there. */
  VECFUSE_OUTPUTS = 1,
  VECFUSE_CONSTRAINED = 2 /* The parameters as they are declared, and as vecfuse_constrain gives them. */
};

vecfuse_status vecfuse_model_count(const vecfuse_model* model, vecfuse_list list, size_t* count, char** message);
vecfuse_status vecfuse_model_find(const vecfuse_model* model, vecfuse_list list, const char* name, size_t* position,
                                  char** message);
/* Any of the four results may be NULL. `rank` is the number of axes. An output's offset is 0. */
vecfuse_status vecfuse_model_describe(const vecfuse_model* model, vecfuse_list list, size_t position, const char** name,
                                      size_t* rank, size_t* offset, size_t* size, char** message);
/* Any result may be NULL. `lengths` and `sizes` have room for the rank, and take each axis's length and its formula.
 * The last axis runs fastest, unless `by_columns` is 1: then the one before it does. */
vecfuse_status vecfuse_model_shape(const vecfuse_model* model, vecfuse_list list, size_t position, size_t* lengths,
                                   const char** sizes, int* by_columns, char** message);
/* Such as "B[0, 2]", for an element from 0 to below the size. The caller passes `name` to vecfuse_message_free. */
vecfuse_status vecfuse_model_element_name(const vecfuse_model* model, vecfuse_list list, size_t position,
                                          size_t element, char** name, char** message);

/* The labels of a size's groups, in the order of the elements of its vectors. `count` brings the room in `labels`, and
 * takes their number, which is 0 if the size has none. `labels` may be NULL. */
vecfuse_status vecfuse_model_levels(const vecfuse_model* model, const char* size, size_t* count, const char** labels,
                                    char** message);
/* Free numbers (or a direction), given by name and perhaps by label, as the flat vector `x`. */
vecfuse_status vecfuse_model_flatten(const vecfuse_model* model, const vecfuse_data* point, size_t dimension, double* x,
                                     char** message);
/* The same for the parameters' own values, which must meet their constraints. */
vecfuse_status vecfuse_model_unconstrain(const vecfuse_model* model, const vecfuse_data* point, size_t dimension,
                                         double* x, char** message);
/* The inverse of that. The caller frees `point`. */
vecfuse_status vecfuse_model_constrain(const vecfuse_model* model, size_t dimension, const double* x,
                                       vecfuse_data** point, char** message);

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

/* Between `x` and the parameters' own values, of which there are vecfuse_model_constrained_dimension. A value that
 * breaks its constraint is an error. After its first call, vecfuse_constrain allocates nothing. */
vecfuse_status vecfuse_constrain(vecfuse_workspace* workspace, size_t dimension, const double* x, size_t size,
                                 double* values, char** message);
vecfuse_status vecfuse_unconstrain(vecfuse_workspace* workspace, size_t size, const double* values, size_t dimension,
                                   double* x, char** message);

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

/* The labels of the elements of a vector parameter or output, as a JSON list, which is empty if the data gives none. */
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
