# Handing arrays to the library, which wants the last axis fastest.

for_library <- function(entry) {
  values <- entry$values
  if (length(entry$shape) > 1) values <- as.vector(aperm(array(values, entry$shape)))
  keys <- unname(entry$keys)
  # Only JSON can carry labels of several axes, or keys beyond the first axis.
  if (length(entry$shape) > 1 && length(values) > 0 && (is.character(values) || any(lengths(keys[-1]) > 0))) {
    return(list(json = as_json(values, entry$shape, keys)))
  }
  if (length(entry$shape) > 1 && length(values) == 0) values <- numeric()
  list(values = values, shape = as.double(entry$shape), keys = keys[[1]])
}

as_json <- function(values, shape, keys) {
  items <- if (is.character(values)) json_strings(values) else sprintf("%.17g", values)
  for (axis in rev(seq_along(shape))) {
    is_object <- !is.null(keys[[axis]])
    if (is_object) items <- paste0(json_strings(keys[[axis]]), ":", items)
    items <- apply(matrix(items, nrow = shape[[axis]]), 2, paste, collapse = ",")
    items <- if (is_object) paste0("{", items, "}") else paste0("[", items, "]")
  }
  items
}

json_strings <- function(text) {
  text <- gsub("([\"\\\\])", "\\\\\\1", enc2utf8(text))
  if (any(grepl("[[:cntrl:]]", text))) {
    for (code in 1:31) text <- gsub(intToUtf8(code), sprintf("\\u%04x", code), text, fixed = TRUE)
  }
  paste0("\"", text, "\"")
}

bind_entries <- function(compiled, entries) {
  data <- .Call(C_new_data)
  on.exit(.Call(C_release, data))
  for (name in names(entries)) {
    entry <- entries[[name]]
    if (!is.null(entry$json)) {
      .Call(C_set_json, data, paste0("{", json_strings(name), ":", entry$json, "}"))
    } else if (is.character(entry$values)) {
      .Call(C_set_labels, data, name, entry$values)
    } else {
      .Call(C_set_numbers, data, name, entry$shape, entry$values)
    }
    if (!is.null(entry$keys)) .Call(C_set_keys, data, name, entry$keys)
  }
  .Call(C_bind_data, code_of(compiled), data)
}
