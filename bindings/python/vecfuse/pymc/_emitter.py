"""A builder that takes NumPy arrays of any size, and keeps them as the data of its program."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import vecfuse
from vecfuse import Value

Array: TypeAlias = NDArray[Any]
# An array is known while the model is imported, and a value is left for the program to compute.
Tensor: TypeAlias = Value | Array
Shape: TypeAlias = tuple[int, ...]

# So few numbers are written into the code, where the compiler can fold them.
_MOST_LITERALS = 8


class UntranslatableError(Exception):
    """An op has no counterpart, or none for these operands."""


def shape_of(tensor: Tensor) -> Shape:
    """Return the sizes, which in an imported model are all integers."""
    return tuple(np.shape(tensor)) if not isinstance(tensor, Value) else tensor.shape  # type: ignore[return-value]


def is_known(*tensors: object) -> bool:
    return not any(isinstance(tensor, Value) for tensor in tensors)


def move_axes(tensor: Tensor, source: int | Sequence[int], destination: int | Sequence[int]) -> Value:
    """Return a tensor of the same kind, which type checkers may take for a value."""
    return np.moveaxis(tensor, source, destination)  # type: ignore[type-var, return-value]


def along(axis: int, item: Any) -> tuple[Any, ...]:  # noqa: ANN401
    return (*[slice(None)] * axis, item)


class Emitter:
    def __init__(self, source: str) -> None:
        self.builder = vecfuse.Builder(source)
        self._data: dict[str, Array] = {}
        self._names: set[str] = set()
        self._inputs: dict[tuple[object, ...], Value] = {}
        # By the identity of a joined value: that value, which so stays alive, its axis and its parts.
        self._joins: dict[int, tuple[Value, int, Sequence[Tensor]]] = {}
        self._stem = "data"

    @contextmanager
    def variable(self, name: str) -> Iterator[None]:
        """Name the operations and the data of a block after a variable of the model."""
        self._stem = f"data of {name}"
        with self.builder.label(name):
            yield

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Forget the inputs of a block that fails, as the builder does those in the body of a scan."""
        data, inputs = self._data.copy(), self._inputs.copy()
        try:
            yield
        except BaseException:
            self._data, self._inputs = data, inputs
            raise

    def bind(self, **options: Any) -> vecfuse.Model:  # noqa: ANN401
        return vecfuse.compile(self.builder.build(), **options).bind(self._data)

    def parameter(self, name: str, shape: Shape) -> Value:
        self._names.add(name)
        return self.builder.param(name, shape)

    def call(self, name: str, *operands: Tensor | float) -> Value:
        """Call a function that works element by element."""
        result = self.builder.call(name, *map(self.operand, operands))
        return self.stretch(result, np.broadcast_shapes(*(shape_of(each) for each in operands)))  # type: ignore[arg-type]

    def stretch(self, value: Value, shape: Shape) -> Value:
        return value if value.shape == shape else self.builder.call("broadcast_to", value, shape)

    def value(self, tensor: Tensor) -> Value:
        return self.stretch(self.operand(tensor), shape_of(tensor))

    def operand(self, tensor: Tensor | float) -> Value:
        """Return a value that broadcasts to the tensor, without its repeats, so that work on those is done once."""
        if isinstance(tensor, Value):
            return tensor
        if np.iscomplexobj(tensor):
            raise UntranslatableError
        numbers = np.asarray(_without_repeats(np.asarray(tensor)), float)
        if numbers.size <= _MOST_LITERALS:
            return self.builder.constant(numbers.item() if numbers.size == 1 else numbers)
        return self._input(numbers, None)

    def index(self, positions: Array, into: int) -> Value:
        """Return positions, which may count from the end, for a gather or a scatter."""
        if positions.size > 0 and not -into <= positions.min() <= positions.max() < into:
            outside = positions[(positions < -into) | (positions >= into)][0]
            raise IndexError(f"index {outside} is out of bounds for an axis with size {into}")
        return self._input(np.where(positions < 0, positions + into, positions).astype(np.int64), into)

    def join(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        parts = [part for part in parts if shape_of(part)[axis] > 0] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        if is_known(*parts):
            return np.concatenate(parts, axis)
        joined = self.builder.call("concat", *map(self.value, parts), axis=axis)
        self._joins[id(joined)] = joined, axis, parts
        return joined

    def section(self, tensor: Tensor, axis: int, start: int, stop: int) -> Tensor:
        """Return a slice. That of a join is taken from its parts, so that the whole may never be needed."""
        if (start, stop) == (0, shape_of(tensor)[axis]):
            return tensor
        if start >= stop:
            return np.empty([0 if k == axis else size for k, size in enumerate(shape_of(tensor))])
        _, joined_along, parts = self._joins.get(id(tensor), (None, None, ()))
        if joined_along != axis:
            return tensor[along(axis, slice(start, stop))]
        ends = list(itertools.accumulate(shape_of(part)[axis] for part in parts))
        sections = [
            self.section(part, axis, max(start, begin) - begin, min(stop, end) - begin)
            for part, begin, end in zip(parts, [0, *ends], ends, strict=False)
            if begin < stop and start < end
        ]
        return self.join(sections, axis)

    def _input(self, array: Array, into: int | None) -> Value:
        """Equal arrays become one input, which lets the compiler sort or merge the rows that they describe."""
        plain = np.ascontiguousarray(array.squeeze()) if array.size > 1 else array.reshape(-1)
        key = plain.shape, into, plain.tobytes()
        if key not in self._inputs:
            names = (f"{self._stem} {number}" for number in itertools.count(1))
            name = next(name for name in names if name not in self._names)
            self._names.add(name)
            self._data[name] = plain
            self._inputs[key] = (
                self.builder.data(name, plain.shape) if into is None else self.builder.index(name, plain.shape, into)
            )
        declared = self._inputs[key]
        if array.size == 1:
            return declared.reshape(array.shape)
        return (
            declared if array.ndim == plain.ndim else declared[tuple(None if n == 1 else np.s_[:] for n in array.shape)]
        )


def _without_repeats(array: Array) -> Array:
    for axis in range(array.ndim):
        first = array[along(axis, slice(1))]
        # The last is compared first, since that settles most data at no cost.
        if all(_is_same(first, others) for others in (array[along(axis, slice(-1, None))], array)):
            array = first
    return array


def _is_same(a: Array, b: Array) -> bool:
    return bool(((a == b) & (np.signbit(a) == np.signbit(b))).all())
