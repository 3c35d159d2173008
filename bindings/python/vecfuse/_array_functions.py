"""NumPy's functions of whole arrays, under their own names and with the arguments that a builder's values support."""

# ruff: noqa: A001, A002

from collections.abc import Callable, Sequence
from typing import SupportsIndex, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from vecfuse._constants import Kind
from vecfuse._operations import apply, integer, integers, rearrange, subscript, to_values
from vecfuse._value import Axes, Item, Operand, ShapeLike, Size, Value, product_of

FUNCTIONS: dict[str, Callable[..., object]] = {}

_ALL = slice(None)
_Function = TypeVar("_Function", bound=Callable[..., object])


def _listed(function: _Function) -> _Function:
    FUNCTIONS[function.__name__] = function
    return function


def _axes(a: Value, axis: Axes, rank: int | None = None) -> list[int]:
    """Return distinct axes from 0, of `a` or else of a result of that rank."""
    rank = a.ndim if rank is None else rank
    numbers = list(range(rank)) if axis is None else integers(axis)
    for number in numbers:
        if not -rank <= number < rank:
            a._graph.core.fail(f"an array with {rank} {'axis' if rank == 1 else 'axes'} has no axis {number}")
    numbers = [number % rank for number in numbers]
    if len(set(numbers)) < len(numbers):
        a._graph.core.fail("an axis is named twice")
    return numbers


def _axis(a: Value, axis: SupportsIndex) -> int:
    return _axes(a, integer(axis, "an axis"))[0]


def _along(a: Value, axis: SupportsIndex, item: Item) -> Value:
    return subscript(a, [*[_ALL] * _axis(a, axis), item])


def reduce(name: str, a: Value, axis: Axes, keepdims: bool) -> Value:
    if axis is not None and not integers(axis):
        return apply(name, a[..., None], axis=-1)
    return apply(name, a, axis=axis, keepdims=keepdims)


def _reduction(name: str) -> Callable[..., Value]:
    def function(a: Value, axis: Axes = None, *, keepdims: bool = False) -> Value:
        return reduce(name, a, axis, keepdims)

    return function


@_listed
def any(a: Value, axis: Axes = None, *, keepdims: bool = False) -> Value:
    return reduce("sum", a != 0, axis, keepdims) != 0


@_listed
def all(a: Value, axis: Axes = None, *, keepdims: bool = False) -> Value:
    return reduce("sum", a == 0, axis, keepdims) == 0


@_listed
def var(a: Value, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Value:
    deviation = a - reduce("mean", a, axis, keepdims=axis is not None)
    count = size(a, axis)
    divisor = count if ddof == 0 else np.maximum(count - ddof, 0)
    return reduce("sum", deviation * deviation, axis, keepdims) / divisor


@_listed
def std(a: Value, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Value:
    return apply("sqrt", var(a, axis, ddof=ddof, keepdims=keepdims))


@_listed
def cumsum(a: Value, axis: SupportsIndex | None = None) -> Value:
    return apply("cumsum", ravel(a)) if axis is None else apply("cumsum", a, axis=axis)


@_listed
def diff(a: Value, n: SupportsIndex = 1, axis: SupportsIndex = -1) -> Value:
    if (order := integer(n, "the order of a difference")) < 0:
        a._graph.core.fail("the order of a difference is negative")
    for _ in range(order):
        later, earlier = _along(a, axis, slice(1, None)), _along(a, axis, slice(-1))
        a = later != earlier if a._kind is Kind.CONDITION else later - earlier
    return a


@_listed
def where(condition: Operand, x: Operand, y: Operand) -> Value:
    return apply("select", condition, x, y)


@_listed
def clip(
    a: Operand,
    a_min: Operand | None = None,
    a_max: Operand | None = None,
    *,
    min: Operand | None = None,
    max: Operand | None = None,
) -> Value:
    bounds = [each for each in [("max", a_min), ("max", min), ("min", a_max), ("min", max)] if each[1] is not None]
    result, *values = to_values(a, *(bound for _, bound in bounds if bound is not None))
    for (name, _), bound in zip(bounds, values, strict=True):
        result = apply(name, result, bound)
    return result


@_listed
def dot(a: Operand, b: Operand) -> Value:
    a, b = to_values(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    if a.ndim > 1 and b.ndim > 2:
        raise TypeError("np.dot is not supported where it differs from '@', which broadcasts the leading axes")
    return a @ b


@_listed
def outer(a: Operand, b: Operand) -> Value:
    a, b = to_values(a, b)
    return ravel(a)[:, None] * ravel(b)


@_listed
def take(a: Value, indices: Operand, axis: SupportsIndex | None = None) -> Value:
    return _along(ravel(a), 0, indices) if axis is None else _along(a, axis, indices)


@_listed
def flip(m: Value, axis: Axes = None) -> Value:
    axes = _axes(m, axis)
    return subscript(m, [slice(None, None, -1) if number in axes else _ALL for number in range(m.ndim)])


@_listed
def transpose(a: Value, axes: Axes = None) -> Value:
    order = [] if axes is None else _axes(a, axes)
    if axes is not None and len(order) != a.ndim:
        a._graph.core.fail(f"transpose needs each of the {a.ndim} axes once")
    return apply("transpose", a, *order)


@_listed
def swapaxes(a: Value, axis1: SupportsIndex, axis2: SupportsIndex) -> Value:
    order = list(range(a.ndim))
    first, second = _axis(a, axis1), _axis(a, axis2)
    order[first], order[second] = second, first
    return transpose(a, order)


@_listed
def moveaxis(a: Value, source: Axes, destination: Axes) -> Value:
    sources, places = _axes(a, source), _axes(a, destination)
    if len(sources) != len(places):
        a._graph.core.fail("moveaxis needs one destination for each source")
    moved = dict(zip(places, sources, strict=True))
    others = (number for number in range(a.ndim) if number not in sources)
    return transpose(a, [moved[place] if place in moved else next(others) for place in range(a.ndim)])


@_listed
def reshape(a: Value, shape: ShapeLike) -> Value:
    return rearrange("reshape", a, shape)


@_listed
def ravel(a: Value) -> Value:
    return a if a.ndim == 1 else reshape(a, -1)


@_listed
def expand_dims(a: Value, axis: SupportsIndex | Sequence[SupportsIndex]) -> Value:
    rank = a.ndim + len(integers(axis))
    new = _axes(a, axis, rank)
    return subscript(a, [None if number in new else _ALL for number in range(rank)])


@_listed
def squeeze(a: Value, axis: Axes = None) -> Value:
    ones = [number for number, size in enumerate(a._formulas) if size == "1"]
    dropped = ones if axis is None else _axes(a, axis)
    if not set(dropped) <= set(ones):
        a._graph.core.fail(f"only an axis of size 1 can be squeezed, but the shape is [{', '.join(a._formulas)}]")
    return subscript(a, [0 if number in dropped else _ALL for number in range(a.ndim)])


@_listed
def broadcast_to(array: Value, shape: ShapeLike) -> Value:
    return rearrange("broadcast_to", array, shape)


@_listed
def concatenate(arrays: Sequence[Operand], axis: SupportsIndex | None = 0) -> Value:
    parts = to_values(*arrays)
    return apply("concat", *map(ravel, parts)) if axis is None else apply("concat", *parts, axis=axis)


@_listed
def stack(arrays: Sequence[Operand], axis: SupportsIndex = 0) -> Value:
    return apply("stack", *arrays, axis=axis)


@_listed
def append(arr: Operand, values: Operand, axis: SupportsIndex | None = None) -> Value:
    return concatenate([arr, values], axis)


@_listed
def hstack(tup: Sequence[Operand]) -> Value:
    parts = to_values(*tup)
    return concatenate(parts, int(parts[0].ndim > 1))


@_listed
def vstack(tup: Sequence[Operand]) -> Value:
    return concatenate([part if part.ndim > 1 else ravel(part)[None] for part in to_values(*tup)])


@_listed
def column_stack(tup: Sequence[Operand]) -> Value:
    return concatenate([part if part.ndim > 1 else ravel(part)[:, None] for part in to_values(*tup)], 1)


@_listed
def zeros_like(a: Value) -> Value:
    return _filled_like(a, 0)


@_listed
def ones_like(a: Value) -> Value:
    return _filled_like(a, 1)


def _filled_like(a: Value, number: int) -> Value:
    _, filler = to_values(a, {Kind.CONDITION: bool, Kind.WHOLE: int, Kind.REAL: float}[a._kind](number))
    return broadcast_to(filler, a.shape)


@_listed
def astype(x: Value, dtype: DTypeLike) -> Value:
    wanted = np.dtype(dtype)
    if wanted == np.bool_:
        return x != 0
    if wanted not in (np.int64, np.float64):
        raise TypeError(f"a builder's value can be cast to float, int or bool, but not to {wanted}")
    if wanted == np.int64 and x._kind is Kind.REAL:
        return where(x < 0, apply("ceil", x), apply("floor", x))
    if wanted == np.int64 and x._kind is Kind.CONDITION:
        return where(x, 1, 0)  # The library would refuse the comparison itself as a subscript.
    return Value(x._graph, x._graph.hold(x._handle), Kind.WHOLE if wanted == np.int64 else Kind.REAL)


@_listed
def shape(a: Value) -> tuple[int | Size, ...]:
    return a.shape


@_listed
def ndim(a: Value) -> int:
    return a.ndim


@_listed
def size(a: Value, axis: Axes = None) -> int | Size:
    return product_of(a._graph, [a._formulas[number] for number in _axes(a, axis)])


FUNCTIONS.update({name: _reduction(name) for name in ("sum", "prod", "mean", "max", "min")})
FUNCTIONS.update(amax=FUNCTIONS["max"], amin=FUNCTIONS["min"])
