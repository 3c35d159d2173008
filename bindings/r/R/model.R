# A program with its data. It keeps that data, so that it can be bound again after being saved.

# The dot keeps an input such as `c` from matching the first argument.
vf_bind <- function(.compiled, ...) {
  require_class(.compiled, "vecfuse_compiled", "vf_compile")
  new_model(.compiled, prepare_data(.compiled, list(...)))
}

new_model <- function(compiled, data) {
  handle <- bind_entries(compiled, data$entries)
  on.exit(.Call(C_release, handle))
  lists <- lapply(c(parameters = 0L, outputs = 1L, constrained = 2L), function(list) {
    by_name(.Call(C_variables, handle, list))
  })
  sizes <- union(compiled$sizes, setdiff(field(compiled$inputs, "into"), NA))
  levels <- Filter(length, sapply(sizes, function(size) .Call(C_levels, handle, size), simplify = FALSE))
  model <- lapply(lists, lapply, with_labels, levels, data$names)
  model$names <- element_names(model$parameters)
  model$levels <- levels
  model$compiled <- compiled
  model$data <- data
  model$handles <- list2env(list(workspace = .Call(C_new_workspace, handle)), parent = emptyenv())
  structure(model, class = "vecfuse_model")
}

with_labels <- function(variable, levels, names) {
  variable$has_levels <- variable$axes %in% names(levels) & !is_literal(variable$axes)
  variable$labels <- lapply(variable$axes, function(size) {
    if (size %in% names(levels)) levels[[size]] else if (are_distinct_names(names[[size]])) names[[size]]
  })
  variable
}

are_distinct_names <- function(names) !anyNA(names) && all(nzchar(names)) && !anyDuplicated(names)

# Without its class, a model is much quicker to take apart.
open_model <- function(model) {
  require_class(model, "vecfuse_model", "vf_bind")
  unclass(model)
}

workspace_of <- function(model) {
  handles <- model$handles
  if (!.Call(C_is_live, handles$workspace)) {
    handles$workspace <- .Call(C_new_workspace, bind_entries(model$compiled, model$data$entries))
  }
  handles$workspace
}

vf_levels <- function(model) open_model(model)$levels

print.vecfuse_model <- function(x, ...) {
  describe <- function(variables) {
    shapes <- vapply(variables, function(variable) toString(sprintf("%.0f", variable$shape)), "")
    toString(paste0(names(variables), ifelse(nzchar(shapes), paste0("[", shapes, "]"), "")), width = 200)
  }
  cat("A vecfuse model of dimension ", length(x$names), "\n", sep = "")
  cat("Parameters: ", describe(x$constrained), "\nOutputs: ", describe(x$outputs), "\n", sep = "")
  invisible(x)
}
