"""Subscripts, and the ops that set or add to a part of an array."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from pytensor.graph.basic import Apply, Variable
from pytensor.tensor import subtensor

from vecfuse import Value
from vecfuse import functions as f
from vecfuse.pymc._arrays import known, reshape
from vecfuse.pymc._emitter import Array, Emitter, Tensor, UntranslatableError, along, is_known, move_axes, shape_of
from vecfuse.pymc._ranges import Range
from vecfuse.pymc._scope import Binding, Scope, translate

# From so few elements, comparing with each position is quicker than a gather.
_MOST_CHOICES = 8
_ALL = slice(None)


def _items(scope: Scope, variables: Sequence[Variable], idx_list: Sequence[Any], rank: int) -> list[Any]:
    """Return for each axis a slice, an integer, an array of them, or the binding of positions that are not known."""
    items: list[Any] = []
    for item in subtensor.unflatten_index_variables(variables, idx_list):
        if isinstance(item, slice):
            bounds = (None if each is None else scope[each].value for each in (item.start, item.stop, item.step))
            items.append(slice(*(None if bound is None else int(bound) for bound in known(*bounds))))
        elif item.type.dtype == "bool":
            items += known(scope[item].value)[0].nonzero()
        elif is_known(positions := scope[item].value):
            items.append(int(positions) if np.ndim(positions) == 0 else positions.astype(np.int64, copy=False))
        else:
            items.append(scope[item])
    return items + [_ALL] * (rank - len(items))


def _positions(item: int | slice, size: int) -> range:
    if isinstance(item, slice):
        return range(size)[item]
    if not -size <= item < size:
        raise IndexError(f"index {item} is out of bounds for an axis with size {size}")
    return range(item % size, item % size + 1)


def _slice(emitter: Emitter, x: Tensor, axis: int, positions: range) -> Tensor:
    if not positions:
        return emitter.section(x, axis, 0, 0)
    section = emitter.section(x, axis, min(positions[0], positions[-1]), max(positions[0], positions[-1]) + 1)
    return section if positions.step == 1 else section[along(axis, slice(None, None, positions.step))]


def _wrapped(positions: Binding, size: int) -> Value:
    value: Value = positions.value.astype(float)
    # The language takes data as a subscript only once it has been computed with.
    return value + 0 if positions.range.low >= 0 else f.select(value < 0, value + size, value)


@translate.register
def _take(
    op: subtensor.Subtensor | subtensor.AdvancedSubtensor, scope: Scope, node: Apply, x: Tensor, *_: Tensor
) -> Tensor:
    emitter, sizes = scope.emitter, shape_of(x)
    items = _items(scope, node.inputs[1:], op.idx_list, len(sizes))
    stand_ins = [np.zeros(shape_of(item.value), int) if isinstance(item, Binding) else item for item in items]
    shape = np.broadcast_to(False, sizes)[tuple(stand_ins)].shape
    if 0 in shape:
        return np.empty(shape)
    arrays = [axis for axis, item in enumerate(items) if not isinstance(item, int | slice)]
    for axis, item in enumerate(items):
        if axis not in arrays:
            x = _slice(emitter, x, axis, _positions(item, sizes[axis]))
            items[axis] = 0 if isinstance(item, int) else _ALL
    if not arrays:
        return reshape(x, shape)
    computed = [item for item in items if isinstance(item, Binding)]
    is_short = all(sizes[axis] <= _MOST_CHOICES for axis in arrays)
    if computed and (is_short or any(item.varies for item in computed)):
        return _choose(scope, x, items, np.broadcast_shapes(*(np.shape(stand_ins[axis]) for axis in arrays)))
    for axis in arrays:
        item = items[axis]
        items[axis] = _wrapped(item, sizes[axis]) if isinstance(item, Binding) else emitter.index(item, sizes[axis])
    return emitter.value(x)[tuple(items)]


def _choose(scope: Scope, x: Tensor, items: list[Any], index_shape: tuple[int, ...]) -> Tensor:
    """Take elements by comparing with every position, which works for positions that depend on the parameters."""
    emitter, sizes = scope.emitter, shape_of(x)
    axes = [axis for axis, item in enumerate(items) if not isinstance(item, slice)]
    others = [size for axis, size in enumerate(sizes) if axis not in axes]
    table = reshape(
        move_axes(x, axes, range(-len(axes), 0)),
        [*others, *[1] * len(index_shape), math.prod(sizes) // math.prod(others)],
    )
    position, is_inside = _flat_position(emitter, [items[axis] for axis in axes], [sizes[axis] for axis in axes])
    is_chosen = position[..., None] == emitter.builder.arange(shape_of(table)[-1])
    chosen = emitter.call("select", is_chosen, table, 0).sum(-1)
    for test in is_inside:
        chosen = f.select(test, chosen, math.nan)
    # As in NumPy, the axes of the positions stand where those did, unless a slice parts them.
    first = axes[0] if axes == list(range(axes[0], axes[-1] + 1)) else 0
    return move_axes(chosen, range(len(others), chosen.ndim), range(first, first + len(index_shape)))


def _flat_position(emitter: Emitter, items: list[Any], sizes: list[int]) -> tuple[Value, list[Value]]:
    """Return also the tests that computed positions are in range, where PyTensor would raise an error."""
    position: Any = 0
    tests = []
    for item, size in zip(items, sizes, strict=True):
        if isinstance(item, Binding):
            part = _wrapped(item, size)
            if item.range not in Range(-size, size - 1):
                tests.append((part >= 0) & (part < size))
        else:
            part = emitter.value(np.arange(size)[np.asarray(item)])
        position = position * size + part
    return position, tests


@translate.register
def _update(
    op: subtensor.IncSubtensor | subtensor.AdvancedIncSubtensor,
    scope: Scope,
    node: Apply,
    x: Tensor,
    y: Tensor,
    *_: Tensor,
) -> Tensor:
    emitter, sizes = scope.emitter, shape_of(x)
    items = _items(scope, node.inputs[2:], op.idx_list, len(sizes))
    if any(isinstance(item, Binding) for item in items):
        return _update_chosen(emitter, x, y, items, op.set_instead_of_inc)
    shape = np.broadcast_to(False, sizes)[tuple(items)].shape
    if 0 in shape:
        return x
    y = reshape(y, shape_of(y)[-len(shape) :] if shape else ())
    y = emitter.stretch(y, shape) if isinstance(y, Value) else np.broadcast_to(y, shape)
    if all(isinstance(item, int) or (isinstance(item, slice) and item.step in (None, 1)) for item in items):
        block = [_positions(item, size) for item, size in zip(items, sizes, strict=True)]
        return _update_block(emitter, x, reshape(y, list(map(len, block))), block, op.set_instead_of_inc)
    targets = np.arange(math.prod(sizes)).reshape(sizes)[tuple(items)]
    if op.set_instead_of_inc or getattr(op, "ignore_duplicates", False):
        sources = np.full(math.prod(sizes), -1)
        sources[targets.ravel()] = np.arange(targets.size)
        sources = sources.reshape(sizes)
        moved = _gather(emitter, reshape(y, [targets.size]), np.maximum(sources, 0))
        if not op.set_instead_of_inc:
            moved = emitter.call("+", x, moved)
        return moved if sources.min() >= 0 else emitter.call("select", sources >= 0, moved, x)
    if isinstance(items[0], np.ndarray) and all(isinstance(item, slice) and item == _ALL for item in items[1:]):
        sums = f.scatter_add(emitter.value(y), emitter.index(items[0], sizes[0]))
    else:
        sums = f.scatter_add(emitter.value(y), emitter.index(targets, math.prod(sizes))).reshape(sizes)
    return _add(emitter, x, sums)


def _gather(emitter: Emitter, vector: Tensor, positions: Array) -> Tensor:
    return vector[emitter.index(positions, shape_of(vector)[0]) if isinstance(vector, Value) else positions]


def _add(emitter: Emitter, x: Tensor, y: Tensor) -> Tensor:
    if is_known(x) and not np.any(x):
        return y
    return x + y if is_known(x, y) else emitter.call("+", emitter.value(x).astype(float), y)


def _update_block(emitter: Emitter, x: Tensor, y: Tensor, block: list[range], is_set: bool, axis: int = 0) -> Tensor:
    if axis == len(block):
        return y if is_set else _add(emitter, x, y)
    start, stop = block[axis].start, block[axis].stop
    middle = _update_block(emitter, emitter.section(x, axis, start, stop), y, block, is_set, axis + 1)
    before, after = emitter.section(x, axis, 0, start), emitter.section(x, axis, stop, shape_of(x)[axis])
    return emitter.join([before, middle, after], axis)


def _update_chosen(emitter: Emitter, x: Tensor, y: Tensor, items: list[Any], is_set: bool) -> Tensor:
    """Update at single positions that the program computes, and along the whole of the other axes."""
    sizes = shape_of(x)
    axes = [axis for axis, item in enumerate(items) if not (isinstance(item, slice) and item == _ALL)]
    if any(isinstance(items[k], slice) or shape_of(getattr(items[k], "value", items[k])) for k in axes):
        raise UntranslatableError
    position, is_inside = _flat_position(emitter, [items[axis] for axis in axes], [sizes[axis] for axis in axes])
    grid = [size if axis in axes else 1 for axis, size in enumerate(sizes)]
    is_chosen = position == emitter.builder.arange(math.prod(grid)).reshape(grid)
    others = [size for axis, size in enumerate(sizes) if axis not in axes]
    y = emitter.stretch(emitter.value(reshape(y, shape_of(y)[-len(others) :] if others else ())), tuple(others))
    y = reshape(y, [1 if axis in axes else size for axis, size in enumerate(sizes)])
    updated = emitter.call("select", is_chosen, y if is_set else _add(emitter, x, y), x)
    for test in is_inside:
        updated = f.select(test, updated, math.nan)
    return updated
