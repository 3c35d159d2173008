\name{vf_value}
\alias{vf_value}
\alias{vf_gradient}
\alias{vf_value_and_gradient}
\alias{vf_hessian}
\alias{vf_hvp}
\alias{vf_jvp}
\alias{vf_vjp}
\title{Values and Exact Derivatives}
\description{
  These evaluate a model at a point. Gradients and Hessians are of the first output, which must be a scalar.
}
\usage{
vf_value(model, x = numeric(), output = NULL)
vf_gradient(model, x)
vf_value_and_gradient(model, x)
vf_hessian(model, x)
vf_hvp(model, x, direction)
vf_jvp(model, x, direction, output = NULL)
vf_vjp(model, x, cotangent, output = NULL)
}
\arguments{
  \item{model}{A result of \code{\link{vf_bind}}.}
  \item{x}{The free numbers of the parameters, in the order of \code{\link{vf_zeros}}.}
  \item{output}{The name of an output, or \code{NULL} for the first.}
  \item{direction}{A vector like \code{x}.}
  \item{cotangent}{Numbers in the shape of the output.}
}
\value{
  \code{vf_value} gives the output, as a number, a vector or an array, with names where its axes have labels.

  \code{vf_gradient} gives a named vector like \code{x}. So do \code{vf_hvp}, for the Hessian times the direction, and
  \code{vf_vjp}, for the cotangent times the output's Jacobian. \code{vf_hessian} gives a matrix.

  \code{vf_value_and_gradient} gives a list of \code{value} and \code{gradient}. \code{vf_jvp} gives a list of the
  output's \code{value} and its \code{tangent} along the direction.
}
\examples{
model <- vf_bind(vf_compile(c("param a, b", "output lp = a^2 * b")))
vf_value(model, c(2, 5))
vf_gradient(model, c(2, 5))
vf_hessian(model, c(2, 5))
}
