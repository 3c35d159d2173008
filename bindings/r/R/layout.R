# Between the library's flat vectors and R's arrays.

# A variable's axes, from the fastest in its flat vector to the slowest.
axis_order <- function(variable) {
  order <- rev(seq_along(variable$shape))
  if (variable$by_columns && length(order) > 1) order[1:2] <- order[2:1]
  order
}

from_flat <- function(values, variable) {
  if (length(variable$shape) == 0) return(values)
  if (length(variable$shape) == 1) return(structure(values, names = variable$labels[[1]]))
  fastest <- axis_order(variable)
  result <- aperm(array(values, variable$shape[fastest]), order(fastest))
  if (any(lengths(variable$labels) > 0)) dimnames(result) <- variable$labels
  result
}

flattened <- function(values, variable) {
  if (length(variable$shape) < 2) values else as.vector(aperm(array(values, variable$shape), axis_order(variable)))
}

# The inverse of from_flat(), for a value from the user. Its names are matched to the labels of each axis.
to_flat <- function(value, variable, what = variable$name) {
  require_numbers(what, value, "usage")
  entry <- with_rank(list(shape = shape_of(value), names = names_of(value)), length(variable$shape))
  if (!identical(as.double(entry$shape), variable$shape)) {
    fail("usage", "'", what, "' has the shape [", toString(entry$shape), "], but needs [",
         toString(sprintf("%.0f", variable$shape)), "]")
  }
  values <- as.double(value)
  if (any(lengths(entry$names) > 0)) {
    picks <- Map(positions_of, variable$labels, entry$names, variable$has_levels, what)
    values <- as.vector(do.call(`[`, c(list(array(values, variable$shape)), picks)))
  }
  flattened(values, variable)
}

positions_of <- function(labels, given, are_levels, what) {
  if (is.null(labels) || is.null(given)) return(TRUE)
  # The library drops the spaces around a label.
  positions <- match(trimws(labels), trimws(given))
  if (!anyNA(positions)) return(positions)
  if (are_levels) fail("usage", "'", what, "' has names, but none for ", listed(labels[is.na(positions)]))
  TRUE
}

# Such as "alpha[Cass]" and "B[2,1]", in the order of the flat vector.
element_names <- function(variables) {
  as.character(unlist(use.names = FALSE, lapply(variables, function(variable) {
    if (length(variable$shape) == 0) return(variable$name)
    along <- Map(function(labels, n) if (is.null(labels)) seq_len(n) else labels, variable$labels, variable$shape)
    places <- do.call(paste, c(unname(expand.grid(along, stringsAsFactors = FALSE)), sep = ","))
    flattened(paste0(variable$name, "[", places, "]", recycle0 = TRUE), variable)
  })))
}

# A point or a direction, as doubles.
flat_vector <- function(model, x, what = "x") {
  if (is.list(x)) fail("usage", "'", what, "' must be a vector; vf_unconstrain() makes one from a list")
  if (!is.double(x) || is.object(x)) require_numbers(what, x, "usage")
  if (length(x) != length(model$names)) {
    fail("usage", "'", what, "' has ", length(x), " elements, but needs ", length(model$names))
  }
  require_order(names(x), model, what)
  if (is.double(x) && !is.object(x)) x else as.double(x)
}

require_order <- function(given, model, what) {
  if (is.null(given) || identical(given, model$names)) return(invisible())
  places <- match(given, model$names)
  for (k in which(places != seq_along(given))) {
    fail("usage", "'", what, "' has ", listed(given[[k]]), " at position ", k, ", but the order of the parameters is ",
         listed(model$names))
  }
}
