"""The parameters and outputs of a model, and their places in flat vectors."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from vecfuse._arrays import Doubles

# Each value is a float, an array, or dicts by label and lists of those. Only the caller knows which.
Point: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Variable:
    """A parameter's place in the flat vector, or an output (whose offset is 0).

    `axes` has the size of each axis as the program writes it, for `Model.levels`. `size_name` is their product, and
    empty for a scalar. With `by_columns`, the flat vector goes through the last two axes column by column.
    """

    name: str
    offset: int
    size: int
    is_scalar: bool
    size_name: str = field(default="", compare=False, repr=False)
    shape: tuple[int, ...] = field(default=(), compare=False)
    axes: tuple[str, ...] = field(default=(), compare=False, repr=False)
    by_columns: bool = field(default=False, compare=False, repr=False)


def by_name(flat: Doubles, variables: Iterable[Variable], levels: Callable[[str], list[str]]) -> Point:
    """Cut the last axis of `flat` into the variables. Those of a single point go by the labels of their axes."""
    point: Point = {}
    for variable in variables:
        values = _shaped(flat[..., variable.offset : variable.offset + variable.size], variable)
        point[variable.name] = values if flat.ndim > 1 else _by_label(values, [levels(size) for size in variable.axes])
    return point


def _by_label(values: Doubles, labels: list[list[str]]) -> object:
    if not any(labels):
        return values if labels else float(values)
    parts = [_by_label(part, labels[1:]) for part in values]
    return dict(zip(labels[0], parts, strict=True)) if labels[0] else parts


def _shaped(values: Doubles, variable: Variable) -> Doubles:
    if not variable.by_columns:
        return values.reshape(values.shape[:-1] + variable.shape)
    *batch, rows, columns = variable.shape
    return values.reshape(*values.shape[:-1], *batch, columns, rows).swapaxes(-1, -2).copy()
