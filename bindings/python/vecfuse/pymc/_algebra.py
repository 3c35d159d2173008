"""Products, factorisations and solves. Each rule takes any leading axes, and so serves `Blockwise` too."""

import math
from typing import Any

import numpy as np
from pytensor.graph.basic import Apply
from pytensor.sparse import math as sparse
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.linalg.decomposition.cholesky import Cholesky
from pytensor.tensor.linalg.decomposition.eigen import Eigh, Eigvalsh
from pytensor.tensor.linalg.inverse import MatrixInverse
from pytensor.tensor.linalg.solvers.general import Solve
from pytensor.tensor.linalg.solvers.psd import CholeskySolve
from pytensor.tensor.linalg.solvers.triangular import SolveTriangular
from pytensor.tensor.linalg.summary import Det, SLogDet
from pytensor.tensor.math import Dot
from pytensor.tensor.signal.conv import Convolve1d

from vecfuse import Value
from vecfuse import functions as f
from vecfuse.pymc._arrays import known, reshape
from vecfuse.pymc._emitter import Emitter, Tensor, UntranslatableError, is_known, shape_of
from vecfuse.pymc._scope import Binding, Scope, translate

_BATCHED = Dot, Cholesky, SolveTriangular, CholeskySolve, Solve, MatrixInverse, Det, SLogDet, Eigh, Eigvalsh, Convolve1d
# Any other op under `Blockwise` is translated once for each of up to so many positions.
_MOST_COPIES = 64
# A convolution with up to so many taps is a sum of slices.
_MOST_TAPS = 32


def _transposed(a: Tensor) -> Any:  # noqa: ANN401
    return a.swapaxes(-1, -2)


@translate.register
def _blockwise(op: Blockwise, scope: Scope, node: Apply, *operands: Tensor) -> Any:  # noqa: ANN401
    rank = op.batch_ndim(node)
    batch = np.broadcast_shapes(*(shape_of(operand)[:rank] for operand in operands))
    if isinstance(op.core_op, _BATCHED):
        return translate(op.core_op, scope, node, *operands)
    if not 0 < math.prod(batch) <= _MOST_COPIES:
        raise UntranslatableError
    core = op._create_dummy_core_node(node.inputs)
    whole = [scope[each] for each in node.inputs]

    def at(place: tuple[int, ...], each: Binding) -> Binding:
        position = tuple(k if size > 1 else 0 for k, size in zip(place, shape_of(each.value), strict=False))
        return Binding(each.value[(*position, ...)], each.varies, each.range)

    copies = [
        scope.inline(core.inputs, (at(place, each) for each in whole), core.outputs) for place in np.ndindex(batch)
    ]
    stacks = (
        [reshape(each.value, [1, *shape_of(each.value)]) for each in parts] for parts in zip(*copies, strict=True)
    )
    return [reshape(scope.emitter.join(parts, 0), [*batch, *shape_of(parts[0])[1:]]) for parts in stacks]


@translate.register
def _dot(_op: Dot, scope: Scope, _node: Apply, a: Tensor, b: Tensor) -> Tensor:
    """PyTensor makes a vector a matrix of one row or column. It is a vector again here, for the quickest kernels."""
    (*a_batch, rows, inner), (*b_batch, _, columns) = shape_of(a), shape_of(b)
    shape = (*np.broadcast_shapes(tuple(a_batch), tuple(b_batch)), rows, columns)
    if 0 in (*shape, inner):
        return np.zeros(shape)
    if math.prod(shape[:-2]) == 1:
        a, b = (
            reshape(a, [inner] if rows == 1 else [rows, inner]),
            reshape(b, [inner] if columns == 1 else [inner, columns]),
        )
    return reshape(scope.emitter.value(a).astype(float) @ scope.emitter.value(b), shape)


@translate.register
def _sparse_dot(_op: sparse.Dot | sparse.StructuredDot, scope: Scope, _node: Apply, a: Any, b: Any) -> Tensor:  # noqa: ANN401
    matrix, dense = (a, b) if is_known(a) else (b.T, a.T)
    if not hasattr(matrix, "tocoo"):
        raise UntranslatableError
    emitter, entries = scope.emitter, matrix.tocoo()
    weights = entries.data.reshape(-1, *[1] * (dense.ndim - 1))
    terms = emitter.call("*", weights, dense[emitter.index(entries.col, matrix.shape[1])])
    product = f.scatter_add(terms, emitter.index(entries.row, matrix.shape[0]))
    return product if is_known(a) else product.T


@translate.register
def _convolve(_op: Convolve1d, scope: Scope, _node: Apply, a: Tensor, b: Tensor, is_full: Tensor) -> Tensor:
    emitter = scope.emitter
    signal, kernel = (a, b) if shape_of(a)[-1] >= shape_of(b)[-1] else (b, a)
    axis, taps = len(shape_of(signal)) - 1, shape_of(kernel)[-1]
    if np.all(known(is_full)):
        padding = np.zeros((*shape_of(signal)[:-1], taps - 1))
        signal = emitter.join([padding, signal, padding], axis)
    length = shape_of(signal)[-1] - taps + 1
    if taps > _MOST_TAPS:
        positions = np.arange(length)[:, None] + np.arange(taps)[::-1]
        windows = signal[..., positions if is_known(signal) else emitter.index(positions, shape_of(signal)[-1])]
        return emitter.call("*", windows, kernel[..., None, :]).sum(-1)
    terms = [
        emitter.call("*", signal[..., taps - 1 - k : taps - 1 - k + length], kernel[..., k : k + 1])
        for k in range(taps)
    ]
    return sum(terms[1:], terms[0])


@translate.register
def _cholesky(op: Cholesky, _scope: Scope, _node: Apply, a: Value) -> Value:
    return f.cholesky(a) if op.lower else _transposed(f.cholesky(_transposed(a)))


@translate.register
def _solve(op: Solve | SolveTriangular | CholeskySolve, scope: Scope, _node: Apply, a: Tensor, b: Tensor) -> Tensor:
    emitter = scope.emitter
    batch = np.broadcast_shapes(shape_of(a)[:-2], shape_of(b)[: -op.b_ndim])
    shape = (*batch, *shape_of(b)[-op.b_ndim :])
    size = shape_of(a)[-1]
    if math.prod(shape_of(a)[:-2]) > 1:
        return reshape(_solve_matrices(op, emitter, a, b[..., None] if op.b_ndim == 1 else b), shape)
    # With one matrix, all the vectors are its columns.
    a = reshape(a, [size, size])
    if op.b_ndim == 1:
        columns = reshape(b, [size]) if math.prod(batch) == 1 else reshape(b, [math.prod(batch), size]).T
        return reshape(_solve_matrices(op, emitter, a, columns).T, shape)
    return reshape(_solve_matrices(op, emitter, a, b), shape)


def _solve_matrices(op: Any, emitter: Emitter, given: Tensor, right: Tensor) -> Value:  # noqa: ANN401
    a, b = emitter.value(given), emitter.value(right)
    if isinstance(op, SolveTriangular):
        if op.unit_diagonal:
            a = f.select(emitter.builder.eye(a.shape[-1]), 1, a)
        return f.solve_lower(a, b) if op.lower else f.solve_upper(a, b)
    lower = a if op.lower else _transposed(a)
    if isinstance(op, CholeskySolve):
        return f.solve_upper(_transposed(lower), f.solve_lower(lower, b))
    if op.assume_a == "pos":
        return f.solve_positive(lower, b)
    if op.assume_a in ("sym", "her"):
        return f.solve(np.tril(lower) + _transposed(np.tril(lower, -1)), b)
    return f.solve(np.triu(np.tril(a, 1), -1) if op.assume_a == "tridiagonal" else a, b)


@translate.register
def _inverse(_op: MatrixInverse, _scope: Scope, _node: Apply, a: Value) -> Value:
    return f.inverse(a)


@translate.register
def _determinant(op: Det | SLogDet, scope: Scope, _node: Apply, a: Value) -> Value | list[Value]:
    sign, logarithm = _sign_of_determinant(scope.emitter, a), f.log_determinant(a)
    return [sign, logarithm] if isinstance(op, SLogDet) else sign * f.exp(logarithm)


def _sign_of_determinant(emitter: Emitter, a: Value) -> Value:
    """Clear each column by a Householder reflection, which needs no pivot and changes the sign."""
    size = shape_of(a)[-1]
    k = emitter.builder.arange(size)

    def reflect(matrix: Value, sign: Value, step: Value) -> tuple[Value, Value]:
        column = f.select((k == step) & (k[:, None] >= step), matrix, 0).sum(-1)
        side = f.select(f.select(k == step, column, 0).sum(-1, keepdims=True) < 0, -1, 1)
        length = f.sqrt((column * column).sum(-1, keepdims=True))
        v = column + f.select(k == step, side * length, 0)
        scaled = f.select(length > 0, 2 * v / (v * v).sum(-1, keepdims=True), 0)
        reflected = matrix - scaled[..., None] * (v[..., None] * matrix).sum(-2, keepdims=True)
        return reflected, sign * (side * f.sign(length))[..., 0]

    _, signs = emitter.builder.scan(reflect, (a, np.ones(shape_of(a)[:-2])), k)
    return f.sign(signs[-1])


@translate.register
def _eigen(op: Eigh | Eigvalsh, _scope: Scope, _node: Apply, a: Value, *others: Tensor) -> Value | list[Value]:
    if others:
        raise UntranslatableError
    lower = a if op.lower else _transposed(a)
    values = f.eigenvalues_sym(lower)
    return [values, f.eigenvectors_sym(lower)] if isinstance(op, Eigh) else values
