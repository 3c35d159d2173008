"""Compares an imported model with PyTensor, which runs the same graph in NumPy."""

import warnings

import numpy as np
import pymc as pm
import pytensor
from numpy.testing import assert_allclose

import vecfuse.pymc

MODE = pytensor.compile.Mode("py", "fast_compile")


def reference(model, gradient=True):
    """Return a start, and a function from a flat vector to the log density and its gradient."""
    with pytensor.config.change_flags(cxx="", mode=MODE):
        start = model.initial_point(0)
        logp = pm.pytensorf.rewrite_pregrad(model.logp())
        slopes = pytensor.grad(logp, model.value_vars, disconnected_inputs="ignore") if gradient else []
        run = pm.compile(model.value_vars, [logp, *slopes], mode=MODE, on_unused_input="ignore")
    parts = [start[each.name] for each in model.value_vars]
    ends = np.cumsum([part.size for part in parts])[:-1]

    def evaluate(x):
        with np.errstate(all="ignore"):
            value, *rest = run(
                *(piece.reshape(part.shape) for piece, part in zip(np.split(x, ends), parts, strict=True))
            )
        return value, np.concatenate([np.ravel(each) for each in rest]) if rest else None

    return np.concatenate([part.ravel() for part in parts]), evaluate


def require_like_pytensor(model, *, differences=False, rtol=1e-10, **options):
    """With `differences`, the gradient is compared with those of PyTensor's value, for ops that it cannot derive."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", vecfuse.pymc.ExternalOpWarning)
        ours = vecfuse.pymc.compile(model, **options)
    require_agreement(model, ours, differences=differences, rtol=rtol)
    return ours


def require_agreement(model, ours, *, differences=False, rtol=1e-10):
    start, evaluate = reference(model, gradient=not differences)
    random = np.random.default_rng(0)
    for radius in 0.1, 0.6:
        x = start + radius * random.uniform(-1, 1, start.size)
        (value, gradient), (expected, slopes) = ours.value_and_grad(x), evaluate(x)
        assert np.isfinite(expected)
        assert_allclose(value, expected, rtol=rtol)
        if differences:
            along = random.uniform(-1, 1, start.size)
            slope = (evaluate(x + 1e-6 * along)[0] - evaluate(x - 1e-6 * along)[0]) / 2e-6
            assert_allclose(gradient @ along, slope, rtol=1e-6, atol=1e-6)
        else:
            assert_allclose(gradient, slopes, rtol=0, atol=rtol * np.abs(slopes).max())
