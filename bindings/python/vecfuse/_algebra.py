"""NumPy's functions of matrices, with the arguments that a builder's values support."""

from collections.abc import Callable
from typing import NamedTuple, NoReturn, SupportsIndex

from vecfuse._array_functions import moveaxis, swapaxes, where
from vecfuse._constants import Kind
from vecfuse._operations import apply, call, integer
from vecfuse._value import Operand, Value


class EighResult(NamedTuple):
    eigenvalues: Value
    eigenvectors: Value


class SlogdetResult(NamedTuple):
    sign: Value
    logabsdet: Value


def _transposed(a: Value) -> Value:
    return swapaxes(a, -1, -2)


def _lower(a: Value, triangle: str) -> Value:
    """Return matrices whose lower triangle, which is all that the language reads, is that one of `a`."""
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"UPLO must be 'L' or 'U', not {triangle!r}")
    return a if triangle.upper() == "L" else _transposed(a)


def _cholesky(a: Value, /, *, upper: bool = False) -> Value:
    return _transposed(apply("cholesky", _transposed(a))) if upper else apply("cholesky", a)


def _solve(a: Operand, b: Operand) -> Value:
    return apply("solve", a, b)


def _slogdet(a: Value) -> SlogdetResult:
    def refuse() -> NoReturn:
        raise TypeError("the sign of a determinant is not computed for a builder's values; only its logabsdet is")

    return SlogdetResult(Value(a._graph, refuse, Kind.REAL), apply("log_determinant", a))


def _eigvalsh(a: Value, UPLO: str = "L") -> Value:  # noqa: N803
    return apply("eigenvalues_sym", _lower(a, UPLO))


def _eigh(a: Value, UPLO: str = "L") -> EighResult:  # noqa: N803
    lower = _lower(a, UPLO)
    return EighResult(apply("eigenvalues_sym", lower), apply("eigenvectors_sym", lower))


def _with_kind_of(a: Value, result: Value) -> Value:
    return Value(a._graph, result._make, a._kind)


def _require_main_diagonal(offset: SupportsIndex) -> None:
    if integer(offset, "the offset of a diagonal") != 0:
        raise TypeError("only the main diagonal is supported; take a slice first, as in a[:-1, 1:]")


def _diagonal(a: Value, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1) -> Value:
    _require_main_diagonal(offset)
    return _with_kind_of(a, apply("diagonal", moveaxis(a, (axis1, axis2), (-2, -1))))


def _trace(a: Value, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1) -> Value:
    return _diagonal(a, offset, axis1, axis2).sum(-1)


def _diag(v: Value, k: SupportsIndex = 0) -> Value:
    _require_main_diagonal(k)
    if v.ndim not in (1, 2):
        v._graph.core.fail("np.diag takes a vector or a matrix")
    return _with_kind_of(v, apply("diag_matrix" if v.ndim == 1 else "diagonal", v))


def _triangle(comparison: str) -> Callable[..., Value]:
    def function(m: Value, k: SupportsIndex = 0) -> Value:
        if m.ndim < 2:
            m._graph.core.fail("only a matrix has a triangle")
        rows, columns = (call(m._graph, "arange", [size]) for size in m.shape[-2:])
        is_kept = apply(comparison, columns, rows[:, None] + integer(k, "the offset of a diagonal"))
        return _with_kind_of(m, where(is_kept, m, 0))

    return function


# In `numpy` itself.
MATRIX_FUNCTIONS: dict[str, Callable[..., object]] = {
    "diag": _diag,
    "diagonal": _diagonal,
    "trace": _trace,
    "tril": _triangle("<="),
    "triu": _triangle(">="),
}

# In `numpy.linalg`.
LINALG: dict[str, Callable[..., object]] = {
    "cholesky": _cholesky,
    "solve": _solve,
    "inv": lambda a: apply("inverse", a),
    "slogdet": _slogdet,
    "eigvalsh": _eigvalsh,
    "eigh": _eigh,
    "diagonal": lambda x, /, *, offset=0: _diagonal(x, offset, -2, -1),
    "trace": lambda x, /, *, offset=0: _trace(x, offset, -2, -1),
}
