"""Each expression is a potential in a small model, with a different weight for each of its elements."""

from types import SimpleNamespace

import numpy as np
import pymc as pm
import pytensor
import pytensor.sparse
import pytensor.tensor as pt
import pytest
import scipy.sparse
from pytensor.scan import until
from pytensor.tensor import linalg
from pytensor.tensor.signal import convolve1d

from oracle import require_like_pytensor

RANDOM = np.random.default_rng(1)
DATA = RANDOM.normal(size=(12, 5))
GROUPS = RANDOM.integers(-5, 5, 12)
MASK = DATA[:, 0] > 0
SPARSE = scipy.sparse.csr_matrix(DATA * (DATA > 0.5))


def scan(step, **operands):
    return pytensor.scan(step, return_updates=False, **operands)


def covariance(a):
    return a @ a.mT + pt.eye(a.shape[-2])


def smoothing(t):
    def step(seen, older, newer, level, s):
        return 0.3 * older + s * newer + seen, level * 0.5 + newer, pt.sin(level)

    start = [{"initial": t.v[:3], "taps": [-3, -1]}, t.s, None]
    return pt.stack(scan(step, sequences=[t.w], outputs_info=start, non_sequences=[t.s]))


def nested(t):
    def outer(row, total):
        return scan(lambda e, x: pt.tanh(x + e), sequences=[row], outputs_info=[total])[-1]

    return scan(outer, sequences=[t.M], outputs_info=[t.s])


def learner(t, values):
    def step(action, reward, q, s):
        return pt.inc_subtensor(q[action], s * (reward - q[action]))

    return scan(
        step, sequences=[pt.as_tensor(GROUPS), pt.as_tensor(DATA[:, 1])], outputs_info=[values], non_sequences=[t.s]
    )


def counted(t):
    positions = scan(lambda k: ((k * 3 + 1) % 11, until(k > 3)), outputs_info=[np.int64(0)], n_steps=9)
    return t.w[positions]


EXPRESSIONS = {
    "functions": lambda t: pt.stack(
        [f(t.v / 3) for f in (pt.sin, pt.arccos, pt.arctanh, pt.expm1, pt.exp2, pt.erfcx, pt.erfinv, pt.gamma, pt.sinh)]
    ),
    "positive functions": lambda t: pt.stack(
        [
            f(pt.sigmoid(t.v))
            for f in (pt.log2, pt.gammaln, pt.psi, pt.erfcinv, pt.reciprocal, pt.special.logit, pt.sqrt)
        ]
    ),
    "rounding": lambda t: t.v * (pt.round(9 * t.v) + pt.trunc(7 * t.v) + pt.round(5 * t.v, "half_away_from_zero")),
    "division": lambda t: t.v * ((9 * t.v) // 0.7) + t.v % 0.3 + (9 * t.v).astype(int) * t.s,
    "logic": lambda t: t.v * (((t.v > 0) ^ (t.s > 0)) + ~(t.v > 0.1) * 2 + ((t.v > 0) + (t.v > 0.2)) + pt.any(t.M > 0)),
    "choices": lambda t: pt.clip(t.w, -0.05, t.s**2) + pt.maximum(t.w, DATA[:, 0]) + pt.where(MASK, t.w, 2 * t.s),
    "missing data": lambda t: (
        pt.switch(pt.isnan(gaps := pm.Data("d", 0 * DATA[:, 0]) + np.where(MASK, np.nan, 1)), t.w, 1)
        + pt.switch(t.w > 9, gaps, 0)
    ),
    "if else": lambda t: pytensor.ifelse(t.s > 0, t.v * 2, pt.exp(t.v)),
    "bessel": lambda t: pt.log(pt.ive(np.arange(6)[:, None], pt.exp(t.v + np.array([-9, 0, 2, 4, 7])))) + pt.i1(t.v),
    "exponentials": lambda t: pt.special.softmax(t.T, axis=(0, 2)) + pt.logsumexp(t.T, axis=1, keepdims=True),
    "reductions": lambda t: t.T.max((0, 2)) * t.T.prod(2).sum(0) + t.T.min(2).mean(0) + t.M.std(),
    "running": lambda t: pt.cumprod(1 + t.M, axis=0) + pt.cumsum(t.M, axis=1) + t.M.cumsum().reshape((12, 5)),
    "argmax": lambda t: t.M[pt.argmax(t.w)] + t.v[pt.argmin(t.M, axis=1)].sum() + pt.argmax(t.T, axis=(0, 2)).sum(),
    "sort": lambda t: pt.sort(t.M, axis=0) + t.v[pt.argsort(t.v)],
    "interpolation": lambda t: pt.interp(t.v, np.linspace(-0.3, 0.3, 12), t.w),
    "slices": lambda t: t.M[::-2, 1:99][-4:, ::3] + t.T[1, -1, 2:] + t.w[7:3].sum(),
    "gathers": lambda t: t.v[GROUPS] * t.M[np.arange(12), GROUPS] + t.T[1, :, GROUPS % 4].sum(1) + t.w[MASK].sum(),
    "two indices apart": lambda t: t.T[[[0], [1]], :, [1, 3, -1]],
    "set": lambda t: t.M[2:5, 1].set(t.v[:3])[[0, 11]].set(t.v)[::5, ::2].set(t.s)[MASK, 0].set(1),
    "increment": lambda t: (
        t.v[GROUPS].inc(t.w) + pt.zeros((5, 5))[GROUPS].inc(t.M)[1:, 2].inc(t.s)[[0, 0], [1, 1]].inc(2)
    ),
    "joins": lambda t: (
        pt.concatenate([t.M, DATA, t.w[:, None]], 1)[:, 4::2]
        + pt.stack([t.s, 1, 2, 3])
        + pt.concatenate(pt.split(t.v[1:], [1, 3])[::-1])
    ),
    "layout": lambda t: (
        t.T.dimshuffle(2, "x", 0, 1).reshape((4, 6)) + pt.repeat(t.v[:3], [1, 2, 3]) + pt.tile(t.v[:2], 3)
    ),
    "padding": lambda t: pt.pad(t.v, (2, 5), "reflect") + pt.roll(t.w, 3) + pt.pad(t.v, (3, 4), constant_values=t.s),
    "diagonals": lambda t: (
        pt.diag(t.v) + pt.fill_diagonal(t.M[:5], t.s) + pt.diag(t.M[:4, 0], 1) + pt.tril(t.M[:5]) @ t.M.diagonal(-2)
    ),
    "products": lambda t: (
        DATA @ t.v + (t.M @ t.M.T) @ t.w + pt.einsum("ijk,k->", t.T, t.v[:4]) + pt.outer(t.w, t.v).sum(1)
    ),
    "batched products": lambda t: t.T @ t.T.mT + (t.T @ t.v[:4])[..., None],
    "blocks": lambda t: linalg.kron(t.M[:2, :2], t.M[:3, :3]) + linalg.block_diag(t.M[:5], t.M[5:6, :1]),
    "sparse": lambda t: pytensor.sparse.structured_dot(pytensor.sparse.as_sparse_variable(SPARSE), t.M.T),
    "convolution": lambda t: pt.concatenate(
        [
            convolve1d(DATA.T, t.v[:3]).ravel(),
            convolve1d(t.M.ravel(), t.M[:7].ravel(), "valid"),
            convolve1d(t.w, t.v, "same"),
        ]
    ),
    "cholesky": lambda t: linalg.cholesky(covariance(t.M.T), lower=False) + linalg.cholesky(covariance(t.T)).sum(),
    "solves": lambda t: pt.stack(
        [linalg.solve(covariance(t.M.T), t.M, assume_a=kind, b_ndim=1) for kind in ("gen", "sym", "pos")]
        + [linalg.cho_solve((t.M[:5] + 3 * pt.eye(5), False), t.M.T).T]
        + [linalg.solve_triangular(t.M[:5], t.M.T, unit_diagonal=True, lower=True).T]
    ),
    "batched solves": lambda t: linalg.solve(covariance(t.T), t.v[:3], b_ndim=1) + linalg.inv(covariance(t.T))[:, 0],
    "determinants": lambda t: pt.stack([linalg.det(t.M[k : k + 5] + DATA[k : k + 5]) for k in range(4)]),
    "log determinants": lambda t: pt.stack(linalg.slogdet(t.T[..., :3] + DATA[:3, :3])).prod(0),
    "eigenvalues": lambda t: (lambda w, q: (q * pt.log(w)) @ q.T)(*linalg.eigh(covariance(t.M.T + DATA.T))),
    "vectorised": lambda t: pt.vectorize(lambda a: a[::-1].reshape((2, 2)).T, signature="(n)->(a,b)")(t.T),
    "taps": smoothing,
    "nested scans": nested,
    "scan with a subscript": lambda t: pt.concatenate([learner(t, t.v), learner(t, t.w)], 1),
    "scan without sequences": lambda t: scan(
        lambda x, m: pt.cos(m[:5] @ x), outputs_info=[t.v], non_sequences=[t.M], n_steps=7
    )[-1],
    "scan of data": counted,
}
# PyTensor has no gradient for these, or a wrong one for an upper Cholesky factor.
BY_DIFFERENCES = {"bessel", "sort", "missing data", "solves"}


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_an_expression_is_native_and_agrees(name):
    shapes = {"s": (), "v": (5,), "w": (12,), "M": (12, 5), "T": (2, 3, 4)}
    with pm.Model() as model:
        result = EXPRESSIONS[name](
            SimpleNamespace(**{key: pm.Normal(key, shape=shape) for key, shape in shapes.items()})
        )
        pm.Potential("result", result.ravel() * pt.cos(pt.arange(result.size)))
    require_like_pytensor(model, differences=name in BY_DIFFERENCES, strategy="loops")
