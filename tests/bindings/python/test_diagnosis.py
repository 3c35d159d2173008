import json

import numpy as np
import pytest

import vecfuse
from support import TEXT, X, Y

ROOTS = "data y[N]\nparam a\noutput lp = sum(sqrt(y - a))\noutput logs = log(y - a - 1)"


@pytest.fixture
def roots():
    return vecfuse.compile(ROOTS, source="roots.vf").bind(y=[4, 1, 9])


@pytest.mark.parametrize("strategy", vecfuse.strategies())
def test_a_probe_has_the_value_and_its_adjoint(strategy):
    model = vecfuse.compile(TEXT, strategy=strategy).bind(y=Y)
    residual = model.probe(X, "residual")
    np.testing.assert_allclose(residual.value, Y - X[:-1], rtol=1e-15)
    np.testing.assert_allclose(residual.adjoint, -np.exp(X[-1]) * (Y - X[:-1]), rtol=1e-14)
    assert model.probe(X, "log_precision").value == X[-1]


def test_without_an_objective_a_probe_has_no_adjoint():
    model = vecfuse.compile("param a[2]\ntotal = sum(a)\noutput v = a * total").bind()
    assert model.probe([1, 2], "total") == vecfuse.Probe(3.0, None)
    assert model.find_non_finite([1, 2]) is None


def test_the_cause_of_a_value_a_gradient_and_another_output(roots):
    assert roots.find_non_finite([0.5]) is None
    value = roots.find_non_finite([2])
    assert "roots.vf:3" in value
    assert "sqrt(-1) is NaN" in value
    assert "y[1] = 1" in value
    assert roots.value([1]) == pytest.approx(3**0.5 + 8**0.5)
    assert "sqrt(0)" in roots.find_non_finite([1])
    assert "log(-0.5) is NaN" in roots.find_non_finite([0.5], "logs")


def test_a_cross_check_is_true_only_if_it_passed(roots):
    assert roots.cross_check([0.5])
    at_a_jump = vecfuse.compile("param a, b\noutput lp = a + select(b < 0, 0, 1)").bind().cross_check([1, 0])
    assert not at_a_jump
    assert at_a_jump.worst_parameter == "b"
    assert "finite differences" in str(at_a_jump)


def test_a_dump_holds_the_call_and_overwrites_nothing(roots, tmp_path):
    assert roots.write_dump([2], tmp_path, "it diverged") == tmp_path
    assert roots.write_dump([3], str(tmp_path)) == tmp_path / "dump-2"
    assert (tmp_path / "program.vf").read_text().strip() == ROOTS
    assert json.loads((tmp_path / "data.json").read_text()) == {"N": 3, "y": [4, 1, 9]}
    assert json.loads((tmp_path / "point.json").read_text()) == {"a": 2}
    assert "it diverged" in (tmp_path / "dump.json").read_text()


def test_explain_needs_no_data():
    compiled = vecfuse.compile(ROOTS)
    assert "loop over N" in compiled.explain()
    assert "llvm.sqrt" in compiled.explain("llvm")


def test_a_model_explains_how_its_data_was_rewritten():
    text = "data y[N]\nparam a\noutput f = sum(sin(a * y))"
    assert "line 3: 1,200 rows merged into 3" in vecfuse.compile(text).bind(y=[1, 2, 3] * 400).explain()
    assert "merged" not in vecfuse.compile(text, rewrite_data=False).bind(y=[1, 2, 3] * 400).explain()


def test_misuse_is_named(roots):
    with pytest.raises(vecfuse.UsageError, match="nope"):
        roots.probe([0], "nope")
    with pytest.raises(vecfuse.UsageError, match="no output 'nope'"):
        roots.find_non_finite([0], "nope")
    with pytest.raises(vecfuse.UsageError, match="2 elements"):
        roots.cross_check([0, 1])
    with pytest.raises(vecfuse.UsageError, match="nope"):
        vecfuse.compile(ROOTS).explain("nope")
