cubic <- vf_bind(vf_compile(c("param a, b", "output lp = a^2 * b", "output r = [[a * b, a, 3 * b], [0, 0, b]]")))

test_that("every derivative is right", {
  x <- c(2, 5)
  expect_identical(vf_value(cubic, c(2L, 5L)), 20)
  expect_identical(vf_value_and_gradient(cubic, x), list(value = 20, gradient = c(a = 20, b = 4)))
  expect_identical(vf_hessian(cubic, x), rbind(a = c(a = 10, b = 4), b = c(4, 0)))
  expect_identical(vf_hvp(cubic, x, c(1, 10)), c(a = 50, b = 4))
  expect_identical(
    vf_jvp(cubic, x, c(1, 10), "r"),
    list(value = rbind(c(10, 2, 15), c(0, 0, 5)), tangent = rbind(c(25, 1, 30), c(0, 0, 10)))
  )
  expect_identical(vf_vjp(cubic, x, rbind(c(1, 10, 100), c(0, 0, 1000)), "r"), c(a = 15, b = 1302))
  expect_identical(vf_value(cubic, c(Inf, 1)), Inf)
})

test_that("wrong arguments are refused", {
  expect_refusal(vf_gradient(cubic, 1), "usage", "'x' has 1 elements, but needs 2")
  expect_refusal(vf_gradient(cubic, c(b = 1, a = 2)), "usage", "the order of the parameters")
  expect_refusal(vf_gradient(cubic, list(a = 1, b = 2)), "usage", "vf_unconstrain")
  expect_refusal(vf_gradient(cubic, factor(1:2)), "usage", "a factor")
  expect_refusal(vf_hvp(cubic, 1:2, 1), "usage", "'direction' has 1")
  expect_refusal(vf_vjp(cubic, 1:2, matrix(0, 3, 2), "r"), "usage", "needs [2, 3]")
  expect_refusal(vf_value(cubic, 1:2, "l"), "usage", "one of \"lp\", \"r\"")
  expect_refusal(vf_value(vf_compile("output lp = 1")), "usage", "vf_bind()")
  expect_refusal(vf_bind("output lp = 1"), "usage", "vf_compile()")
  array_valued <- vf_bind(vf_compile("param a[2]\noutput r = 2 * a"))
  expect_refusal(vf_gradient(array_valued, 1:2), "usage", "scalar")
  expect_refusal(vf_objective(array_valued), "usage", "scalar")
})

test_that("compiling takes files and options, and reports faults", {
  path <- tempfile(fileext = ".vf")
  writeLines(c("param a", "output lp = b"), path)
  expect_refusal(vf_compile(file = path), "program", paste0(path, ":2:13: unknown name 'b'"))
  expect_refusal(vf_compile(path), "usage", "file =")
  expect_refusal(vf_compile(file = tempfile()), "usage", "there is no file")
  expect_refusal(vf_compile(1), "usage", "must be text")
  expect_refusal(vf_compile("output lp = 1", sped = 2), "usage", "unknown option 'sped'")
  compiled <- vf_compile("param(lower=0) s\noutput lp = s", strategy = "loops", rewrite_data = FALSE, jacobian = FALSE)
  expect_equal(vf_value(vf_bind(compiled), 1), exp(1))
  expect_identical(vf_inputs(compiled)$constraint, "bounds")
  expect_output(print(compiled), "s parameter")
  expect_output(print(cubic), "Outputs: lp, r[2, 3]", fixed = TRUE)
})

test_that("points convert in both directions", {
  model <- vf_bind(g = factor("x", c("y", "x")), vf_compile("
    index g[N] into J
    param A[J, 3]
    param(by_columns) B[2, 3, 4]
    param(simplex) p[J]
    param none[0]
    output lp = A[1, 0] + 10 * B[1, 2, 0]
  "))
  point <- list(A = rbind(y = 1:3, x = 4:6) + 0, B = array(1:24 + 0, 2:4), p = c(y = 0.25, x = 0.75), none = numeric())
  x <- vf_unconstrain(model, point)
  expect_identical(vf_levels(model), list(J = c("y", "x")))
  expect_identical(x[c(1:2, 7:8)], c(`A[y,1]` = 1, `A[y,2]` = 2, `B[1,1,1]` = 1, `B[1,2,1]` = 3))
  expect_identical(names(which(vf_gradient(model, x)[1:30] != 0)), c("A[x,1]", "B[2,3,1]"))
  expect_equal(vf_constrain(model, x), point)
  expect_equal(vf_constrain(model, cbind(x)), point)
  reordered <- modifyList(rev(point), list(A = point$A[2:1, ], p = rev(point$p)))
  expect_identical(vf_unconstrain(model, reordered), x)
  draws <- vf_constrain(model, rbind(x, 0, deparse.level = 0))
  expect_equal(draws[, c("p[x]", "B[2,3,4]")], cbind(`p[x]` = c(0.75, 0.5), `B[2,3,4]` = c(24, 0)))

  changed <- function(...) vf_unconstrain(model, modifyList(point, list(...)))
  expect_refusal(changed(p = c(y = 0.5, z = 0.5)), "usage", "none for \"x\"")
  expect_refusal(changed(p = c(0.5, 0.6)), "data", "p is simplex, so it must sum to 1")
  expect_refusal(changed(p = c(0.5, NA)), "data", "p[2]")
  expect_refusal(changed(A = t(point$A)), "usage", "needs [2, 3]")
  expect_refusal(changed(A = NULL), "usage", "'A' is missing")
  expect_refusal(changed(q = 1), "usage", "no parameter 'q'")
  positive <- vf_bind(vf_compile("param(lower=0) s[2, 2]\noutput lp = sum(s)"))
  expect_refusal(vf_unconstrain(positive, list(s = rbind(1, c(-1, 1)))), "data", "s[2, 1] is -1")
})
