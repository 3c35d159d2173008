# Compiling. An object keeps what it was made from, since its handle does not survive being saved.

vf_compile <- function(text, ..., file = NULL, jacobian = TRUE) {
  if (missing(text) == is.null(file)) fail("usage", "give either the text of a program or its file")
  if (!is.null(file)) {
    if (!is_string(file)) fail("usage", "'file' must be one path")
    if (!file.exists(file) || dir.exists(file)) fail("usage", "there is no file ", listed(file))
    text <- readLines(file, warn = FALSE, encoding = "UTF-8")
  }
  if (!is.character(text) || anyNA(text)) fail("usage", "the program must be text without NA, but is ", kind_of(text))
  if (is_string(text) && grepl("^[^\n=]+[.]vf$", text, useBytes = TRUE)) {
    fail("usage", "to compile a file, write vf_compile(file = ", listed(text), ")")
  }
  require_flag("jacobian", jacobian)
  new_compiled(paste(enc2utf8(text), collapse = "\n"), file, settings_of(list(..., jacobian = jacobian)))
}

settings_of <- function(options) {
  if (!all(nzchar(names(options)))) fail("usage", "an option needs a name, as in strategy = \"loops\"")
  options <- Filter(Negate(is.null), options)
  vapply(options, function(value) paste(if (is.logical(value)) tolower(value) else value, collapse = ","), "")
}

new_compiled <- function(text, source, settings) {
  compiled <- list(text = text, source = source, settings = settings, handles = new.env(parent = emptyenv()))
  compiled$inputs <- by_name(.Call(C_inputs, code_of(compiled)))
  compiled$sizes <- .Call(C_sizes, code_of(compiled))
  structure(compiled, class = "vecfuse_compiled")
}

code_of <- function(compiled) {
  handles <- compiled$handles
  if (!.Call(C_is_live, handles$code)) {
    options <- paste0(names(compiled$settings), "=", compiled$settings)
    handles$code <- .Call(C_compile, compiled$text, compiled$source, options)
  }
  handles$code
}

by_name <- function(items) structure(items, names = field(items, "name"))

field <- function(items, name, type = "") vapply(items, `[[`, type, name, USE.NAMES = FALSE)

vf_inputs <- function(compiled) {
  require_class(compiled, "vecfuse_compiled", "vf_compile")
  inputs <- unname(compiled$inputs)
  data.frame(
    name = field(inputs, "name"),
    kind = field(inputs, "kind"),
    shape = vapply(inputs, function(input) toString(input$axes), ""),
    into = field(inputs, "into"),
    from = field(inputs, "from", 0L),
    constraint = field(inputs, "constraint")
  )
}

print.vecfuse_compiled <- function(x, ...) {
  cat("A vecfuse program\n")
  table <- vf_inputs(x)
  table[is.na(table)] <- ""
  if (nrow(table) > 0) print(table, row.names = FALSE)
  invisible(x)
}
