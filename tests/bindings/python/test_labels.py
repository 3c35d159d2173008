import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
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
