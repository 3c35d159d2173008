"""Each operator, method and function on a builder's values must do what it does on ndarrays, or raise TypeError."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import vecfuse
from vecfuse import _numpy

A = np.array([[0.3, 0.9, 0.45], [0.7, 0.15, 0.6]])
V = np.array([1.25, -2.5, 0.0])
# Evaluated with `a` and `v` as above, and `k` as the whole numbers from -3 to 3.
EXPRESSIONS = """
-a + +v - abs(v) * a / 3
2 - a / np.float32(2) + 1 / a + 2**a + a**v
[1, 2, 3] * a + A + (A - a) + [v[0], 1, a.sum()]
A @ v + a @ V + v @ a.T + A.T.dot(V[:2]) @ v + a.dot(v)
np.dot(2, a) + np.dot(v, np.stack([a.T, a.T]))[:, :1]
(a < 0.45) + 2 * (a <= 0.45) + 4 * (0.45 < a) + 8 * (A[0] >= a) + 16 * (a == 0.45) + 32 * (V != a * v)
((a < 0.5) & (v > 0)) | ~(a < 0.8) ^ (True & (v < 0)) | np.array([False, False, True])
np.logical_and(a, v) * 1 + np.logical_or(v, 0) * 2 + np.logical_not(v) * 4 + np.logical_xor(v, a) * 8
k // 2 + 10 * (k % 3) + 100 * (k // -2) + 1000 * (k % -3)
7 // (k + 4) + 10 * (-7 % (k + 4)) + np.remainder(k, [2, 3, 2, 3, 2, 3, 2])
v[k % 3] + v[(k > 0).astype(int)]
v.astype(int) % 2 + 10 * v.astype(bool) + 100 * k.astype(float)[:3] + v.astype(int)
a.sum(0) + a.prod(axis=-2) + a.mean((0,)) + a.max(0) + 2 * a.min(0) + a.sum()
a.var() + a.std(1, keepdims=True) + a.var(0, ddof=1) + np.std(a, (0, 1), ddof=2, keepdims=True)
np.sum(a, keepdims=True, out=None, dtype=None) + np.amax(a, 1, keepdims=True) + np.amin(v[0], keepdims=True)
np.any(v) * 1 + np.all(v) * 2 + (a > 0.8).any(1) * 4 + (a > 0.2).all(axis=1) * 8 + v[:0].any() * 16 + v[:0].all() * 32
(a > 0.4).sum(0) + (a > 0.4).mean() + (v > 0).cumsum()
np.add.reduce(a) + np.multiply.reduce(a, 1, keepdims=True) + np.maximum.reduce(a, None) + np.minimum.reduce(v)
np.logical_and.reduce(a > 0.2) * 1 + np.logical_or.reduce(a > 0.8) * 2 + np.logaddexp.reduce(a)
np.add.accumulate(a) + np.add.accumulate(a, 1) + a.cumsum().reshape(2, 3)
np.subtract.outer(a, v) + np.multiply.outer(A, v)
np.diff(a, 2) + np.diff(a, 0) + np.diff(a, axis=0) + np.diff(v > 0)[0]
a.clip(0.4) + a.clip(max=0.5) + np.clip(A, v, 0.8) + np.clip(a, None, v)
np.where(v, a, -1) + np.where(V > 0, 2, a)
a.reshape(3, 2) + a.reshape((-1, 2)) + a.T + a.transpose(1, 0) + a.transpose((1, 0)) + a.swapaxes(0, 1)
a.ravel() + a.T.flatten() + np.ravel(a) + np.append(v, v) + np.hstack([v[0], 1, v, [2]])
a[:1, None].squeeze() + a[None].squeeze(0)[0] + v[:1].reshape(()) + np.broadcast_to(v[0], ())
a.take([5, -1, 0]) + a.take(1, axis=0) + np.take(a, (0, 0, 1), 1)
np.vstack([a, v, V]) + np.column_stack([v, a.T])[0] + np.hstack([a, A]).sum(0)[:3]
np.zeros_like(a) + np.ones_like(v) + np.ones_like(k)[:3] // 2 + np.flip(a)
np.size(a) + np.size(a, 1) * np.ndim(a) + np.shape(a)[0] + len(v) + sum(v)
v[np.int32(1)] + v[np.array(2)] + v[np.array([2, 0], np.uint8)] + v[range(2)] + v[[]].sum() + v[pd.Series([1, 1])]
a[[k[4], 0], k[3]]
""".strip().splitlines()


def evaluate(make):
    b = vecfuse.Builder()
    b.output("result", make(b.param("a", (2, 3)), b.data("v", 3), b.arange(-3, 4)))
    return vecfuse.compile(b.build(), strategy="arena").bind(v=V).value(A.ravel(), "result")


def check(make):
    found, expected = evaluate(make), make(A, V, np.arange(-3, 4))
    assert np.shape(found) == np.shape(expected)
    assert_allclose(found, expected, rtol=1e-13)


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_an_expression(expression):
    check(eval(f"lambda a, v, k: {expression}"))


def test_a_series_on_the_left():
    assert_allclose(evaluate(lambda _a, v, _k: pd.Series([1, 2, 3]) - v), [1, 2, 3] - V)


UFUNCS = {name: getattr(np, name, None) or getattr(special, name) for name in _numpy._UFUNCS}
OF_CONDITIONS = {"bitwise_and", "bitwise_or", "bitwise_xor", "invert"}


@pytest.mark.parametrize("name", UFUNCS)
def test_a_ufunc(name):
    def make(a, v, k):
        operands = [a + (name == "arccosh"), v + 3, a / 2]
        if name in OF_CONDITIONS:
            operands = [a < 0.5, v < 0]
        elif name in ("floor_divide", "remainder"):
            operands = [k, 2]
        return UFUNCS[name](*operands[: UFUNCS[name].nin])

    check(make)


def test_scipys_logarithms_hold_in_the_tails():
    check(lambda _a, v, _k: special.log_ndtr(v * 100) + special.log_expit(v * 1000))


def add_in_place(array, value):
    array += value


REFUSALS = [
    ("bool(v[0])", "neither true nor false"),
    ("0 < v[0] < 1", "neither true nor false"),
    ("max(v[0], 0)", "neither true nor false"),
    ("math.exp(v[0])", "has no number yet"),
    ("len(y)", "the length N is not known until data is bound"),
    ("list(y)", "the length N is not known until data is bound"),
    ("list(v[0])", "a scalar has no length"),
    ("range(y.shape[0])", "cannot be interpreted as an integer"),
    ("np.array([v[0], v[1]])", "cannot become an ndarray"),
    ("V[k]", "builder.constant(array)[value]"),
    ("special.logsumexp(v)", "vecfuse.functions"),
    ("v.__setitem__(0, 1)", "cannot be changed"),
    ("np.exp(v, out=V.copy())", "'out'"),
    ("np.exp(V, out=v)", "'out'"),
    ("np.sum(v, out=V.copy())", "'out'"),
    ("add_in_place(V.copy(), v)", "write a = a + v"),
    ("np.exp(v, where=V > 0)", "unexpected keyword argument 'where'"),
    ("np.mean(v, where=V > 0)", "unexpected keyword argument 'where'"),
    ("np.add.reduce(v, initial=1)", "unexpected keyword argument 'initial'"),
    ("np.sum(v, 0, np.float32)", "too many positional arguments"),
    ("np.reshape(a, -1, order='F')", "unexpected keyword argument 'order'"),
    ("np.take(v, [4], mode='wrap')", "unexpected keyword argument 'mode'"),
    ("np.where(v > 0)", "missing a required argument"),
    ("np.sort(v)", "numpy.sort does not take a builder's values"),
    ("np.linalg.norm(v)", "numpy.linalg.norm does not take"),
    ("np.isnan(v)", "isnan does not take"),
    ("np.subtract.reduce(v)", "subtract.reduce does not take"),
    ("np.dot(a, np.ones((2, 3, 2)))", "where it differs from '@'"),
    ("v // 0.1", "take only whole numbers"),
    ("k % 2.5", "take only whole numbers"),
    ("k & 1", "'&' takes only conditions"),
    ("~k", "'~' takes only conditions"),
    ("v ^ 2", "'^' takes only conditions"),
    ("(v < 0) + (v < 1)", "NumPy's '+' of conditions is logical"),
    ("(v < 0) @ (v < 1)", "NumPy's '@' of conditions is logical"),
    ("v[(v < 0) & (v < 1)]", "a condition cannot pick elements"),
    ("v[np.flip(v < 0)]", "a condition cannot pick elements"),
    ("v[V < 0]", "a condition cannot pick elements"),
    ("v[True]", "a condition cannot pick elements"),
    ("v[1.0]", "must be made of integers"),
    ("v[:1.5]", "must be an integer or a formula, not 1.5"),
    ("v.sum(0.0)", "an axis must be an integer"),
    ("v.astype(np.float32)", "not to float32"),
    ("v == 'a'", "cannot be the text 'a'"),
    ("v + None", "is a missing value"),
    ("v * 1j", "of type complex"),
    ("v * np.ma.masked_less(V, 0)", "has a missing value at operand[1]"),
    ("v * A.view(np.matrix)", "np.matrix gives '*' another meaning"),
    ("v + vecfuse.Builder().data('other')", "two different builders"),
    ("v[vecfuse.Builder().arange(2)]", "two different builders"),
    ("y.shape[0] + vecfuse.Builder().size('N')", "two different builders"),
    ("vecfuse.Builder().output('stray', v)", "two different builders"),
    ("vecfuse.functions.exp(1)", "no operand comes from a builder"),
]


@pytest.mark.parametrize(("expression", "message"), REFUSALS)
def test_what_is_not_supported(expression, message):
    make = eval(
        f"lambda a, v, k: ({expression}, 0)[1]", globals() | {"math": math, "y": vecfuse.Builder().data("y", "N")}
    )
    with pytest.raises(TypeError, match=re.escape(message)):
        evaluate(make)
