"""Reads values by name from mappings and data frames, with the labels that they carry.

pandas, Polars and Arrow are told by their attributes, so that none of them need be imported.
"""

from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any, TypeAlias, TypedDict

import numpy as np

from vecfuse._arrays import MOST_AXES, Doubles, is_missing, numbers_or_defect
from vecfuse._errors import UsageError
from vecfuse._labels import label, needs_mappings, parts_of, with_mappings

# The kinds of table and of column share no type.
Table: TypeAlias = Any
Column: TypeAlias = Any
# A column that may tell which group each row is about: its name, and its labels or whole numbers.
Key: TypeAlias = tuple[str, list[str] | Doubles]


class Labelled(TypedDict, total=False):
    """A value with labels. Pickles hold these, so they are made of plain types."""

    values: Doubles | str  # Its numbers, or why it has none.
    labels: list[str]  # Its entries, if they are text.
    shape: list[int]  # Of those, if they have several axes.
    levels: list[str]  # Its categories.
    keys: list[str]  # Of a mapping.
    inner_keys: dict[int, list[str]]  # By axis, of the mappings inside a mapping or a list.
    beside: list[Key]  # The index and the other columns of its frame.
    headings: list[Key]  # Of a frame that is a matrix.


Entry: TypeAlias = Doubles | str | Labelled


def names_in(table: Table) -> list[Any]:
    """Return the keys of a mapping, or the column names of a data frame or a structured array."""
    if isinstance(table, np.ndarray) and table.dtype.names is not None:
        return list(table.dtype.names)
    if hasattr(table, "keys"):
        return list(table.keys())
    for attribute in ("column_names", "columns"):
        if hasattr(table, attribute):
            return list(getattr(table, attribute))
    raise UsageError(f"values by name must be a mapping or a data frame, not {type(table).__name__}")


def read_all(table: Table, names: Iterable[Any]) -> dict[str, Entry]:
    """Return a copy of each named value, or else its defect, which is an error only if the program uses it."""
    entries: dict[str, Entry] = {}
    for name in names:
        entries[name] = "is given twice" if name in entries else _read(name, table[name])
    return entries


def with_parts(entry: Entry, name: str, value: Column, is_by_group: list[bool], is_index: bool) -> Entry:
    """Read a value again if its parts have labels of groups, or the columns of an index have categories."""
    stated = [_categories(column) for column in _columns_in(value, len(is_by_group))] if is_index else []
    if any(each != stated[0] for each in stated):
        return "has columns with different categories; give them all the same"
    categories = stated[0] if stated else None
    if needs_mappings(value, is_by_group):
        try:
            value = with_mappings(value, is_by_group)
        except KeyError as repeated:
            return f'has a second entry for one group: "{label(repeated.args[0])}"'
    elif categories is None or len(is_by_group) < 2:
        return entry
    return _read(name, value, categories)


def with_keys(entry: Entry, table: Table, name: str, is_by_group: list[bool], inputs: Container[str]) -> Entry:
    """Add what may name the groups of `table[name]`, along each axis that has an entry for each group.

    `inputs` are the columns that hold values for those groups, and so do not name them.
    """
    if isinstance(entry, str) or (isinstance(entry, dict) and entry.keys() & {"keys", "inner_keys"}):
        return entry
    value = table[name]
    labelled: Labelled = entry if isinstance(entry, dict) else {"values": entry}
    if is_by_group[0]:
        others = [] if isinstance(table, Mapping) else [other for other in names_in(table) if other not in inputs]
        columns = [*_index_of(value), *((other, table[other]) for other in others)]
        if keys := _keys_among(columns):
            labelled["beside"] = keys
    if is_by_group[1:] == [True] and hasattr(value, "columns"):
        labelled["headings"] = _keys_among([("", names_in(value))])
    return labelled


def _read(name: str, value: Column, categories: list[str] | None = None) -> Entry:
    keys = {axis: list(part) for axis, part in enumerate(_first_parts(value)) if isinstance(part, Mapping)}
    if not keys:
        return _read_by_position(name, value, categories or _categories(value))
    try:
        entry = _read_by_position(name, _in_order_of(keys, value), categories)
    except KeyError as axis:
        return f"must have mappings with the same keys all along axis {axis}"
    if isinstance(entry, str):
        return entry
    labelled: Labelled = entry if isinstance(entry, dict) else {"values": entry}
    labels = {axis: [label(key) for key in its] for axis, its in keys.items()}
    if 0 in labels:
        labelled["keys"] = labels.pop(0)
    if labels:
        labelled["inner_keys"] = labels
    return labelled


def _first_parts(value: object) -> Iterator[object]:
    """Yield a value, its first part, the first part of that, and so on through lists and mappings."""
    for _ in range(MOST_AXES + 1):
        yield value
        if not isinstance(value, Mapping | list | tuple) or not value:
            return
        value = next(iter(value.values() if isinstance(value, Mapping) else value))


def _in_order_of(keys: dict[int, list[object]], value: object, axis: int = 0) -> object:
    """Return lists in place of the mappings, which must have the keys of their axis."""
    if axis in keys:
        if not isinstance(value, Mapping) or value.keys() != set(keys[axis]):
            raise KeyError(axis)
        value = [value[key] for key in keys[axis]]
    if axis == max(keys):
        return value
    if not isinstance(value, list | tuple):
        raise KeyError(max(keys))
    return [_in_order_of(keys, part, axis + 1) for part in value]


def _read_by_position(name: str, value: Column, categories: list[str] | None) -> Entry:
    numbers = numbers_or_defect(name, value)
    if not isinstance(numbers, str):
        return numbers if categories is None else {"values": numbers, "levels": categories}
    items = _items(value) or []
    shape = [len(items)]
    while items and len(shape) < MOST_AXES and (first := _items(items[0])) is not None:
        rows = [row for row in map(_items, items) if row is not None and len(row) == len(first)]
        if len(rows) < len(items):
            break
        shape.append(len(first))
        items = [item for row in rows for item in row]
    if not items or (categories is None and not all(isinstance(item, str) or is_missing(item) for item in items)):
        return numbers
    for position, item in enumerate(items):
        if not isinstance(item, str) and is_missing(item):
            return f"has a missing value at {name}[{', '.join(map(str, np.unravel_index(position, shape)))}]"
    labelled: Labelled = {"values": numbers, "labels": [label(item) for item in items]}
    if len(shape) > 1:
        labelled["shape"] = shape
    if categories is not None:
        labelled["levels"] = categories
    return labelled


def _columns_in(value: Column, rank: int) -> Iterator[Column]:
    for _, part in parts_of(value, rank):
        if not hasattr(type(part), "columns"):
            yield part
        elif hasattr(type(part), "items"):  # In pandas, two columns may have one name.
            yield from (column for _, column in part.items())
        else:
            yield from (part[name] for name in names_in(part))


def _items(value: Column) -> list[Any] | None:
    """Return the entries of a list or a column, or the rows of an array or a frame."""
    if isinstance(value, list | tuple | range):
        return list(value)
    if hasattr(type(value), "columns"):
        value = np.asarray(value)
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(value, method):
            items = getattr(value, method)()
            return items if isinstance(items, list) else None
    return None


def _categories(value: Column) -> list[str] | None:
    """Return the levels that a column states.

    Polars' Categorical and an unordered dictionary of Arrow state none: their order is that in which labels were met.
    """
    dtype = getattr(value, "dtype", None)
    if type(dtype).__name__ in ("CategoricalDtype", "Enum"):
        categories = value.dtype.categories.to_list()
    elif getattr(getattr(value, "type", None), "ordered", False):
        categories = (value.combine_chunks() if hasattr(value, "chunks") else value).dictionary.to_pylist()
    else:
        return None
    return [label(category) for category in categories]


def _index_of(value: Column) -> list[tuple[object, Column]]:
    """Return the levels of a pandas index, each with its name."""
    index = getattr(value, "index", None)
    if index is None or not hasattr(index, "get_level_values"):
        return []
    if type(index).__name__ == "RangeIndex" and (index.name, index.start, index.step) == (None, 0, 1):
        return []
    return [(name or "", index.get_level_values(level)) for level, name in enumerate(index.names)]


def _keys_among(columns: Iterable[tuple[object, Column]]) -> list[Key]:
    """Return the columns as keys. One that can name no rows keeps only its name."""
    keys: list[Key] = []
    for name, column in columns:
        entry = _read("", column)
        labelled: Labelled = entry if isinstance(entry, dict) else {"values": entry}
        numbers = labelled["values"]
        if "labels" in labelled:
            keys.append((str(name), labelled["labels"]))
        elif not isinstance(numbers, str) and numbers.ndim == 1 and np.all(numbers == np.floor(numbers)):
            keys.append((str(name), numbers))
        else:
            keys.append((str(name), []))
    return keys
