"""NumPy's and SciPy's ufuncs on a builder's values, and the two protocols by which NumPy hands over a call."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from vecfuse._algebra import LINALG, MATRIX_FUNCTIONS
from vecfuse._array_functions import FUNCTIONS, reduce
from vecfuse._constants import Kind
from vecfuse._operations import apply, combine_sizes, graph_of, subscript, to_values
from vecfuse._value import Axes, Operand, Value

_SAME_NAMES = """
    sqrt floor ceil sign exp expm1 log log1p log2 log10 logaddexp sin cos tan sinh cosh tanh
    erf erfc erfcx ndtr ndtri logit xlogy
"""
_OTHER_NAMES = {
    "add": "+",
    "subtract": "-",
    "negative": "-",
    "multiply": "*",
    "divide": "/",
    "true_divide": "/",
    "power": "^",
    "float_power": "^",
    "matmul": "@",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
    "logical_and": "and",
    "logical_or": "or",
    "logical_not": "not",
    "absolute": "abs",
    "fabs": "abs",
    "maximum": "max",
    "minimum": "min",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "arctan2": "atan2",
    "arcsinh": "asinh",
    "arccosh": "acosh",
    "arctanh": "atanh",
    "expit": "logistic",
    "gammaln": "lgamma",
    "psi": "digamma",
    "betaln": "lbeta",
    "gammainc": "gamma_p",
    "gammaincc": "gamma_q",
    "betainc": "inc_beta",
}


def _bitwise(symbol: str, name: str, *operands: Operand) -> Value:
    values = to_values(*operands)
    if any(value._kind is not Kind.CONDITION for value in values):
        raise TypeError(f"'{symbol}' takes only conditions, such as (v != 0); mind that it binds tighter than they do")
    return apply(name, *values)


def _floor_divide(a: Operand, b: Operand) -> Value:
    is_positive = isinstance(b, int | np.integer) and b > 0
    if is_positive and (size := combine_sizes(graph_of([a]), "//", [a, b])) is not None:
        return size
    a, b = to_values(a, b)
    # NumPy divides reals exactly before it rounds: 1 // 0.1 is 9, where floor(1 / 0.1) is 10.
    if Kind.REAL in (a._kind, b._kind):
        raise TypeError("'//' and '%' take only whole numbers; use astype(int), or np.floor(a / b)")
    return apply("floor", a / b)


_UFUNCS: dict[str, Callable[..., Value]] = {
    **{name: partial(apply, name) for name in _SAME_NAMES.split()},
    **{name: partial(apply, ours) for name, ours in _OTHER_NAMES.items()},
    "bitwise_and": partial(_bitwise, "&", "and"),
    "bitwise_or": partial(_bitwise, "|", "or"),
    "bitwise_xor": partial(_bitwise, "^", "!="),
    "invert": partial(_bitwise, "~", "not"),
    "logical_xor": lambda a, b: apply("!=", *(value != 0 for value in to_values(a, b))),
    "floor_divide": _floor_divide,
    "remainder": lambda a, b: a - _floor_divide(a, b) * b,
    "positive": lambda x: x,
    "square": lambda x: x * x,
    "exp2": lambda x: 2**x,
    "log_expit": lambda x: -apply("softplus", -x),
    "log_ndtr": lambda x: apply("normal_lcdf", x, 0, 1),
}

_REDUCTIONS: dict[str, Callable[..., object]] = {
    "add": FUNCTIONS["sum"],
    "multiply": FUNCTIONS["prod"],
    "maximum": FUNCTIONS["max"],
    "minimum": FUNCTIONS["min"],
    "logical_and": FUNCTIONS["all"],
    "logical_or": FUNCTIONS["any"],
    "logaddexp": partial(reduce, "logsumexp"),
}


def _method_of(name: str, method: str) -> Callable[..., object] | None:
    def reduce_along(array: Value, axis: Axes = 0, keepdims: bool = False) -> object:
        return _REDUCTIONS[name](array, axis, keepdims=keepdims)

    def outer(a: Operand, b: Operand) -> Value:
        a, b = to_values(a, b)
        return _UFUNCS[name](subscript(a, [..., *[None] * b.ndim]), b)

    if method == "reduce" and name in _REDUCTIONS:
        return reduce_along
    if method == "accumulate" and name == "add":
        return lambda array, axis=0: apply("cumsum", array, axis=axis)
    if method == "outer" and name in _UFUNCS:
        return outer
    return (lambda *operands: _UFUNCS[name](*operands)) if method == "__call__" and name in _UFUNCS else None


def _call_ufunc(ufunc: np.ufunc, method: str, operands: tuple[object, ...], options: dict[str, Any]) -> object:
    name = ufunc.__name__
    # Somebody else's ufunc may have a known name. If this is SciPy's, the caller has imported that.
    is_known = any(getattr(sys.modules.get(module), name, None) is ufunc for module in ("numpy", "scipy.special"))
    rule = _method_of(name, method) if is_known else None
    return _call(name if method == "__call__" else f"{name}.{method}", rule, operands, options)


def _call_function(function: Callable[..., object], arguments: tuple[object, ...], options: dict[str, Any]) -> object:
    name = function.__name__
    tables = (np, FUNCTIONS), (np, MATRIX_FUNCTIONS), (np.linalg, LINALG)
    rule = next(
        (rules[name] for home, rules in tables if name in rules and getattr(home, name, None) is function), None
    )
    return _call(f"{function.__module__}.{name}", rule, arguments, options)


def _call(
    name: str, rule: Callable[..., object] | None, arguments: tuple[object, ...], options: dict[str, Any]
) -> object:
    if rule is None:
        raise TypeError(f"{name} does not take a builder's values; see also vecfuse.functions")
    options = {key: given for key, given in options.items() if not (key in ("out", "dtype") and given is None)}
    if "out" in options:
        raise TypeError(f"{name} cannot write a builder's value to 'out'; for an ndarray, write a = a + v, not a += v")
    try:
        inspect.signature(rule).bind(*arguments, **options)
    except TypeError as error:
        raise TypeError(f"{name} does not take these arguments with a builder's values: {error}") from None
    return rule(*arguments, **options)


RULES: dict[str, Callable[..., Any]] = {
    **_UFUNCS,
    **FUNCTIONS,
    "getitem": subscript,
    "__array_ufunc__": _call_ufunc,
    "__array_function__": _call_function,
}
