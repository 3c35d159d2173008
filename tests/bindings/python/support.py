"""What the tests share: a small model with known derivatives, a comparison with NumPy, and a fresh interpreter."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

import vecfuse

ROOT = Path(__file__).resolve().parents[3]
CPU_STRATEGIES = [name for name in vecfuse.strategies() if name != "opencl"]

TEXT = """
data  y[N]
param mu[N], log_precision
residual = y - mu
output lp = N * log_precision / 2 - exp(log_precision) * sum(residual^2) / 2
output scaled = exp(log_precision) * residual
output precision = exp(log_precision)
"""
Y = np.array([1.0, -2.0, 0.5])
X = np.array([0.25, 0.5, -1.0, 0.3])
DIRECTION = np.array([1.0, -0.5, 2.0, 0.75])


def value_and_grad(x, y=Y):
    residual, precision = y - x[:-1], np.exp(x[-1])
    half_square = precision * (residual @ residual) / 2
    return len(y) * x[-1] / 2 - half_square, np.append(precision * residual, len(y) / 2 - half_square)


def require_like_numpy(build, reference, *arrays, rtol=1e-11):
    """Compare `build` of parameters with `reference` of their numbers, and each derivative with its differences."""
    b = vecfuse.Builder()
    result = build(*(b.param(f"p{k}", np.shape(array)) for k, array in enumerate(arrays)))
    expected = reference(*arrays)
    random = np.random.default_rng(1)
    weights = random.uniform(-1, 1, np.shape(expected))
    b.output("lp", np.sum(weights * result))
    b.output("result", result)
    x = np.concatenate([np.ravel(array) for array in arrays])
    along, across = random.uniform(-1, 1, (2, len(x)))

    def objective(point):
        parts = np.split(point, np.cumsum([np.size(array) for array in arrays])[:-1])
        return np.sum(weights * reference(*(p.reshape(np.shape(a))[()] for p, a in zip(parts, arrays, strict=True))))

    def slope(function, point, direction):
        near, far = (function(point + h * direction) - function(point - h * direction) for h in (1e-3, 2e-3))
        return (8 * near - far) / 12e-3

    first = slope(objective, x, along)
    second = slope(lambda point: slope(objective, point, along), x, across)
    for strategy in CPU_STRATEGIES:
        model = vecfuse.compile(b.build(), strategy=strategy).bind()
        assert np.shape(model.value(x, "result")) == np.shape(expected)
        assert_allclose(model.value(x, "result"), expected, rtol=rtol, atol=rtol)
        assert_allclose([model.value_and_grad(x)[1] @ along, model.jvp(x, along)[1]], first, rtol=1e-7, atol=1e-7)
        assert_allclose(model.hvp(x, across) @ along, second, rtol=1e-5, atol=1e-5)


def run_python(*arguments):
    """Return what a fresh interpreter prints. It must succeed, with nothing on standard error."""
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
