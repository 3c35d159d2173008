"""`scan` against Python's loops, and `ode` against SciPy's solver."""

import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp

import vecfuse
from support import require_like_numpy

Y = np.array([0.5, -1.0, 2.0, 0.25, -0.75, 1.5])


def loop(step, initial, sequences, axis=0):
    """What `vecfuse.scan` means, on arrays."""
    states = initial if isinstance(initial, tuple) else (initial,)
    wholes = sequences if isinstance(sequences, tuple) else (sequences,)
    steps = []
    for rows in zip(*(np.moveaxis(whole, axis, 0) for whole in wholes), strict=True):
        results = step(*states, *rows)
        steps.append(results if isinstance(results, tuple) else (results,))
        states = steps[-1][: len(states)]
    histories = tuple(np.stack(each, axis) for each in zip(*steps, strict=True))
    return histories if isinstance(results, tuple) else histories[0]


def one_state(scan, a, v, _m):
    return scan(lambda h, y: np.tanh(a * h) + y * v[0], a, Y)


def states_and_a_further_result(scan, a, v, m):
    def step(level, trend, y, row):
        error = y - level
        return level + trend[0] + a * error, np.sin(trend) + error * row, error**2

    levels, trends, errors = scan(step, (0, v), (Y[:4], m))
    return levels[:, None] * trends + errors[:, None]


def no_state(scan, _a, v, m):
    return scan(lambda row: np.sum(row * v) ** 2, (), m)


def along_the_last_axis(scan, a, _v, m):
    return scan(lambda h, column: np.cos(h) * a + column, np.ones(4), m, axis=-1)


def nested(scan, a, v, m):
    def outer(total, row):
        return scan(lambda h, entry, weight: np.sin(h + entry) * weight + a * row[0], total, (row, v))[-1]

    return scan(outer, a, m)


def rows_as_positions(scan, a, v, _m):
    return scan(lambda h, k, flag: np.where(~flag, h * a, h + v[k]), a, (np.array([2, 0, 0, 1, 2, 1]), Y > 0))


def a_matrix_state(scan, a, v, m):
    return scan(lambda p, row: np.linalg.inv(p @ p.T + np.outer(row, row) + np.eye(3)) * a, np.diag(v), m)


@pytest.mark.parametrize(
    "model",
    [one_state, states_and_a_further_result, no_state, along_the_last_axis, nested, rows_as_positions, a_matrix_state],
)
def test_a_scan_is_a_loop(model):
    random = np.random.default_rng(3)
    arrays = 0.6, random.uniform(0.5, 1, 3), random.uniform(-1, 1, (4, 3))
    require_like_numpy(partial(model, vecfuse.scan), partial(model, loop), *arrays)


def test_an_ode_agrees_with_scipy():
    def rate(k, t, y):
        prey, predators = y
        return [k[0] * prey - k[1] * prey * predators + np.sin(t), k[2] * prey * predators - predators]

    def ours(k, y0, t0, times):
        return vecfuse.ode(partial(rate, k), y0, t0, times, rtol=1e-12, atol=1e-12)

    def scipys(k, y0, t0, times):
        y, rows = y0, []
        for span in zip([t0, *times[:-1]], times, strict=True):
            y = solve_ivp(partial(rate, k), span, y, "DOP853", rtol=1e-13, atol=1e-13).y[:, -1]
            rows.append(y)
        return np.array(rows)

    arrays = np.array([1.1, 0.4, 0.3]), np.array([3.0, 1.0]), 0.2, np.array([0.5, 1.5, 3.0])
    require_like_numpy(ours, scipys, *arrays, rtol=1e-10)


def test_the_options_of_an_ode():
    b = vecfuse.Builder()
    k = b.param("k")
    b.output("default", b.ode(lambda _, y: -k * y, 1, 0, 2))
    b.output("cut", b.ode(lambda _, y: -k * y, 1, 0, [1e-3, 50], rtol=1e-9, atol=1e-11, max_steps=np.int64(7)))
    assert "rtol=1e-08, atol=1e-10, max_steps=100000" in b.build().to_text()
    assert "rtol=1e-09, atol=1e-11, max_steps=7" in b.build().to_text()
    model = vecfuse.compile(b.build()).bind()
    assert_allclose(model.value([1]), np.exp(-2), rtol=1e-7)
    assert_allclose(model.value([1], "cut"), [np.exp(-1e-3), np.nan])


def built():
    b = vecfuse.Builder()
    return b, b.data("y", "N"), b.param("phi")


def test_a_program_with_recurrences_pickles():
    b, y, phi = built()

    def step(h, row):
        with b.label("inner"):
            return vecfuse.ode(lambda _, u: -phi * u, h, 0, 1) + row

    b.output("lp", b.scan(step, 1, y).sum())
    model = vecfuse.compile(b.build()).bind(y=Y)
    assert_allclose(model.value([0.5]), loop(lambda h, row: h * np.exp(-0.5) + row, 1, Y).sum(), rtol=1e-7)
    for twin in pickle.loads(pickle.dumps(model)), vecfuse.compile(b.build().to_text()).bind(y=Y):
        assert_array_equal(twin.value_and_grad([0.5])[1], model.value_and_grad([0.5])[1])


@pytest.mark.parametrize("raised", [ZeroDivisionError, KeyboardInterrupt])
def test_a_function_that_raises_leaves_the_builder_as_it_was(raised):
    b, y, phi = built()
    b.output("lp", phi)
    before, leaked = b.build().to_text(), []

    def failing(h, _row):
        b.label("left open")
        leaked.append(h * b.data("extra", "M").sum())
        raise raised

    for attempt in lambda: vecfuse.scan(failing, phi, y), lambda: vecfuse.ode(failing, phi, 0, y):
        with pytest.raises(raised):
            attempt()
        assert b.build().to_text() == before
    b.output("total", vecfuse.scan(lambda h, row: h + row, phi, y)[-1])
    assert vecfuse.compile(b.build()).bind(y=Y).value([1], "total") == 1 + Y.sum()
    with pytest.raises(vecfuse.ProgramError, match=r"^this value was made in the function of a scan .* that failed"):
        leaked[0] + 1


def test_a_step_may_go_on_after_its_own_calls_fail():
    b, y, phi = built()

    def step(h, row):
        with pytest.raises(vecfuse.ProgramError):
            (y[5:] * 2 + [[1, 2]]).sum()
        with pytest.raises(ZeroDivisionError):
            vecfuse.scan(lambda u, entry: u * entry + 1 / 0, h, y)
        with pytest.raises(vecfuse.UsageError, match="cannot be finished inside"):
            b.build()
        return phi * h + row

    b.output("last", vecfuse.scan(step, 0, y)[-1])
    for program in b.build(), pickle.loads(pickle.dumps(b.build())):
        assert vecfuse.compile(program).bind(y=[1, 2, 3, 4, 5]).value([10]) == 12345


@pytest.mark.parametrize(
    ("expression", "error", "cause"),
    [
        (lambda _, phi: vecfuse.scan(lambda h, row: h * phi + row, 0, Y), TypeError, "call Builder.scan"),
        (lambda _, phi: vecfuse.ode(lambda _, u: u * phi, 1, 0, Y), TypeError, "call Builder.ode"),
        (lambda y, phi: vecfuse.scan(lambda *_: None, phi, y), TypeError, "the step of scan returns nothing"),
        (lambda y, phi: vecfuse.scan(lambda h, *_: h, (phi, phi), y), vecfuse.ProgramError, "its 2 states"),
        (lambda y, phi: vecfuse.scan(lambda h, _: h * y, phi, y), vecfuse.ProgramError, "starts as a scalar"),
        (lambda y, phi: vecfuse.scan(lambda h, *_: h, phi, (y, Y)), vecfuse.ProgramError, "one length"),
        (lambda _, phi: vecfuse.scan(lambda h: h, phi, ()), vecfuse.ProgramError, "needs a sequence"),
        (lambda y, phi: vecfuse.ode(lambda _, u: u, phi, 0, y, rtol=0), vecfuse.ProgramError, "rtol is 0"),
        (lambda y, phi: vecfuse.ode(lambda _, u: u, phi, 0, y, atol=phi), TypeError, "'atol' must be a number"),
        (lambda y, phi: vecfuse.ode(lambda _, u: u, phi, 0, y, max_steps=1.5), TypeError, "must be an integer"),
    ],
)
def test_what_is_refused(expression, error, cause):
    b, y, phi = built()
    b.output("lp", phi)
    before = b.build().to_text()
    with pytest.raises(error, match=cause):
        expression(y, phi)
    assert b.build().to_text() == before
