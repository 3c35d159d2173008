"""Interval analysis, which shows most of PyMC's guards to be needless.

The bounds are those of exact arithmetic: `exp(t)` is positive and finite, although it may underflow or overflow. They
say nothing of a NaN. So they only ever remove a guard, whose failure would give -inf.
"""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from pytensor.graph.basic import Apply
from pytensor.tensor.elemwise import Elemwise

_TINY = math.ulp(0.0)
_HUGE = sys.float_info.max


@dataclass(frozen=True)
class Range:
    low: float = -math.inf
    high: float = math.inf
    sums_to_one: bool = False
    """Along the last axis."""

    def __contains__(self, other: "Range") -> bool:
        return self.low <= other.low and other.high <= self.high


ANY = Range()
FINITE = Range(-_HUGE, _HUGE)
POSITIVE = Range(_TINY)
NON_NEGATIVE = Range(0)
UNIT = Range(0, 1)
TRUE, FALSE = Range(1, 1), Range(0, 0)


def range_of_numbers(numbers: object) -> Range:
    if not isinstance(numbers, np.ndarray | np.generic) or numbers.dtype.kind not in "biuf" or numbers.size == 0:
        return ANY
    low, high = float(numbers.min()), float(numbers.max())
    return ANY if math.isnan(low) else Range(low, high)


def range_of_result(node: Apply, operands: Sequence[Range]) -> Range:
    op = node.op.scalar_op if isinstance(node.op, Elemwise) else node.op
    name = type(op).__name__ if type(op).__module__.startswith("pytensor.") else ""
    result = ANY
    if name in _RULES or name in _RULES_WITH_NODE:
        result = _RULES[name](*operands) if name in _RULES else _RULES_WITH_NODE[name](node, *operands)
    is_logical = all(getattr(each.type, "dtype", None) == "bool" for each in node.outputs)
    return UNIT if is_logical and result not in UNIT else result


def _union(*ranges: Range) -> Range:
    return Range(min(each.low for each in ranges), max(each.high for each in ranges))


def _bounded(result: float, *operands: float) -> float:
    """Undo an overflow."""
    return result if any(map(math.isinf, operands)) else max(-_HUGE, min(result, _HUGE))


def _add(a: Range, b: Range) -> Range:
    low, high = _bounded(a.low + b.low, a.low, b.low), _bounded(a.high + b.high, a.high, b.high)
    return ANY if math.isnan(low) or math.isnan(high) else Range(low, high)


def _negate(a: Range) -> Range:
    return Range(-a.high, -a.low)


def _multiply(a: Range, b: Range) -> Range:
    corners = [0 if 0 in (x, y) else _bounded(x * y, x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    return Range(max(min(corners), _TINY) if a in POSITIVE and b in POSITIVE else min(corners), max(corners))


def _invert(a: Range) -> Range:
    if a not in POSITIVE:
        return ANY
    return Range(_TINY if a.high >= _HUGE else 1 / a.high, _HUGE if a.low < sys.float_info.min else 1 / a.low)


def _magnitude(a: Range) -> Range:
    return Range(max(a.low, -a.high, 0), max(a.high, -a.low))


def _power(base: Range, exponent: Range) -> Range:
    if exponent.low == exponent.high and exponent.low > 0 and exponent.low % 2 == 0:
        base = _magnitude(base)
    if base not in NON_NEGATIVE:
        return ANY
    high = 1 if base in UNIT and exponent in NON_NEGATIVE else _HUGE if base in Range(_TINY, _HUGE) else math.inf
    return Range(_TINY if base in POSITIVE else 0, high)


def _exp(a: Range) -> Range:
    return Range(_TINY if a.low > -math.inf else 0, 1 if a.high <= 0 else _HUGE if a.high <= _HUGE else math.inf)


def _log(a: Range) -> Range:
    return Range(-_HUGE if a in POSITIVE else -math.inf, 0 if a.high <= 1 else max(a.high, _HUGE))


def _decide(is_true: bool, is_false: bool) -> Range:
    return TRUE if is_true else FALSE if is_false else UNIT


def _less(a: Range, b: Range) -> Range:
    return _decide(a.high < b.low, a.low >= b.high)


def _not(a: Range) -> Range:
    return Range(1 - a.high, 1 - a.low) if a in UNIT else ANY


def _equal(a: Range, b: Range) -> Range:
    return _decide(a.low == a.high == b.low == b.high, a.high < b.low or b.high < a.low)


def _switch(condition: Range, a: Range, b: Range) -> Range:
    return a if condition == TRUE else b if condition == FALSE else _union(a, b)


def _least(*ranges: Range) -> Range:
    return Range(min(each.low for each in ranges), min(each.high for each in ranges))


def _most(*ranges: Range) -> Range:
    return Range(max(each.low for each in ranges), max(each.high for each in ranges))


def _logical(rule: Callable[..., Range]) -> Callable[..., Range]:
    return lambda *ranges: rule(*ranges) if all(each in UNIT for each in ranges) else ANY


def _total(a: Range) -> Range:
    """Of one element or more. An empty array is always known."""
    return Range(a.low if a.low >= 0 else min(a.low, -_HUGE), a.high if a.high <= 0 else max(a.high, _HUGE))


def _moved(a: Range, *_others: Range) -> Range:
    return Range(a.low, a.high)


def _kept(a: Range, *_others: Range) -> Range:
    return a


def _is_along_last(node: Apply) -> bool:
    last = node.inputs[0].type.ndim - 1
    return list(np.atleast_1d(range(last + 1) if node.op.axis is None else node.op.axis)) in ([last], [-1])


def _shuffled(node: Apply, a: Range) -> Range:
    return a if tuple(node.op.new_order[-1:]) == (node.inputs[0].type.ndim - 1,) else _moved(a)


_RULES: dict[str, Any] = {
    "Add": lambda *ranges: reduce(_add, ranges),
    "Sub": lambda a, b: _add(a, _negate(b)),
    "Neg": _negate,
    "Mul": lambda *ranges: reduce(_multiply, ranges),
    "TrueDiv": lambda a, b: _multiply(a, _invert(b)) if b in POSITIVE else ANY,
    "Reciprocal": _invert,
    "Abs": _magnitude,
    "Sqr": lambda a: _multiply(_magnitude(a), _magnitude(a)),
    "Sqrt": lambda a: Range(math.sqrt(max(a.low, 0)), a.high if a.high >= _HUGE else math.sqrt(max(a.high, 0))),
    "Pow": _power,
    "Exp": _exp,
    "Softplus": lambda a: Range(_exp(a).low, max(a.high, _HUGE)),
    "Sigmoid": lambda a: Range(_exp(a).low, 1),
    "Log": _log,
    "Log1p": lambda a: _log(_add(a, TRUE)),
    "Erfc": lambda a: Range(_exp(_negate(a)).low, 2),
    **dict.fromkeys(["Sin", "Cos", "Tanh", "Erf", "Sign"], lambda _: Range(-1, 1)),
    "Maximum": _most,
    "Minimum": _least,
    "Clip": lambda a, low, high: _least(_most(a, low), high) if low.high <= high.low else _union(a, low, high),
    "Switch": _switch,
    "Second": lambda _, b: _moved(b),
    "LT": _less,
    "GT": lambda a, b: _less(b, a),
    "LE": lambda a, b: _not(_less(b, a)),
    "GE": lambda a, b: _not(_less(a, b)),
    "EQ": _equal,
    "NEQ": lambda a, b: _not(_equal(a, b)),
    **dict.fromkeys(["IsInf", "IsNan"], lambda a: _decide(False, a in FINITE)),
    "AND": _logical(_least),
    "OR": _logical(_most),
    **dict.fromkeys(["All", "Any"], lambda a: _moved(a) if a in UNIT else UNIT),
    **dict.fromkeys(["Subtensor", "AdvancedSubtensor", "Reshape", "Repeat", "ExtractDiag"], _moved),
    **dict.fromkeys(["Identity", "SpecifyShape", "ScalarFromTensor", "TensorFromScalar"], _kept),
    **dict.fromkeys(["Join", "MakeVector"], _union),
    "Dot": lambda a, b: _total(_multiply(a, b)),
    "LogSoftmax": lambda a: Range(min(a.low, -_HUGE), 0),
    **dict.fromkeys(["LogSumExp", "LogAddExp"], lambda *ranges: FINITE if _union(*ranges) in FINITE else ANY),
}

_RULES_WITH_NODE: dict[str, Any] = {
    "DimShuffle": _shuffled,
    "Alloc": lambda node, a, *_: _moved(a) if node.inputs[0].type.shape[-1:] == (1,) else a,
    **dict.fromkeys(["Max", "Min"], lambda node, a: _moved(a) if node.op.initial is None else ANY),
    "Invert": lambda node, a: _not(a) if node.outputs[0].dtype == "bool" else ANY,
    "Cast": lambda node, a: a if np.can_cast(node.inputs[0].dtype, node.outputs[0].dtype) else ANY,
    "Softmax": lambda node, a: Range(_exp(a).low, 1, _is_along_last(node)),
    "Sum": lambda node, a: TRUE if a.sums_to_one and _is_along_last(node) else _total(a),
    "CumOp": lambda node, a: _total(a) if node.op.mode == "add" else ANY,
}
