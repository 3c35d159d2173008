"""Puts numbers and NumPy arrays into a program under construction."""

import enum

import numpy as np

from vecfuse._arrays import Doubles, numbers_or_defect
from vecfuse._program import Graph

# Each number becomes a node of the program.
MOST_NUMBERS = 10_000


class Kind(enum.IntEnum):
    """The dtype that NumPy would give a value. All are doubles here, but some operators' meaning depends on it."""

    CONDITION = 0
    WHOLE = 1
    REAL = 2


def read_constant(given: object) -> tuple[Doubles, Kind]:
    if isinstance(given, np.matrix):
        raise TypeError("np.matrix gives '*' another meaning; convert it with np.asarray")
    if isinstance(given, str):
        raise TypeError(f"an operand cannot be the text {given!r}; Builder.size makes a value of a size name")
    numbers = numbers_or_defect("operand", given)
    if isinstance(numbers, str):
        raise TypeError(f"an operand {numbers}")
    kinds = {"b": Kind.CONDITION, "i": Kind.WHOLE, "u": Kind.WHOLE}
    return numbers, kinds.get(np.asarray(given).dtype.kind, Kind.REAL)


def add_constant(graph: Graph, numbers: Doubles) -> int:
    distinct = _without_repeats(numbers) if numbers.size > 0 else np.zeros(())
    if distinct.size > MOST_NUMBERS:
        raise TypeError(
            f"a constant array can have {MOST_NUMBERS} numbers, but this has the shape {numbers.shape}; "
            "declare it with Builder.data or Builder.index, and give it to bind"
        )
    shape: tuple[int, ...] = ()
    if distinct.size == 1:
        handle: int = graph.step("constant", distinct.item())
    else:
        handle, shape = graph.step("constants", distinct.ravel().tolist()), distinct.shape
    if len(shape) > 1:
        handle = graph.step("reshape", handle, list(map(str, shape)))
    if shape != numbers.shape:
        handle = graph.step("broadcast_to", handle, list(map(str, numbers.shape)))
    return handle


def _without_repeats(numbers: Doubles) -> Doubles:
    """Return the smallest array that broadcasts to this one, bit for bit."""
    bits = numbers.view(np.int64)
    for axis in range(bits.ndim):
        first = bits.take([0], axis)
        if (bits == first).all():
            bits = first
    return bits.view(np.float64)
