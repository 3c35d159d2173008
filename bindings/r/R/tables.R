# Finding a program's inputs among the arguments of vf_bind().

# Gives the `values` by name, and for each that is a column, its data frame among the `frames`.
gather <- function(compiled, arguments) {
  inputs <- Filter(function(input) input$kind != "parameter", compiled$inputs)
  into <- field(inputs, "into")
  wanted <- unique(c(names(inputs), compiled$sizes, into[!is.na(into)]))
  given <- if (is.null(names(arguments))) character(length(arguments)) else names(arguments)
  is_table <- !nzchar(given) | (given == "data" & !"data" %in% wanted)
  named <- arguments[!is_table]
  require_wanted(names(named), wanted)

  tables <- lapply(arguments[is_table], as_table)
  values <- list()
  frames <- list()
  for (name in wanted) {
    if (name %in% names(named)) {
      values[name] <- named[name]
    } else if (!is.null(table <- table_with(name, tables, inputs))) {
      values[name] <- list(table[[name]])
      if (is.data.frame(table)) frames[[name]] <- table
    }
  }
  list(inputs = inputs, values = values, frames = frames)
}

require_wanted <- function(given, wanted) {
  for (name in given[duplicated(given)]) fail("usage", "'", name, "' is given twice")
  for (name in setdiff(given, wanted)) {
    fail("usage", "the program has no input or size '", name, "'; it has ", listed(wanted))
  }
}

as_table <- function(table) {
  if (is.environment(table)) table <- as.list(table)
  if (!is.list(table) || (length(table) > 0 && is.null(names(table)))) {
    fail("usage", "an argument without a name must be a data frame or a list with names, but is ", kind_of(table))
  }
  table
}

table_with <- function(name, tables, inputs) {
  # A column that happens to be called N is not the size N.
  if (!name %in% names(inputs)) tables <- Filter(Negate(is.data.frame), tables)
  tables <- Filter(function(table) name %in% names(table), tables)
  if (length(tables) > 1) {
    of_rows <- Filter(function(table) !is_key_of(table, name, inputs), tables)
    if (length(of_rows) > 0) tables <- of_rows
  }
  for (table in tables) {
    if (sum(names(table) == name, na.rm = TRUE) > 1 || !identical(table[[name]], tables[[1]][[name]])) {
      fail("data", "'", name, "' is given twice; remove one, or pass the one that you mean as ", name, " = ...")
    }
  }
  if (length(tables) > 0) tables[[1]]
}

# The indices whose names a table of the groups of this size may use for its key.
key_names <- function(size, inputs) {
  names(Filter(function(input) identical(input$into, size) && !identical(input$axes[1], size), inputs))
}

is_key_of <- function(table, name, inputs) {
  columns <- inputs[intersect(names(table), names(inputs))]
  is.data.frame(table) && any(vapply(columns, function(column) name %in% key_names(column$axes[1], inputs), NA))
}

# Which group each row of a data frame is about, or NULL. `labels` are those that the size is known to have.
keys_in <- function(frame, size, inputs, labels) {
  columns <- Filter(function(column) is.atomic(column) && is.null(dim(column)), as.list(frame))
  for (name in intersect(key_names(size, inputs), names(columns))) {
    require_complete(name, columns[[name]])
    return(as_labels(columns[[name]]))
  }
  others <- Filter(Negate(anyDuplicated), columns[setdiff(names(columns), names(inputs))])
  keys <- if (length(labels) > 0) text_keys(frame, Filter(is_text, others), labels)
  if (is.null(keys) && length(key_names(size, inputs)) > 0) require_row_order(others, size, inputs, labels)
  keys
}

text_keys <- function(frame, columns, labels) {
  columns <- lapply(columns, as_labels)
  full <- Filter(function(column) all(column %in% labels) || all(labels %in% column), columns)
  if (length(unique(full)) > 1) {
    fail("data", "the columns ", listed(names(full)), " could each say which group a row is about; ",
         "name the right one like the index")
  }
  # A column with only some of the labels is a misspelt key, which the library then reports.
  partial <- Filter(function(column) any(column %in% labels), columns)
  Find(Negate(is.null), c(full, list(row_labels(frame)), partial))
}

# Numbers may be a key or a rank, so neither reading is safe.
require_row_order <- function(columns, size, inputs, labels) {
  for (name in names(Filter(is.numeric, columns))) {
    given <- as_labels(columns[[name]])
    index <- inputs[[key_names(size, inputs)[[1]]]]
    if (is_reordered(given, if (length(labels) > 0) labels else as_labels(seq_along(given) - 1 + index$from))) {
      fail("data", "the column '", name, "' has the groups of ", size, " in another order than the rows; ",
           "name it '", index$name, "' if it says which group a row is about, and else leave it out")
    }
  }
}

# Numbers are only left over from subsetting.
row_labels <- function(frame) if (is.character(attr(frame, "row.names"))) row.names(frame)
