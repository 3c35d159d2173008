import json
import os
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import nutpie_sample
import scipy_fit
import vecfuse
from support import ROOT

CORPUS = Path(os.environ.get("VECFUSE_CORPUS", ROOT.parent / "shared" / "corpus"))
SUMMARISED = [path.parent for path in sorted(CORPUS.glob("*/cases.json")) if "posterior_summary" in path.read_text()]


def test_scipy_finds_the_mode_and_its_curvature():
    data = scipy_fit.simulate(500)
    mode, errors = scipy_fit.fit(vecfuse.compile((ROOT / "models/logistic.vf").read_text()).bind(data))

    design = np.column_stack([np.ones(500), data["X"]])
    chance, prior = expit(design @ mode), np.array([5, 2.5, 2.5, 2.5]) ** -2
    assert_allclose(design.T @ (data["y"] - chance), prior * mode, atol=1e-4)  # SciPy's bound on the gradient.
    information = design.T * (chance * (1 - chance)) @ design + np.diag(prior)
    assert_allclose(errors, np.sqrt(np.diag(np.linalg.inv(information))), rtol=1e-10)


def test_nutpie_samples_a_known_posterior_and_survives_leaving_its_support():
    text = "param a, b\noutput lp = normal_lpdf(a, 3, 2) + gamma_lpdf(b, 9, 3)"
    draws = nutpie_sample.sample(vecfuse.compile(text).bind(), seed=1)
    assert draws.shape == (4000, 2)
    assert_allclose((draws.mean(axis=0) - [3, 3]) / [2, 1], 0, atol=0.15)
    assert_allclose(draws.std(axis=0), [2, 1], rtol=0.15)


def test_nutpie_draws_come_back_constrained():
    text = "param(simplex) theta[2, 3]\noutput lp = sum(dirichlet_lpdf(theta, [[2, 3, 5], [5, 4, 1]]))"
    model = vecfuse.compile(text).bind()
    theta = nutpie_sample.by_name(model, nutpie_sample.sample(model, seed=1))["theta"]
    assert_allclose(theta.mean(axis=0), [[0.2, 0.3, 0.5], [0.5, 0.4, 0.1]], atol=0.02)


@pytest.mark.parametrize(
    ("name", "expected"), [("scipy_fit", "beta = ["), ("nutpie_sample", "4000 draws"), ("call_overhead", "ns a call")]
)
def test_the_example_runs_as_a_script(name, expected, capsys, monkeypatch):
    script = str(ROOT / "examples" / f"{name}.py")
    monkeypatch.setattr("sys.argv", [script])
    runpy.run_path(script, run_name="__main__")
    assert expected in capsys.readouterr().out


@pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus: VECFUSE_CORPUS names its folder")
@pytest.mark.parametrize("folder", SUMMARISED, ids=lambda folder: folder.name)
def test_sampling_reproduces_the_reference_posterior(folder):
    cases = json.loads((folder / "cases.json").read_text())
    data = json.loads((CORPUS / "data" / cases["data"]).read_text())
    model = vecfuse.compile((folder / "model.vf").read_text()).bind(data)
    draws = nutpie_sample.by_name(model, nutpie_sample.sample(model, seed=1))

    mean_errors, sd_errors = [], []
    for name, reference in cases["posterior_summary"].items():
        mean_errors.append((draws[name].mean(axis=0) - reference["mean"]) / reference["sd"])
        sd_errors.append(draws[name].std(axis=0, ddof=1) / reference["sd"] - 1)
    worst_mean, worst_sd = (np.abs(np.hstack(errors)).max() for errors in (mean_errors, sd_errors))
    print(f"{folder.name}: means within {worst_mean:.3f} sd, sds within {worst_sd:.1%}")
    assert worst_mean <= 0.15
    assert worst_sd <= 0.15
