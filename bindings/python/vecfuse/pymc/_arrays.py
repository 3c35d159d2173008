"""Ops that rearrange or reduce whole arrays, and those that only wrap a value or a graph."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from pymc.model.fgraph import ModelVar
from pytensor import scalar
from pytensor.assumptions.specify import SpecifyAssumptions
from pytensor.compile.builders import OpFromGraph, SymbolicOp
from pytensor.compile.ops import DeepCopyOp, ViewOp
from pytensor.conditional.op import IfElse
from pytensor.graph.basic import Apply
from pytensor.tensor import basic, extra_ops, special
from pytensor.tensor.elemwise import CAReduce, DimShuffle
from pytensor.tensor.linalg.constructors import BlockDiagonal
from pytensor.tensor.math import Argmax
from pytensor.tensor.reshape import JoinDims, SplitDims
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape
from pytensor.tensor.sort import ArgSortOp, SortOp
from pytensor.xtensor.basic import XTypeCastOp

from vecfuse import Value
from vecfuse import functions as f
from vecfuse.pymc._emitter import Array, Tensor, UntranslatableError, is_known, move_axes, shape_of
from vecfuse.pymc._scope import ALWAYS_TRANSLATED, Binding, Scope, translate

ALWAYS_TRANSLATED += [basic.AllocEmpty, basic.Alloc, IfElse, XTypeCastOp]

# Sorting and searching compare all pairs, up to so many for each result.
_MOST_COMPARISONS = 128

_REDUCTIONS: dict[type, Any] = {
    scalar.Add: Value.sum,
    scalar.Mul: Value.prod,
    scalar.Maximum: Value.max,
    scalar.Minimum: Value.min,
    scalar.AND: Value.all,
    scalar.OR: Value.any,
}


def known(*tensors: Any) -> list[Array]:  # noqa: ANN401
    """Return operands that decide a shape, or which elements go where."""
    if not is_known(*tensors):
        raise UntranslatableError
    return list(tensors)


def reshape(x: Tensor, shape: Sequence[int]) -> Tensor:
    """Axes of one element come and go by subscripts, which leave the layout of the others alone."""
    old, new = shape_of(x), tuple(map(int, shape))
    if old == new:
        return x
    if is_known(x) or [n for n in old if n != 1] != [n for n in new if n != 1]:
        return x.reshape(new)
    if 1 in old:
        x = x[tuple(0 if n == 1 else slice(None) for n in old)]
    return x[tuple(None if n == 1 else slice(None) for n in new)] if 1 in new else x


@translate.register
def _identity(
    op: basic.TensorFromScalar
    | basic.ScalarFromTensor
    | ViewOp
    | DeepCopyOp
    | SpecifyAssumptions
    | XTypeCastOp
    | ModelVar
    | extra_ops.CpuContiguous,
    scope: Scope,
    node: Apply,
    *_: object,
) -> Binding:
    if isinstance(op, ViewOp) and type(op) is not ViewOp:  # It changes the gradient.
        raise UntranslatableError
    return scope[node.inputs[0]]


@translate.register
def _specify_shape(_op: SpecifyShape, scope: Scope, node: Apply, x: Value, *sizes: Array | None) -> Binding:
    if any(size is not None and size != actual for size, actual in zip(known(*sizes), x.shape, strict=True)):
        raise ValueError(f"an array has the shape {x.shape}, but was specified to have {tuple(sizes)}")
    return scope[node.inputs[0]]


@translate.register
def _inline(op: OpFromGraph, scope: Scope, node: Apply, *_: object) -> list[Binding]:
    if op.pullback_overrides is not None and not isinstance(op, SymbolicOp):  # The user's own gradient holds.
        raise UntranslatableError
    return scope.inline(op.inner_inputs, (scope[each] for each in node.inputs), op.inner_outputs)


@translate.register
def _if_else(op: IfElse, scope: Scope, node: Apply, condition: Tensor, *branches: Tensor) -> list[Any]:
    if is_known(condition):
        return [scope[each] for each in node.inputs[1:][0 if condition else op.n_outs :][: op.n_outs]]
    pairs = list(zip(branches[: op.n_outs], branches[op.n_outs :], strict=True))
    if any(shape_of(a) != shape_of(b) for a, b in pairs):
        raise UntranslatableError
    return [scope.emitter.call("select", condition, a, b) for a, b in pairs]


@translate.register
def _shape(op: Shape | Shape_i, _scope: Scope, _node: Apply, x: Value) -> Array:
    return np.array(x.shape[op.i] if isinstance(op, Shape_i) else x.shape, np.int64)


@translate.register
def _dimshuffle(op: DimShuffle, _scope: Scope, _node: Apply, x: Value) -> Tensor:
    sizes = shape_of(x)
    order = [axis for axis in op.new_order if axis != "x" and sizes[axis] != 1]
    ordered: Tensor = x
    if order != sorted(order):
        ordered = reshape(x, [n for n in sizes if n != 1]).transpose([sorted(order).index(axis) for axis in order])
    return reshape(ordered, [1 if axis == "x" else sizes[axis] for axis in op.new_order])


@translate.register
def _reshape(op: Reshape | JoinDims | SplitDims, _scope: Scope, node: Apply, x: Value, *others: Tensor) -> Tensor:
    storage: list[list[Any]] = [[None]]
    op.perform(node, [np.broadcast_to(False, shape_of(x)), *known(*others)], storage)
    return reshape(x, storage[0][0].shape)


@translate.register
def _alloc(_op: basic.Alloc, scope: Scope, _node: Apply, x: Tensor, *sizes: Tensor) -> Tensor:
    shape = tuple(map(int, known(*sizes)))
    return scope.emitter.stretch(x, shape) if isinstance(x, Value) else np.broadcast_to(x, shape)


@translate.register
def _alloc_empty(op: basic.AllocEmpty, _scope: Scope, _node: Apply, *sizes: Tensor) -> Array:
    return np.zeros(known(*sizes), op.dtype)


@translate.register
def _make_vector(_op: basic.MakeVector, scope: Scope, _node: Apply, *elements: Tensor) -> Tensor:
    return scope.emitter.join([reshape(element, [1]) for element in elements], 0)


@translate.register
def _join(op: basic.Join, scope: Scope, node: Apply, *parts: Tensor) -> Tensor:
    return scope.emitter.join(parts, op.axis % node.outputs[0].type.ndim)


@translate.register
def _split(op: basic.Split, scope: Scope, _node: Apply, x: Value, sizes: Tensor) -> list[Tensor]:
    ends = np.cumsum(known(sizes)).tolist()
    if ends[-1] != x.shape[op.axis] or (np.diff(ends, prepend=0) < 0).any():
        raise ValueError(f"an axis of size {x.shape[op.axis]} cannot be split into {sizes}")
    return [scope.emitter.section(x, op.axis % x.ndim, begin, end) for begin, end in itertools.pairwise([0, *ends])]


@translate.register
def _move(
    op: extra_ops.Repeat
    | extra_ops.FillDiagonal
    | extra_ops.FillDiagonalOffset
    | basic.ExtractDiag
    | basic.PermuteRowElements
    | basic.Choose
    | BlockDiagonal,
    scope: Scope,
    node: Apply,
    *operands: Tensor,
) -> Tensor:
    """Run the op on the numbers of the elements, and gather by its result. The number 0 stands for a zero."""
    if node.outputs[0].type.dtype != "float64":
        raise UntranslatableError
    sources: list[Tensor] = [np.zeros(1)]
    arguments, count = [], 1
    for variable, operand in zip(node.inputs, operands, strict=True):
        if (
            variable.type.dtype == "float64"
            or isinstance(op, BlockDiagonal)
            or (operand is operands[-1] and isinstance(op, extra_ops.FillDiagonal))
        ):
            size = math.prod(shape_of(operand))
            sources.append(reshape(operand, [size]))
            arguments.append(np.arange(count, count + size, dtype=float).reshape(shape_of(operand)))
            count += size
        else:
            arguments += known(operand)
    storage: list[list[Any]] = [[None]]
    op.perform(node, arguments, storage)
    positions = storage[0][0].astype(np.int64)
    if positions.size == 0:
        return np.empty(positions.shape)
    if positions.min() > 0:
        sources, positions, count = sources[1:], positions - 1, count - 1
    return scope.emitter.value(scope.emitter.join(sources, 0))[scope.emitter.index(positions, count)]


@translate.register
def _diagonal(op: basic.ExtractDiag, scope: Scope, node: Apply, x: Value) -> Tensor:
    if op.offset != 0 or x.shape[op.axis1] != x.shape[op.axis2]:
        return _move(op, scope, node, x)
    return f.diagonal(move_axes(x, (op.axis1, op.axis2), (-2, -1)))


@translate.register
def _diagonal_matrix(op: basic.AllocDiag, scope: Scope, node: Apply, x: Tensor) -> Tensor | list[Binding]:
    if is_known(x) or op.offset != 0:
        return _inline(op, scope, node)
    return move_axes(f.diag_matrix(x), (-2, -1), (op.axis1, op.axis2))


@translate.register
def _reduce(op: CAReduce, _scope: Scope, node: Apply, x: Value) -> Value:
    rule = _REDUCTIONS.get(type(op.scalar_op))
    if rule is None or (rule in (Value.all, Value.any) and node.outputs[0].type.dtype != "bool"):
        raise UntranslatableError
    result: Value = rule(x, op.axis) if x.ndim else x
    initial = getattr(op, "initial", None)
    if initial is None or initial == (-math.inf if rule is Value.max else math.inf):
        return result
    return (f.max if rule is Value.max else f.min)(result, float(initial))


@translate.register
def _exponential_reduction(
    op: special.LogSumExp | special.Softmax | special.LogSoftmax, scope: Scope, node: Apply, x: Tensor
) -> Tensor | list[Binding]:
    axes = list(range(len(shape_of(x)))) if op.axis is None else np.atleast_1d(op.axis).tolist()
    if is_known(x) or not axes:
        return _inline(op, scope, node)
    if isinstance(op, special.LogSumExp):
        return f.logsumexp(x, axis=axes)
    if len(axes) == 1:
        return (f.softmax if isinstance(op, special.Softmax) else f.log_softmax)(x, axis=axes[0])
    logarithm = x - f.logsumexp(x, axis=axes, keepdims=True)
    return f.exp(logarithm) if isinstance(op, special.Softmax) else logarithm


@translate.register
def _accumulate(op: extra_ops.CumOp, scope: Scope, _node: Apply, x: Value) -> Value:
    x, axis = (x.ravel(), 0) if op.axis is None else (x, op.axis % x.ndim)
    if op.mode == "add":
        return x.cumsum(axis)
    others = tuple(size for k, size in enumerate(shape_of(x)) if k != axis)
    products: Value = scope.emitter.builder.scan(lambda product, row: product * row, np.ones(others), x, axis)
    return products


@translate.register
def _argmax(op: Argmax, scope: Scope, _node: Apply, x: Value) -> Value:
    axes = list(range(x.ndim)) if op.axis is None else list(op.axis)
    kept = [size for k, size in enumerate(shape_of(x)) if k not in axes]
    rows = move_axes(x, axes, range(-len(axes), 0)).reshape((*kept, -1))
    positions = scope.emitter.builder.arange(rows.shape[-1])
    return f.select(rows < rows.max(-1, keepdims=True), math.inf, positions).min(-1)


@translate.register
def _sort(op: SortOp | ArgSortOp, scope: Scope, _node: Apply, x: Value) -> Value:
    rows = move_axes(x, op.axis, -1)
    if rows.shape[-1] > _MOST_COMPARISONS:
        raise UntranslatableError
    k = scope.emitter.builder.arange(rows.shape[-1])
    this, other = rows[..., None], rows[..., None, :]
    ranks = ((other < this) | ((other == this) & (k < k[:, None]))).sum(-1)
    picked = f.select(ranks[..., None] == k, this if isinstance(op, SortOp) else k[:, None], 0)
    return move_axes(picked.sum(-2), -1, op.axis)


@translate.register
def _search(op: extra_ops.SearchsortedOp, scope: Scope, _node: Apply, x: Tensor, v: Tensor, *_sorter: Tensor) -> Value:
    if shape_of(x)[0] > _MOST_COMPARISONS and math.prod(shape_of(v)) > _MOST_COMPARISONS:
        raise UntranslatableError
    return scope.emitter.call(
        "<" if op.side == "left" else "<=", x, np.asarray(v)[..., None] if is_known(v) else v[..., None]
    ).sum(-1)
