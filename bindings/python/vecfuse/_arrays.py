"""Makes arrays of doubles from what users hold, and refuses what NumPy alone would misread."""

import re
import reprlib
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vecfuse._errors import UsageError

Doubles: TypeAlias = NDArray[np.float64]
Position: TypeAlias = tuple[int, ...]

MOST_AXES = 8
_NUMBER_KINDS = "biuf"
_PLAIN_NUMBERS = {bool, int, float, np.int64, np.float64}
# By name, so that pandas need not be imported.
_MISSING_TYPES = {"NoneType", "NAType", "NaTType", "MaskedConstant"}
_MISSING = "a missing value"
# As CmdStan's JSON has them.
_NOT_FINITE = re.compile(r"[+-]?(nan|inf|infinity)", re.IGNORECASE | re.ASCII)


class _DefectError(Exception):
    """Why a value cannot be read as numbers, in words that follow its name."""


class _Reader:
    """Reads one named value. A `Position` says which part of it a method was given."""

    def __init__(self, name: str) -> None:
        self._name = name

    def read(self, value: object, at: Position = ()) -> Doubles:
        if isinstance(value, list | tuple | range):
            return self._sequence(value, at)
        if isinstance(value, np.ndarray | memoryview):
            return self._array(np.asanyarray(value), at)
        if np.isscalar(value) or type(value).__name__ in _MISSING_TYPES:
            return np.array(self._number(value, at))
        # Columns of pandas, Polars and Arrow give NaN for a missing value, so there a NaN cannot be trusted.
        numbers = self._array(np.asanyarray(value), at)
        self._refuse_missing(np.isnan(numbers), at)
        return numbers

    def _sequence(self, items: list[Any] | tuple[Any, ...] | range, at: Position) -> Doubles:
        if len(at) == MOST_AXES:
            raise _DefectError(f"has more than {MOST_AXES} axes")
        if set(map(type, items)) <= _PLAIN_NUMBERS:
            return self._array(np.array(items), at)
        rows = [self.read(item, (*at, i)) for i, item in enumerate(items)]
        for i, row in enumerate(rows):
            if row.shape != rows[0].shape:
                odd, first = self._place((*at, i)), self._place((*at, 0))
                raise _DefectError(f"is ragged: {odd} {_extent(row)}, but {first} {_extent(rows[0])}")
        return np.array(rows)

    def _array(self, array: NDArray[Any], at: Position) -> Doubles:
        if isinstance(array, np.ma.MaskedArray) and array.dtype.names is None:
            self._refuse_missing(np.ma.getmaskarray(array), at)
        array = np.asarray(array)
        if array.dtype.kind in _NUMBER_KINDS:
            return np.array(array, dtype=np.float64, order="C")
        numbers = np.empty(array.shape)
        for index, item in np.ndenumerate(array):
            numbers[index] = self._number(item, at + index)
        return numbers

    def _number(self, item: object, at: Position) -> float:
        if type(item).__name__ in _MISSING_TYPES:
            raise self._defect(_MISSING, at)
        if isinstance(item, str):
            if _NOT_FINITE.fullmatch(item):
                return float(item)
            raise self._defect(f"the text {reprlib.repr(str(item))}", at)
        # NumPy counts a duration among the integers.
        if not isinstance(item, Real | Decimal | np.bool_) or isinstance(item, np.timedelta64):
            raise self._defect(f"a value of type {type(item).__name__}", at)
        try:
            return float(item)
        except (OverflowError, ValueError):
            raise self._defect("a value that no double can hold", at) from None

    def _refuse_missing(self, is_missing: NDArray[np.bool_], at: Position) -> None:
        if is_missing.any():
            raise self._defect(_MISSING, at + tuple(np.argwhere(is_missing)[0]))

    def _defect(self, what: str, at: Position) -> _DefectError:
        return _DefectError(f"has {what} at {self._place(at)}" if at else f"is {what}, not a number")

    def _place(self, at: Position) -> str:
        return f"{self._name}[{', '.join(map(str, at))}]"


def _extent(array: Doubles) -> str:
    if array.ndim == 0:
        return "is a number"
    return f"has length {len(array)}" if array.ndim == 1 else f"has shape {array.shape}"


def is_missing(item: object) -> bool:
    """Return whether an item among labels stands for none."""
    return type(item).__name__ in _MISSING_TYPES or (isinstance(item, float | np.floating) and bool(item != item))


def numbers_or_defect(name: str, value: object) -> Doubles | str:
    """Return a copy of a value, or else its defect, which is an error only if the program uses it."""
    try:
        return _Reader(name).read(value)
    except _DefectError as defect:
        return str(defect)


def argument(name: str, value: object) -> Doubles:
    """Return a copy of a call's argument."""
    try:
        return _Reader(name).read(value)
    except _DefectError as defect:
        raise UsageError(f"'{name}' {defect}") from None


def vector(name: str, value: object) -> Doubles:
    """Return a call's argument as a vector. A number is a vector of one."""
    numbers = argument(name, value)
    if numbers.ndim > 1:
        raise UsageError(f"'{name}' must be a vector, but has shape {numbers.shape}")
    return numbers.reshape(-1)


def shaped(name: str, value: object, shape: list[int]) -> Doubles:
    """Return a call's argument, which must have just this shape. Nested lists can show it only up to a length of 0."""
    numbers = argument(name, value)
    if numbers.shape != tuple(shape[: numbers.ndim] if numbers.size == 0 else shape):
        raise UsageError(f"'{name}' has shape {numbers.shape}, but needs {tuple(shape)}")
    return numbers
