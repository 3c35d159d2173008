import copy
import pickle
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vecfuse
from support import CPU_STRATEGIES, TEXT, X, Y, value_and_grad

GROUPS = """
data  y[N], M[N, 2], u[J], s
index g[N] into J from 0
param a[J], b[2]
fit = (a * u)[g] + M @ b
output f = s * sum(y * fit)
"""
INPUTS = ["y", "M", "u", "s", "g"]


def bind_groups(**more: object) -> vecfuse.Model:
    data = {"y": [1, 1, 1], "M": np.zeros((3, 2)), "u": [1, 1], "s": 1, "g": [0, 0, 1]}
    return vecfuse.compile(GROUPS, changing=INPUTS).bind(data, **more)


def slopes(model: vecfuse.Model) -> list[float]:
    return list(model.value_and_grad(np.zeros(model.dimension))[1])


@pytest.mark.parametrize("strategy", CPU_STRATEGIES)
def test_calls_see_the_new_data(strategy: str) -> None:
    model = vecfuse.compile(TEXT, strategy=strategy, changing="y").bind(y=Y)
    model.value_and_grad(X)
    y = 3 * Y
    model.replace_data(y=y)
    y[:] = 0
    assert_allclose(model.value_and_grad(X)[1], value_and_grad(X, 3 * Y)[1], rtol=1e-14)


@pytest.mark.parametrize(
    "convert", [np.array, np.float64, np.float32, np.uint8, lambda rows: np.asfortranarray(rows, float), copy.copy]
)
def test_any_kind_of_array_serves(convert) -> None:
    model = bind_groups()
    model.replace_data({"y": convert([1, 2, 3]), "g": convert([1, 0, 1])}, M=convert([[1, 2], [3, 4], [5, 6]]), s=2.0)
    assert slopes(model) == [4, 8, 44, 56]


def test_arrays_are_not_copied() -> None:
    rows = 100_000
    model = vecfuse.compile("data y[N], z[N]\noutput f = sum(y * z)", changing=["y", "z"])
    bound = model.bind(y=np.zeros(rows), z=np.zeros(rows))
    y, z = np.ones(rows), np.full(rows, 2)
    tracemalloc.start()
    bound.replace_data(y=y, z=z)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000
    assert bound.value([]) == 2 * rows


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"M": np.ones((2, 3))}, "'M' has 2 rows, but needs N = 3"),
        ({"g": np.array([0, 1, 2])}, r"has 2 at g\[2\], which is out of range"),
        ({"g": ["a", "b", "a"]}, "bound without any for J"),
        ({"g": pd.Categorical([1, 0, 1], categories=[1, 0])}, "bound without any for J"),
        ({"u": np.ma.array([1.0, 2.0], mask=[0, 1])}, "missing value"),
        ({"u": np.array([1j, 2])}, "complex"),
        ({"z": np.ones(3)}, "'z' cannot be replaced"),
        ({3: np.ones(3)}, "'3' cannot be replaced"),
    ],
)
def test_bad_data_changes_nothing(bad: dict[object, object], cause: str) -> None:
    model = bind_groups()
    with pytest.raises(vecfuse.DataError, match=cause):
        model.replace_data({"y": np.full(3, 9.0), **bad})
    assert slopes(model) == [2, 1, 0, 0]


@pytest.mark.parametrize("options", [{"changing": [1]}, {"changing": None}, {"changing": "mu"}, {"rewrite_data": "no"}])
def test_bad_options_are_refused(options: dict[str, object]) -> None:
    with pytest.raises(vecfuse.UsageError, match=next(iter(options))):
        vecfuse.compile(TEXT, **options)


def test_a_frame_with_some_of_the_labels_reaches_pickles_and_diagnosis() -> None:
    model = bind_groups(g=["p", "q", "q"], u={"p": 1, "q": 2})
    model.replace_data(pd.DataFrame({"id": [7, 8, 9], "y": [1, 2, 3], "g": ["q", "q", "q"]}), u={"q": 10, "p": 5})
    twin = pickle.loads(pickle.dumps(model))
    assert slopes(model) == slopes(twin) == [0, 60, 0, 0]
    assert_array_equal(model.probe([1, 2, 0, 0], "fit").value, [20, 20, 20])
    twin.replace_data(g=["p", "p", "q"])
    assert (slopes(model), slopes(twin)) == ([0, 60, 0, 0], [15, 30, 0, 0])
    with pytest.raises(vecfuse.DataError, match="'id' cannot be replaced"):
        model.replace_data(pd.DataFrame({"id": [7, 8, 9]}))


def test_it_is_refused_during_a_call_on_another_thread() -> None:
    text = "data y[N], s\nparam a\noutput f = s * sum(sin(a * y))"
    model = vecfuse.compile(text, strategy="arena", changing="s").bind(y=np.ones(1_000_000), s=1)
    stop = threading.Event()

    def call() -> None:
        while not stop.is_set():
            model.value([1.0])

    def replace_for_long() -> None:
        for _ in range(10_000):
            stop.wait(0.001)
            model.replace_data(s=2.0)

    caller = threading.Thread(target=call)
    caller.start()
    try:
        with pytest.raises(vecfuse.UsageError, match="another thread"):
            replace_for_long()
    finally:
        stop.set()
        caller.join()
    model.replace_data(s=0.0)
    assert model.value([1.0]) == 0
