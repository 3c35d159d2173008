# Between the flat vector of free numbers and the parameters' own values.

vf_zeros <- function(model) {
  model <- open_model(model)
  with_names(numeric(length(model$names)), model)
}

vf_constrain <- function(model, x) {
  model <- open_model(model)
  size <- sum(field(model$constrained, "size", 0))
  constrain <- function(x) .Call(C_constrain, workspace_of(model), flat_vector(model, x), size)
  is_column <- is.matrix(x) && ncol(x) == 1 && length(model$names) > 1
  if (is.matrix(x) && !is_column) {
    require_order(colnames(x), model, "x")
    draws <- vapply(seq_len(nrow(x)), function(row) constrain(unname(x[row, ])), numeric(size))
    return(matrix(draws, nrow(x), size, byrow = TRUE, list(rownames(x), element_names(model$constrained))))
  }
  flat <- constrain(x)
  lapply(model$constrained, function(variable) from_flat(flat[variable$offset + seq_len(variable$size)], variable))
}

vf_unconstrain <- function(model, values) {
  model <- open_model(model)
  declared <- names(model$constrained)
  given <- names(values)
  if (length(values) > 0 && is.null(given)) fail("usage", "'values' must be a list with the names ", listed(declared))
  for (name in given[duplicated(given)]) fail("usage", "the parameter '", name, "' is given twice")
  for (name in setdiff(given, declared)) fail("usage", "the program has no parameter '", name, "'")
  for (name in setdiff(declared, given)) fail("usage", "the parameter '", name, "' is missing")
  flat <- lapply(model$constrained, function(variable) {
    require_complete(variable$name, values[[variable$name]])
    to_flat(values[[variable$name]], variable)
  })
  flat <- as.double(unlist(flat, use.names = FALSE))
  with_names(.Call(C_unconstrain, workspace_of(model), flat, length(model$names)), model)
}
