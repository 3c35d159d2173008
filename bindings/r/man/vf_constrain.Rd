\name{vf_constrain}
\alias{vf_constrain}
\alias{vf_unconstrain}
\alias{vf_zeros}
\title{Convert Points}
\description{
  Every call takes one flat vector, in which a parameter with a constraint has numbers that are free to take any value.
  These functions convert between that vector and the parameters' own values.
}
\usage{
vf_zeros(model)
vf_constrain(model, x)
vf_unconstrain(model, values)
}
\arguments{
  \item{model}{A result of \code{\link{vf_bind}}.}
  \item{x}{A flat vector, or a matrix with one in each row.}
  \item{values}{A list with the value of each parameter. Along an axis with labels, names are matched to those.}
}
\value{
  \code{vf_zeros} and \code{vf_unconstrain} give a flat vector with a name for each element. \code{vf_constrain} gives a
  list of the parameters or, for a matrix, a matrix with a named column for each of their elements.
}
\examples{
model <- vf_bind(vf_compile(c("param(simplex) p[3]", "output lp = sum(log(p))")))
vf_constrain(model, vf_zeros(model))
vf_unconstrain(model, list(p = c(0.2, 0.3, 0.5)))
}
