test_that("columns of every numeric kind are read", {
  for (y in list(c(1, 0), 1:0, c(TRUE, FALSE), I(c(1, 0)), ts(c(1, 0)), cbind(c(1, 0)), array(c(1, 0)))) {
    expect_identical(evaluate(echo, y = y), c(1, 0))
  }
  expect_identical(evaluate(echo, y = 3), 3)
  expect_identical(evaluate(echo, y = numeric()), numeric())
  expect_identical(evaluate(echo, y = c(NaN, -Inf)), c(NaN, -Inf))
  skip_if_not_installed("bit64")
  expect_identical(evaluate(echo, y = bit64::as.integer64(c(3, 2^40))), c(3, 2^40))
  expect_refusal(evaluate(echo, y = bit64::as.integer64(c(3, NA))), "data", "y[2]")
})

test_that("what is not numbers is refused", {
  expect_refusal(evaluate(echo, y = factor(c(10, 20))), "data", "is a factor")
  expect_refusal(evaluate(echo, y = c("1", "2")), "data", "is text")
  expect_refusal(evaluate(echo, y = as.Date("2020-01-01")), "data", "Date")
  expect_refusal(evaluate(echo, y = as.difftime(1, units = "mins")), "data", "unit")
  expect_refusal(evaluate(echo, y = 1i), "data", "complex")
  expect_refusal(evaluate(echo, y = list(1, 2)), "data", "list")
  expect_refusal(evaluate(echo, y = NULL), "data", "NULL")
  expect_refusal(evaluate(echo, y = diag(2)), "data", "'y'")
})

test_that("missing values are refused where they are used", {
  for (y in list(c(1, NA), c(1L, NA), c(TRUE, NA), c(1, NaN))) {
    expect_refusal(evaluate(echo, data.frame(y)), "data", "missing value at y[2]")
  }
  expect_refusal(evaluate("data X[N, K]\noutput X", X = rbind(1:3, c(4, 5, NA))), "data", "X[2, 3]")
  expect_refusal(evaluate(totals, y = 1:2, g = factor(c("a", NA))), "data", "g[2]")
  expect_refusal(evaluate(totals, y = 1:2, g = c("a", NA)), "data", "g[2]")
  expect_refusal(evaluate(totals, y = 1:2, g = addNA(c("a", NA))), "data", "NA among its levels")
  expect_identical(evaluate(echo, data.frame(y = 1, other = NA, when = Sys.Date())), 1)
})

test_that("arrays keep their subscripts", {
  a <- array(as.double(1:24), 2:4)
  expect_identical(evaluate("data a[I, J, K]\noutput r = a[1, 0]", a = a), a[2, 1, ])
  expect_identical(evaluate("data a[I, J, K]\noutput r = transpose(a, 1, 2, 0)", a = a), aperm(a, c(2, 3, 1)))
  expect_identical(evaluate("data X[N, K]\noutput r = 2 * X", X = matrix(0, 0, 3)), matrix(0, 0, 3))
})

test_that("a matrix may be a column, a data frame or sparse", {
  product <- function(...) unname(evaluate("data X[N, K], b[K]\noutput r = X @ b", ..., b = c(1, 10)))
  m <- cbind(1:3, 4:6)
  expect_identical(product(data.frame(X = I(m))), c(41, 52, 63))
  expect_identical(product(X = as.data.frame(m)), c(41, 52, 63))
  expect_refusal(product(X = data.frame(a = 1, b = factor("x"))), "data", "'X$b' must be numbers")
  skip_if_not_installed("Matrix")
  expect_identical(product(X = Matrix::Matrix(m, sparse = TRUE)), c(41, 52, 63))
  skip_if_not_installed("tibble")
  expect_identical(product(tibble::tibble(X = m, other = list(1, 2, 3))), c(41, 52, 63))
  expect_identical(product(tibble::tibble(X = tibble::tibble(a = 1:3, b = 4:6))), c(41, 52, 63))
})

test_that("inputs are found by their exact names", {
  expect_identical(evaluate(echo, data = data.frame(y = 1)), 1)
  expect_identical(evaluate(echo, list2env(list(y = 1))), 1)
  expect_identical(evaluate(echo, data.frame(y = 1), y = 2), 2)
  expect_identical(evaluate(echo, data.frame(y = 1:2, N = 7:8)), c(1, 2))
  expect_identical(evaluate("data c, data\noutput r = c - data", c = 3, data = 1), 2)
  expect_refusal(evaluate(echo, data.frame(year = 1)), "data", "'y'")
  expect_refusal(evaluate(echo, list(y = 1), Y = 2), "usage", "no input or size 'Y'")
  expect_refusal(evaluate(echo, list(y = 1), list(y = 2)), "data", "given twice")
  expect_refusal(evaluate(echo, cbind(data.frame(y = 1), y = 2)), "data", "given twice")
  expect_refusal(evaluate(echo, 1:3), "usage", "data frame or a list")
})
