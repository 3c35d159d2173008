"""Ops that work element by element."""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np
from pymc.distributions.dist_math import SplineWrapper
from pytensor.graph.basic import Apply
from pytensor.scalar import Cast, Composite, ScalarOp, Second, Switch
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.special import LogAddExp, XLogY

from vecfuse import Value
from vecfuse import functions as f
from vecfuse.pymc import _special as special
from vecfuse.pymc._emitter import Tensor, UntranslatableError, is_known, shape_of
from vecfuse.pymc._ranges import FALSE, FINITE, POSITIVE, TRUE, Range
from vecfuse.pymc._scope import Binding, Scope, translate

_FUNCTIONS = dict(
    pair.split(":")
    for pair in """
    Add:+ Sub:- Neg:- Mul:* TrueDiv:/ Pow:^ LT:< LE:<= GT:> GE:>= EQ:== NEQ:!= Maximum:max Minimum:min Switch:select
    Abs:abs Sign:sign Ceil:ceil Floor:floor Sqrt:sqrt Exp:exp Expm1:expm1 Log:log Log2:log2 Log10:log10 Log1p:log1p
    Sin:sin Cos:cos Tan:tan ArcSin:asin ArcCos:acos ArcTan:atan ArcTan2:atan2 Sinh:sinh Cosh:cosh Tanh:tanh
    ArcSinh:asinh ArcCosh:acosh ArcTanh:atanh Erf:erf Erfc:erfc Erfcx:erfcx GammaLn:lgamma Psi:digamma
    Sigmoid:logistic Softplus:softplus Log1mexp:log1mexp GammaInc:gamma_p GammaIncC:gamma_q BetaInc:inc_beta
    """.split()  # noqa: SIM905
)
# For a result of the type bool.
_CONNECTIVES = {"AND": "and", "Mul": "and", "OR": "or", "Add": "or", "XOR": "!=", "Invert": "not"}
_VARIADIC = {"+", "*", "and", "or", "max", "min"}
# What a guard gives for an outcome outside the support, or at the edge of it.
_OUTSIDE = Range(-math.inf, 0)


_COMPOSITIONS: dict[str, Callable[..., Value]] = {
    "Identity": lambda x: x,
    "Real": lambda x: x,
    "Conj": lambda x: x,
    "Sqr": lambda x: x * x,
    "Reciprocal": lambda x: 1 / x,
    "Exp2": lambda x: 2**x,
    "IsNan": lambda x: x != x,
    "IsInf": lambda x: abs(x) == math.inf,
    "Clip": lambda x, low, high: f.select(x < low, low, f.select(x > high, high, x)),
    "Trunc": special.truncate,
    "RoundHalfToEven": special.round_half_to_even,
    "RoundHalfAwayFromZero": special.round_half_away,
    "IntDiv": lambda a, b: f.floor(a / b),
    "Mod": lambda a, b: a - f.floor(a / b) * b,
    "Gamma": special.gamma,
    "Erfinv": special.erfinv,
    "Erfcinv": lambda x: -f.ndtri(x / 2) / math.sqrt(2),
    "Ive": special.scaled_bessel_i,
    "I0e": partial(special.scaled_bessel_i_of_any, 0),
    "I1e": partial(special.scaled_bessel_i_of_any, 1),
    "I0": lambda x: special.scaled_bessel_i_of_any(0, x) * f.exp(abs(x)),
    "I1": lambda x: special.scaled_bessel_i_of_any(1, x) * f.exp(abs(x)),
}


@translate.register
def _elemwise(op: Elemwise, scope: Scope, node: Apply, *operands: Tensor) -> Tensor | Binding | list[Binding]:
    return _scalar(op.scalar_op, scope, node, *operands)


@translate.register
def _scalar(op: ScalarOp, scope: Scope, node: Apply, *operands: Tensor) -> Tensor | Binding | list[Binding]:
    # A user's own op may have any name.
    name = type(op).__name__ if type(op).__module__.startswith(("pytensor.", "pymc.")) else ""
    if isinstance(op, Composite) or any(each.type.dtype.startswith("complex") for each in node.inputs + node.outputs):
        raise UntranslatableError
    emitter, shape = scope.emitter, np.broadcast_shapes(*map(shape_of, operands))
    if 0 in shape:
        return np.empty(shape)
    if (chosen := _choice(op, scope, node)) is not None:
        return np.broadcast_to(chosen, shape) if is_known(chosen) else emitter.stretch(chosen, shape)  # type: ignore[arg-type]
    if name == "Ive":
        name = _bessel_variant(scope, node)
        operands = operands if name == "Ive" else operands[1:]
    # Conditions become plain numbers, for which the builder has no rules of NumPy's to guard.
    values = [emitter.operand(operand).astype(float) for operand in operands]
    is_logical = node.outputs[0].type.dtype == "bool"
    if isinstance(op, Cast):
        result = _cast(values[0], node.inputs[0].type.dtype, node.outputs[0].type.dtype)
    elif name == "Pow" and _is_smooth_power(scope, node):
        result = f.exp(values[1] * f.log(values[0]))
    elif function := (is_logical and _CONNECTIVES.get(name)) or _FUNCTIONS.get(name):
        call = partial(emitter.builder.call, function)
        result = reduce(call, values) if function in _VARIADIC else call(*values)
    elif name in _COMPOSITIONS:
        result = _COMPOSITIONS[name](*values)
    else:
        raise UntranslatableError
    return emitter.stretch(result, shape)


def _is_smooth_power(scope: Scope, node: Apply) -> bool:
    """Return whether no exact result is to be expected. The logarithm is then quicker, as it sees through links."""
    base, exponent = (scope[each] for each in node.inputs)
    is_real = all(each.type.dtype.startswith("float") for each in node.inputs)
    return is_real and base.varies and exponent.varies and base.range in POSITIVE and exponent.range in FINITE


def _bessel_variant(scope: Scope, node: Apply) -> str:
    order, x = (scope[each].range for each in node.inputs)
    if order.low == order.high and order.low in (0, 1):
        return f"I{order.low:.0f}e"
    return "Ive" if order.low >= 0 and x.low >= 0 else ""


def _choice(op: ScalarOp, scope: Scope, node: Apply) -> Tensor | None:
    """Return the operand that is the result everywhere, if there is one."""
    if isinstance(op, Second):
        filler: Tensor = scope[node.inputs[1]].value
        return filler
    if not isinstance(op, Switch):
        return None
    condition, *branches = (scope[each] for each in node.inputs)
    if condition.range not in (TRUE, FALSE):
        return None
    taken, other = branches if condition.range == TRUE else branches[::-1]
    return (
        taken.value if is_known(condition.value) or (other.range.low == -math.inf and other.range in _OUTSIDE) else None
    )


def _cast(x: Value, source: str, target: str) -> Value:
    if target == "bool":
        return x != 0
    return special.truncate(x) if source.startswith("float") and not target.startswith("float") else x


@translate.register
def _logaddexp(_op: LogAddExp, scope: Scope, _node: Apply, *operands: Tensor) -> Tensor:
    return reduce(np.logaddexp if is_known(*operands) else partial(scope.emitter.call, "logaddexp"), operands)


@translate.register
def _interpolate(op: SplineWrapper, scope: Scope, _node: Apply, x: Value) -> Value:
    """For `pm.Interpolated`, whose spline is straight between its knots and 0 beyond them."""
    knots, heights = op.spline.get_knots(), op.spline.get_coeffs()
    if len(knots) != len(heights) or op.spline.ext != 1:
        raise UntranslatableError
    value, point = scope.emitter.value, x[..., None]
    ends = np.append(knots[1:-1], np.nextafter(knots[-1], math.inf))
    lines = value(heights[:-1]) + value(np.diff(heights) / np.diff(knots)) * (point - value(knots[:-1]))
    return f.select((point >= value(knots[:-1])) & (point < value(ends)), lines, 0).sum(-1)


@translate.register
def _xlogy(op: XLogY, scope: Scope, node: Apply, x: Tensor, y: Tensor) -> Tensor | list[Binding]:
    if is_known(x, y):
        return scope.inline(op.inner_inputs, (scope[each] for each in node.inputs), op.inner_outputs)
    return scope.emitter.call("xlogy", x, y)
