"""Python functions that programs call, and the adapters between their signatures and the library's lists of arrays."""

import copyreg
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from vecfuse import _core
from vecfuse._arrays import Doubles, numbers_or_defect
from vecfuse._errors import UnavailableError, UsageError
from vecfuse._operations import call_host, graph_of, to_formulas
from vecfuse._program import Graph
from vecfuse._value import Operand, ShapeLike, Value, size_of

Rule: TypeAlias = Callable[..., object]
_Arrays: TypeAlias = list[Doubles]
# None stands for an array that nothing reads.
_Places: TypeAlias = list[Doubles | None]


@dataclass(frozen=True, repr=False)
class HostFunction:
    """What `register_function` returns. Call it on a builder's values."""

    _registration: _core.Registration

    @property
    def name(self) -> str:
        return self._registration.name

    def __call__(self, *operands: Operand) -> Value:
        return call_host(graph_of(operands), self._registration, operands)

    def __repr__(self) -> str:
        return f"<vecfuse.HostFunction {self.name}>"


def register_function(
    name: str,
    value: Rule,
    *,
    vjp: Rule | None = None,
    jvp: Rule | None = None,
    hvp: Rule | None = None,
    shape: Callable[..., ShapeLike] | ShapeLike | None = None,
    arity: int | None = None,
) -> HostFunction:
    """Let text and builders call `y = value(*x)` by a name, in place of any function that was registered by it.

    `vjp(cotangent, y, *x)` returns the adjoints of the arguments, `jvp(tangents, y, *x)` the derivative of `y`, and
    `hvp(cotangent, tangents, y, *x)` the derivative of the adjoints. With several arguments, the tangents and the
    adjoints are tuples. A mode is refused if it needs a rule that is missing.

    `shape` is that of `y`, or a function of the arguments' shapes that returns it. Without it, the arguments are
    broadcast to one shape, which `y` has too. `arity` is by default the number of arguments that `value` requires.
    """
    if not isinstance(name, str):
        raise UsageError(f"'name' must be a str, not {type(name).__name__}")
    for what, rule in ("value", value), ("vjp", vjp), ("jvp", jvp), ("hvp", hvp):
        if not callable(rule) and (rule is not None or what == "value"):
            raise UsageError(f"'{what}' must be a function, not {rule!r}")
    if arity is not None and not (isinstance(arity, Integral) and 1 <= arity < 2**31):
        raise UsageError(f"'arity' must be a whole number from 1, not {arity!r}")
    _core.register_function(
        name,
        _arity_of(value) if arity is None else int(arity),
        None if shape is None else _adapt_shape(shape),
        _adapt_value(value),
        None if vjp is None else _adapt_vjp(vjp),
        None if jvp is None else _adapt_jvp(jvp),
        None if hvp is None else _adapt_hvp(hvp),
    )
    return HostFunction(registered(name))


def unregister_function(name: str) -> bool:
    """Free a name, and return whether it had a function. Programs that were made with that one keep it."""
    return _core.unregister_function(name)


# Stored pickles hold the name of this function.
def registered(name: str) -> _core.Registration:
    if (registration := _core.find_registration(name)) is None:
        raise UnavailableError(f"this needs the host function '{name}'; call vecfuse.register_function for it first")
    return registration


def _arity_of(value: Rule) -> int:
    if isinstance(value, np.ufunc):
        return value.nin
    try:
        parameters = list(inspect.signature(value).parameters.values())
    except ValueError:
        parameters = []
    required = [
        each
        for each in parameters
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) and each.default is each.empty
    ]
    if not required or any(each.kind is each.VAR_POSITIONAL for each in parameters):
        raise UsageError(f"the signature of {value!r} does not tell how many arguments it takes; give 'arity'")
    return len(required)


def _adapt_shape(rule: Callable[..., ShapeLike] | ShapeLike) -> Callable[[list[list[str]]], list[str]]:
    def adapter(shapes: list[list[str]]) -> list[str]:
        graph = Graph("<shape rule>")  # Only for the arithmetic of sizes.
        given = (tuple(size_of(graph, formula) for formula in shape) for shape in shapes)
        return to_formulas(graph, rule(*given) if callable(rule) else rule)

    return adapter


def _adapt_value(rule: Rule) -> Callable[..., None]:
    def adapter(x: _Arrays, y: _Arrays) -> None:
        _write(y[0], rule(*_plain(x)), "its result")

    return adapter


def _adapt_vjp(rule: Rule) -> Callable[..., None]:
    def adapter(x: _Arrays, y: _Arrays, cotangent: _Arrays, adjoints: _Places) -> None:
        _write_by_argument(adjoints, rule(_packed(cotangent), _packed(y), *_plain(x)))

    return adapter


def _adapt_jvp(rule: Rule) -> Callable[..., None]:
    def adapter(x: _Arrays, y: _Arrays, tangents: _Arrays, slope: _Arrays) -> None:
        _write(slope[0], rule(_packed(tangents), _packed(y), *_plain(x)), "its result")

    return adapter


def _adapt_hvp(rule: Rule) -> Callable[..., None]:
    def adapter(x: _Arrays, y: _Arrays, cotangent: _Arrays, tangents: _Arrays, products: _Places) -> None:
        _write_by_argument(products, rule(_packed(cotangent), _packed(tangents), _packed(y), *_plain(x)))

    return adapter


def _plain(arrays: _Arrays) -> tuple[Any, ...]:
    """A scalar becomes an `np.float64`, which gives NaN where a `float` would raise or turn complex."""
    return tuple(array if array.ndim > 0 else array[()] for array in arrays)


def _packed(arrays: _Arrays) -> object:
    return _plain(arrays)[0] if len(arrays) == 1 else _plain(arrays)


def _write(place: Doubles, given: object, what: str) -> None:
    numbers = given if isinstance(given, float) else numbers_or_defect("result", given)
    if isinstance(numbers, str):
        raise TypeError(f"{what} {'is None' if given is None else numbers}")
    # Broadcasting would hide a missing shape rule, or a missing sum.
    if np.shape(numbers) != place.shape:
        raise ValueError(f"{what} has shape {np.shape(numbers)}, but needs {place.shape}")
    place[...] = numbers


def _write_by_argument(places: _Places, given: object) -> None:
    is_whole = isinstance(given, tuple | list) and len(given) == len(places)
    if len(places) > 1 and not is_whole:
        raise TypeError(f"it must return a tuple with an entry for each of the {len(places)} arguments")
    # A list of one number is an array.
    entries: Any = given if len(places) > 1 or (is_whole and isinstance(given, tuple)) else [given]
    for number, (place, entry) in enumerate(zip(places, entries, strict=True), 1):
        if place is not None:
            _write(place, entry, f"its result for argument {number}")


copyreg.pickle(_core.Registration, lambda registration: (registered, (registration.name,)))
os.register_at_fork(
    before=_core.before_fork, after_in_parent=_core.after_fork_in_parent, after_in_child=_core.after_fork_in_child
)
