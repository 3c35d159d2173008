"""Finds the labels along the axes of series, frames and xarray's arrays, however deep in lists and mappings."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from vecfuse._arrays import is_missing
from vecfuse._errors import DataError

# A pandas index, a list or an array.
Labels: TypeAlias = Any
# By size and input, the labels that were not matched because the size has no levels.
Orders: TypeAlias = dict[tuple[str, str], Labels]


def label(item: object) -> str:
    return str(int(item)) if isinstance(item, float) and item.is_integer() else str(item)


def plain_labels(labels: Labels) -> Labels:
    """Return labels in a form that needs no pandas. Integers and dates would be slow to make into text."""
    kind = getattr(getattr(labels, "dtype", None), "kind", None)
    if kind == "M":
        return np.asarray(labels, "datetime64[us]")
    return np.asarray(labels) if kind == "i" and not getattr(labels, "hasnans", False) else list(map(label, labels))


def parts_of(value: object, rank: int, axis: int = 0) -> Iterator[tuple[int, Any]]:
    """Yield the arrays, columns and frames that make up a value, each with its first axis."""
    if not isinstance(value, Mapping | list | tuple):
        yield axis, value
    elif axis + 1 < rank:
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from parts_of(part, rank, axis + 1)


def needs_mappings(value: object, is_by_group: Sequence[bool]) -> bool:
    """Return whether a value has labels of groups, other than as one series or frame, which is matched as a table."""
    return any(
        (axis > 0 or hasattr(part, "dims")) and _group_labels(part, is_by_group[axis:])
        for axis, part in parts_of(value, len(is_by_group))
    )


def with_mappings(value: object, is_by_group: Sequence[bool]) -> object:
    """Return a value with dicts for the labelled axes that count groups. Raise `KeyError` for a repeated label."""
    if not isinstance(value, Mapping | list | tuple):
        labels = _group_labels(value, is_by_group)
        return _keyed(np.asarray(value), labels) if labels else value
    if len(is_by_group) < 2:
        return value
    if isinstance(value, Mapping):
        return {key: with_mappings(part, is_by_group[1:]) for key, part in value.items()}
    return [with_mappings(part, is_by_group[1:]) for part in value]


def orders_in(value: object, sizes: Sequence[str], indexed: Container[str]) -> Iterator[tuple[str, Labels]]:
    """Yield the labels along the axes of a value, each with its size.

    Integers without a name are left over from pandas' numbering, and those along an indexed size are positions.
    """
    for first, part in parts_of(value, len(sizes)):
        for size, labels in zip(sizes[first:], _along_axes(part), strict=False):
            if labels is not None and not (_are_integers(labels) and (labels.name is None or size in indexed)):
                yield size, labels


def require_one_order(known: Orders, found: Iterable[tuple[str, str, Labels]]) -> Orders:
    """Refuse the same labels in two orders along a size. Return `known` with those found, by size and input."""
    new: Orders = {}
    for size, name, labels in found:
        others = [(other, theirs) for (its, other), theirs in (*known.items(), *new.items()) if its == size]
        # The columns of a frame share their index.
        if any(hasattr(labels, "equals") and labels.equals(theirs) for _, theirs in others):
            continue
        for other, theirs in others:
            if _is_reordered(labels, theirs):
                clash = f"'{name}' has the labels of '{other}' in another order"
                if name == other:
                    clash = f"'{name}' has had the same labels in two orders"
                advice = f", or state the levels of {size} in the data" if size.isidentifier() else ""
                raise DataError(f"{clash} along {size}, which has no levels to match them by; reorder them{advice}")
        new.setdefault((size, name), labels)
    return known | new


def _along_axes(part: Any) -> list[Labels | None]:  # noqa: ANN401
    kind = type(part)  # An instance would also answer for its labels.
    if hasattr(kind, "dims") and hasattr(kind, "indexes"):
        return [_unless_default(part.indexes.get(dimension)) for dimension in part.dims]
    if hasattr(kind, "axes"):
        return [_unless_default(index) for index in part.axes]
    if hasattr(kind, "columns"):
        return [None, list(part.column_names if hasattr(kind, "column_names") else part.columns)]
    return []


def _are_integers(labels: Labels) -> bool:
    return getattr(labels, "inferred_type", None) == "integer"


def _unless_default(index: Labels | None) -> Labels | None:
    if index is None or (index.name is None and _are_integers(index) and np.array_equal(index, np.arange(len(index)))):
        return None
    return index


def _group_labels(part: object, is_by_group: Sequence[bool]) -> dict[int, Labels]:
    axes = enumerate(zip(_along_axes(part), is_by_group, strict=False))
    return {axis: labels for axis, (labels, counts_groups) in axes if counts_groups and labels is not None}


def _keyed(array: object, labels: dict[int, Labels], axis: int = 0) -> object:
    if not isinstance(array, np.ndarray):
        # In a list, a NaN would count as a number.
        return None if is_missing(array) else array
    parts = [_keyed(part, labels, axis + 1) for part in array]
    if axis not in labels:
        return parts
    keyed = dict(zip(labels[axis], parts, strict=True))
    if len(keyed) < len(parts):
        raise KeyError(Counter(labels[axis]).most_common(1)[0][0])
    return keyed


def _is_reordered(a: Labels, b: Labels) -> bool:
    if len(a) != len(b):
        return False
    first, second = plain_labels(a), plain_labels(b)
    return not np.array_equal(first, second) and np.array_equal(np.sort(first), np.sort(second))
