"""Puts the library's densities in place of PyMC's formulas, while PyMC derives a model's log density.

PyMC looks a formula up by the type of a random variable's op, also inside mixtures, censoring and time series. Each
entry that we have a density for is wrapped here once, and the wrapper steps aside except within `library_densities`.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.mixture import MixtureRV
from pymc.distributions.shape_utils import maybe_resize
from pymc.logprob.abstract import _logccdf, _logcdf, _logprob
from pymc.logprob.utils import CheckParameterValue
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.tensor.random.op import RandomVariable

from vecfuse import functions
from vecfuse.pymc import _patterns
from vecfuse.pymc._density_op import Density
from vecfuse.pymc._emitter import Tensor, shape_of
from vecfuse.pymc._guards import guard
from vecfuse.pymc._ranges import ANY, NON_NEGATIVE, POSITIVE, UNIT, Range
from vecfuse.pymc._scope import ALWAYS_TRANSLATED, Binding, Scope, translate

ALWAYS_TRANSLATED.append(Density)

_is_active = ContextVar("library_densities", default=False)

# Where the library's parameters are valid. Elsewhere it gives NaN, but PyMC gives -inf.
_DOMAINS: dict[str, tuple[Range, ...]] = {
    **dict.fromkeys(["normal", "lognormal", "cauchy", "logistic", "double_exponential", "gumbel"], (ANY, POSITIVE)),
    **dict.fromkeys(["gamma", "inv_gamma", "beta", "weibull", "pareto"], (POSITIVE, POSITIVE)),
    **dict.fromkeys(["bernoulli", "geometric"], (UNIT,)),
    "von_mises": (ANY, POSITIVE),
    "student_t": (POSITIVE, ANY, POSITIVE),
    "skew_normal": (ANY, POSITIVE, ANY),
    "exponential": (POSITIVE,),
    "binomial": (NON_NEGATIVE, UNIT),
    "beta_binomial": (NON_NEGATIVE, POSITIVE, POSITIVE),
    "poisson": (NON_NEGATIVE,),
    "neg_binomial_2": (NON_NEGATIVE, POSITIVE),
    "neg_binomial_2_log": (ANY, POSITIVE),
    "multi_student_t_cholesky": (POSITIVE, ANY, ANY),
}


@contextmanager
def library_densities() -> Iterator[None]:
    token = _is_active.set(True)
    try:
        yield
    finally:
        _is_active.reset(token)


@translate.register
def _density(op: Density, scope: Scope, node: Apply, *operands: Tensor) -> Tensor:
    emitter = scope.emitter
    if any(0 in shape_of(operand) for operand in operands) and not op.core_ranks:
        return np.empty(np.broadcast_shapes(*map(shape_of, operands)))
    if op.core_ranks:
        result = emitter.builder.call(op.name, *map(emitter.value, operands))
    else:
        result = emitter.call(op.name, *operands)
    domains = _DOMAINS.get(op.name.rpartition("_")[0], ()) if scope.check_bounds else ()
    parameters = zip((scope[each] for each in node.inputs[1:]), domains, strict=False)
    return guard(emitter, result, (test for each, domain in parameters for test in _tests(each, domain)))


def _tests(parameter: Binding, domain: Range) -> Iterator[Tensor]:
    if parameter.range.low < domain.low:
        yield parameter.value > 0 if domain == POSITIVE else parameter.value >= domain.low
    if parameter.range.high > domain.high:
        yield parameter.value <= domain.high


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
        # The interval is mirrored into the lower tail, where the distribution function keeps its digits.
        a, b = (lower - mu) / sigma, (upper - mu) / sigma
        is_mirrored = a > -b
        ends = pt.switch(is_mirrored, -a, b), pt.switch(is_mirrored, -b, a)
        kept = Density("log_diff_exp")(*(Density("normal_lcdf")(end, 0, 1) for end in ends))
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
    density = Density(f"{name}_cholesky_lpdf", (1, *[0] * len(scalars), 1, 2))(y, *scalars, mu, factor)
    return check_parameters(density, pt.diagonal(factor, axis1=-2, axis2=-1) > 0, msg="posdef covariance")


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


_mixture = _logprob.dispatch(MixtureRV)


@_logprob.register(MixtureRV)
def _mixture_of_two(op: MixtureRV, values: Any, rng: Variable, weights: Variable, *more: Any, **options: Any) -> Any:  # noqa: ANN401
    """Drop the test that the weights `1 - p` and `p` sum to one, which would cost as much as the rest."""
    result = _mixture(op, values, rng, weights, *more, **options)
    if _is_active.get() and isinstance(result.owner.op, CheckParameterValue) and _patterns.are_complements(weights):
        return check_parameters(result.owner.inputs[0], weights >= 0, weights <= 1, msg=result.owner.op.msg)
    return result


for _distribution, _formula in _FORMULAS.items():
    for _table, _suffix in (_logprob, "lpdf"), (_logcdf, "lcdf"), (_logccdf, "lccdf"):
        _wrap(_table, _suffix, _distribution.rv_type, _formula)
