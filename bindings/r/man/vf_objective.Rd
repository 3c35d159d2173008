\name{vf_objective}
\alias{vf_objective}
\title{Functions for a Minimiser}
\description{
  Gives the negative of a model's first output and its derivatives, so that \code{\link[stats]{optim}} or
  \code{\link[stats]{nlminb}} finds the maximum.
}
\usage{
vf_objective(model, jacobian = FALSE)
}
\arguments{
  \item{model}{A result of \code{\link{vf_bind}}.}
  \item{jacobian}{Whether to include the log-Jacobians of the constraints, however the model was compiled. Without them
    the minimum is the mode of the density as it is written, such as the maximum likelihood estimate.}
}
\value{
  A list of a starting point \code{par}, the function \code{fn}, its gradient \code{gr} and its Hessian \code{he}.
}
\examples{
compiled <- vf_compile("
  data breaks[N], X[N, K]
  param b[K]
  output lp = sum(poisson_log_lpmf(breaks, X @ b))
")
model <- vf_bind(compiled, warpbreaks, X = model.matrix(~ wool + tension, warpbreaks))
objective <- vf_objective(model)
fit <- optim(objective$par, objective$fn, objective$gr, method = "BFGS", control = list(reltol = 1e-14))
cbind(estimate = fit$par, se = sqrt(diag(solve(objective$he(fit$par)))))
}
