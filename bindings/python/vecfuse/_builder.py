"""Makes a program from Python's operators and NumPy's functions, without text."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any, SupportsIndex

from vecfuse import _core
from vecfuse._constants import Kind
from vecfuse._operations import add, call_as_text, integer, rearrange, to_formula, to_formulas, to_value
from vecfuse._program import Graph, Program
from vecfuse._recurrences import ATOL, MAX_STEPS, RTOL, add_ode, add_scan
from vecfuse._value import Axes, Operand, ShapeLike, Size, SizeLike, Value


class Builder:
    """Makes a `Program`. `source` is what messages call it.

    A size is an integer, a name, a formula such as `"2 * N - 1"`, or a value made of those and scalars of the data.
    A shape is one size or a tuple of them.
    """

    def __init__(self, source: str = "<builder>") -> None:
        self._graph = Graph(_text(source, "source"))

    def data(self, name: str, shape: ShapeLike = ()) -> Value:
        """Declare real numbers that are fixed when data is bound."""
        return add(self._graph, Kind.REAL, "data", _text(name, "name"), to_formulas(self._graph, shape))

    def index(self, name: str, shape: ShapeLike, into: SizeLike, *, start: int = 0) -> Value:
        """Declare positions or labels that point into an axis of the size `into`, counting from 0 or from 1."""
        sizes = to_formulas(self._graph, shape), to_formula(self._graph, into)
        return add(self._graph, Kind.WHOLE, "index", _text(name, "name"), *sizes, integer(start, "'start'"))

    def param(
        self,
        name: str,
        shape: ShapeLike = (),
        *,
        lower: Operand | None = None,
        upper: Operand | None = None,
        constraint: str | None = None,
        by_columns: bool = False,
    ) -> Value:
        """Declare the next parameter of the flat vector, and return its constrained value.

        Bounds may depend on data and on earlier parameters. `constraint` is a name of the language, such as `simplex`.
        With `by_columns`, the flat vector goes through the last two axes as Stan's does through a matrix.
        """
        kind = None if constraint is None else _text(constraint, "constraint")
        with self._graph.atomic():
            bounds = [None if bound is None else self.constant(bound)._handle for bound in (lower, upper)]
            sizes = to_formulas(self._graph, shape)
            return add(self._graph, Kind.REAL, "param", _text(name, "name"), sizes, kind, *bounds, bool(by_columns))

    def constant(self, numbers: Operand) -> Value:
        """Return a number or an array as a value of this builder."""
        with self._graph.atomic():
            return to_value(self._graph, numbers)

    def size(self, size: SizeLike) -> Size:
        """Return a size as a value, which serves as a number, a size or a position."""
        return Size(self._graph, _core.simplify_size(to_formula(self._graph, size)))

    def arange(self, first: SizeLike, end: SizeLike | None = None, /) -> Value:
        """Return the whole numbers from 0 up to but without `first`, or else from `first` up to `end`."""
        if end is None:
            return add(self._graph, Kind.WHOLE, "arange", to_formula(self._graph, first))
        with self._graph.atomic():
            return self.size(first) + self.arange(self.size(end) - self.size(first))

    def zeros(self, shape: ShapeLike) -> Value:
        with self._graph.atomic():
            return rearrange("broadcast_to", self.constant(0.0), shape)

    def ones(self, shape: ShapeLike) -> Value:
        with self._graph.atomic():
            return rearrange("broadcast_to", self.constant(1.0), shape)

    def eye(self, size: SizeLike) -> Value:
        """Return the identity matrix."""
        return self.call("eye", self.size(size))

    def call(self, name: str, *operands: Operand, axis: Axes = None, keepdims: bool = False) -> Value:
        """Call any function or operator of the language by its name in text, such as `normal_lpdf` or `^`."""
        return call_as_text(self._graph, _text(name, "name"), operands, axis, keepdims)

    def scan(self, step: Callable[..., Operand], initial: Operand, sequences: Operand, axis: SupportsIndex = 0) -> Any:  # noqa: ANN401
        """Do what `vecfuse.scan` does, even if all the operands are plain numbers and arrays."""
        return add_scan(self._graph, step, initial, sequences, axis)

    def ode(
        self,
        rate: Callable[[Value, Value], Operand],
        y0: Operand,
        t0: Operand,
        times: Operand,
        *,
        rtol: float = RTOL,
        atol: float = ATOL,
        max_steps: SupportsIndex = MAX_STEPS,
    ) -> Value:
        """Do what `vecfuse.ode` does, even if all the operands are plain numbers and arrays."""
        return add_ode(self._graph, rate, (y0, t0, times), rtol, atol, max_steps)

    def output(self, name: str, value: Operand) -> None:
        """Make a value a result of the program. The first is the objective."""
        with self._graph.atomic():
            self._graph.step("output", _text(name, "name"), self.constant(value)._handle)

    def label(self, label: str) -> AbstractContextManager[object]:
        """Set what messages call the operations made from now on. In a `with`, the label ends with the block."""
        restorer = ExitStack()
        restorer.callback(self._set_label, self._graph.label)
        self._set_label(_text(label, "label"))
        return restorer

    def locate(self, line: int, column: int = 1) -> None:
        """Set where in the source the operations made from now on stand, for messages. Both count from 1."""
        self._graph.step("locate", integer(line, "'line'"), integer(column, "'column'"))

    def build(self) -> Program:
        """Return the program as it stands. The builder can go on."""
        return self._graph.build()

    def _set_label(self, label: str) -> None:
        self._graph.step("label", label)
        self._graph.label = label


def _text(given: object, what: str) -> str:
    if not isinstance(given, str):
        raise TypeError(f"'{what}' must be a str, not {type(given).__name__}")
    return str(given)
