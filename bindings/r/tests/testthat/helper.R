# The first output of a program without parameters.
evaluate <- function(text, ...) vf_value(vf_bind(vf_compile(text), ...))

totals <- c("data y[N]", "index g[N] into J from 1", "output totals = scatter_add(y, g)")
echo <- c("data y[N]", "output r = 1 * y")

expect_refusal <- function(code, kind, words) {
  testthat::expect_error(code, words, fixed = TRUE, class = paste0("vecfuse_", kind, "_error"))
}
