# Levels, and matching values to groups. As in R's subscripts, labels go by name and numbers by position.

# Gives the `entries` for the library, and the `names` that the data has along sizes without labels.
prepare_data <- function(compiled, arguments) {
  found <- gather(compiled, arguments)
  inputs <- found$inputs
  entries <- Map(function(name, value) read_input(name, value, inputs, name %in% names(found$frames)),
                 names(found$values), found$values)
  entries <- with_levels(entries, inputs)
  labels <- known_labels(entries, inputs)
  along <- list()
  for (name in intersect(names(inputs), names(entries))) {
    entry <- entries[[name]]
    axes <- inputs[[name]]$axes
    # The library reports a wrong number of axes.
    if (length(axes) == 0 || length(axes) != length(entry$shape)) next
    entry$keys <- Map(function(size, given) if (are_keys(given, size, labels[[size]])) given, axes, entry$names)
    frame <- found$frames[[name]]
    keys <- if (!is.null(frame)) keys_in(frame, axes[[1]], inputs, labels[[axes[[1]]]])
    if (!is.null(keys)) entry$keys[[1]] <- keys
    for (axis in which(lengths(entry$keys) == 0 & lengths(entry$names) > 0 & !is_literal(axes))) {
      along[[axes[[axis]]]] <- c(along[[axes[[axis]]]], structure(entry$names[axis], names = name))
    }
    entries[[name]] <- entry
  }
  list(entries = lapply(entries, for_library), names = Map(common_names, names(along), along))
}

read_input <- function(name, value, inputs, is_column) {
  input <- inputs[[name]]
  if (are_levels(value, name %in% field(inputs, "into"), is.null(input))) {
    require_complete(name, value)
    return(levels_entry(as_labels(value)))
  }
  read_value(name, value, length(input$axes), identical(input$kind, "index"), is_column)
}

are_levels <- function(value, is_indexed, is_only_size) {
  if (is_text(value)) is_indexed || is_only_size else is_indexed && is.numeric(value) && length(value) > 1
}

levels_entry <- function(levels) list(values = levels, shape = length(levels), states_levels = TRUE)

indices_into <- function(size, entries, inputs) {
  entries[intersect(names(inputs)[field(inputs, "into") %in% size], names(entries))]
}

# A factor states the levels of its size, unless the data does.
with_levels <- function(entries, inputs) {
  for (size in setdiff(field(inputs, "into"), NA)) {
    factors <- Filter(function(entry) !is.null(entry$levels), indices_into(size, entries, inputs))
    own <- entries[[size]]
    if (length(factors) == 0 || isTRUE(own$states_levels)) next
    levels <- factors[[1]]$levels
    for (other in names(Filter(function(entry) !identical(entry$levels, levels), factors))) {
      fail("data", "'", other, "' has other levels than '", names(factors)[[1]], "', or another order of them; ",
           "give both the same, or state the levels of ", size)
    }
    if (!is.null(own) && !isTRUE(own$values == length(levels))) {
      fail("data", size, " is ", own$values, ", but '", names(factors)[[1]], "' has ", length(levels),
           " levels; droplevels() removes unused ones")
    }
    entries[[size]] <- levels_entry(levels)
  }
  entries
}

# By size, its levels or else the labels in its indices.
known_labels <- function(entries, inputs) {
  labels <- lapply(Filter(function(entry) isTRUE(entry$states_levels), entries), `[[`, "values")
  for (size in setdiff(field(inputs, "into"), c(NA, names(labels)))) {
    columns <- Filter(is.character, lapply(indices_into(size, entries, inputs), `[[`, "values"))
    labels[[size]] <- unique(unlist(columns, use.names = FALSE))
  }
  labels
}

# Unrelated axes may have the size 2, whereas a name means one thing.
is_literal <- function(size) grepl("^[0-9]+$", size)

are_keys <- function(given, size, labels) {
  length(given) > 0 && length(labels) > 0 && (!is_literal(size) || any(given %in% labels))
}

is_reordered <- function(a, b) length(a) == length(b) && !identical(a, b) && !anyDuplicated(a) && setequal(a, b)

# The names along a size, if all the inputs that have some agree on them.
common_names <- function(size, by_input) {
  if (length(by_input) == 1) return(by_input[[1]])
  distinct <- by_input[!duplicated(by_input)]
  for (k in seq_along(distinct)[-1]) {
    for (earlier in names(Filter(function(other) is_reordered(other, distinct[[k]]), distinct[seq_len(k - 1)]))) {
      fail("data", "'", names(distinct)[[k]], "' has the names of '", earlier, "' in another order along ", size,
           "; reorder them, unname() one, or state the levels of ", size)
    }
  }
  if (length(distinct) == 1) distinct[[1]]
}
