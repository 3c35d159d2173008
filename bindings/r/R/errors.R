# Errors are conditions of the class "vecfuse_error", and of one such as "vecfuse_data_error".

fail <- function(kind, ...) {
  classes <- c(paste0("vecfuse_", kind, "_error"), "vecfuse_error")
  stop(errorCondition(paste0(...), class = classes))
}

# Called from C, with the status's number.
fail_in_library <- function(status, message) {
  kinds <- c("program", "data", "usage", "unavailable", "device", "memory", "internal", "host")
  # The user wrote no JSON; that is only how some arrays travel.
  message <- sub("^<json>[:0-9]*: ", "", message)
  fail(kinds[[status]], if (kinds[[status]] == "data") counted_from_one(message) else message)
}

# The library counts the element that it blames from 0.
counted_from_one <- function(message) {
  places <- gregexpr("( at |^parameter )\\w+\\[\\K[0-9]+(, [0-9]+)*(?=])", message, perl = TRUE)
  shifted <- function(positions) toString(sprintf("%.0f", as.double(positions) + 1))
  regmatches(message, places) <- list(vapply(strsplit(regmatches(message, places)[[1]], ", "), shifted, ""))
  message
}

require_class <- function(object, class, maker) {
  if (!inherits(object, class)) fail("usage", "expected the result of ", maker, "(), but got ", kind_of(object))
}

kind_of <- function(value) {
  if (is.null(value)) "NULL" else paste0("a value of class \"", class(value)[[1]], "\"")
}

require_flag <- function(name, value) {
  if (!isTRUE(value) && !isFALSE(value)) fail("usage", "'", name, "' must be TRUE or FALSE")
}

is_string <- function(value) is.character(value) && length(value) == 1 && !is.na(value)

listed <- function(words) {
  paste(c(encodeString(words[seq_len(min(length(words), 8))], quote = "\""), if (length(words) > 8) "..."),
        collapse = ", ")
}
