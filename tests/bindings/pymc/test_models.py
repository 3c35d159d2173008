"""Whole models as users write them, and what is refused."""

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from pytensor.graph.op import Op
from scipy.special import ive, log_ndtr

import vecfuse
import vecfuse.pymc
from oracle import require_agreement, require_like_pytensor
from vecfuse.pymc._import import Importer

RANDOM = np.random.default_rng(3)
GROUP = RANDOM.integers(0, 4, 400)
X = RANDOM.normal(size=400)
Y = GROUP + X + RANDOM.normal(size=400)


def hierarchy():
    with pm.Model(coords={"group": list("abcd")}) as model:
        group, x = pm.Data("group_index", GROUP), pm.Data("x", X)
        effect = pm.ZeroSumNormal("the-effect", pm.HalfCauchy("tau", 1), dims="group")
        mean = pm.Normal("logp") + effect[group] + pm.Normal("slope") * x
        pm.Normal("y", mean, pm.Exponential("sigma", 1), observed=pm.Data("seen", Y), shape=x.shape)
    return model


@pytest.mark.parametrize("strategy", ["jit", "loops", "fused", "arena"])
def test_a_hierarchy_agrees_on_every_strategy(strategy):
    model = hierarchy()
    ours = require_like_pytensor(model, strategy=strategy)
    assert [each.name for each in ours.parameters] == [each.name for each in model.value_vars]


def test_the_rows_are_rewritten_as_those_of_text_are():
    text = """data x[N], y[N]
              index g[N] into 4
              param a[4], b, s
              output lp = sum(normal_lpdf(y, a[g] + b * x, exp(s)))"""
    for model in vecfuse.compile(text).bind(x=X, y=Y, g=GROUP), vecfuse.pymc.compile(hierarchy()):
        assert "QR" in model.explain()


def test_each_compile_reads_the_data_anew():
    with hierarchy() as model:
        before = vecfuse.pymc.compile()
        value = before.value(np.zeros(7))
        pm.set_data({"group_index": GROUP[:50], "x": X[:50], "seen": Y[:50]})
    assert require_like_pytensor(model).value(np.zeros(7)) != value == before.value(np.zeros(7))


def test_a_gaussian_process_with_imputed_outcomes():
    with pm.Model() as model:
        covariance = pm.HalfNormal("eta") ** 2 * pm.gp.cov.Matern32(1, pm.Gamma("length", 2, 1))
        f = pm.gp.Latent(cov_func=covariance).prior("f", X[:9, None])
        with pytest.warns(pm.exceptions.ImputationWarning):
            pm.StudentT("y", 4, mu=f, observed=np.where(np.arange(9) % 4 == 1, np.nan, Y[:9]))
    require_like_pytensor(model, rtol=1e-8)


@pytest.mark.parametrize("sigma", [None, 1, 2, 1.5, "free"])
@pytest.mark.parametrize("compute_p", [False, True])
def test_an_ordered_outcome_holds_where_its_probability_underflows(sigma, compute_p):
    with pm.Model() as model:
        eta = pm.Flat("eta") * np.ones(2)
        options = {} if sigma is None else {"sigma": pt.exp(0 * eta[0] + 1) if sigma == "free" else sigma}
        distribution = pm.OrderedLogistic if sigma is None else pm.OrderedProbit
        distribution("y", eta, np.array([0.0, 1.0]), observed=[0, 0], compute_p=compute_p, **options)
    expected = -2000 if sigma is None else 2 * log_ndtr(-1000 / (np.e if sigma == "free" else sigma))
    assert_allclose(vecfuse.pymc.compile(model, strategy="loops").value([1000]), expected, rtol=1e-12)


def test_a_kronecker_product_with_equal_eigenvalues():
    with pm.Model() as model:
        factors = [pm.HalfNormal("a") * np.eye(3), np.ones((4, 4)) * pm.HalfNormal("b")]
        pm.KroneckerNormal("y", np.zeros(12), covs=factors, sigma=0.5, observed=Y[:24].reshape(2, 12))
    require_like_pytensor(model, differences=True)


def test_an_initial_value_settles_the_shape_as_in_pymc():
    with pm.Model() as model:
        pm.AR("x", [0.5], init_dist=pm.Normal.dist(shape=1), steps=pm.Data("steps", np.int32(9)), initval=np.ones(6))
    assert require_like_pytensor(model, strategy="loops").dimension == 6


def test_the_bessel_function_and_its_slope_hold_at_every_size():
    orders = np.array([0, 0.5, 1, 7, 30, 49.9, 50, 200])[:, None]
    x = np.array([1e-3, 0.5, 5, 39.9, 40.1, 49.9, 50.1, 300, 1e6])
    with pm.Model() as model:
        pm.Deterministic("i", pt.ive(orders, abs(pm.Flat("x", shape=len(x)))))
    ours = Importer(model).outputs({"i": model.unobserved_value_vars[-1]})
    values, slopes = ours.jvp(x, np.ones(len(x)))
    assert_allclose(values, ive(orders, x), rtol=1e-12)
    expected = ive(orders + 1, x) + (orders / x - 1) * ive(orders, x)
    assert_allclose(slopes[:, :-1], expected[:, :-1], rtol=1e-9)  # At the last, SciPy's difference cancels.


def test_named_dimensions():
    with pm.Model(coords={"group": list("abcd"), "row": range(400)}) as model:
        effect = pmd.Normal("effect", 0, pmd.HalfNormal("tau"), dims="group")
        mean = effect.isel(group=pmd.Data("index", GROUP, dims="row"))
        pmd.Normal("y", mean, 1, observed=pmd.Data("seen", Y, dims="row"))
    x = RANDOM.normal(size=5)
    prior = -0.5 * np.exp(2 * x[0]) + x[0] - 0.5 * np.sum(x[1:] ** 2) / np.exp(2 * x[0]) - 4 * x[0] + np.log(2)
    expected = prior - 0.5 * np.sum((Y - x[1:][GROUP]) ** 2) - 405 / 2 * np.log(2 * np.pi)
    assert_allclose(vecfuse.pymc.compile(model).value(x), expected, rtol=1e-12)


def test_a_differential_equation_is_solved_natively():
    times = np.arange(1.0, 5)
    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        decay = pm.ode.DifferentialEquation(lambda y, _, p: -p[0] * y[0], times, n_states=1, n_theta=1)
    with pm.Model() as model:
        pm.Potential("total", decay([pm.Flat("start")], [pm.Flat("rate")]).sum())
    value, gradient = vecfuse.pymc.compile(model).value_and_grad([2, 0.5])
    curve = np.exp(-0.5 * times)
    assert_allclose([value, *gradient], [2 * curve.sum(), curve.sum(), -2 * times @ curve], rtol=1e-7)


class Cube(Op):
    itypes = otypes = (pt.dvector,)

    def perform(self, _node, inputs, outputs):
        outputs[0][0] = inputs[0] ** 3

    def pullback(self, inputs, _outputs, cotangents):
        return [3 * inputs[0] ** 2 * cotangents[0]]


def test_an_unknown_op_runs_externally_with_one_warning():
    with pm.Model() as model:
        x = pm.Normal("x", shape=3)
        _, singular, _ = pt.linalg.svd(pt.outer(x, x)[:2] + np.eye(2, 3), full_matrices=False)
        pm.Potential("p", Cube()(x).sum() * Cube()(pt.exp(x))[0] + singular[0] + pytensor.gradient.zero_grad(x[0]))
    with pytest.warns(vecfuse.pymc.ExternalOpWarning) as caught:
        ours = vecfuse.pymc.compile(model)
    assert sorted(name for each in caught for name in ("Cube", "SVD", "ZeroGrad") if name in str(each.message)) == [
        "Cube",
        "SVD",
        "ZeroGrad",
    ]
    assert {each.filename for each in caught} == {__file__}
    require_agreement(model, ours)


def test_an_op_without_a_gradient_is_an_error_that_names_it():
    blackbox = pytensor.wrap_py([pt.dscalar], [pt.dscalar])(lambda x: np.asarray(-x * x))
    with pm.Model() as model:
        pm.Potential("p", blackbox(pm.Flat("x")))
    with pytest.warns(vecfuse.pymc.ExternalOpWarning, match="FromFunctionOp"):
        ours = vecfuse.pymc.compile(model)
    assert ours.value([3]) == -9
    with pytest.raises(vecfuse.Error, match=r"no gradient for FromFunctionOp"):
        ours.value_and_grad([3])


def test_a_discrete_free_variable_is_refused_by_name():
    with pm.Model() as model, pytest.warns(pm.exceptions.ImputationWarning):
        pm.Poisson("visits", pm.HalfNormal("rate"), observed=[1, np.nan, 3])
    with pytest.raises(vecfuse.UnavailableError, match=r"discrete.*'visits_unobserved'"):
        vecfuse.pymc.compile(model)


def test_a_random_log_density_is_refused():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mean"), observed=pm.Minibatch(Y, batch_size=10), total_size=400)
    with pytest.raises(vecfuse.UnavailableError, match="in 'y': it is random"):
        vecfuse.pymc.compile(model)
