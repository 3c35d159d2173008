fit_with_optim <- function(text, ...) {
  objective <- vf_objective(vf_bind(vf_compile(text), ...))
  fit <- optim(objective$par, objective$fn, objective$gr, method = "BFGS", control = list(reltol = 1e-15, maxit = 1000))
  testthat::expect_equal(fit$convergence, 0)
  list(par = fit$par, se = sqrt(diag(solve(objective$he(fit$par)))), loglik = -fit$value)
}

expect_like_glm <- function(fit, formula, family, data) {
  reference <- glm(formula, family, data, control = list(epsilon = 1e-14))
  se <- sqrt(diag(vcov(reference)))
  testthat::expect_lt(max(abs(fit$par - coef(reference)) / se), 1e-5)
  testthat::expect_lt(max(abs(fit$se / se - 1)), 1e-6)
  testthat::expect_equal(fit$loglik, as.numeric(logLik(reference)), tolerance = 1e-12)
}

test_that("a Poisson regression on factors agrees with glm", {
  looms <- transform(warpbreaks, tension = relevel(tension, "H"))
  fit <- fit_with_optim(looms, text = "
    data breaks[N]
    index wool[N] into W
    index tension[N] into T
    param by_wool[W], by_tension[T - 1]
    output lp = sum(poisson_log_lpmf(breaks, by_wool[wool] + concat(0, by_tension)[tension]))
  ")
  expect_named(fit$par, c("by_wool[A]", "by_wool[B]", "by_tension[1]", "by_tension[2]"))
  expect_like_glm(fit, breaks ~ 0 + wool + tension, poisson, looms)
})

test_that("a logistic regression on a model matrix agrees with glm", {
  formula <- case ~ education + spontaneous + induced
  design <- model.matrix(formula, infert)
  fit <- fit_with_optim(infert, X = design, text = "
    data case[N], X[N, K]
    param b[K]
    output lp = sum(bernoulli_logit_lpmf(case, X @ b))
  ")
  expect_named(fit$se, paste0("b[", colnames(design), "]"))
  expect_like_glm(fit, formula, binomial, infert)
})

test_that("a binomial regression on an ordered factor agrees with glm", {
  fit <- fit_with_optim(esoph, text = "
    data ncases[N], ncontrols[N]
    index alcgp[N] into J
    param a[J]
    output lp = sum(binomial_logit_lpmf(ncases, ncases + ncontrols, a[alcgp]))
  ")
  expect_like_glm(fit, cbind(ncases, ncontrols) ~ 0 + alcgp, binomial, esoph)
})

test_that("an objective has no log-Jacobian unless it is asked for", {
  y <- c(1, 2, 6, 3)
  model <- vf_bind(y = y, vf_compile("data y[N]\nparam(lower=0) s\noutput lp = sum(normal_lpdf(y, 0, s))"))
  mode_of <- function(objective) {
    vf_constrain(model, nlminb(objective$par, objective$fn, objective$gr, objective$he)$par)$s
  }
  expect_equal(mode_of(vf_objective(model)), sqrt(sum(y^2) / 4))
  expect_equal(mode_of(vf_objective(model, jacobian = TRUE)), sqrt(sum(y^2) / 3))
  expect_equal(vf_value(model, 1), sum(dnorm(y, 0, exp(1), log = TRUE)) + 1)
})
