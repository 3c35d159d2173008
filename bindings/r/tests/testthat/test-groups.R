lookup <- c("data u[J]", "index g[N] into J from 1", "output r = u[g]")

test_that("a factor's levels are the groups", {
  g <- factor(c("b", "a", "b"), c("z", "b", "a"))
  expect_identical(evaluate(totals, y = c(1, 2, 4), g = g), c(z = 0, b = 5, a = 2))
  expect_identical(evaluate(sub(" from 1", "", totals), y = c(1, 2, 4), g = g), c(z = 0, b = 5, a = 2))
  expect_identical(evaluate(totals, y = 1:2, g = factor(1:2, 2:1)), c(`2` = 2, `1` = 1))
  alike <- c("NA", "a", "A")
  expect_identical(evaluate(totals, y = 1:3, g = factor(alike, alike)), c(`NA` = 1, a = 2, A = 3))
  expect_identical(evaluate(totals, y = 1, g = factor("only")), c(only = 1))
  expect_identical(evaluate(totals, y = numeric(), g = g[0]), c(z = 0, b = 0, a = 0))
  expect_identical(evaluate(totals, y = 1:3, g = g, J = 3), c(z = 0, b = 4, a = 2))
  expect_identical(evaluate(totals, y = 1:3, g = g, J = c("a", "b")), c(a = 2, b = 4))
  expect_refusal(evaluate(totals, y = 1:3, g = g, J = 2), "data", "has 3 levels")
  expect_identical(evaluate(c("data J", "index g[N] into J", "output r = 1 * J"), g = g), 3)
})

test_that("an index may be text, logical or numbers", {
  expect_identical(evaluate(totals, y = 1:3, g = c("b", "a", "b")), c(a = 2, b = 4))
  expect_identical(evaluate(totals, y = 1:2, g = c(TRUE, TRUE)), c(`FALSE` = 0, `TRUE` = 3))
  expect_identical(evaluate(sub("J", "2", totals), y = 1:2, g = c(TRUE, FALSE)), c(`FALSE` = 2, `TRUE` = 1))
  expect_identical(evaluate(totals, y = 1:2, g = c(3L, 1L), J = 3), c(2, 0, 1))
  expect_identical(evaluate(totals, y = 1:2, g = c(2001, 1999), J = c(1999, 2001)), c(`1999` = 2, `2001` = 1))
  expect_refusal(evaluate(totals, y = 1:2, g = c(0, 1), J = 2), "data", "'g' has 0 at g[1]")
})

test_that("labels may be in any encoding", {
  city <- "Z\u00fcrich"
  expect_identical(evaluate(totals, y = 1:2, g = c(city, iconv(city, "UTF-8", "latin1"))), structure(3, names = city))
})

test_that("factors into one size must agree", {
  games <- c("index home[N] into J", "index away[N] into J", "data u[J]", "output r = u[home] - u[away]")
  rows <- data.frame(home = factor(c("a", "b")), away = factor(c("b", "c")))
  u <- c(c = 100, a = 1, b = 10)
  expect_refusal(evaluate(games, rows, u = u), "data", "'away' has other levels than 'home'")
  expect_identical(evaluate(games, rows, u = u, J = c("a", "b", "c")), c(-9, -90))
})

test_that("an index may have several axes", {
  text <- c("data u[J]", "index g[N, K] into J", "output r = u[g]")
  g <- rbind(c("a", "b\"\\\n.", "a"), c("7", "7", "a"))
  u <- structure(c(1, 2, 3), names = c("a", "b\"\\\n.", "7"))
  expected <- rbind(c(1, 2, 1), c(3, 3, 1))
  expect_identical(evaluate(text, g = g, u = u), expected)
  expect_identical(evaluate(text, g = structure(factor(g, names(u)), dim = 2:3), u = unname(u)), expected)
  expect_identical(unname(evaluate(text, g = as.data.frame(g), u = u)), expected)
  expect_identical(evaluate(text, g = structure(factor(2:1, 2:1), dim = 1:2), u = c(5, 6)), rbind(c(5, 6)))
})

test_that("values for labelled groups are matched by name", {
  g <- factor(c("a", "b"), c("b", "a"))
  expect_identical(evaluate(lookup, g = g, u = c(a = 1, b = 2)), c(1, 2))
  expect_identical(evaluate(lookup, g = g, u = c(1, 2)), c(2, 1))
  expect_identical(evaluate(lookup, g = g, u = table(c("a", "b", "b"))), c(1, 2))
  expect_refusal(evaluate(lookup, g = g, u = c(a = 1, c = 2)), "data", "'u'")
  expect_refusal(evaluate(lookup, g = c("a", "b"), u = c(1, 2)), "data", "'u'")
  by_column <- c("data B[K, J]", "index g[N] into J", "output r = B[:, g]")
  expect_identical(evaluate(by_column, g = g, B = cbind(a = c(1 / 3, Inf), b = 3:4)), cbind(c(1 / 3, Inf), 3:4))
  expect_refusal(evaluate(by_column, g = g, B = cbind(a = 1, a = 2)), "data", "\"a\"")
})

test_that("numbers go by position, whatever the names", {
  expect_identical(evaluate(lookup, g = 1:2, u = c(`2` = 5, `1` = 6)), c(5, 6))
  product <- c("data X[N, K], b[K]", "output r = X @ b")
  expect_refusal(evaluate(product, X = cbind(p = 1, q = 2), b = c(q = 1, p = 10)), "data", "in another order along K")
  expect_identical(evaluate(product, X = cbind(p = 1, q = 2), b = c(q = 1, p = 10), K = c("p", "q")), 12)
})

test_that("a data frame of groups is matched by its key", {
  rows <- data.frame(g = factor(c("a", "b", "a")))
  expect_identical(evaluate(lookup, rows, data.frame(g = c("b", "a"), u = 2:1)), c(1, 2, 1))
  expect_identical(evaluate(lookup, data.frame(name = c("b", "a"), u = 2:1), rows), c(1, 2, 1))
  expect_identical(evaluate(lookup, rows, data.frame(u = 2:1, row.names = c("b", "a"))), c(1, 2, 1))
  expect_identical(evaluate(lookup, data.frame(g = factor(c("b", "a")), u = 2:1)), c(2, 1))
  expect_identical(evaluate(lookup, data.frame(g = c(1, 2, 1)), data.frame(g = 2:1, u = 2:1)), c(1, 2, 1))
  expect_refusal(evaluate(lookup, rows, data.frame(name = c("bb", "a"), u = 2:1)), "data", "'u'")
  expect_refusal(evaluate(lookup, rows, data.frame(p = c("b", "a"), q = c("a", "b"), u = 1:2)), "data", "could each")
  expect_refusal(evaluate(lookup, g = factor(c(10, 20)), data.frame(id = c(20, 10), u = 2:1)), "data", "column 'id'")
  expect_refusal(evaluate(lookup, g = 1:2, data.frame(id = 2:1, u = 2:1)), "data", "column 'id'")
  expect_identical(evaluate(lookup, g = 1:2, data.frame(id = 1:2, u = 2:1)), c(2, 1))

  nested <- c("data v[S]", "index g[N] into J", "index state[J] into S", "output r = v[state[g]]")
  groups <- data.frame(g = c("b", "a"), state = factor(c("x", "y")))
  expect_identical(evaluate(nested, rows, groups, v = c(x = 1, y = 2)), c(2, 1, 2))
})
