import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vecfuse

TEXT = """
data  A[I, J, K]
index g[I, 2] into K
param B[J, K]
scaled = A * B
output lp = sum(scaled^2) / 2
output scaled
output picked = B[:, g]
"""
A = np.arange(24.0).reshape(2, 3, 4)
G = np.array([[3, 0], [1, 1]])
B = np.linspace(-1, 1, 12).reshape(3, 4)
LAYOUTS = {
    "rows": lambda a: a,
    "columns": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "permuted": lambda a: a.swapaxes(0, 1).copy().swapaxes(0, 1),
    "float32": lambda a: a.astype(np.float32),
    "big-endian": lambda a: a.astype(">i4"),
    "lists": lambda a: a.tolist(),
    "list of arrays": lambda a: list(np.asfortranarray(a)),
}


def refused(message, error=vecfuse.DataError):
    return pytest.raises(error, match=re.escape(message))


@pytest.fixture(scope="module")
def compiled():
    return vecfuse.compile(TEXT, strategy="loops", changing=["A", "g"])


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_data_cotangents_and_new_data_of_any_layout(compiled, layout):
    model = compiled.bind(A=layout(A), g=layout(G))
    x = model.flatten({"B": np.asfortranarray(B)})
    assert_array_equal(model.value(x, "scaled"), A * B, strict=True)
    assert_array_equal(model.value(x, "picked"), B[:, G], strict=True)
    assert_array_equal(model.vjp(x, layout(A + 1), "scaled"), (A * (A + 1)).sum(axis=0).ravel())

    model.replace_data(A=layout(A + 5), g=layout(3 - G))
    for each in model, pickle.loads(pickle.dumps(model)):
        assert_array_equal(each.value(x, "scaled"), (A + 5) * B)
        assert_array_equal(each.value(x, "picked"), B[:, 3 - G])


def test_results_have_their_shapes(compiled):
    model = compiled.bind(A=A, g=G)
    assert [(each.shape, each.axes) for each in model.outputs] == [
        ((), ()),
        ((2, 3, 4), ("I", "J", "K")),
        ((3, 2, 2), ("J", "I", "2")),
    ]
    assert_array_equal(model.jvp(B.ravel(), np.ones(12), "scaled"), [A * B, A])
    assert_allclose(model.unflatten(model.value_and_grad(B.ravel())[1])["B"], (A * A * B).sum(axis=0))
    probe = model.probe(B.ravel(), "scaled")
    assert_allclose([probe.value, probe.adjoint], [A * B, A * B])


def test_another_shape_of_the_same_size_is_refused(compiled):
    model = compiled.bind(A=A, g=G)
    for cotangent in A.T, A.ravel(), []:
        with refused(f"'cotangent' has shape {np.shape(cotangent)}, but needs (2, 3, 4)", vecfuse.UsageError):
            model.vjp(B.ravel(), cotangent, "scaled")
    with refused("parameter 'B' has 4 rows, but needs J = 3"):
        model.flatten({"B": B.T})
    with refused("input 'A' has 4"):
        model.replace_data(A=A.T)
    with refused("is ragged: A[1, 1] has length 1, but A[1, 0] has length 2"):
        compiled.bind(A=[[[1, 2], [3, 4]], [[1, 2], [3]]], g=G)


@pytest.mark.parametrize("empty", [np.zeros((2, 0, 4)), [[], []]])
def test_an_array_without_elements(compiled, empty):
    model = compiled.bind(A=empty, g=G, K=4)
    assert model.value([], "scaled").shape == (2, 0, 4)
    assert model.vjp([], empty, "scaled").shape == (0,)
    assert model.unflatten(model.flatten({"B": []}))["B"].shape == (0, 4)


def test_eight_axes():
    numbers = np.arange(16.0).reshape(2, 1, 2, 1, 2, 1, 2, 1)
    model = vecfuse.compile("data a[2, 1, 2, 1, 2, 1, 2, 1]\noutput t = a.T", strategy="arena").bind(a=numbers.tolist())
    assert_array_equal(model.value([], "t"), numbers.T, strict=True)


def test_a_parameter_that_goes_by_columns():
    model = vecfuse.compile("param s\nparam(by_columns) P[2, 3, 4]\noutput P", strategy="arena").bind()
    x = model.flatten({"s": 7, "P": A})
    assert_array_equal(x, [7, *A.swapaxes(1, 2).ravel()])
    assert_array_equal(model.unconstrain({"s": 7, "P": A}), x)
    assert [each.by_columns for each in model.parameters] == [False, True]
    assert model.element_names[:3] == ["s", "P[0, 0, 0]", "P[0, 1, 0]"]
    assert model.constrained_element_names[:3] == ["s", "P[0, 0, 0]", "P[0, 0, 1]"]
    assert_array_equal([model.unflatten(x)["P"], model.constrain(x)["P"], model.value(x, "P")], [A] * 3)


GROUPED = vecfuse.compile(
    """
    index g[N, 2] into J
    data  U[J, 2, 2]
    param(lower=0) R[J, 2], C[2, J]
    output u = U[g]
    output r = R[g]
    output c = C[:, g]
    """,
    strategy="loops",
    changing="g",
)
LABELS = [["b", "a"], ["c", "b"]]
POSITIONS = np.array([[1, 0], [2, 1]])
U = np.arange(12.0).reshape(3, 2, 2)
BY_LABEL = {"c": U[2], "a": U[0].tolist(), "b": U[1]}


@pytest.mark.parametrize("holder", [list, np.array, pd.DataFrame])
def test_labels_in_an_index_of_two_axes(holder):
    model = GROUPED.bind(g=holder(LABELS), U=BY_LABEL)
    assert model.levels == {"J": ["a", "b", "c"]}
    assert_array_equal(model.value(np.zeros(12), "u"), U[POSITIONS])
    model.replace_data(g=holder(LABELS[::-1]))
    assert_array_equal(pickle.loads(pickle.dumps(model)).value(np.zeros(12), "u"), U[POSITIONS[::-1]])


def test_labels_along_any_axis_of_a_parameter():
    model = GROUPED.bind(g=LABELS, U=BY_LABEL)
    rows = pd.DataFrame([[5, 6], [1, 2], [3, 4]], index=["c", "a", "b"])
    columns = [{"b": 2, "a": 1, "c": 3}, {"c": 6, "b": 5, "a": 4}]
    x = model.unconstrain({"R": rows, "C": columns})
    assert_allclose(model.value(x, "r"), np.array([[1, 2], [3, 4], [5, 6]])[POSITIONS])
    assert_allclose(model.value(x, "c"), np.array([[1, 2, 3], [4, 5, 6]])[:, POSITIONS])
    assert_array_equal(model.unconstrain({"R": rows, "C": pd.DataFrame(columns)}), x)

    point = model.constrain(x)
    assert_allclose(point["R"]["c"], [5, 6])
    assert point["C"] == [pytest.approx(row) for row in columns]
    assert_allclose(model.unconstrain(point), x, atol=1e-15)
    assert_array_equal(model.flatten(model.unflatten(x)), x)
    assert_allclose(model.constrain([x, x])["C"], [[[1, 2, 3], [4, 5, 6]]] * 2)


def test_faults_in_labels_of_arrays():
    with refused("input 'g' has a missing value at g[1, 0]"):
        GROUPED.bind(g=[["a", "b"], [None, "c"]], U=BY_LABEL)
    model = GROUPED.bind(g=LABELS, U=BY_LABEL)
    rows = {label: [1, 1] for label in "abc"}
    for second in {"a": 1, "b": 1}, [1, 1, 1]:
        with refused("parameter 'C' must have mappings with the same keys all along axis 1"):
            model.flatten({"R": rows, "C": [{"a": 1, "b": 1, "c": 1}, second]})
    with refused("nothing states the order of the labels of J"):
        model.flatten({"R": rows, "C": np.ones((2, 3))})
