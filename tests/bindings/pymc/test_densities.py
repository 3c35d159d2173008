"""PyMC's distributions, with parameters that depend on free variables."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose

import vecfuse.pymc
from oracle import reference, require_like_pytensor

RANDOM = np.random.default_rng(2)
X = np.linspace(-1, 1, 12)
REAL = RANDOM.normal(size=12)
POSITIVE = np.exp(REAL)
UNIT = RANDOM.uniform(size=12)
COUNTS = np.arange(12) % 5
VECTORS = RANDOM.normal(size=(12, 3))
ZEROS_AND_POSITIVE = POSITIVE * (COUNTS > 1)


def factor(s):
    return pt.tril(s * VECTORS[:3] / 4, -1) + pt.diag(s + np.arange(3))


def with_cholesky_tag(s):
    return pm.LKJCholeskyCov("L", n=3, eta=2, sd_dist=pm.Gamma.dist(2, s))[0]


# From a real vector, a positive scalar and a vector of probabilities.
SCALAR = {
    "Normal": (lambda m, s, p: pm.Normal.dist(m, s), REAL),
    "LogNormal": (lambda m, s, p: pm.LogNormal.dist(m, tau=s), POSITIVE),
    "StudentT": (lambda m, s, p: pm.StudentT.dist(s + 1, mu=m, lam=p), REAL),
    "Cauchy": (lambda m, s, p: pm.Cauchy.dist(m, s), REAL),
    "Logistic": (lambda m, s, p: pm.Logistic.dist(m, s), REAL),
    "Laplace": (lambda m, s, p: pm.Laplace.dist(m, s), REAL),
    "Gumbel": (lambda m, s, p: pm.Gumbel.dist(m, s), REAL),
    "Exponential": (lambda m, s, p: pm.Exponential.dist(s * p), POSITIVE),
    "Gamma": (lambda m, s, p: pm.Gamma.dist(mu=p, sigma=s), POSITIVE),
    "InverseGamma": (lambda m, s, p: pm.InverseGamma.dist(s, p), POSITIVE),
    "Weibull": (lambda m, s, p: pm.Weibull.dist(s, p), POSITIVE),
    "Pareto": (lambda m, s, p: pm.Pareto.dist(s, p), POSITIVE + 1),
    "Beta": (lambda m, s, p: pm.Beta.dist(mu=p, nu=s), UNIT),
    "Uniform": (lambda m, s, p: pm.Uniform.dist(-p, 1 + s), UNIT),
    "HalfNormal": (lambda m, s, p: pm.HalfNormal.dist(p), POSITIVE / 4),
    "HalfCauchy": (lambda m, s, p: pm.HalfCauchy.dist(p), POSITIVE),
    "Binomial": (lambda m, s, p: pm.Binomial.dist(6, logit_p=m), COUNTS),
    "Poisson": (lambda m, s, p: pm.Poisson.dist(s + m + 2), COUNTS),
    "Geometric": (lambda m, s, p: pm.Geometric.dist(p), COUNTS + 1),
    "NegativeBinomial": (lambda m, s, p: pm.NegativeBinomial.dist(pt.exp(m), s), COUNTS),
    "NegativeBinomial by p": (lambda m, s, p: pm.NegativeBinomial.dist(p=p / 2, n=s), COUNTS),
}
OTHERS = {
    "HalfStudentT": lambda m, s, p: pm.HalfStudentT("y", nu=s, sigma=p, observed=POSITIVE),
    "SkewNormal": lambda m, s, p: pm.SkewNormal("y", mu=m, sigma=s + 1, alpha=p, observed=REAL),
    "VonMises": lambda m, s, p: pm.VonMises("y", m, s, observed=UNIT),
    "Bernoulli": lambda m, s, p: pm.Bernoulli("y", logit_p=100 * m + 40, observed=COUNTS % 2),
    "BetaBinomial": lambda m, s, p: pm.BetaBinomial("y", n=7, alpha=s, beta=p, observed=COUNTS),
    "fractional counts": lambda m, s, p: pm.Potential("y", pm.logp(pm.Poisson.dist(s), pt.as_tensor(POSITIVE))),
    "TruncatedNormal": lambda m, s, p: [
        pm.TruncatedNormal("far", m, s / 9, lower=5, upper=5.2, observed=5 + UNIT / 9),
        pm.TruncatedNormal("both", 20 * m, s, lower=-3, upper=3 + p, observed=REAL),
        pm.TruncatedNormal("lower", m, s, lower=-p, shape=12),
        pm.TruncatedNormal("upper", m, s, upper=4, observed=REAL),
    ],
    "Categorical": lambda m, s, p: [
        pm.Categorical("logits", logit_p=m[:, None] * np.arange(5), observed=COUNTS),
        pm.Categorical("table", pm.Dirichlet("d", s * np.ones((3, 5)))[COUNTS % 3], observed=COUNTS),
        pm.Categorical("difference", p=pt.stack([p, 2 + 0 * p], 1) - pt.stack([0 * p, p + 1], 1), observed=COUNTS % 2),
        pm.Categorical("rounded", pt.stack([p, 0.999999 - p], axis=1), observed=COUNTS % 2),
    ],
    "Ordered": lambda m, s, p: [
        pm.OrderedLogistic("logistic", m, s * np.arange(4) - 1, observed=COUNTS),
        pm.OrderedProbit("probit", m, s * np.arange(4) - 1, sigma=1 + s, observed=COUNTS),
        pm.OrderedMultinomial("counts", m, s * np.arange(2), n=6, observed=[[1, 2, 3]] * 12),
    ],
    "inflated": lambda m, s, p: [
        pm.ZeroInflatedPoisson("poisson", p, s, observed=COUNTS),
        pm.ZeroInflatedBinomial("binomial", p[0], 6, p, observed=COUNTS),
        pm.HurdleLogNormal("lognormal", p, m, s, observed=ZEROS_AND_POSITIVE),
        pm.HurdlePoisson("truncated", p, s, observed=COUNTS),
    ],
    "Mixture": lambda m, s, p: pm.Mixture(
        "y", [p[0], 1 - p[0]], [pm.Gamma.dist(s, p), pm.Wald.dist(s, p)], observed=POSITIVE
    ),
    "MvNormal": lambda m, s, p: [
        pm.MvNormal("cov", m[:3], factor(s) @ factor(s).T + np.eye(3), observed=VECTORS),
        pm.MvNormal("chol", m[:, None], chol=with_cholesky_tag(s), shape=(12, 3)),
        pm.MvNormal("tau", m[:3], tau=factor(s) @ factor(s).T, observed=VECTORS[0]),
        pm.MvStudentT("t", s, mu=m[:3], chol=factor(s), observed=VECTORS),
    ],
    "matrices": lambda m, s, p: [
        pm.MatrixNormal("matrix", m[:3], rowchol=factor(s), colcov=s * np.eye(3), observed=VECTORS[:3]),
        pm.KroneckerNormal(
            "kronecker", m, covs=[s * np.eye(4) + np.diag(UNIT[:4]), factor(s) @ factor(s).T], sigma=s, observed=REAL
        ),
    ],
    "Interpolated": lambda m, s, p: pm.Interpolated("y", np.sort(REAL), UNIT, shape=3),
    "simplexes": lambda m, s, p: pm.Multinomial("y", 6, pm.StickBreakingWeights("w", s, 2), observed=[[0, 2, 4]] * 2),
    "series": lambda m, s, p: [
        pm.AR("ar", m[:2], s, init_dist=pm.Normal.dist(shape=2), shape=12),
        pm.GaussianRandomWalk("walk", m[0], s, init_dist=pm.Normal.dist(), observed=REAL),
        pm.GARCH11("garch", s, p[0] / 2, p[1] / 2, 1, observed=REAL),
    ],
    "CustomDist": lambda m, s, p: [
        pm.CustomDist("logp", m, logp=lambda y, m: pm.logp(pm.Gumbel.dist(m, 2), y) - y**2, observed=REAL),
        pm.CustomDist("dist", m, dist=lambda m, size: pt.exp(pm.Logistic.dist(m, size=size)), observed=POSITIVE),
        pm.CustomDist(
            "slope", m, logp=lambda y, m: pt.log(pt.grad(pm.logcdf(pm.Normal.dist(m), y).sum(), y)), observed=REAL
        ),
    ],
}


def model_with(add):
    with pm.Model() as model:
        m = pm.Normal("a") + pm.Normal("b") * X
        add(m, pm.HalfNormal("s"), pt.sigmoid(m / 2))
    return model


@pytest.mark.parametrize("name", SCALAR)
def test_a_density_and_its_tails(name):
    make, y = SCALAR[name]

    def add(*parameters):
        pm.modelcontext(None).register_rv(make(*parameters), "plain", observed=y)
        lower, upper = np.quantile(y, [0.25, 0.75], method="nearest")
        pm.Censored("censored", make(*parameters), lower, upper, observed=np.clip(y, lower, upper))

    require_like_pytensor(model_with(add), differences=True, strategy="loops")


@pytest.mark.parametrize("name", OTHERS)
def test_a_distribution(name):
    require_like_pytensor(model_with(OTHERS[name]), strategy="loops")


@pytest.mark.parametrize(
    "add",
    [
        lambda t: pm.Normal("y", 0, t + X, observed=REAL),
        lambda t: pm.Binomial("y", 6, t / 4, observed=COUNTS),
        lambda t: pm.Wald("y", t + X, 1, observed=POSITIVE),
        lambda t: pm.MvNormal("y", 0, pt.eye(3) * t + 0.1, observed=VECTORS),
        lambda t: pm.OrderedLogistic("y", X, t * np.arange(4), observed=COUNTS),
        lambda t: pm.ZeroInflatedPoisson("y", t / 4, 1, observed=COUNTS),
        lambda t: pm.CustomDist("y", t, dist=lambda t, size: pm.HalfNormal.dist(size=size) - t, observed=0.0),
    ],
)
def test_a_failed_check_gives_minus_infinity(add):
    with pm.Model() as model:
        add(pm.Flat("t"))
    ours, (_, evaluate) = vecfuse.pymc.compile(model, strategy="loops"), reference(model, gradient=False)
    assert ours.value([-0.5]) == evaluate(np.array([-0.5]))[0] == -np.inf
    assert_allclose(ours.value([2.0]), evaluate(np.array([2.0]))[0], rtol=1e-12)


def test_pymc_keeps_its_own_formulas_outside_an_import():
    with pm.Model() as model:
        pm.Normal("x")
    vecfuse.pymc.compile(model)
    assert_allclose(reference(model)[1](np.ones(1))[1], [-1])
