\name{vf_bind}
\alias{vf_bind}
\alias{vf_levels}
\title{Bind Data to a Program}
\description{
  \code{vf_bind} checks and copies the data, and makes a model. A model may be saved, or sent to another process; it
  is compiled again at its first call there.
}
\usage{
vf_bind(.compiled, ...)
vf_levels(model)
}
\arguments{
  \item{.compiled}{A result of \code{\link{vf_compile}}.}
  \item{\dots}{Data frames, lists or environments, of which only what the program declares is read, and single inputs
    or sizes by name, which take precedence.}
  \item{model}{A result of \code{vf_bind}.}
}
\details{
  Data may be numeric or logical vectors, matrices, arrays and data frames. \code{X[i, j]} in R is
  \code{X[i - 1, j - 1]} in the program. \code{NA} is an error, and so is \code{NaN} in a data frame.

  An index may be a factor, whose levels are then the groups, in their order and with any unused ones. It may also be
  logical, text, or numbers that count as it is declared. To choose the groups yourself, give the size as text, as in
  \code{J = c("low", "high")}.

  Where the groups have labels, values for them are matched by their names or dimnames. The rows of a data frame of
  groups are matched by the column that is named like the index, or else by another column of the labels or by the
  row names.
}
\value{
  \code{vf_bind} gives a model for \code{\link{vf_value}} and \code{\link{vf_objective}}. \code{vf_levels} gives a list
  with the labels of each size that has some.
}
\examples{
compiled <- vf_compile("
  data weight[N]
  index feed[N] into J
  output total = scatter_add(weight, feed)
")
model <- vf_bind(compiled, chickwts)
vf_levels(model)
vf_value(model)
}
