-- | Log densities with every constant, their arguments in Stan's order and meaning. An outcome outside the support
-- gives minus infinity, and an invalid parameter gives NaN.
--
-- The distribution functions go by name, as in @call \"normal_lcdf\" [y, mu, sigma]@.
module Vecfuse.Densities where

import Vecfuse.Internal.Expr (Expr, call)

normalLpdf :: Expr -> Expr -> Expr -> Expr
normalLpdf y mu sigma = call "normal_lpdf" [y, mu, sigma]

lognormalLpdf :: Expr -> Expr -> Expr -> Expr
lognormalLpdf y mu sigma = call "lognormal_lpdf" [y, mu, sigma]

studentTLpdf :: Expr -> Expr -> Expr -> Expr -> Expr
studentTLpdf y nu mu sigma = call "student_t_lpdf" [y, nu, mu, sigma]

cauchyLpdf :: Expr -> Expr -> Expr -> Expr
cauchyLpdf y mu sigma = call "cauchy_lpdf" [y, mu, sigma]

logisticLpdf :: Expr -> Expr -> Expr -> Expr
logisticLpdf y mu sigma = call "logistic_lpdf" [y, mu, sigma]

doubleExponentialLpdf :: Expr -> Expr -> Expr -> Expr
doubleExponentialLpdf y mu sigma = call "double_exponential_lpdf" [y, mu, sigma]

exponentialLpdf :: Expr -> Expr -> Expr
exponentialLpdf y rate = call "exponential_lpdf" [y, rate]

gammaLpdf :: Expr -> Expr -> Expr -> Expr
gammaLpdf y shape rate = call "gamma_lpdf" [y, shape, rate]

invGammaLpdf :: Expr -> Expr -> Expr -> Expr
invGammaLpdf y shape scale = call "inv_gamma_lpdf" [y, shape, scale]

betaLpdf :: Expr -> Expr -> Expr -> Expr
betaLpdf y a b = call "beta_lpdf" [y, a, b]

weibullLpdf :: Expr -> Expr -> Expr -> Expr
weibullLpdf y shape scale = call "weibull_lpdf" [y, shape, scale]

uniformLpdf :: Expr -> Expr -> Expr -> Expr
uniformLpdf y lower upper = call "uniform_lpdf" [y, lower, upper]

gumbelLpdf :: Expr -> Expr -> Expr -> Expr
gumbelLpdf y mu sigma = call "gumbel_lpdf" [y, mu, sigma]

chiSquareLpdf :: Expr -> Expr -> Expr
chiSquareLpdf y nu = call "chi_square_lpdf" [y, nu]

paretoLpdf :: Expr -> Expr -> Expr -> Expr
paretoLpdf y yMin shape = call "pareto_lpdf" [y, yMin, shape]

skewNormalLpdf :: Expr -> Expr -> Expr -> Expr -> Expr
skewNormalLpdf y mu sigma alpha = call "skew_normal_lpdf" [y, mu, sigma, alpha]

vonMisesLpdf :: Expr -> Expr -> Expr -> Expr
vonMisesLpdf y mu kappa = call "von_mises_lpdf" [y, mu, kappa]

bernoulliLpmf :: Expr -> Expr -> Expr
bernoulliLpmf y p = call "bernoulli_lpmf" [y, p]

bernoulliLogitLpmf :: Expr -> Expr -> Expr
bernoulliLogitLpmf y logitP = call "bernoulli_logit_lpmf" [y, logitP]

binomialLpmf :: Expr -> Expr -> Expr -> Expr
binomialLpmf y trials p = call "binomial_lpmf" [y, trials, p]

binomialLogitLpmf :: Expr -> Expr -> Expr -> Expr
binomialLogitLpmf y trials logitP = call "binomial_logit_lpmf" [y, trials, logitP]

poissonLpmf :: Expr -> Expr -> Expr
poissonLpmf y rate = call "poisson_lpmf" [y, rate]

poissonLogLpmf :: Expr -> Expr -> Expr
poissonLogLpmf y logRate = call "poisson_log_lpmf" [y, logRate]

negBinomial2Lpmf :: Expr -> Expr -> Expr -> Expr
negBinomial2Lpmf y mu phi = call "neg_binomial_2_lpmf" [y, mu, phi]

negBinomial2LogLpmf :: Expr -> Expr -> Expr -> Expr
negBinomial2LogLpmf y logMu phi = call "neg_binomial_2_log_lpmf" [y, logMu, phi]

geometricLpmf :: Expr -> Expr -> Expr
geometricLpmf y p = call "geometric_lpmf" [y, p]

betaBinomialLpmf :: Expr -> Expr -> Expr -> Expr -> Expr
betaBinomialLpmf y trials a b = call "beta_binomial_lpmf" [y, trials, a, b]

categoricalLpmf :: Expr -> Expr -> Expr
categoricalLpmf y theta = call "categorical_lpmf" [y, theta]

categoricalLogitLpmf :: Expr -> Expr -> Expr
categoricalLogitLpmf y beta = call "categorical_logit_lpmf" [y, beta]

orderedLogisticLpmf :: Expr -> Expr -> Expr -> Expr
orderedLogisticLpmf y eta cutpoints = call "ordered_logistic_lpmf" [y, eta, cutpoints]

orderedProbitLpmf :: Expr -> Expr -> Expr -> Expr
orderedProbitLpmf y eta cutpoints = call "ordered_probit_lpmf" [y, eta, cutpoints]

multinomialLpmf :: Expr -> Expr -> Expr
multinomialLpmf y theta = call "multinomial_lpmf" [y, theta]

multinomialLogitLpmf :: Expr -> Expr -> Expr
multinomialLogitLpmf y beta = call "multinomial_logit_lpmf" [y, beta]

dirichletLpdf :: Expr -> Expr -> Expr
dirichletLpdf theta alpha = call "dirichlet_lpdf" [theta, alpha]

lkjCorrCholeskyLpdf :: Expr -> Expr -> Expr
lkjCorrCholeskyLpdf factor eta = call "lkj_corr_cholesky_lpdf" [factor, eta]

multiNormalLpdf :: Expr -> Expr -> Expr -> Expr
multiNormalLpdf y mu sigma = call "multi_normal_lpdf" [y, mu, sigma]

multiNormalCholeskyLpdf :: Expr -> Expr -> Expr -> Expr
multiNormalCholeskyLpdf y mu factor = call "multi_normal_cholesky_lpdf" [y, mu, factor]

multiStudentTLpdf :: Expr -> Expr -> Expr -> Expr -> Expr
multiStudentTLpdf y nu mu sigma = call "multi_student_t_lpdf" [y, nu, mu, sigma]

multiStudentTCholeskyLpdf :: Expr -> Expr -> Expr -> Expr -> Expr
multiStudentTCholeskyLpdf y nu mu factor = call "multi_student_t_cholesky_lpdf" [y, nu, mu, factor]

lkjCorrLpdf :: Expr -> Expr -> Expr
lkjCorrLpdf omega eta = call "lkj_corr_lpdf" [omega, eta]

wishartLpdf :: Expr -> Expr -> Expr -> Expr
wishartLpdf w nu scale = call "wishart_lpdf" [w, nu, scale]

invWishartLpdf :: Expr -> Expr -> Expr -> Expr
invWishartLpdf w nu scale = call "inv_wishart_lpdf" [w, nu, scale]

kroneckerNormalLpdf :: Expr -> Expr -> Expr -> Expr -> Expr
kroneckerNormalLpdf y a b noise = call "kronecker_normal_lpdf" [y, a, b, noise]
