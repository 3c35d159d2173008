"""The values of a builder. Their operators and methods are those of an ndarray, and go to NumPy's rules in `_numpy`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from types import EllipsisType
from typing import Any, NoReturn, SupportsIndex, TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from vecfuse import _core
from vecfuse._constants import Kind
from vecfuse._program import Graph, plain_size

Operand: TypeAlias = Union["Value", ArrayLike, Sequence["Operand"]]
SizeLike: TypeAlias = Union[SupportsIndex, str, "Value"]
ShapeLike: TypeAlias = SizeLike | Sequence[SizeLike]
Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
Item: TypeAlias = Operand | slice | EllipsisType | None


def _run(name: str, *arguments: object, **options: object) -> Value:
    graph = next(argument._graph for argument in arguments if isinstance(argument, Value))
    return _run_in(graph, name, *arguments, **options)


def _run_in(graph: Graph, name: str, *arguments: object, **options: object) -> Value:
    # The rules make values, so they import this module.
    from vecfuse import _numpy

    with graph.atomic():
        result: Value = _numpy.RULES[name](*arguments, **options)
    return result


class Value:
    """A scalar or an array in a program under construction. It keeps its builder's graph alive."""

    # pandas then leaves `series * value` to this class.
    __pandas_priority__ = 10_000

    def __init__(self, graph: Graph, make: Callable[[], int], kind: Kind) -> None:
        self._graph = graph
        self._make = make
        self._kind = kind

    @property
    def _handle(self) -> int:
        """A size adds a node whenever it is used as a number. It keeps none, since a failed call takes its back."""
        return self._make()

    @cached_property
    def _formulas(self) -> list[str]:
        return self._graph.core.shape(self._handle)

    @property
    def shape(self) -> tuple[int | Size, ...]:
        """The size of each axis, which is an integer unless it depends on the data."""
        return tuple(size_of(self._graph, formula) for formula in self._formulas)

    @property
    def ndim(self) -> int:
        return len(self._formulas)

    @property
    def size(self) -> int | Size:
        """The number of elements."""
        return product_of(self._graph, self._formulas)

    @property
    def T(self) -> Value:  # noqa: N802
        return _run("transpose", self)

    def __getitem__(self, items: Item | tuple[Item, ...]) -> Value:
        return _run("getitem", self, items if isinstance(items, tuple) else (items,))

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a scalar has no length")
        if not isinstance(length := self.shape[0], int):
            raise TypeError(f"the length {length} is not known until data is bound; use shape[0], or whole arrays")
        return length

    def __iter__(self) -> Iterator[Value]:
        return (self[k] for k in range(len(self)))

    def __neg__(self) -> Value:
        return _run("negative", self)

    def __pos__(self) -> Value:
        return _run("positive", self)

    def __abs__(self) -> Value:
        return _run("absolute", self)

    def __invert__(self) -> Value:
        return _run("invert", self)

    def __add__(self, other: Operand) -> Value:
        return _run("add", self, other)

    def __radd__(self, other: Operand) -> Value:
        return _run("add", other, self)

    def __sub__(self, other: Operand) -> Value:
        return _run("subtract", self, other)

    def __rsub__(self, other: Operand) -> Value:
        return _run("subtract", other, self)

    def __mul__(self, other: Operand) -> Value:
        return _run("multiply", self, other)

    def __rmul__(self, other: Operand) -> Value:
        return _run("multiply", other, self)

    def __truediv__(self, other: Operand) -> Value:
        return _run("divide", self, other)

    def __rtruediv__(self, other: Operand) -> Value:
        return _run("divide", other, self)

    def __floordiv__(self, other: Operand) -> Value:
        return _run("floor_divide", self, other)

    def __rfloordiv__(self, other: Operand) -> Value:
        return _run("floor_divide", other, self)

    def __mod__(self, other: Operand) -> Value:
        return _run("remainder", self, other)

    def __rmod__(self, other: Operand) -> Value:
        return _run("remainder", other, self)

    def __pow__(self, other: Operand) -> Value:
        return _run("power", self, other)

    def __rpow__(self, other: Operand) -> Value:
        return _run("power", other, self)

    def __matmul__(self, other: Operand) -> Value:
        return _run("matmul", self, other)

    def __rmatmul__(self, other: Operand) -> Value:
        return _run("matmul", other, self)

    def __and__(self, other: Operand) -> Value:
        return _run("bitwise_and", self, other)

    def __rand__(self, other: Operand) -> Value:
        return _run("bitwise_and", other, self)

    def __or__(self, other: Operand) -> Value:
        return _run("bitwise_or", self, other)

    def __ror__(self, other: Operand) -> Value:
        return _run("bitwise_or", other, self)

    def __xor__(self, other: Operand) -> Value:
        return _run("bitwise_xor", self, other)

    def __rxor__(self, other: Operand) -> Value:
        return _run("bitwise_xor", other, self)

    def __lt__(self, other: Operand) -> Value:
        return _run("less", self, other)

    def __le__(self, other: Operand) -> Value:
        return _run("less_equal", self, other)

    def __gt__(self, other: Operand) -> Value:
        return _run("greater", self, other)

    def __ge__(self, other: Operand) -> Value:
        return _run("greater_equal", self, other)

    def __eq__(self, other: object) -> Value:  # type: ignore[override]
        return self._compare("equal", other)

    def __ne__(self, other: object) -> Value:  # type: ignore[override]
        return self._compare("not_equal", other)

    def _compare(self, rule: str, other: object) -> Value:
        # Libraries test their arguments against these.
        if other is None or isinstance(other, type):
            return NotImplemented  # type: ignore[no-any-return]
        return _run(rule, self, other)

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        return _run("sum", self, axis, keepdims=keepdims)

    def prod(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        return _run("prod", self, axis, keepdims=keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        return _run("mean", self, axis, keepdims=keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        return _run("max", self, axis, keepdims=keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        return _run("min", self, axis, keepdims=keepdims)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        return _run("any", self, axis, keepdims=keepdims)

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        return _run("all", self, axis, keepdims=keepdims)

    def var(self, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Value:
        return _run("var", self, axis, ddof=ddof, keepdims=keepdims)

    def std(self, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Value:
        return _run("std", self, axis, ddof=ddof, keepdims=keepdims)

    def cumsum(self, axis: SupportsIndex | None = None) -> Value:
        return _run("cumsum", self, axis)

    def dot(self, other: Operand) -> Value:
        return _run("dot", self, other)

    def clip(self, min: Operand | None = None, max: Operand | None = None) -> Value:  # noqa: A002
        return _run("clip", self, min, max)

    def take(self, indices: Operand, axis: SupportsIndex | None = None) -> Value:
        return _run("take", self, indices, axis)

    def reshape(self, shape: ShapeLike, /, *more: SizeLike) -> Value:
        return _run("reshape", self, (shape, *more) if more else shape)

    def transpose(self, axes: Axes = None, /, *more: SupportsIndex) -> Value:
        return _run("transpose", self, (axes, *more) if more else axes)

    def swapaxes(self, axis1: SupportsIndex, axis2: SupportsIndex) -> Value:
        return _run("swapaxes", self, axis1, axis2)

    def squeeze(self, axis: Axes = None) -> Value:
        return _run("squeeze", self, axis)

    def ravel(self) -> Value:
        return _run("ravel", self)

    flatten = ravel

    def astype(self, dtype: DTypeLike) -> Value:
        """Return the value as `float`, `int` or `bool`. It is still computed in doubles."""
        return _run("astype", self, dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: object, **options: object) -> Value:
        return _run_in(self._graph, "__array_ufunc__", ufunc, method, operands, options)

    def __array_function__(self, function: Any, _types: object, arguments: Any, options: Any) -> Any:  # noqa: ANN401
        return _run_in(self._graph, "__array_function__", function, arguments, options)

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError(
            "a builder's value has no numbers yet, so it cannot become an ndarray; join values with np.stack, "
            "subscript an ndarray as builder.constant(array)[value], and find other functions in vecfuse.functions"
        )

    def __bool__(self) -> bool:
        raise TypeError("a builder's value is neither true nor false yet; use np.where, '&', '|', '~' or np.maximum")

    def __float__(self) -> float:
        raise TypeError("a builder's value has no number yet; use NumPy's functions, or those of vecfuse.functions")

    def __setitem__(self, items: object, value: object) -> NoReturn:
        raise TypeError("a builder's value cannot be changed; make a new one with np.where or np.concatenate")

    def __repr__(self) -> str:
        return f"<vecfuse.Value of shape [{', '.join(self._formulas)}]>"


class Size(Value):
    """A formula of size names, which is also a scalar value.

    With integers and other sizes, `+`, `-`, `*`, `//` and `%` give a size again. The result of `==` or `!=` is a
    condition as usual, but can be tested too: it then compares the formulas, so that shapes can be compared.
    """

    def __init__(self, graph: Graph, formula: str) -> None:
        super().__init__(graph, lambda: graph.step("count", formula), Kind.WHOLE)
        self._formula = formula
        self._formulas = []

    def _compare(self, rule: str, other: object) -> Value:
        if not isinstance(other, str | int | np.integer | Size):
            return super()._compare(rule, other)
        size = Size(self._graph, _core.simplify_size(other)) if isinstance(other, str) else other
        truth = (self._formula == str(size)) == (rule == "equal")
        return _ComparedSizes(self._graph, lambda: _run(rule, self, size)._handle, truth)

    def __hash__(self) -> int:
        return hash(plain_size(self._formula))

    def __repr__(self) -> str:
        return self._formula


class _ComparedSizes(Value):
    def __init__(self, graph: Graph, make: Callable[[], int], truth: bool) -> None:
        super().__init__(graph, make, Kind.CONDITION)
        self._truth = truth
        self._formulas = []

    def __bool__(self) -> bool:
        return self._truth

    def __repr__(self) -> str:
        return repr(self._truth)


def size_of(graph: Graph, formula: str) -> int | Size:
    size = plain_size(formula)
    return size if isinstance(size, int) else Size(graph, size)


def product_of(graph: Graph, formulas: Sequence[str]) -> int | Size:
    product = "1"
    for formula in formulas:
        product = _core.combine_sizes(product, "*", formula)
    return size_of(graph, product)
