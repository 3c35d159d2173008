import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import scipy_fit
import vecfuse
from support import ROOT


def test_scipy_finds_the_mode_and_its_curvature():
    data = scipy_fit.simulate(500)
    mode, errors = scipy_fit.fit(vecfuse.compile((ROOT / "models/logistic.vf").read_text()).bind(data))

    design = np.column_stack([np.ones(500), data["X"]])
    chance, prior = expit(design @ mode), np.array([5, 2.5, 2.5, 2.5]) ** -2
    assert_allclose(design.T @ (data["y"] - chance), prior * mode, atol=1e-4)  # SciPy's bound on the gradient.
    information = design.T * (chance * (1 - chance)) @ design + np.diag(prior)
    assert_allclose(errors, np.sqrt(np.diag(np.linalg.inv(information))), rtol=1e-10)


@pytest.mark.parametrize(("name", "expected"), [("scipy_fit", "beta = ["), ("call_overhead", "ns a call")])
def test_the_example_runs_as_a_script(name, expected, capsys, monkeypatch):
    script = str(ROOT / "examples" / f"{name}.py")
    monkeypatch.setattr("sys.argv", [script])
    runpy.run_path(script, run_name="__main__")
    assert expected in capsys.readouterr().out
