means <- "data y[N]\nindex g[N] into J\nparam mu[J]\noutput lp = -sum((y - mu[g])^2) / 2"
rows <- data.frame(y = c(1, 2, 6), g = factor(c("b", "b", "a"), c("b", "a")))
slopes <- c(`mu[b]` = 3, `mu[a]` = 6)

test_that("a model survives collections at every step", {
  compiled <- vf_compile(means)
  gctorture2(50)
  on.exit(gctorture(FALSE))
  gradient <- vf_gradient(vf_bind(compiled, rows), c(0, 0))
  refusal <- tryCatch(vf_compile("output a = b"), vecfuse_error = conditionMessage)
  gctorture(FALSE)
  expect_identical(gradient, slopes)
  expect_match(refusal, "unknown name 'b'")
})

test_that("results and data are not overwritten by later calls", {
  model <- vf_bind(vf_compile(means), rows)
  first <- vf_gradient(model, c(0, 0))
  gc()
  expect_identical(vf_gradient(model, c(1, 1)), slopes - 2:1)
  expect_identical(first, slopes)
})

test_that("saved objects work in a new process", {
  compiled <- vf_compile(means)
  model <- vf_bind(compiled, rows)
  path <- tempfile()
  saveRDS(list(compiled = compiled, model = model, objective = vf_objective(model), rows = rows), path)
  script <- "
    path <- commandArgs(TRUE)
    saved <- readRDS(path)
    first <- -saved$objective$gr(c(0, 0))
    library(vecfuse)
    saveRDS(with(saved, list(first, vf_gradient(model, c(0, 0)), vf_gradient(vf_bind(compiled, rows), c(0, 0)))), path)
  "
  writeLines(script, source <- tempfile())
  expect_identical(system2(file.path(R.home("bin"), "Rscript"), shQuote(c(source, path)), env = "R_TESTS="), 0L)
  expect_identical(readRDS(path), list(slopes, slopes, slopes))
})

test_that("forked workers share a model", {
  model <- vf_bind(vf_compile(means), rows)
  gradients <- parallel::mclapply(0:1, function(at) vf_gradient(model, c(at, at)), mc.cores = 2)
  expect_identical(gradients, list(slopes, slopes - 2:1))
})

test_that("the models of a loop are freed", {
  skip_if_not(file.exists("/proc/self/status"))
  resident_mib <- function() {
    as.numeric(gsub("\\D", "", grep("VmRSS", readLines("/proc/self/status"), value = TRUE))) / 1024
  }
  compiled <- vf_compile("data y[N]\nparam a\noutput lp = sum((y - a)^2)", rewrite_data = FALSE)
  y <- sqrt(seq_len(2e6))
  first <- resident_mib()
  sizes <- replicate(100, {
    vf_value(vf_bind(compiled, y = y), 0)
    resident_mib()
  })
  # All of them would take 1,600 MiB in the library alone.
  expect_lt(max(sizes) - first, 600)
})
