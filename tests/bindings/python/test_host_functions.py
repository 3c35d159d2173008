"""Python functions that programs call."""

import ctypes
import gc
import pickle
import threading
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import vecfuse
from support import CPU_STRATEGIES, require_like_numpy, run_python

TEXT = "param a[2]\noutput lp = sum(f(a))"


@pytest.fixture(autouse=True)
def _free_the_name():
    yield
    vecfuse.unregister_function("f")


def register_square():
    return vecfuse.register_function("f", np.square, vjp=lambda g, _y, x: 2 * g * x)


def test_a_function_of_scipy_in_every_mode():
    j0 = vecfuse.register_function(
        "f",
        special.j0,
        vjp=lambda g, _y, x: -g * special.j1(x),
        jvp=lambda dx, _y, x: -dx * special.j1(x),
        hvp=lambda g, dx, y, x: g * dx * (special.j1(x) / x - y),
    )

    def model(function, a, m):
        return function(a * m).T * function(a)

    arrays = 0.7, np.arange(1.0, 7).reshape(2, 3)
    require_like_numpy(lambda *x: model(j0, *x), lambda *x: model(special.j0, *x), *arrays)


def test_several_arguments_with_a_shape_rule():
    convolve = vecfuse.register_function(
        "f",
        np.convolve,
        shape=lambda a, v: a[0] + v[0] - 1,
        vjp=lambda g, _y, a, v: (np.correlate(g, v), np.correlate(g, a)),
        jvp=lambda d, _y, a, v: np.convolve(d[0], v) + np.convolve(a, d[1]),
        hvp=lambda g, d, *_: (np.correlate(g, d[1]), np.correlate(g, d[0])),
    )
    arrays = np.array([1.0, -2, 0.5]), np.array([0.3, 0.9])
    require_like_numpy(lambda a, v: np.sin(convolve(a, v)), lambda a, v: np.sin(np.convolve(a, v)), *arrays)
    b = vecfuse.Builder()
    assert b.call("f", b.data("y", "2 * N"), [1, 2, 3]).shape == ("2 * N + 2",)


def test_only_an_argument_of_data_may_have_no_adjoint():
    vecfuse.register_function("f", np.dot, arity=2, shape=(), vjp=lambda g, _y, w, _v: (None, g * w))
    model = vecfuse.compile("data w[2]\nparam a[2]\noutput lp = f(w, a)\noutput both = f(a, a)").bind(w=[3, 4])
    assert_array_equal(model.value_and_grad([1, 1])[1], [3, 4])
    with pytest.raises(vecfuse.HostError, match="its result for argument 1 is None"):
        model.vjp([1, 1], 1, "both")


def test_the_function_gets_copies():
    kept = []

    def spoil(x):
        kept.append(x)
        x += 1
        return x

    vecfuse.register_function("f", spoil)
    model = vecfuse.compile("param a[2]\noutput lp = sum(f(a) * a)").bind()
    x = np.array([1.0, 2])
    assert (model.value(x), model.value(2 * x)) == (8, 26)
    assert_array_equal([x, kept[0]], [[1, 2], [2, 3]])


def test_a_vjp_is_enough_for_gradients_and_their_tools(tmp_path):
    register_square()
    model = vecfuse.compile("param a[2]\nv = f(a)\noutput lp = sum(log(v - 1))", source="m.vf").bind()
    with pytest.raises(vecfuse.ProgramError, match=r"m\.vf:2: .* the jvp of host function 'f'"):
        model.jvp([2, 3], [1, 1])
    with pytest.raises(vecfuse.ProgramError, match="host function 'f'"):
        model.hessian([2, 3])
    assert_allclose(model.value_and_grad([2, 3])[1], [4 / 3, 6 / 8])
    assert model.cross_check([2, 3])
    assert_allclose(model.probe([2, 3], "v").adjoint, [1 / 3, 1 / 8])
    assert "vjp of f" in model.explain("gradient")
    assert "log(-1)" in model.find_non_finite([2, 0])
    assert "f(a)" in (model.write_dump([2, 3], tmp_path) / "program.vf").read_text()


def test_a_result_that_is_not_finite_is_traced_to_the_function():
    vecfuse.register_function("f", lambda m: np.full(3, m[1, 1] or np.nan), shape=3, vjp=lambda _g, _y, m: m * np.inf)
    model = vecfuse.compile("param A[2, 2]\nv = f(A)\noutput lp = sum(v)", source="m.vf").bind()
    assert "m.vf:2:5: f(" in model.find_non_finite([1, 1, 1, 0])
    assert "m.vf:2:5: f(" in model.find_non_finite([1, 1, 1, 1])


@pytest.mark.parametrize("strategy", CPU_STRATEGIES)
def test_an_exception_is_the_cause_of_that_calls_error(strategy):
    def checked(x):
        if x[0] < 0:
            raise LookupError("no such row")
        return x

    vecfuse.register_function("f", checked, vjp=lambda g, *_: g)
    model = vecfuse.compile(TEXT, strategy=strategy, source="m.vf").bind()
    for _ in range(3):
        with pytest.raises(vecfuse.HostError) as caught:
            model.value_and_grad([-1, 2])
        assert str(caught.value) == "m.vf:2: host function 'f' failed: LookupError: no such row"
        assert type(caught.value.__cause__) is LookupError
        assert traceback.extract_tb(caught.value.__cause__.__traceback__)[-1].name == "checked"
        assert model.value_and_grad([1, 2])[0] == 3


def test_an_interrupt_stays_itself():
    def interrupt(_x):
        raise KeyboardInterrupt

    vecfuse.register_function("f", interrupt)
    with pytest.raises(KeyboardInterrupt):
        vecfuse.compile(TEXT).bind().value([1, 2])
    with pytest.raises(KeyboardInterrupt):
        vecfuse.compile("data c\noutput lp = f(c)").bind(c=1)
    vecfuse.register_function("f", np.exp, shape=interrupt)
    with pytest.raises(KeyboardInterrupt):
        vecfuse.compile(TEXT)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (np.sum, r"its result has shape \(\), but needs \(2,\)"),
        (lambda _: None, "its result is None"),
        (lambda x: x * 1j, "a value of type complex"),
    ],
)
def test_a_wrong_result_is_an_error(value, cause):
    vecfuse.register_function("f", value, arity=1)
    with pytest.raises(vecfuse.HostError, match=cause):
        vecfuse.compile(TEXT).bind().value([1, 2])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"name": "exp", "value": np.exp}, "the language has that name already"),
        ({"name": "a b", "value": np.exp}, "a name is made of"),
        ({"name": "f", "value": None}, "'value' must be a function"),
        ({"name": "f", "value": np.exp, "vjp": 2}, "'vjp' must be a function"),
        ({"name": "f", "value": lambda *x: x}, "give 'arity'"),
        ({"name": "f", "value": np.exp, "arity": 33}, "from 1 to 32"),
    ],
)
def test_a_wrong_registration_is_refused(arguments, cause):
    with pytest.raises(vecfuse.UsageError, match=cause):
        vecfuse.register_function(**arguments)
    assert not vecfuse.unregister_function("f")


def test_a_shape_rule_may_refuse():
    def square_only(shape):
        if shape[0] != shape[1]:
            raise ValueError("it must be square")
        return shape

    function = vecfuse.register_function("f", np.linalg.inv, shape=square_only)
    b = vecfuse.Builder()
    assert function(b.data("A", ("N", "N"))).shape == ("N", "N")
    with pytest.raises(vecfuse.ProgramError, match=r"'f' does not take the shape \[N, 2\]: ValueError: it must be"):
        function(b.data("B", ("N", 2)))


def test_a_builder_keeps_the_function_that_it_called():
    b = vecfuse.Builder()
    a = b.param("a")
    square = register_square()
    first = b.call("f", a)
    vecfuse.register_function("f", np.negative)
    with pytest.raises(vecfuse.ProgramError):
        b.call("f", a, a)
    b.output("v", [first, square(a), b.call("f", a)])
    vecfuse.unregister_function("f")
    assert_array_equal(vecfuse.compile(b.build()).bind().value([3]), [9, 9, -3])


def test_a_pickle_needs_the_name_again():
    b = vecfuse.Builder()
    square = register_square()
    b.output("lp", vecfuse.scan(lambda h, row: h + square(row), 0, b.param("a", 2))[-1])
    for program in TEXT, b.build():
        register_square()
        stored = pickle.dumps(vecfuse.compile(program).bind())
        vecfuse.unregister_function("f")
        with pytest.raises(vecfuse.UnavailableError, match=r"host function 'f'; call vecfuse\.register_function"):
            pickle.loads(stored)
        register_square()
        assert_array_equal(pickle.loads(stored).value_and_grad([1, 2])[1], [2, 4])


def test_the_function_goes_with_its_last_model_on_any_thread():
    def identity(x):
        return x

    watch = weakref.ref(identity)
    vecfuse.register_function("f", identity)
    models = [vecfuse.compile(TEXT).bind()]
    del identity
    vecfuse.unregister_function("f")
    gc.collect()
    assert models[0].value([1, 2]) == 3
    with ThreadPoolExecutor() as pool:
        pool.submit(models.clear).result()
    assert watch() is None


def test_threads_and_the_samplers_callback_share_a_model():
    register_square()
    model = vecfuse.compile(TEXT).bind()
    callback = model.callback
    pointer = ctypes.c_void_p
    from_c = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t, pointer, pointer, pointer, pointer)(callback.address)

    def is_right(number):
        x, gradient, value = np.array([number, 1.0]), np.empty(2), np.empty(1)
        status = from_c(2, x.ctypes.data, gradient.ctypes.data, value.ctypes.data, callback.context)
        return status == 0 and model.value_and_grad(x)[0] == value[0] == number**2 + 1 and gradient[0] == 2 * number

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(400)))


def test_the_function_may_call_its_own_model():
    vecfuse.register_function("f", lambda n: 1 if n == 0 else n * model.value([n - 1]))
    model = vecfuse.compile("param n\noutput factorial = f(n)").bind()
    assert model.value([5]) == 120


def test_no_call_starts_while_data_is_being_replaced():
    inside, go_on = threading.Event(), threading.Event()

    def slow(c):
        if c == 2:
            inside.set()
            go_on.wait(60)
        return 10 * c

    vecfuse.register_function("f", slow)
    model = vecfuse.compile("data c\nparam a\noutput lp = a * f(c) + c", changing="c").bind(c=1)
    with ThreadPoolExecutor() as pool:
        replaced = pool.submit(model.replace_data, c=2.0)
        assert inside.wait(60)
        for use in lambda: model.value([1]), lambda: model.replace_data(c=3.0), lambda: pickle.dumps(model):
            with pytest.raises(vecfuse.UsageError, match="while its data is being replaced"):
                use()
        go_on.set()
        replaced.result()
    assert model.value([1]) == 22


FORKS = """
import faulthandler, os, threading, time, warnings, vecfuse
faulthandler.dump_traceback_later(120, exit=True)
warnings.simplefilter("ignore", DeprecationWarning)
vecfuse.register_function("f", lambda c: time.sleep(0.002) or 2 * c)
compiled = vecfuse.compile("data c\\nparam a\\noutput lp = a * f(c)", changing="c", strategy="loops")
stop = threading.Event()
def work():
    while not stop.is_set():
        compiled.bind(c=1).replace_data(c=2.0)
thread = threading.Thread(target=work)
thread.start()
for _ in range(20):
    time.sleep(0.003)
    if (child := os.fork()) == 0:
        os._exit(compiled.bind(c=3).value([1]) != 6)
    assert os.waitpid(child, 0)[1] == 0
stop.set()
thread.join()
"""

EXITS = """
import threading, time, vecfuse
vecfuse.register_function("f", lambda x: time.sleep(0.0005) or sum(range(1000)) * x)
model = vecfuse.compile("param a\\noutput lp = f(a)").bind()
def work(call):
    while True:
        call([1])
plain = vecfuse.compile("param a\\noutput lp = a").bind()
for call in model.value, model.value, plain.value:
    threading.Thread(target=work, args=[call], daemon=True).start()
time.sleep(0.1)
"""


def test_a_fork_waits_for_a_function_that_needs_the_gil():
    run_python("-c", FORKS)


def test_python_exits_while_daemon_threads_are_in_the_function():
    for _ in range(5):
        run_python("-c", EXITS)
