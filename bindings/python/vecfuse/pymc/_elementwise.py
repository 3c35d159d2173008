"""Ops that work element by element."""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np
from pytensor.graph.basic import Apply
from pytensor.scalar import Cast, Composite, ScalarOp, Second, Switch
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.special import LogAddExp, XLogY

from vecfuse import Value
from vecfuse import functions as f
from vecfuse.pymc._emitter import Tensor, UntranslatableError, is_known, shape_of
from vecfuse.pymc._ranges import FALSE, TRUE, Range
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


def _truncate(x: Value) -> Value:
    return f.sign(x) * f.floor(abs(x))


def _round_half_to_even(x: Value) -> Value:
    down = f.floor(x)
    return down + ((x - down > 0.5) | ((x - down == 0.5) & (down != 2 * f.floor(down / 2))))


def _round_half_away(x: Value) -> Value:
    down = f.floor(abs(x))
    return f.sign(x) * (down + (abs(x) - down >= 0.5))


def _gamma(x: Value) -> Value:
    return f.select((x < 0) & (f.floor(x) != 2 * f.floor(x / 2)), -1, 1) * f.exp(f.lgamma(x))


def _erfinv(x: Value) -> Value:
    y = f.select(x < 0, f.ndtri((1 + x) / 2), -f.ndtri((1 - x) / 2)) / math.sqrt(2)
    # Near 0, `1 + x` has lost digits, which a step of Newton's method restores.
    return f.select(abs(x) < 0.5, y - (f.erf(y) - x) * f.exp(y * y) * (math.sqrt(math.pi) / 2), y)


def _scaled_bessel_i(order: Value, x: Value) -> Value:
    """Sum the power series of I(order, x) exp(-x), for an order and an x from 0.

    The terms are a bell curve around `peak`. Where that is wide, every few terms give the sum to the last digit.
    """
    order, x = order[..., None], x[..., None]
    peak = (f.sqrt(order * order + x * x) - order) / 2
    stride = 1 + f.floor(f.sqrt(peak * (peak + order) / (2 * peak + order + 1e-300)) / 5)
    k = f.max(f.floor(peak) - 44 * stride, 0) + stride * np.arange(96.0)
    return f.sum(stride * f.exp(f.gamma_lpdf(x / 2, k + 1, 1) + f.gamma_lpdf(x / 2, k + order + 1, 1)), axis=-1)


def _scaled_bessel_i_of_any(order: int, x: Value) -> Value:
    return _scaled_bessel_i(np.zeros_like(x) + order, abs(x)) * (f.select(x < 0, -1, 1) if order % 2 else 1)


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
    "Trunc": _truncate,
    "RoundHalfToEven": _round_half_to_even,
    "RoundHalfAwayFromZero": _round_half_away,
    "IntDiv": lambda a, b: f.floor(a / b),
    "Mod": lambda a, b: a - f.floor(a / b) * b,
    "Gamma": _gamma,
    "Erfinv": _erfinv,
    "Erfcinv": lambda x: -f.ndtri(x / 2) / math.sqrt(2),
    "Ive": _scaled_bessel_i,
    "I0e": partial(_scaled_bessel_i_of_any, 0),
    "I1e": partial(_scaled_bessel_i_of_any, 1),
    "I0": lambda x: _scaled_bessel_i_of_any(0, x) * f.exp(abs(x)),
    "I1": lambda x: _scaled_bessel_i_of_any(1, x) * f.exp(abs(x)),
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
    values = [
        emitter.operand(operand).astype(float) if is_bool(variable) else emitter.operand(operand)
        for variable, operand in zip(node.inputs, operands)
    ]
    if isinstance(op, Cast):
        result = _cast(values[0], node.inputs[0].type.dtype, node.outputs[0].type.dtype)
    elif function := (is_bool(node.outputs[0]) and _CONNECTIVES.get(name)) or _FUNCTIONS.get(name):
        call = partial(emitter.builder.call, function)
        result = reduce(call, values) if function in _VARIADIC else call(*values)
    elif name in _COMPOSITIONS:
        result = _COMPOSITIONS[name](*values)
    else:
        raise UntranslatableError
    return emitter.stretch(result, shape)


def is_bool(variable: object) -> bool:
    return variable.type.dtype == "bool"


def _bessel_variant(scope: Scope, node: Apply) -> str:
    order, x = (scope[each].range for each in node.inputs)
    if order.low == order.high and order.low in (0, 1):
        return f"I{order.low:.0f}e"
    return "Ive" if order.low >= 0 and x.low >= 0 else ""


def _choice(op: ScalarOp, scope: Scope, node: Apply) -> Tensor | None:
    """Return the operand that is the result everywhere, if there is one."""
    if isinstance(op, Second):
        return scope[node.inputs[1]].value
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
    return _truncate(x) if source.startswith("float") and not target.startswith("float") else x


@translate.register
def _logaddexp(_op: LogAddExp, scope: Scope, _node: Apply, *operands: Tensor) -> Tensor:
    return reduce(np.logaddexp if is_known(*operands) else partial(scope.emitter.call, "logaddexp"), operands)


@translate.register
def _xlogy(op: XLogY, scope: Scope, node: Apply, x: Tensor, y: Tensor) -> Tensor | list[Binding]:
    if is_known(x, y):
        return scope.inline(op.inner_inputs, (scope[each] for each in node.inputs), op.inner_outputs)
    return scope.emitter.call("xlogy", x, y)
