# Reading one R value as numbers or labels.

is_text <- function(value) is.character(value) || is.factor(value)

as_labels <- function(value) if (is.numeric(value)) sprintf("%.15g", as.double(value)) else as.character(value)

shape_of <- function(value) if (is.null(dim(value))) length(value) else dim(value)

# The names along each axis, or NULL for an axis without.
names_of <- function(value) {
  if (is.null(dim(value))) return(list(names(value)))
  if (is.null(dimnames(value))) vector("list", length(dim(value))) else unname(dimnames(value))
}

# Gives plain `values` in R's order, their `shape` and `names`, and the `levels` of a factor.
read_value <- function(name, value, rank, is_index, is_column) {
  if (isS4(value) && length(dim(value)) == 2) value <- as.matrix(value)
  if (is.data.frame(value)) return(with_rank(read_frame(name, value, is_index), rank))
  if (!is_index || !is_text(value)) require_numbers(name, value)
  require_complete(name, value, nan_is_missing = is_column || is_index)
  levels <- if (is_index) levels_of(name, value)
  # Both branches copy, because data.table changes its columns in place.
  values <- if (is_text(value) || !is.null(levels)) c(as.character(value)) else as.double(value) * 1
  with_rank(list(values = values, shape = shape_of(value), names = names_of(value), levels = levels), rank)
}

levels_of <- function(name, index) {
  if (is.logical(index)) return(c("FALSE", "TRUE"))
  if (anyNA(levels(index))) fail("data", "'", name, "' has NA among its levels; give that group a name")
  if (is.factor(index)) levels(index)
}

read_frame <- function(name, frame, is_index) {
  columns <- Map(function(heading, column) read_value(paste0(name, "$", heading), column, 1, is_index, TRUE),
                 names(frame), as.list(frame))
  if (any(lengths(lapply(columns, `[[`, "shape")) > 1)) {
    fail("data", "'", name, "' has a column that is a matrix; convert it with as.matrix()")
  }
  kinds <- unique(lapply(columns, function(column) list(typeof(column$values), column$levels)))
  if (length(kinds) > 1) fail("data", "the columns of '", name, "' must have one type and the same levels")
  list(
    values = c(numeric(), unlist(lapply(columns, `[[`, "values"), use.names = FALSE)),
    shape = dim(frame),
    names = list(row_labels(frame), names(frame)),
    levels = if (length(columns) > 0) columns[[1]]$levels
  )
}

# R has no scalars, and scale() and %*% give a matrix of one column for a vector.
with_rank <- function(entry, rank) {
  if (rank < 2 && length(entry$shape) > rank && all(entry$shape[seq_along(entry$shape) > rank] == 1)) {
    entry$shape <- entry$shape[seq_len(rank)]
    entry$names <- entry$names[seq_len(rank)]
  }
  entry
}

require_numbers <- function(name, value, kind = "data") {
  if (is_text(value)) {
    fail(kind, "'", name, "' must be numbers, but is ", if (is.factor(value)) "a factor" else "text",
         if (kind == "data") "; declare it as an index, or convert it, as model.matrix() does")
  }
  if (inherits(value, c("Date", "POSIXt", "difftime"))) {
    fail(kind, "'", name, "' is ", kind_of(value), "; convert it to numbers in the unit that you mean")
  }
  if (!is.numeric(value) && !is.logical(value)) fail(kind, "'", name, "' must be numbers, but is ", kind_of(value))
  # Without its methods, such a vector would be read as the doubles that have its bits.
  if (inherits(value, "integer64") && !requireNamespace("bit64", quietly = TRUE)) {
    fail(kind, "reading '", name, "' needs the package bit64")
  }
}

require_complete <- function(name, value, nan_is_missing = TRUE) {
  if (!anyNA(value)) return(invisible())
  is_missing <- is.na(value)
  if (!nan_is_missing && is.double(value)) is_missing <- is_missing & !is.nan(as.double(value))
  if (any(is_missing)) {
    place <- toString(arrayInd(which(is_missing)[[1]], shape_of(value)))
    fail("data", "'", name, "' has a missing value at ", name, "[", place, "]; drop such rows, or fill them in")
  }
}
