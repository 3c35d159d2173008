"""Puts the library's densities in place of PyMC's formulas, while PyMC derives a model's log density.

PyMC looks a formula up by the type of a random variable's op, also inside mixtures, censoring and time series. Each
entry that we have a density for is wrapped here once, and the wrapper steps aside except within `library_densities`.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.mixture import MixtureRV
from pymc.distributions.shape_utils import maybe_resize
from pymc.distributions.timeseries import GARCH11RV
from pymc.logprob.abstract import _logccdf, _logcdf, _logprob
from pymc.logprob.utils import CheckParameterValue
from pytensor.graph.basic import Constant, Variable
from pytensor.tensor.random.op import RandomVariable

from vecfuse import functions
from vecfuse.pymc import _patterns
from vecfuse.pymc._density_op import Density

_is_active = ContextVar("library_densities", default=False)


@contextmanager
def library_densities() -> Iterator[None]:
    token = _is_active.set(True)
    try:
        yield
    finally:
        _is_active.reset(token)


def _is_whole(variable: Variable) -> bool:
    """PyMC extends a density of counts to fractions, to which the library gives no probability."""
    if isinstance(variable, Constant):
        return bool(np.all(variable.data == np.floor(variable.data)))
    return not variable.dtype.startswith("float")


@dataclass(frozen=True)
class _Family:
    """The library's functions for a distribution, and their arguments in terms of PyMC's."""

    name: str
    arguments: Callable[..., tuple[object, ...]] = lambda *given: given
    counts: int = 0
    """How many of the first arguments are counts."""

    def __call__(self, suffix: str, *given: Variable) -> Variable | None:
        name = f"{self.name}_{'lpmf' if suffix == 'lpdf' and self.counts else suffix}"
        if not hasattr(functions, name) or not all(map(_is_whole, given[suffix != "lpdf" : self.counts])):
            return None
        return Density(name)(*self.arguments(*given))


def _half(name: str, arguments: Callable[..., tuple[Any, ...]], suffix: str, *given: Variable) -> Variable | None:
    if suffix != "lpdf":
        return None
    y, *_, centre, _ = whole = arguments(*given)
    return pt.switch(y >= centre, Density(f"{name}_lpdf")(*whole) + math.log(2), -np.inf)


def _uniform(suffix: str, y: Variable, lower: Variable, upper: Variable) -> Variable:
    return check_parameters(Density(f"uniform_{suffix}")(y, lower, upper), lower <= upper, msg="lower <= upper")


def _von_mises(suffix: str, y: Variable, mu: Variable, kappa: Variable) -> Variable | None:
    return pt.switch(abs(y) <= np.pi, Density("von_mises_lpdf")(y, mu, kappa), -np.inf) if suffix == "lpdf" else None


def _truncated_normal(suffix: str, y: Variable, mu: Variable, sigma: Variable, *bounds: Variable) -> Variable | None:
    if suffix != "lpdf":
        return None
    lower, upper = bounds
    has_lower, has_upper = (not (isinstance(each, Constant) and np.isinf(each.data).all()) for each in bounds)
    density = Density("normal_lpdf")(y, mu, sigma)
    if has_lower and has_upper:
        kept = Density("log_normal_interval")((lower - mu) / sigma, (upper - mu) / sigma)
        density = check_parameters(density - kept, lower <= upper, msg="lower_bound <= upper_bound")
    elif has_lower or has_upper:
        density -= Density("normal_lccdf" if has_lower else "normal_lcdf")(lower if has_lower else upper, mu, sigma)
    density = pt.switch(y < lower, -np.inf, density) if has_lower else density
    return pt.switch(y > upper, -np.inf, density) if has_upper else density


def _negative_binomial(suffix: str, y: Variable, n: Variable, p: Variable) -> Variable | None:
    logit = _patterns.argument_of(pt.sigmoid, p)
    if suffix == "lpdf" and logit is not None:
        return _Family("neg_binomial_2_log", counts=1)(suffix, y, pt.log(n) - logit, n)
    mean = n * ((1 - p) / p if logit is None else pt.exp(-logit))
    return _Family("neg_binomial_2", counts=1)(suffix, y, mean, n)


def _categorical(suffix: str, y: Variable, p: Variable) -> Variable | None:
    """Other probabilities keep PyMC's formula, which is more lenient about their sum."""
    logits = _patterns.logits_of(p)
    if suffix != "lpdf" or logits is None or not _is_whole(y):
        return None
    return Density("categorical_logit_lpmf", (0, 1))(y + 1, logits)


def _multivariate(name: str, suffix: str, y: Variable, *parameters: Variable) -> Variable | None:
    if suffix != "lpdf":
        return None
    *scalars, mu, covariance = parameters
    factor = pt.linalg.cholesky(covariance)  # PyTensor's rewrites cancel this, if the user gave a factor.
    return Density(f"{name}_cholesky_lpdf", (1, *[0] * len(scalars), 1, 2))(y, *scalars, mu, factor)


_Formula = Callable[..., Variable | None]
_FORMULAS: dict[Any, _Formula] = {
    pm.Normal: _Family("normal"),
    pm.LogNormal: _Family("lognormal"),
    pm.StudentT: _Family("student_t"),
    pm.Cauchy: _Family("cauchy"),
    pm.Logistic: _Family("logistic"),
    pm.Laplace: _Family("double_exponential"),
    pm.Gumbel: _Family("gumbel"),
    pm.SkewNormal: _Family("skew_normal"),
    pm.Exponential: _Family("exponential", lambda y, scale: (y, 1 / scale)),
    pm.Gamma: _Family("gamma", lambda y, shape, scale: (y, shape, 1 / scale)),
    pm.InverseGamma: _Family("inv_gamma"),
    pm.Weibull: _Family("weibull"),
    pm.Pareto: _Family("pareto", lambda y, shape, least: (y, least, shape)),
    pm.Beta: _Family("beta"),
    pm.Uniform: _uniform,
    pm.VonMises: _von_mises,
    pm.HalfNormal: partial(_half, "normal", lambda *given: given),
    pm.HalfCauchy: partial(_half, "cauchy", lambda y, scale: (y, 0, scale)),
    pm.HalfStudentT: partial(_half, "student_t", lambda y, nu, scale: (y, nu, 0, scale)),
    pm.TruncatedNormal: _truncated_normal,
    pm.Bernoulli: _Family("bernoulli", counts=1),
    pm.Binomial: _Family("binomial", counts=2),
    pm.BetaBinomial: _Family("beta_binomial", counts=2),
    pm.Poisson: _Family("poisson", counts=1),
    pm.Geometric: _Family("geometric", lambda y, p: (y - 1, p), counts=1),
    pm.NegativeBinomial: _negative_binomial,
    pm.Categorical: _categorical,
    pm.MvNormal: partial(_multivariate, "multi_normal"),
    pm.MvStudentT: partial(_multivariate, "multi_student_t"),
}


def _wrap(table: Any, suffix: str, op_type: type, formula: _Formula) -> None:  # noqa: ANN401
    original = table.dispatch(op_type)

    def entry(op: Any, value: Any, *inputs: Variable, **options: object) -> object:  # noqa: ANN401
        if _is_active.get():
            if isinstance(op, RandomVariable):
                _, size, *parameters = inputs
            else:
                (_, place, places), _ = op.get_input_output_type_idxs(op.extended_signature)
                size, parameters = inputs[place], [inputs[k] for k in places]
            result = formula(suffix, value[0] if table is _logprob else value, *parameters)
            if result is not None:
                return maybe_resize(result, size)
        return original(op, value, *inputs, **options)

    table.register(op_type, entry)


def _mixture(original: _Formula, y: Variable, rng: Variable, weights: Variable, *components: Variable) -> Variable:
    """Drop the test that the weights `1 - p` and `p` sum to one, which would cost as much as the rest."""
    result: Variable = original(y, rng, weights, *components)
    if isinstance(result.owner.op, CheckParameterValue) and _patterns.are_complements(weights):
        return check_parameters(result.owner.inputs[0], weights >= 0, weights <= 1, msg=result.owner.op.msg)
    return result


def _garch(original: _Formula, y: Variable, *inputs: Variable) -> Variable:
    """PyMC carries the volatility, so that each step waits for a square root, and its gradient for a division."""
    omega, alpha, beta, first = parameters = inputs[:4]
    if y.ndim > 1 or any(each.ndim > 0 for each in parameters):
        return original(y, *inputs)
    variances = pytensor.scan(
        lambda shock, variance, memory: shock + memory * variance,
        sequences=[omega + alpha * y[:-1] ** 2],
        outputs_info=[first.astype("float64") ** 2],
        non_sequences=[beta],
        return_updates=False,
    )
    return Density("normal_lpdf")(y, 0, pt.concatenate([first[None], pt.sqrt(variances)])).sum()


def _kronecker(original: _Formula, y: Variable, *inputs: Variable) -> Variable:
    """PyMC differentiates eigenvectors, which goes wrong where eigenvalues repeat."""
    _, _, mu, sigma, first, *others = inputs
    if not others or sigma.ndim > 0:
        return original(y, *inputs)
    rest, deviation = reduce(pt.linalg.kron, others), y - mu
    grid = deviation.reshape((*tuple(deviation.shape)[:-1], first.shape[0], rest.shape[0]))
    return Density("kronecker_normal_lpdf", (2, 2, 2, 0))(grid, first, rest, sigma**2)


def _wrap_whole(op_type: type, formula: _Formula) -> None:
    original = _logprob.dispatch(op_type)

    def entry(op: object, values: list[Variable], *inputs: Variable, **options: object) -> object:
        def own(y: Variable, *given: Variable) -> Variable:
            return original(op, [y], *given, **options)

        return (partial(formula, own) if _is_active.get() else own)(*values, *inputs)

    _logprob.register(op_type, entry)


for _op_type, _whole in (MixtureRV, _mixture), (GARCH11RV, _garch), (pm.KroneckerNormal.rv_type, _kronecker):
    _wrap_whole(_op_type, _whole)
for _distribution, _formula in _FORMULAS.items():
    for _table, _suffix in (_logprob, "lpdf"), (_logcdf, "lcdf"), (_logccdf, "lccdf"):
        _wrap(_table, _suffix, _distribution.rv_type, _formula)
