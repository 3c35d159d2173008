"""Dense algebra, its densities and its constraints, against NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, special, stats

import vecfuse
from support import require_like_numpy
from vecfuse import functions as f

# Up to 4 by 4, a matrix is written out. Larger ones go to kernels.
SIZES = [1, 3, 7]


def transposed(a):
    return np.swapaxes(a, -1, -2)


def positive(a):
    """Return well-conditioned covariances with distinct eigenvalues, for values or arrays."""
    return a @ transposed(a) + np.diag(1.0 + np.arange(a.shape[-1]))


def regular(a):
    return a + 4 * np.eye(a.shape[-1])[::-1]


def squared_eigenvectors(a):
    w, v = np.linalg.eigh(positive(a))
    return v * v * w[..., None, :]


NUMPY_FUNCTIONS = {
    "cholesky": lambda a, _: np.linalg.cholesky(positive(a) + np.triu(a, 1)),
    "solve": lambda a, b: np.linalg.solve(regular(a), b),
    "solve vector": lambda a, b: np.linalg.solve(regular(a), b[:, 0]),
    "inv": lambda a, _: np.linalg.inv(regular(a)),
    "slogdet": lambda a, _: np.linalg.slogdet(regular(a))[1],
    "eigvalsh": lambda a, _: np.linalg.eigvalsh(positive(a) + np.triu(a, 1)),
    "eigvalsh upper": lambda a, _: np.linalg.eigvalsh(positive(a) + np.tril(a, -1), "U"),
    "eigh": lambda a, _: squared_eigenvectors(a),
    "product": lambda a, b: a @ a @ b,
    "diagonals": lambda a, b: np.diagonal(a, 0, -2, -1) @ np.diag(b[:, 0]) + np.diag(b @ b.T) * np.trace(b.T @ b),
    "triangles": lambda a, b: np.tril(a, 1) @ np.triu(b, -1),
}


@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", NUMPY_FUNCTIONS)
def test_numpy_functions_of_matrices(name, size, batch):
    random = np.random.default_rng(size)
    arrays = random.uniform(-1, 1, (*batch, size, size)), random.uniform(-1, 1, (size, 2))
    require_like_numpy(NUMPY_FUNCTIONS[name], NUMPY_FUNCTIONS[name], *arrays)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.0.0", reason="these came with NumPy 2")
def test_the_forms_of_numpy_2():
    def function(a):
        upper = np.linalg.cholesky(positive(a) + np.tril(a, -1), upper=True)
        return upper + np.linalg.diagonal(a)[:, None] * np.linalg.trace(a)[:, None, None]

    require_like_numpy(function, function, np.random.default_rng(0).uniform(-1, 1, (2, 3, 3)))


def correlation(a):
    scales = np.sqrt(np.diag(positive(a)))
    return positive(a) / np.outer(scales, scales)


def lkj(omega, eta):
    """The constant is equation 16 of Lewandowski, Kurowicka and Joe (2009)."""
    left = np.arange(1, len(omega))
    beta = eta + (left - 1) / 2
    log_volume = np.sum((2 * eta - 2 + left) * left * np.log(2) + left * special.betaln(beta, beta))
    return (eta - 1) * np.linalg.slogdet(omega)[1] - log_volume


def kronecker(y, a, b, noise):
    return stats.multivariate_normal.logpdf(y.ravel(), cov=np.kron(a, b) + noise * np.eye(y.size))


def factor(a):
    return np.linalg.cholesky(positive(a))


# Each takes a square matrix, three rows of its size and a positive number.
NAMED_FUNCTIONS = {
    "solve_lower": (
        lambda a, y, _: f.solve_lower(positive(a), y.T),
        lambda a, y, _: linalg.solve_triangular(positive(a), y.T, lower=True),
    ),
    "solve_upper": (
        lambda a, y, _: f.solve_upper(positive(a), y[0]),
        lambda a, y, _: linalg.solve_triangular(positive(a), y[0]),
    ),
    "solve_positive": (
        lambda a, y, _: f.solve_positive(positive(a), y.T),
        lambda a, y, _: np.linalg.solve(positive(a), y.T),
    ),
    "multi_normal": (
        lambda a, y, _: f.multi_normal_lpdf(y[1:], y[0], positive(a)),
        lambda a, y, _: stats.multivariate_normal.logpdf(y[1:], y[0], positive(a)),
    ),
    "multi_normal_cholesky": (
        lambda a, y, _: f.multi_normal_cholesky_lpdf(y[1:], y[0], factor(a)),
        lambda a, y, _: stats.multivariate_normal.logpdf(y[1:], y[0], positive(a)),
    ),
    "multi_student_t": (
        lambda a, y, s: f.multi_student_t_lpdf(y[1:], s, y[0], positive(a)),
        lambda a, y, s: stats.multivariate_t.logpdf(y[1:], y[0], positive(a), s),
    ),
    "multi_student_t_cholesky": (
        lambda a, y, s: f.multi_student_t_cholesky_lpdf(y[1:], s, y[0], factor(a)),
        lambda a, y, s: stats.multivariate_t.logpdf(y[1:], y[0], positive(a), s),
    ),
    "wishart": (
        lambda a, y, s: f.wishart_lpdf(positive(y.T @ y), s + 7, positive(a)),
        lambda a, y, s: stats.wishart.logpdf(positive(y.T @ y), s + 7, positive(a)),
    ),
    "inv_wishart": (
        lambda a, y, s: f.inv_wishart_lpdf(positive(y.T @ y), s + 7, positive(a)),
        lambda a, y, s: stats.invwishart.logpdf(positive(y.T @ y), s + 7, positive(a)),
    ),
    "lkj_corr": (lambda a, _, s: f.lkj_corr_lpdf(correlation(a), s), lambda a, _, s: lkj(correlation(a), s)),
    "kronecker_normal": (
        lambda a, y, s: f.kronecker_normal_lpdf(y, positive(y @ y.T), positive(a), s),
        lambda a, y, s: kronecker(y, positive(y @ y.T), positive(a), s),
    ),
}


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", NAMED_FUNCTIONS)
def test_named_functions_of_matrices(name, size):
    random = np.random.default_rng(size)
    arrays = random.uniform(-1, 1, (size, size)), random.uniform(-1, 1, (3, size)), 1.7
    require_like_numpy(*NAMED_FUNCTIONS[name], *arrays)


@pytest.mark.parametrize("size", [2, 5])
@pytest.mark.parametrize(
    ("constraint", "diagonal"), [("cov_matrix", 0), ("corr_matrix", -1), ("cholesky_factor_cov", 0)]
)
def test_matrix_constraints(constraint, diagonal, size):
    b = vecfuse.Builder()
    b.param("S", ("K", "K"), constraint=constraint)
    b.output("lp", 0)
    model = vecfuse.compile(b.build(), strategy="loops").bind(K=size)
    x = np.random.default_rng(size).uniform(-1, 1, model.dimension)
    matrix = model.constrain(x)["S"]
    assert_allclose(matrix, np.tril(matrix) if constraint == "cholesky_factor_cov" else matrix.T, rtol=1e-14)
    assert np.all(np.linalg.eigvals(matrix).real > 0)
    assert np.allclose(np.diag(matrix), 1) == (constraint == "corr_matrix")
    assert_allclose(model.unconstrain({"S": matrix}), x, atol=1e-10)

    def free_entries(point):
        return model.constrain(point)["S"][np.tril_indices(size, diagonal)]

    jacobian = [(free_entries(x + step) - free_entries(x - step)) / 2e-6 for step in 1e-6 * np.eye(len(x))]
    assert_allclose(model.value(x), np.linalg.slogdet(jacobian)[1], atol=1e-7)


def test_a_matrix_of_a_named_size():
    b = vecfuse.Builder()
    t = b.data("t", "N")
    covariance = np.exp(-((t[:, None] - t) ** 2)) + b.param("noise") * b.eye(t.shape[0])
    b.output("factor", np.linalg.cholesky(covariance) + np.triu(covariance, 1))
    compiled = vecfuse.compile(b.build())
    for times in np.arange(3.0), np.arange(20.0):
        expected = np.exp(-((times[:, None] - times) ** 2)) + 0.5 * np.eye(len(times))
        assert_allclose(
            compiled.bind(t=times).value([0.5]), np.linalg.cholesky(expected) + np.triu(expected, 1), atol=1e-14
        )


@pytest.mark.parametrize(
    ("expression", "error", "cause"),
    [
        (lambda a: np.linalg.slogdet(a).sign * 2, TypeError, "the sign of a determinant"),
        (np.linalg.svd, TypeError, "numpy.linalg.svd does not take"),
        (lambda a: np.diag(a, 1), TypeError, "only the main diagonal"),
        (lambda a: np.linalg.eigh(a, "X"), ValueError, "UPLO"),
        (lambda a: np.linalg.inv(a[1:]), vecfuse.ProgramError, r"inverse.* \[2, 3\]"),
        (lambda a: np.tril(a[0]), vecfuse.ProgramError, "only a matrix"),
    ],
)
def test_what_is_refused(expression, error, cause):
    with pytest.raises(error, match=cause):
        expression(vecfuse.Builder().param("a", (3, 3)))
