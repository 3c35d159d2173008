import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import vecfuse

VECTOR = vecfuse.compile("data y[N]\nparam a\noutput seen = a * y")
MATRIX = vecfuse.compile("data X[N, K]\nparam b[K]\noutput seen = X @ b")
SCALAR = vecfuse.compile("data s\nparam a\noutput seen = a * s")
ROWS = [[1, 2, 3], [4, 5, 6]]


def seen(compiled, data, x=(1,), **more):
    return compiled.bind(data, **more).value(x, "seen")


def refused(message):
    return pytest.raises(vecfuse.DataError, match=re.escape(message))


@pytest.mark.parametrize(
    "y",
    [
        [0, 1.0, np.float32(2)],
        (False, True, 2),
        range(3),
        [Decimal(0), Fraction(1), np.array(2)],
        np.arange(3, dtype=np.uint8),
        np.arange(3, dtype=">f8"),
        np.array([2.0, 9, 1, 9, 0])[::-2],
        np.array([0, 1, 2], dtype=object),
        np.ma.array([0, 1, 2], mask=False),
        pd.Series([0, 1, 2], index=[7, 3, 5]),
        pd.Series([0, 1, 2], dtype="Int64"),
        pd.Series(pd.Categorical([0, 1, 2], categories=[2, 1, 0])),
        pa.array([0, 1, 2]),
        memoryview(np.arange(3.0)),
    ],
)
def test_vectors(y):
    assert_array_equal(seen(VECTOR, {"y": y}), [0, 1, 2])


@pytest.mark.parametrize(
    "matrix",
    [ROWS, np.array(ROWS), np.asfortranarray(ROWS, dtype=float), list(np.array(ROWS)), pd.DataFrame(ROWS)],
)
def test_matrices(matrix):
    assert_array_equal(seen(MATRIX, {"X": matrix}, [100, 10, 1]), [123, 456])


@pytest.mark.parametrize("s", [1, 1.0, True, np.True_, np.int16(1), np.array(1.0), Decimal(1)])
def test_scalars(s):
    assert seen(SCALAR, {"s": s}) == 1


@pytest.mark.parametrize("y", [[], np.empty(0), pd.Series([], dtype=object)])
def test_no_rows(y):
    assert seen(VECTOR, {"y": y}).shape == (0,)


@pytest.mark.parametrize("convert", [list, np.array])
def test_nan_is_a_number_in_lists_and_arrays(convert):
    assert_array_equal(seen(VECTOR, {"y": convert([np.nan, -np.inf])}), [np.nan, -np.inf])


def test_cmdstan_s_json_as_python_loads_it():
    assert_array_equal(seen(VECTOR, {"y": ["-inf", 1, "NaN", "+Infinity"]}), [-np.inf, 1, np.nan, np.inf])
    assert seen(SCALAR, {"s": "-inf"}) == -np.inf
    model = MATRIX.bind(N=2, X=[])
    assert_array_equal(model.value(model.flatten({}), "seen"), [0, 0])


def test_a_memoryview_is_a_point():
    assert_array_equal(seen(VECTOR, {"y": [2]}, memoryview(np.array([3.0]))), [6])


@pytest.mark.parametrize("convert", [lambda f: f, dict, pd.DataFrame.to_records, pa.Table.from_pandas])
def test_tables_with_a_size_beside_them(convert):
    compiled = vecfuse.compile("data y[N]\nindex g[N] into J from 1\nparam a[J]\noutput seen = y + a[g]")
    frame = pd.DataFrame({"y": [0.5, 0.25], "g": [3, 1], "town": ["Ely", None]})
    assert_array_equal(seen(compiled, convert(frame), [10, 20, 30], J=3), [30.5, 10.25])


def test_keywords_replace_entries():
    assert_array_equal(seen(VECTOR, {"y": ["old"]}, y=[1, 2]), [1, 2])


@pytest.mark.parametrize("name", ["other", "a", "seen", 7])
@pytest.mark.parametrize("unused", ["text", None, [1, [2]], {"k": 1}, object(), pd.date_range("2020", periods=2)])
def test_unused_entries_are_ignored(name, unused):
    assert_array_equal(seen(VECTOR, {"y": [1, 2], name: unused}), [1, 2])


def test_bind_copies():
    y = np.array([1.0, 2.0])
    model = VECTOR.bind(y=y)
    y[:] = 0
    assert_array_equal(model.value([1], "seen"), [1, 2])


@pytest.mark.parametrize(
    "y",
    [
        [1, None, 3],
        [1, pd.NA, 3],
        [1, pd.NaT, 3],
        [1, np.ma.masked, 3],
        np.array([1, None, 3]),
        np.ma.array([1.0, 2, 3], mask=[0, 1, 0]),
        pd.Series([1, None, 3]),
        pd.Series([1, None, 3], dtype="Int64"),
        pd.Series([1, None, 3], dtype="Float64"),
        pd.Series([True, None, False], dtype="boolean"),
        pd.Series([1, None, 3], dtype="category"),
        pd.Series([1, None, 3], dtype="double[pyarrow]"),
        pd.Series([1, np.nan, 3], dtype=object),
        pa.chunked_array([[1], [None, 3]]),
    ],
)
def test_a_missing_value_is_refused_with_its_position(y):
    with refused("input 'y' has a missing value at y[1]"):
        VECTOR.bind(y=y)


@pytest.mark.parametrize(
    "matrix",
    [
        [[1, 2], [None, 4]],
        np.ma.masked_equal([[1, 2], [3, 4]], 3),
        list(np.ma.masked_equal([[1, 2], [3, 4]], 3)),
        pd.DataFrame([[1, 2], [None, 4]]),
    ],
)
def test_a_missing_value_in_a_matrix(matrix):
    with refused("input 'X' has a missing value at X[1, 0]"):
        MATRIX.bind(X=matrix)


def endless_list():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, "2"], "has the text '2' at y[1]"),
        (np.array(["1.5"]), "has the text '1.5' at y[0]"),
        (pd.Series(["1", "2"], dtype="category"), "has the text '1' at y[0]"),
        ("12", "is the text '12', not a number"),
        (None, "is a missing value, not a number"),
        ([1, 2j], "has a value of type complex at y[1]"),
        (np.array(["2020"], dtype="datetime64[ns]"), "has a value of type datetime64 at y[0]"),
        (np.array([1], dtype="timedelta64[ns]"), "has a value of type timedelta64 at y[0]"),
        ([1, 10**400], "has a value that no double can hold at y[1]"),
        ({1, 2}, "is a value of type set, not a number"),
        ([[1, 2], [3]], "is ragged: y[1] has length 1, but y[0] has length 2"),
        ([1, [2]], "is ragged: y[1] has length 1, but y[0] is a number"),
        (endless_list(), "has more than 8 axes"),
        (np.zeros((2, 1)), "must be a vector, but is a 2 x 1 matrix"),
    ],
)
def test_what_is_not_a_vector_of_numbers(y, message):
    with refused(f"input 'y' {message}"):
        VECTOR.bind(y=y)


def test_two_columns_of_one_name():
    with refused("input 'X' is given twice"):
        MATRIX.bind(pd.DataFrame([[1, 2]], columns=["X", "X"]))


def test_data_must_have_names():
    with pytest.raises(vecfuse.UsageError, match="a mapping or a data frame, not list"):
        VECTOR.bind([1, 2])


def test_a_misspelt_column_shows_in_the_message():
    with refused("input 'y' is missing from the data, which has 'Y'"):
        VECTOR.bind(pd.DataFrame({"Y": [1]}))
