import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import vecfuse

TEXT = """
param(lower=0) s
param(lower=0, upper=s) t[2]
param(simplex) theta[2, 3]
output lp = -s
output theta
"""
X = np.array([0.5, -1, 2, 0.1, 0.2, -0.3, 0.4])


@pytest.fixture(scope="module")
def model():
    return vecfuse.compile(TEXT).bind()


def test_a_point_goes_both_ways(model):
    point = model.constrain(X)
    assert isinstance(point["s"], float)
    assert_allclose([point["s"], *point["t"]], np.exp(0.5) * np.array([1, *expit(X[1:3])]))
    assert_allclose(point["theta"], model.value(X, "theta"))
    assert_allclose(point["theta"].sum(axis=1), 1)
    assert_allclose(model.unconstrain(point), X)
    assert_array_equal(model.unflatten(X)["theta"], X[3:].reshape(2, 2))


def test_the_layouts_of_both_vectors(model):
    assert (model.dimension, model.constrained_dimension) == (7, 9)
    assert [(each.offset, each.shape) for each in model.parameters] == [(0, ()), (1, (2,)), (3, (2, 2))]
    assert [(each.offset, each.shape) for each in model.constrained_parameters] == [(0, ()), (1, (2,)), (3, (2, 3))]
    assert model.element_names == ["s", "t[0]", "t[1]", "theta[0, 0]", "theta[0, 1]", "theta[1, 0]", "theta[1, 1]"]
    named = dict(zip(model.constrained_element_names, model.constrain_flat(X), strict=True))
    assert named["theta[1, 2]"] == model.constrain(X)["theta"][1, 2]


@pytest.mark.parametrize("batch", [(1,), (5,), (2, 3), (0,), (2, 0), (1,) * 9])
def test_a_batch_of_draws(model, batch):
    draws = np.asfortranarray(np.random.default_rng(1).normal(size=(*batch, 7)))
    values = model.constrain(draws)
    assert [each.shape for each in values.values()] == [batch, (*batch, 2), (*batch, 2, 3)]
    for at in np.ndindex(batch):
        for name, value in model.constrain(draws[at]).items():
            assert_array_equal(values[name][at], value)


def test_a_model_without_parameters():
    model = vecfuse.compile("output lp = 1", strategy="arena").bind()
    assert (model.constrain([]), model.constrain_flat(np.zeros((3, 0))).shape) == ({}, (3, 0))


def test_bad_points(model):
    with pytest.raises(vecfuse.UsageError, match="'x' has 2 elements along its last axis, but needs 7"):
        model.constrain(np.zeros((7, 2)))
    with pytest.raises(vecfuse.UsageError, match="'x' has 9 elements, but needs 7"):
        model.constrain(np.zeros(9))
    with pytest.raises(vecfuse.DataError, match=re.escape("parameter t[1] is 3, but must be strictly between 0 and 2")):
        model.unconstrain(model.constrain(X) | {"s": 2, "t": [1, 3]})
    with pytest.raises(vecfuse.DataError, match="parameter 'theta' has 2 columns, but needs 3"):
        model.unconstrain(model.unflatten(X))


@pytest.mark.parametrize("jacobian", [True, False])
def test_the_jacobian_is_an_option_that_pickles_and_diagnosis_keep(jacobian):
    model = vecfuse.compile("param(lower=0) s\noutput lp = -s", jacobian=jacobian).bind()
    for each in model, pickle.loads(pickle.dumps(model)):
        assert each.value([0.5]) == pytest.approx(-np.exp(0.5) + 0.5 * jacobian)
    assert model.cross_check([0.5])


def test_the_option_is_a_bool():
    with pytest.raises(vecfuse.UsageError, match="'jacobian' must be True or False, not 'no'"):
        vecfuse.compile(TEXT, jacobian="no")
