\name{vf_compile}
\alias{vf_compile}
\alias{vf_inputs}
\alias{vecfuse}
\title{Compile a Program}
\description{
  \code{vf_compile} compiles a program in the vecfuse language, and \code{vf_inputs} lists what it declares.
}
\usage{
vf_compile(text, ..., file = NULL, jacobian = TRUE)
vf_inputs(compiled)
}
\arguments{
  \item{text}{The program, as one string or as a vector of lines.}
  \item{\dots}{Options of the library, such as \code{strategy = "loops"}, \code{threads = 4} or
    \code{rewrite_data = FALSE}.}
  \item{file}{The path of a program in UTF-8, in place of \code{text}.}
  \item{jacobian}{Whether the objective has the log-Jacobians of the constraints, as a sampler needs.}
  \item{compiled}{A result of \code{vf_compile}.}
}
\value{
  \code{vf_compile} gives an object for \code{\link{vf_bind}}, which serves data of any size. \code{vf_inputs} gives a
  data frame with the \code{name}, \code{kind} and \code{shape} of each input and parameter, what an index points
  \code{into} and counts \code{from}, and the \code{constraint} of a parameter.
}
\section{Errors}{
  The errors of this package have the class \code{vecfuse_error}, and one such as \code{vecfuse_program_error},
  \code{vecfuse_data_error} or \code{vecfuse_usage_error}. A result that is not finite is no error.
}
\examples{
compiled <- vf_compile("
  data y[N]
  param mu
  param(lower=0) sigma
  output lp = sum(normal_lpdf(y, mu, sigma))
")
vf_inputs(compiled)
}
