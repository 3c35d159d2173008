import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import vecfuse

EFFECTS = vecfuse.compile("index g[N] into J from 1\nparam a[J]\noutput f = sum(a[g])\noutput seen = a[g]")
LOOK_UP = vecfuse.compile("data u[J]\nindex g[N] into J from 1\noutput seen = u[g]")
ORDINAL = vecfuse.compile("index y[N] into K\nparam step[K - 1]\noutput seen = concat(0, cumsum(step))[y]")
LEVELS = ["none", "mild", "moderate", "severe"]
ROWS = ["severe", "none", "mild"]


def refused(message):
    return pytest.raises(vecfuse.DataError, match=re.escape(message))


@pytest.mark.parametrize(
    "y",
    [
        pd.Categorical(ROWS, LEVELS),
        pd.Series(pd.Categorical(ROWS, LEVELS, ordered=True), index=[5, 3, 4]),
        pl.Series(ROWS, dtype=pl.Enum(LEVELS)),
        pa.chunked_array([pa.array(pd.Categorical(ROWS, LEVELS, ordered=True))]),
    ],
)
def test_a_categorical_column_states_its_levels(y):
    model = ORDINAL.bind(y=y)
    assert model.levels == {"K": LEVELS}
    for each in model, pickle.loads(pickle.dumps(model)):
        assert_array_equal(each.value([1, 10, 100], "seen"), [111, 0, 1])


@pytest.mark.parametrize(
    "y",
    [
        ROWS,
        np.array(ROWS),
        pd.Series(ROWS),
        pd.Series(ROWS, dtype="string"),
        pl.Series(ROWS),
        pl.Series(ROWS, dtype=pl.Categorical),
        pa.array(ROWS),
        pa.array(ROWS).dictionary_encode(),
    ],
)
def test_strings_are_labels_in_no_order(y):
    with refused('state the levels in the data, as in {"K": ["mild", "none", "severe"]}'):
        ORDINAL.bind(y=y)
    assert_array_equal(ORDINAL.bind(y=y, K=LEVELS).value([1, 10, 100], "seen"), [111, 0, 1])


def test_categories_need_not_be_strings():
    assert EFFECTS.bind(g=pd.Categorical([2019], [2021, 2019])).levels == {"J": ["2021", "2019"]}
    assert EFFECTS.bind(g=pd.cut([7], [0, 5, 10])).levels == {"J": ["(0, 5]", "(5, 10]"]}
    assert_array_equal(EFFECTS.bind(g=pd.Categorical([3, 1]), J=3).value([10, 20, 30], "seen"), [30, 10])


def test_categories_must_agree():
    compiled = vecfuse.compile("index home[N] into J, away[N] into J\noutput n = scatter_add(1, home)")
    frame = pd.DataFrame({"home": ["a", "b"], "away": ["b", "c"]}, dtype="category")
    with refused("input 'away' has other categories than 'home'"):
        compiled.bind(frame)
    assert_array_equal(compiled.bind(frame, J=["c", "b", "a"]).value([], "n"), [0, 1, 1])


@pytest.mark.parametrize(
    "g", [["a", None], pd.Series(["a", None]), pd.Categorical(["a", None]), pl.Series(["a", None])]
)
def test_a_missing_label_is_refused(g):
    with refused("input 'g' has a missing value at g[1]"):
        EFFECTS.bind(g=g)


def test_a_point_goes_by_label_from_one_model_to_another():
    fitted = EFFECTS.bind(pl.DataFrame({"g": ["Cass", "Anoka", "Cass"]}))
    x = fitted.flatten({"a": pd.Series({"Cass": 20, "Anoka": 10})})
    assert fitted.unflatten(fitted.value_and_grad(x)[1]) == {"a": {"Anoka": 1, "Cass": 2}}
    with refused("give it by label"):
        fitted.flatten({"a": [10, 20]})

    point = fitted.unflatten(x)
    with refused('"Anoka", which is not among the levels of J'):
        EFFECTS.bind(g=["Cass"]).flatten(point)
    new = EFFECTS.bind(g=["Cass"], **fitted.levels)
    assert new.value(new.flatten(point)) == 20


@pytest.mark.parametrize("g", [["Cass", "Anoka"], pd.Categorical(["Cass", "Anoka"], ["Anoka", "Cass"])])
@pytest.mark.parametrize(
    "groups",
    [
        {"u": {"Cass": 20, "Anoka": 10}},
        {"u": pd.Series({"Cass": 20, "Anoka": 10})},
        pd.DataFrame({"name": ["Cass", "Anoka"], "u": [20, 10]}),
        pl.DataFrame({"g": ["Cass", "Anoka"], "u": [20, 10]}),
    ],
)
def test_data_for_groups_is_matched_by_its_key(g, groups):
    model = LOOK_UP.bind(groups, g=g)
    for each in model, pickle.loads(pickle.dumps(model)):
        assert_array_equal(each.value([], "seen"), [20, 10])


def test_numeric_keys():
    u = pd.Series([20, 10], index=[2, 1])
    assert_array_equal(LOOK_UP.bind(u=u.rename_axis("g"), g=[1, 2]).value([], "seen"), [10, 20])
    assert_array_equal(LOOK_UP.bind(u={2020: 20, 2019: 10}, g=[2020]).value([], "seen"), [20])
    with refused("if that is the key, name it 'g'"):
        LOOK_UP.bind(u=u, g=[1, 2])


def test_a_frame_names_the_columns_of_a_matrix():
    compiled = vecfuse.compile("data X[N, K], b[K]\noutput seen = X @ b")
    model = compiled.bind(X=pd.DataFrame({"age": [1], "dose": [2]}), b=[10, 1], K=["dose", "age"])
    assert model.value([], "seen") == [21]


CELLS = vecfuse.compile(
    "index g[N] into J, h[N] into K\ndata B[J, K]\nparam P[J, K]\noutput seen = B[g, h]", changing="B"
)
GROUPS = {"g": list("aabb"), "h": list("xyxy"), "J": ["a", "b"], "K": ["x", "y"]}
ROW_A, ROW_B = pd.Series({"y": 2, "x": 1}), pd.Series({"x": 3, "y": 4})


@pytest.mark.parametrize(
    "cells",
    [
        {"b": ROW_B, "a": ROW_A},
        {"b": ROW_B.to_dict(), "a": ROW_A},
        [ROW_A, ROW_B],
        [xr.DataArray(ROW_A), xr.DataArray(ROW_B)],
        xr.DataArray([[4, 3], [2, 1]], {"j": ["b", "a"], "k": ["y", "x"]}),
        xr.DataArray([[2, 1], [4, 3]], {"k": ["y", "x"]}, ["j", "k"]),
        [pd.Series([1, 2]), pd.Series([3, 4])],
    ],
)
def test_labelled_parts_are_matched(cells):
    assert_array_equal(CELLS.bind(GROUPS, B=cells).value(np.zeros(4)), [1, 2, 3, 4])
    model = CELLS.bind(GROUPS, B=np.zeros((2, 2)))
    model.replace_data(B=cells)
    for flat in model.value(np.zeros(4)), model.flatten({"P": cells}), model.unconstrain({"P": cells}):
        assert_array_equal(flat, [1, 2, 3, 4])


def test_frames_in_a_list_are_matched():
    compiled = vecfuse.compile("data B[2, J, K]\noutput seen = B")
    frames = [pd.DataFrame([ROW_B, ROW_A], ["b", "a"]), pd.DataFrame([ROW_A, ROW_B], ["a", "b"])]
    assert_array_equal(compiled.bind(GROUPS, B=frames).value([]), [[[1, 2], [3, 4]]] * 2)
    frames = [pl.DataFrame({"y": [2, 4], "x": [1, 3]}), pa.table({"x": [1, 3], "y": [2, 4]})]
    assert_array_equal(compiled.bind(GROUPS, B=frames).value([]), [[[1, 2], [3, 4]]] * 2)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (pd.Series([1, 2, 3], ["x", "y", "x"]), 'has a second entry for one group: "x"'),
        (pd.Series({"x": np.nan, "y": 1}, dtype="float32"), "has a missing value at B[1, 1]"),
        (pd.Series({"x": 1, "z": 1}), "the same keys all along axis 1"),
        (pd.Series([1, 2]), "the same keys all along axis 1"),
    ],
)
def test_faults_in_labelled_parts(row, message):
    with refused(message):
        CELLS.bind(GROUPS, B=[ROW_A, row])


ANSWERS = vecfuse.compile("index y[N, Q] into K\nparam b[K]\noutput seen = b[y]")


@pytest.mark.parametrize("levels", [["low", "mid", "high"], [2, 1, 0]])
@pytest.mark.parametrize("holder", [pd.DataFrame, pa.table, lambda columns: list(columns.values())])
def test_the_columns_of_an_index_keep_their_categories(holder, levels):
    low, _, high = levels
    columns = {"p": [low, high], "q": [high, high]}
    y = holder({name: pd.Series(pd.Categorical(rows, levels, ordered=True)) for name, rows in columns.items()})
    model = ANSWERS.bind(y=y)
    assert model.levels == {"K": list(map(str, levels))}
    assert_array_equal(model.value([1, 2, 3]), [[1, 3], [3, 3]])


def test_the_columns_of_an_index_must_agree():
    y = pl.DataFrame({"p": ["none"], "q": ["mild"]}).cast(pl.Enum(LEVELS))
    assert_array_equal(ANSWERS.bind(y=y).value([1, 2, 3, 4]), [[1, 2]])
    frame = pd.DataFrame({"p": [0], "q": [1]}, dtype="category")
    with refused("input 'y' has columns with different categories"):
        ANSWERS.bind(y=frame)
    assert_array_equal(vecfuse.compile("data y[N, Q]\noutput seen = y").bind(y=frame).value([]), [[0, 1]])


LINEAR = vecfuse.compile("data X[N, K], w[K], y[N]\nparam b[K]\noutput f = X @ (b + w) + y", changing=["X", "y"])
DESIGN = pd.DataFrame({"z": [1, 2], "a": [10, 20]}, ["u", "v"])
SLOPES = pd.Series({"a": 1, "z": 0})


@pytest.mark.parametrize("design", [DESIGN, xr.DataArray(DESIGN), pl.DataFrame(DESIGN.to_dict("list"))])
def test_labels_without_levels_must_be_in_one_order(design):
    with refused("'w' has the labels of 'X' in another order along K, which has no levels to match them by; reorder"):
        LINEAR.bind(X=design, w=SLOPES, y=[0, 0])
    assert_array_equal(LINEAR.bind(X=design, w=SLOPES, y=[0, 0], K=["a", "z"]).value([0, 0]), [10, 20])
    model = LINEAR.bind(X=design, w=[0, 0], y=[0, 0])
    for each in model, pickle.loads(pickle.dumps(model)):
        for call in each.flatten, each.unconstrain:
            with refused("or state the levels of K"):
                call({"b": SLOPES})
            assert_array_equal(each.value(call({"b": SLOPES[::-1]})), [10, 20])
        with refused("'X' has had the same labels in two orders along K"):
            each.replace_data(X=DESIGN[["a", "z"]])


def test_rows_may_change_their_order_only_together():
    with refused("along K"):
        LINEAR.bind(X=[SLOPES, SLOPES[::-1]], w=[0, 0], y=[0, 0])
    model = LINEAR.bind(X=DESIGN, w=[0, 0], y=DESIGN.z)
    with refused("along N"):
        model.replace_data(y=DESIGN.z[::-1])
    model.replace_data(X=DESIGN[::-1], y=DESIGN.z[::-1])
    model.replace_data(y=2 * DESIGN.z[::-1])
    assert_array_equal(model.value([0, 1]), [24, 12])


def test_row_numbers_are_no_labels():
    rows = DESIGN.set_axis([7, 3])
    assert_array_equal(LINEAR.bind(X=rows, w=[0, 0], y=rows.z[::-1]).value([0, 1]), [12, 21])
    with refused("along N"):
        LINEAR.bind(X=rows.rename_axis("id"), w=[0, 0], y=rows.rename_axis("id").z[::-1])


def test_dates_are_labels():
    rows = DESIGN.set_axis(pd.date_range("2020", periods=2, tz="UTC"))
    model = pickle.loads(pickle.dumps(LINEAR.bind(X=rows, w=[0, 0], y=[0, 0])))
    model.replace_data(y=rows.z)
    with refused("along N"):
        model.replace_data(y=rows.z[::-1])
