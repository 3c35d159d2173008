import json
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vecfuse
from support import ROOT

CORPUS = Path(os.environ.get("VECFUSE_CORPUS", ROOT.parent / "shared" / "corpus"))
SUMMARISED = [path.parent for path in sorted(CORPUS.glob("*/cases.json")) if "posterior_summary" in path.read_text()]
QUICK = {"draws": 20, "tune": 20, "chains": 2, "random_seed": 1, "progressbar": False}
GROUPED = """
data y[N]
index g[N] into J
param a[J]
param(simplex) theta[2, 3]
log_lik = normal_lpdf(y, a[g], 1)
output lp = sum(log_lik) + sum(dirichlet_lpdf(theta, [[2, 3, 5], [5, 4, 1]]))
output gap = a[:, None] - a
output log_lik
"""


@pytest.fixture(scope="module")
def model():
    return vecfuse.compile(GROUPED).bind(y=[1, 5, 3], g=["low", "high", "low"], J=["low", "high"])


def test_a_known_posterior_is_sampled_although_chains_leave_its_support():
    text = "param a, b\noutput lp = normal_lpdf(a, 3, 2) + gamma_lpdf(b, 9, 3)"
    posterior = vecfuse.sample(vecfuse.compile(text).bind(), random_seed=1).posterior
    draws = np.stack([posterior["a"], posterior["b"]], -1).reshape(4000, 2)
    assert_allclose((draws.mean(axis=0) - [3, 3]) / [2, 1], 0, atol=0.15)
    assert_allclose(draws.std(axis=0), [2, 1], rtol=0.15)


def test_draws_come_back_named_constrained_and_labelled(model):
    trace = vecfuse.sample(model, random_seed=1, log_likelihood="log_lik", progressbar=False)
    posterior = trace.posterior
    assert {name: each.dims[2:] for name, each in posterior.items()} == {
        "a": ("J",),
        "theta": ("theta_dim_0", "theta_dim_1"),
        "gap": ("J", "J_2"),
    }
    assert_allclose(posterior["theta"].mean(("chain", "draw")), [[0.2, 0.3, 0.5], [0.5, 0.4, 0.1]], atol=0.02)
    assert_allclose(posterior["gap"].sel(J="high", J_2="low").mean(), 3, atol=0.15)
    assert_allclose(
        trace.log_likelihood["log_lik"][..., 1], -((posterior["a"][..., 1] - 5) ** 2 + np.log(2 * np.pi)) / 2
    )


def test_a_seed_repeats_and_a_start_can_be_given(model):
    options = {"initvals": {"a": {"high": 900, "low": 0}}, "discard_tuned_samples": False, "var_names": ["a"]}
    first, second = (vecfuse.sample(model, maxdepth=1, **options, **QUICK).warmup_posterior for _ in range(2))
    assert list(first) == ["a"]
    assert_array_equal(first["a"], second["a"])
    assert (first["a"].sel(J="high", draw=0) > 100).all()


def test_a_start_that_is_not_finite_names_the_row():
    model = vecfuse.compile("data y[N]\nparam(lower=0) r\noutput lp = sum(poisson_lpmf(y, r))").bind(y=[1, 2, -3])
    with pytest.raises(vecfuse.StartError, match=r"y\[2\] = -3"):
        vecfuse.sample(model, **QUICK)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("param(lower=0) s\noutput lp = -s", {"jacobian": False}, "jacobian=False"),
        ("param v[2]\noutput lp = -v^2", {}, "is an array"),
        ("param draw\noutput lp = -draw^2", {}, "'draw' names an axis"),
    ],
)
def test_what_cannot_be_sampled_is_refused(text, options, message):
    with pytest.raises(vecfuse.UsageError, match=message):
        vecfuse.sample(vecfuse.compile(text, **options).bind(), **QUICK)


@pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus: VECFUSE_CORPUS names its folder")
@pytest.mark.parametrize("folder", SUMMARISED, ids=lambda folder: folder.name)
def test_sampling_reproduces_the_reference_posterior(folder):
    cases = json.loads((folder / "cases.json").read_text())
    data = json.loads((CORPUS / "data" / cases["data"]).read_text())
    model = vecfuse.compile((folder / "model.vf").read_text()).bind(data)
    posterior = vecfuse.sample(model, random_seed=1, progressbar=False).posterior

    mean_errors, sd_errors = [], []
    for name, reference in cases["posterior_summary"].items():
        draws = np.concatenate(posterior[name].to_numpy())
        mean_errors.append((draws.mean(axis=0) - reference["mean"]) / reference["sd"])
        sd_errors.append(draws.std(axis=0, ddof=1) / reference["sd"] - 1)
    worst_mean, worst_sd = (np.abs(np.hstack(errors)).max() for errors in (mean_errors, sd_errors))
    print(f"{folder.name}: means within {worst_mean:.3f} sd, sds within {worst_sd:.1%}")
    assert worst_mean <= 0.15
    assert worst_sd <= 0.15
