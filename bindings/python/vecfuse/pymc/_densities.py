"""Translates the op that stands for one of the library's densities, with the checks that PyMC would make."""

import math
from collections.abc import Iterator

import numpy as np
from pytensor.graph.basic import Apply

from vecfuse.pymc import _patterns
from vecfuse.pymc._density_op import Density
from vecfuse.pymc._emitter import Tensor, shape_of
from vecfuse.pymc._guards import guard
from vecfuse.pymc._ranges import ANY, NON_NEGATIVE, POSITIVE, UNIT, Range
from vecfuse.pymc._scope import ALWAYS_TRANSLATED, Binding, Scope, translate
from vecfuse.pymc._special import log_normal_interval

ALWAYS_TRANSLATED.append(Density)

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
}


@translate.register
def _density(op: Density, scope: Scope, node: Apply, *operands: Tensor) -> Tensor:
    emitter = scope.emitter
    if any(0 in shape_of(operand) for operand in operands) and not op.core_ranks:
        return np.empty(np.broadcast_shapes(*map(shape_of, operands)))
    if op.name.endswith("_cholesky_lpdf"):
        return _elliptical(op.name, scope, node)
    if op.name == "log_normal_interval":
        return log_normal_interval(*map(emitter.value, operands))
    if op.core_ranks:
        result = emitter.builder.call(op.name, *map(emitter.value, operands))
    else:
        result = emitter.call(op.name, *operands)
    domains = _DOMAINS.get(op.name.rpartition("_")[0], ()) if scope.check_bounds else ()
    parameters = zip((scope[each] for each in node.inputs[1:]), domains, strict=False)
    return guard(emitter, result, (test for each, domain in parameters for test in _tests(each, domain)))


def _elliptical(name: str, scope: Scope, node: Apply) -> Tensor:
    *others, matrix = node.inputs
    if (covariance := _patterns.covariance_of(matrix)) is not None:  # The library may then spare the factor's gradient.
        name, matrix = name.replace("_cholesky", ""), covariance
    result = scope.emitter.builder.call(name, *(scope.emitter.value(scope[each].value) for each in (*others, matrix)))
    # A test of the factor itself would have the whole matrix computed to the last bit.
    return guard(scope.emitter, result, [result < math.inf] if scope.check_bounds else [])


def _tests(parameter: Binding, domain: Range) -> Iterator[Tensor]:
    if parameter.range.low < domain.low:
        yield parameter.value > 0 if domain == POSITIVE else parameter.value >= domain.low
    if parameter.range.high > domain.high:
        yield parameter.value <= domain.high
