import ctypes
import gc
import re
import sys
import weakref

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vecfuse
from support import DIRECTION, TEXT, X, Y, value_and_grad
from vecfuse import Variable

RESIDUAL, PRECISION = Y - X[:-1], np.exp(X[-1])
VALUE, GRADIENT = value_and_grad(X)
JACOBIAN = PRECISION * np.column_stack([-np.eye(3), RESIDUAL])  # Of `scaled`.
HESSIAN = np.vstack([JACOBIAN, PRECISION * np.append(RESIDUAL, -RESIDUAL @ RESIDUAL / 2)])
NO_DEVICE = "no OpenCL device" if "opencl" in vecfuse.strategies() else "opencl"


def assert_close(actual, expected):
    """A float must be a float, and an array an array of that shape."""
    assert type(actual) is (np.ndarray if np.ndim(expected) else float)
    assert_allclose(actual, expected, rtol=1e-13, strict=True)


def test_calls_of_the_objective(each_model):
    assert_close(each_model.value(X), VALUE)
    value, gradient = each_model.value_and_grad(X)
    assert_close(value, VALUE)
    assert_close(gradient, GRADIENT)
    value, slope = each_model.jvp(X, DIRECTION)
    assert_close(value, VALUE)
    assert_close(slope, GRADIENT @ DIRECTION)
    assert_close(each_model.vjp(X, 2.0), 2 * GRADIENT)
    assert_close(each_model.hvp(X, DIRECTION), HESSIAN @ DIRECTION)
    assert_close(each_model.hessian(X), HESSIAN)


def test_calls_of_named_outputs(each_model):
    assert_close(each_model.value(X, "scaled"), PRECISION * RESIDUAL)
    assert_close(each_model.value(X, output="precision"), PRECISION)
    values, tangent = each_model.jvp(X, DIRECTION, "scaled")
    assert_close(values, PRECISION * RESIDUAL)
    assert_close(tangent, JACOBIAN @ DIRECTION)
    assert_close(each_model.jvp(X, DIRECTION, "precision")[1], PRECISION * DIRECTION[-1])
    assert_close(each_model.vjp(X, [1, 2, 3], "scaled"), [1, 2, 3] @ JACOBIAN)


def test_listing(model):
    assert model.dimension == 4
    assert model.sizes == {"N": 3}
    assert model.parameters == (Variable("mu", 0, 3, False), Variable("log_precision", 3, 1, True))
    assert model.outputs == (
        Variable("lp", 0, 1, True),
        Variable("scaled", 0, 3, False),
        Variable("precision", 0, 1, True),
    )


def test_the_model_says_its_strategy(model):
    assert model.strategy == "jit"
    assert repr(model) == "<vecfuse.Model of dimension 4, strategy jit>"
    assert vecfuse.compile(TEXT, strategy="fused").bind(y=Y).strategy == "fused"


def test_flatten_and_unflatten(model):
    x = X.copy()
    point = model.unflatten(x)
    x[:] = 0
    assert list(point) == ["mu", "log_precision"]
    assert_close(point["mu"], X[:3])
    assert_close(point["log_precision"], X[3])
    assert_array_equal(model.flatten(point), X)


def test_each_gradient_is_a_new_array(model):
    first = model.value_and_grad(X)[1]
    model.value_and_grad(2 * X)[1][:] = 0
    assert_close(first, GRADIENT)


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), offset=1)


@pytest.mark.parametrize(
    "convert",
    [
        list,
        tuple,
        pd.Series,
        np.ma.array,
        unaligned,
        lambda x: x.astype(np.float32),
        lambda x: x.astype(np.int8),
        lambda x: x.astype(x.dtype.newbyteorder()),
        lambda x: np.repeat(x, 2)[::2],
        lambda x: x[::-1].copy()[::-1],
        lambda x: np.frombuffer(x.tobytes()),
    ],
)
def test_x_may_be_any_vector(model, convert):
    x = np.array([3.0, -1.0, 2.0, 1.0])
    assert_close(model.value_and_grad(convert(x))[1], value_and_grad(x)[1])


def test_a_result_that_is_not_finite_is_no_error(model):
    value, gradient = model.value_and_grad([np.nan, 0, 0, 0])
    assert np.isnan(value)
    assert np.isnan(gradient[0])


def test_a_model_without_parameters():
    model = vecfuse.compile("param p[K]\noutput lp = 2 + sum(p)").bind(K=0)
    value, gradient = model.value_and_grad([])
    assert (value, gradient.shape, model.hessian([]).shape) == (2, (0,), (0, 0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.value_and_grad(X[:3]), "'x' has 3 elements, but needs 4"),
        (lambda m: m.value_and_grad(X.reshape(2, 2)), "'x' must be a vector, but has shape (2, 2)"),
        (lambda m: m.value_and_grad(np.ma.masked_less(X, 0)), "'x' has a missing value at x[2]"),
        (lambda m: m.value_and_grad(X + 1j), "'x' has a value of type complex128 at x[0]"),
        (lambda m: m.value_and_grad(None), "'x' is a missing value, not a number"),
        (lambda m: m.value({"mu": Y}), "'x' is a value of type dict, not a number"),
        (lambda m: m.value(X, "mu"), "there is no output 'mu': the outputs are lp, scaled, precision"),
        (lambda m: m.hvp(X, Y), "'direction' has 3 elements, but needs 4"),
        (lambda m: m.vjp(X, X, "scaled"), "'cotangent' has 4 elements, but needs 3"),
        (lambda m: m.hessian(Y), "'x' has 3 elements, but needs 4"),
        (lambda m: m.unflatten(Y), "'x' has 3 elements, but needs 4"),
    ],
)
def test_bad_arguments_are_refused_and_the_model_goes_on(model, call, message):
    with pytest.raises(vecfuse.UsageError, match=re.escape(message)):
        call(model)
    assert_close(model.value(X), VALUE)


def test_a_vector_objective_has_no_gradient():
    model = vecfuse.compile("param p[2]\noutput twice = 2 * p").bind()
    assert_close(model.value([1, 2], "twice"), np.array([2.0, 4.0]))
    with pytest.raises(vecfuse.UsageError, match="'twice' is a vector"):
        model.value_and_grad([1, 2])
    with pytest.raises(vecfuse.UsageError, match="'twice' is a vector"):
        _ = model.callback


@pytest.mark.parametrize(
    ("action", "kind", "message"),
    [
        (lambda: vecfuse.compile("output lp = mu", source="a.vf"), vecfuse.ProgramError, "a.vf:1:13"),
        (lambda: vecfuse.compile("output lp = 100 % é"), vecfuse.ProgramError, "%"),
        (lambda: vecfuse.compile(TEXT.encode()), vecfuse.UsageError, "not bytes"),
        (lambda: vecfuse.compile(TEXT, strategy="fast"), vecfuse.UsageError, "unknown strategy 'fast'"),
        (lambda: vecfuse.compile(TEXT, strategy="opencl", device="absent"), vecfuse.UnavailableError, NO_DEVICE),
        (lambda: vecfuse.compile(TEXT, device=0), vecfuse.UsageError, "a device"),
        (lambda: vecfuse.compile(TEXT, device=None), vecfuse.UsageError, "'device' must be"),
        (lambda: vecfuse.compile(TEXT, precision="f16"), vecfuse.UsageError, "unknown precision 'f16'"),
        (lambda: vecfuse.compile(TEXT, precision=32), vecfuse.UsageError, "'precision' must be"),
        (lambda: vecfuse.compile(TEXT).bind(), vecfuse.DataError, "input 'y' is missing"),
        (lambda: vecfuse.compile(TEXT).bind(y=Y).flatten({"mu": Y}), vecfuse.DataError, "'log_precision' is missing"),
        (lambda: vecfuse.compile(TEXT).bind(y=Y).flatten({"nu": 1}), vecfuse.DataError, "'nu' is not a parameter"),
    ],
)
def test_errors_have_one_base(action, kind, message):
    with pytest.raises(vecfuse.Error, match=re.escape(message)) as raised:
        action()
    assert raised.type is kind


def test_calls_keep_no_references(model):
    x = X.copy()
    before = sys.getrefcount(x)
    gradient = weakref.ref(model.value_and_grad(x)[1])
    assert (sys.getrefcount(x), gradient()) == (before, None)


def test_the_callback_is_a_c_function_that_keeps_its_model():
    callback = vecfuse.compile(TEXT).bind(y=Y).callback
    gc.collect()
    function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t, *[ctypes.c_void_p] * 4)(callback.address)
    gradient, value = np.full(4, np.nan), np.full(1, np.nan)

    def call(x):
        return function(len(x), x.ctypes.data, gradient.ctypes.data, value.ctypes.data, callback.context)

    assert call(X) == 0
    assert_close(value.item(), VALUE)
    assert_close(gradient, GRADIENT)
    assert call(np.full(4, np.inf)) > 0
    assert call(Y) < 0


def test_one_form_of_the_callback_gives_minus_inf_and_no_status():
    callback = vecfuse.compile("param a\noutput lp = log(a)").bind().callback
    function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t, *[ctypes.c_void_p] * 4)(callback.minus_inf_address)
    x, gradient, value = np.array([-1.0]), np.full(1, np.nan), np.full(1, np.nan)
    assert function(1, x.ctypes.data, gradient.ctypes.data, value.ctypes.data, callback.context) == 0
    assert (value.item(), gradient.item()) == (-np.inf, 0)


def test_the_objective_may_be_an_array():
    model = vecfuse.compile("param x[2]\noutput square = x * x\noutput total = sum(x)").bind()
    assert model.value([1, 2]).tolist() == [1, 4]
    assert np.array(model.jvp([1, 2], [1, 1])).tolist() == [[1, 4], [2, 4]]
    assert model.value([1, 2], output="total") == 3
    for call in model.value_and_grad, model.hessian, lambda x: model.hvp(x, x):
        with pytest.raises(vecfuse.UsageError, match=r"'square' is a vector.*output="):
            call([1, 2])
