"""Loops that carry a state, and differential equations."""

import operator
from collections.abc import Callable
from numbers import Real
from typing import Any, SupportsIndex

from vecfuse._constants import Kind
from vecfuse._operations import graph_of, has_values, integer, to_value
from vecfuse._program import Graph
from vecfuse._value import Operand, Value

# Those of the library's `OdeOptions`.
RTOL = 1e-8
ATOL = 1e-10
MAX_STEPS = 100_000


def scan(step: Callable[..., Operand], initial: Operand, sequences: Operand, axis: SupportsIndex = 0) -> Any:  # noqa: ANN401
    """Run `step(*states, *rows)` for each position along an axis of the sequences, and return its results at all.

    `initial` and `sequences` are each one operand or a tuple of them. The step returns the next state, or a tuple of
    the next states and then any further results, and `scan` returns the same with the axis added. The step is called
    once, with values that stand for any row, and may use any other value of the builder.
    """
    return add_scan(_graph_for("scan", initial, sequences), step, initial, sequences, axis)


def ode(
    rate: Callable[[Value, Value], Operand],
    y0: Operand,
    t0: Operand,
    times: Operand,
    *,
    rtol: float = RTOL,
    atol: float = ATOL,
    max_steps: SupportsIndex = MAX_STEPS,
) -> Value:
    """Solve `dy/dt = rate(t, y)` from `y0` at `t0`, and return `y` at each of the times, along a new first axis.

    Each step's estimated error is at most `atol + rtol * abs(y)`. If one of the times takes more than `max_steps` from
    the one before, the result is NaN from there on. `rate` is called once, and may use any other value of the builder.
    """
    return add_ode(_graph_for("ode", y0, t0, times), rate, (y0, t0, times), rtol, atol, max_steps)


def add_scan(
    graph: Graph, step: Callable[..., Operand], initial: Operand, sequences: Operand, axis: SupportsIndex
) -> Value | tuple[Value, ...]:
    kinds: list[Kind] = []
    gives_tuple = False

    def write_step(handles: list[int]) -> list[int]:
        nonlocal gives_tuple
        # A state that starts as a whole number need not stay one.
        given = [Kind.REAL] * len(starts) + [each._kind for each in wholes]
        returned = _result_of("the step of scan", step(*_values(graph, handles, given)))
        gives_tuple = isinstance(returned, tuple)
        results = _several(graph, returned)
        kinds.extend(Kind.REAL if k < len(starts) else each._kind for k, each in enumerate(results))
        return _handles(results)

    with graph.atomic():
        starts, wholes = _several(graph, initial), _several(graph, sequences)
        if not wholes:
            graph.core.fail("scan needs a sequence to go through; to count the steps, give it Builder.arange(T)")
        made = graph.nest("scan", _handles(starts), _handles(wholes), integer(axis, "an axis"), function=write_step)
        histories = _values(graph, made, kinds)
    return tuple(histories) if gives_tuple else histories[0]


def add_ode(
    graph: Graph,
    rate: Callable[[Value, Value], Operand],
    operands: tuple[Operand, Operand, Operand],
    rtol: float,
    atol: float,
    max_steps: SupportsIndex,
) -> Value:
    def write_rate(handles: list[int]) -> list[int]:
        time, state = _values(graph, handles, [Kind.REAL] * 2)
        return [to_value(graph, _result_of("the rate of ode", rate(time, state)))._handle]

    for name, tolerance in ("rtol", rtol), ("atol", atol):
        if not isinstance(tolerance, Real):
            raise TypeError(f"'{name}' must be a number, not {tolerance!r}")
    if not hasattr(max_steps, "__index__"):
        raise TypeError(f"'max_steps' must be an integer, not {max_steps!r}")
    options = float(rtol), float(atol), max(-(2**53), min(operator.index(max_steps), 2**53))
    with graph.atomic():
        made = graph.nest("ode", *_handles(_several(graph, operands)), *options, function=write_rate)
        return _values(graph, made, [Kind.REAL])[0]


def _graph_for(name: str, *operands: Operand) -> Graph:
    if not has_values(operands):
        raise TypeError(f"no operand of {name} comes from a builder; for plain numbers and arrays, call Builder.{name}")
    return graph_of(operands)


def _result_of(what: str, returned: Operand | None) -> Operand:
    if returned is None:
        raise TypeError(f"{what} returns nothing")
    return returned


def _several(graph: Graph, operands: Operand) -> list[Value]:
    """A list is one array here, as it is everywhere."""
    return [to_value(graph, each) for each in (operands if isinstance(operands, tuple) else [operands])]


def _handles(values: list[Value]) -> list[int]:
    return [each._handle for each in values]


def _values(graph: Graph, handles: list[int], kinds: list[Kind]) -> list[Value]:
    return [Value(graph, graph.hold(handle), kind) for handle, kind in zip(handles, kinds, strict=True)]
