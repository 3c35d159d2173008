import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import vecfuse
from support import TEXT, X, run_python

# Much work from tiny arguments: NumPy would release the GIL itself to copy large ones.
LONG = """
data  y[N]
index g[N] into J
param a
output lp = sum(lgamma(a + lgamma(3 + scatter_add(y, g))))
"""
LONG_DATA = {"y": [1], "g": [0], "J": 100_000}


def lets_another_thread_run(call, tries=1000):
    """With Python's own switching off, the other thread can run only if `call` releases the GIL."""
    start, has_run = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: start.wait() and has_run.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        start.set()
        for _ in range(tries):
            call()
            if has_run.is_set():
                return True
        return False
    finally:
        other.join()
        sys.setswitchinterval(interval)


@pytest.mark.parametrize(
    ("name", "count"), [("value", 1), ("value_and_grad", 1), ("hessian", 1), ("jvp", 2), ("vjp", 2), ("hvp", 2)]
)
def test_long_calls_release_the_gil(name, count):
    model = vecfuse.compile(LONG, rewrite_data=False).bind(LONG_DATA)
    call, arguments = getattr(model, name), [np.ones(1)] * count
    call(*arguments)
    call(*arguments)
    assert lets_another_thread_run(lambda: call(*arguments))


def test_a_batch_releases_the_gil_after_a_brief_one():
    model = vecfuse.compile("param(lower=0) s\noutput lp = s").bind()
    draws = np.ones((100_000, 1))
    for _ in range(10):
        model.constrain(draws[:1])
        model.constrain(draws[:2])
    assert lets_another_thread_run(lambda: model._constrain(draws, len(draws)))


def test_compile_and_bind_release_the_gil():
    text = "param a\noutput lp = " + " + ".join(f"sin({k} * a)" for k in range(300))
    assert lets_another_thread_run(lambda: vecfuse.compile(text))
    compiled = vecfuse.compile(LONG)
    assert lets_another_thread_run(lambda: compiled.bind(LONG_DATA))


def test_freeing_releases_the_gil():
    def free_one(objects):
        # Work that keeps the GIL, so that the tries outlast a time slice where the other thread must wait for a core.
        sum(range(50_000))
        objects.pop()

    compiled = vecfuse.compile(LONG)
    models = [compiled.bind(LONG_DATA | {"J": 1}) for _ in range(1000)]
    assert lets_another_thread_run(lambda: free_one(models))
    programs = [vecfuse.compile(LONG) for _ in range(1000)]
    assert lets_another_thread_run(lambda: free_one(programs))


def test_brief_calls_keep_the_gil(model):
    for _ in range(1000):
        model.value_and_grad(X)
    assert not lets_another_thread_run(lambda: model.value_and_grad(X), tries=50_000)


@pytest.mark.parametrize("strategy", vecfuse.strategies())
@pytest.mark.parametrize("rows", [3, 30_000])
def test_threads_share_a_model(strategy, rows):
    random = np.random.default_rng(1)
    y, points = random.normal(size=rows), random.normal(size=(8, rows + 1))
    shared, alone = (vecfuse.compile(TEXT, strategy=strategy).bind(y=y) for _ in range(2))

    def results(model, x):
        return np.concatenate([model.value_and_grad(x)[1], model.hvp(x, x), model.value(x, "scaled")])

    def check(x, expected):
        for _ in range(20):
            assert_array_equal(results(shared, x), expected)

    with ThreadPoolExecutor(len(points)) as threads:
        list(threads.map(check, points, [results(alone, x) for x in points]))


def test_the_exit_is_clean_with_daemon_threads_in_calls():
    code = f"""
import sys, threading, time, numpy, vecfuse
model = vecfuse.compile({LONG!r}, rewrite_data=False).bind({LONG_DATA}, J=2000)
running = threading.Barrier(4)

def call_for_ever(x):
    model.value_and_grad(x)
    running.wait()
    while True:
        model.value_and_grad(x)

class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)

sys.modules["slow_exit"] = SlowExit()
for _ in range(3):
    threading.Thread(target=call_for_ever, args=[numpy.ones(1)], daemon=True).start()
running.wait()
time.sleep(0.05)
"""
    assert run_python("-c", code) == ""


def test_a_call_on_several_threads_gives_the_same_bits_here_and_after_a_fork():
    text = "data y[N]\nparam a\noutput lp = sum(softplus(a * y))"
    y = np.random.default_rng(1).normal(size=200_000)
    expected = vecfuse.compile(text).bind(y=y).value([0.3])
    model = vecfuse.compile(text, threads=2).bind(y=y)
    assert model.value([0.3]) == expected
    child = os.fork()
    if child == 0:
        os._exit(model.value([0.3]) != expected)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("threads", [0, 1.5, None, 2**40])
def test_a_bad_number_of_threads_is_refused(threads):
    with pytest.raises(vecfuse.UsageError, match="threads"):
        vecfuse.compile(TEXT, threads=threads)


def test_the_number_of_threads_may_come_from_numpy():
    assert vecfuse.compile("param a\noutput f = a", threads=np.int64(2)).bind().value([3]) == 3
