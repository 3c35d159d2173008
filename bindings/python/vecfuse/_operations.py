"""Adds the nodes of the language to a graph, for operands and sizes as Python has them."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from vecfuse import _core
from vecfuse._constants import Kind, add_constant, read_constant
from vecfuse._program import Graph
from vecfuse._value import Axes, Item, Operand, ShapeLike, Size, SizeLike, Value

_CONDITIONS = {"<", "<=", ">", ">=", "==", "!=", "and", "or", "not"}
_WHOLE = {"floor", "ceil", "size", "arange"}
# These give a whole number for whole numbers, and the second set also gives a condition for conditions.
_KEEP_WHOLE = {"+", "-", "@", "dot", "sign", "sum", "prod", "cumsum", "scatter_add"}
_KEEP_KIND = {"*", "abs", "min", "max", "concat", "stack", "select", "transpose", "reshape", "broadcast_to"}
# Which operands count for that, if not all.
_SOURCES = {"select": slice(1, None)} | dict.fromkeys(["transpose", "reshape", "broadcast_to", "scatter_add"], slice(1))
# For a function of any number of arguments, which one may be a list of the rest, counting from 1.
_LIST_PLACES = {name: 2 if form.startswith("v,") else 1 for name, form in _core.functions() if form.endswith("...")}
# A larger factor is surely meant as a number, and could pass the limit of a size.
_LARGEST_IN_SIZE = 2**31


def add(graph: Graph, kind: Kind, method: str, *arguments: object) -> Value:
    return Value(graph, graph.hold(graph.step(method, *arguments)), kind)


def graph_of(operands: Iterable[object]) -> Graph:
    for value in _values_among(operands):
        return value._graph
    raise TypeError("no operand comes from a builder; Builder.constant makes a value of a number or an array")


def _values_among(operands: Iterable[object]) -> Iterator[Value]:
    for operand in operands:
        if isinstance(operand, Value):
            yield operand
        elif isinstance(operand, list | tuple):
            yield from _values_among(operand)


def has_values(operand: object) -> bool:
    return next(_values_among([operand]), None) is not None


def to_value(graph: Graph, operand: Operand) -> Value:
    if isinstance(operand, Value):
        if operand._graph is not graph:
            raise TypeError("values from two different builders are used together")
        return operand
    if isinstance(operand, list | tuple) and has_values(operand):
        return call(graph, "stack", operand)
    numbers, kind = read_constant(operand)
    return Value(graph, graph.hold(add_constant(graph, numbers)), kind)


def to_values(*operands: Operand) -> list[Value]:
    graph = graph_of(operands)
    return [to_value(graph, operand) for operand in operands]


def call(graph: Graph, name: str, operands: Sequence[Operand], axis: Axes = None, keepdims: bool = False) -> Value:
    """Call a function or an operator by its name in text."""
    if name in ("+", "-", "*") and axis is None and (size := combine_sizes(graph, name, operands)) is not None:
        return size
    if axis is None and not keepdims and (registration := _core.find_registration(name)) is not None:
        return call_host(graph, registration, operands)
    values = [to_value(graph, operand) for operand in operands]
    widest = max((value._kind for value in values[_SOURCES.get(name, slice(None))]), default=Kind.REAL)
    if name in ("+", "@", "dot") and widest is Kind.CONDITION:
        raise TypeError(f"NumPy's '{name}' of conditions is logical; write '|' or np.any, or count with astype(int)")
    axes = None if axis is None else integers(axis)
    if keepdims and axes is None:
        axes, keepdims = (list(range(values[0].ndim)) if values else []) or None, True
    return add(graph, _kind_of(name, widest), "call", name, [each._handle for each in values], axes, bool(keepdims))


def call_host(graph: Graph, registration: _core.Registration, operands: Sequence[Operand]) -> Value:
    """The step holds the function itself, since it may run again when the name has another."""
    with graph.atomic():
        return add(graph, Kind.REAL, "call_host", registration, [to_value(graph, each)._handle for each in operands])


def call_as_text(graph: Graph, name: str, operands: Sequence[Operand], axis: Axes, keepdims: bool) -> Value:
    """Call a function as text does, where one list may hold all the arguments that it takes any number of."""
    if len(operands) == _LIST_PLACES.get(name) and isinstance(last := operands[-1], list | tuple):
        operands = [*operands[:-1], *last]
    with graph.atomic():
        return call(graph, name, operands, axis, keepdims)


def apply(name: str, *operands: Operand, axis: Axes = None, keepdims: bool = False) -> Value:
    return call(graph_of(operands), name, operands, axis, keepdims)


def _kind_of(name: str, widest: Kind) -> Kind:
    if name in _CONDITIONS:
        return Kind.CONDITION
    if name in _WHOLE:
        return Kind.WHOLE
    if name in _KEEP_WHOLE:
        return max(widest, Kind.WHOLE)
    return widest if name in _KEEP_KIND else Kind.REAL


def combine_sizes(graph: Graph, operation: str, operands: Sequence[Operand]) -> Size | None:
    """Return the result as a size, if the operands are sizes and integers."""
    formulas = ["0"] if operation == "-" and len(operands) == 1 else []
    for operand in operands:
        is_small = isinstance(operand, int | np.integer) and abs(int(operand)) < _LARGEST_IN_SIZE
        if not (is_small or (isinstance(operand, Size) and operand._graph is graph)) or isinstance(operand, bool):
            return None
        formulas.append(str(operand))
    return Size(graph, _core.combine_sizes(formulas[0], operation, formulas[1])) if len(formulas) == 2 else None


def integers(axes: Axes) -> list[int]:
    several: Any = axes if isinstance(axes, Sequence) or np.ndim(axes) > 0 else [axes]  # type: ignore[arg-type]
    return [integer(axis, "an axis") for axis in several]


def integer(given: Any, what: str) -> int:  # noqa: ANN401
    if isinstance(given, bool | np.bool_) or not hasattr(given, "__index__"):
        raise TypeError(f"{what} must be an integer, not {given!r}")
    number = operator.index(given)
    if abs(number) >= 2**31:
        raise TypeError(f"{what} must be an integer of 32 bits, not {number}")
    return number


def to_formula(graph: Graph, size: SizeLike) -> str:
    if isinstance(size, str):
        return size
    if isinstance(size, Size):
        return size._formula
    if isinstance(size, Value):
        if (formula := graph.core.as_size(to_value(graph, size)._handle)) is None:
            graph.core.fail("a size or a position must be made of size names, integers and scalars of the data")
        return formula
    if isinstance(size, bool | np.bool_) or not hasattr(size, "__index__"):
        raise TypeError(f"a size or a position must be an integer or a formula, not {size!r}")
    return str(operator.index(size))


def to_formulas(graph: Graph, shape: ShapeLike) -> list[str]:
    is_several = isinstance(shape, list | tuple) or (isinstance(shape, np.ndarray) and shape.ndim > 0)
    sizes: Any = shape if is_several else [shape]
    return [to_formula(graph, size) for size in sizes]


def rearrange(method: str, v: Value, shape: ShapeLike) -> Value:
    return add(v._graph, v._kind, method, v._handle, to_formulas(v._graph, shape))


def subscript(v: Value, items: Sequence[Item]) -> Value:
    graph = v._graph
    spare = v.ndim - sum(item is not None and item is not ... for item in items)
    converted: list[object] = []
    axis = 0
    for item in items:
        if item is None or item is ...:
            converted.append(item)
            axis += 0 if item is None else spare
            continue
        if isinstance(item, slice):
            begin, end = (None if bound is None else to_formula(graph, bound) for bound in (item.start, item.stop))
            converted.append((begin, end, 1 if item.step is None else integer(item.step, "the step of a slice")))
        elif isinstance(item, str):
            converted.append(item)
        else:
            # Too many subscripts are for the library to report.
            converted.append(_position_or_index(graph, item, v.shape[axis] if 0 <= axis < v.ndim else None))
        axis += 1
    return add(graph, v._kind, "subscript", v._handle, converted)


def _position_or_index(graph: Graph, item: Operand, length: int | Size | None) -> str | int:
    if isinstance(item, Size):
        return item._formula
    if has_values(item):
        index = to_value(graph, item)
        _refuse_mask(index._kind)
        position = graph.core.as_size(index._handle)
        return index._handle if position is None else position
    positions, kind = read_constant(item)
    _refuse_mask(kind)
    if kind is Kind.REAL and positions.size > 0:
        raise TypeError("a constant subscript must be made of integers")
    if positions.ndim == 0:
        return str(int(positions))
    is_from_end = positions < 0
    if isinstance(length, int):
        if (outside := positions[(positions < -length) | (positions >= length)]).size > 0:
            graph.core.fail(f"element {int(outside[0])} is out of range for an axis of size {length}")
        return add_constant(graph, positions + is_from_end * length)
    if length is not None and is_from_end.any():
        return (length * is_from_end.astype(int) + positions)._handle
    return add_constant(graph, positions)


def _refuse_mask(kind: Kind) -> None:
    if kind is Kind.CONDITION:
        raise TypeError(
            "a condition cannot pick elements, since no size depends on values; use np.where(condition, v, 0), or "
            "np.flatnonzero for a constant mask"
        )
