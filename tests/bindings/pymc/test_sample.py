import os
import signal
from functools import partial

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import vecfuse
import vecfuse.pymc

Y = np.array([[0.5, 1.5, 4.0], [1.5, 2.5, 5.0]])
QUICK = {"draws": 50, "tune": 50, "chains": 2, "random_seed": 1, "progressbar": False}


@pytest.fixture(scope="module")
def model():
    with pm.Model(coords={"site": ["north", "south", "west"]}) as model:
        y = pm.Data("y_data", Y, dims=("visit", "site"))
        mean = pm.Normal("mean", 0, pm.Data("width", 2.0), dims="site")
        pm.Dirichlet("share", [2, 3, 5], dims="site")
        pm.Gamma("size", 9, 3)
        pm.Deterministic("gaps", mean[1:] - mean[:-1])
        pm.Deterministic("residual", y - mean, dims=("visit", "site"))
        pm.Normal("y", mean, observed=y, dims=("visit", "site"))
    return model


def test_the_draws_follow_a_known_posterior(model):
    with model:
        trace = vecfuse.pymc.sample(chains=4, random_seed=1, idata_kwargs={"log_likelihood": True}, target_accept=0.9)
    assert set(trace.children) == {"posterior", "sample_stats", "log_likelihood", "observed_data", "constant_data"}
    posterior = trace.posterior
    means = posterior.mean(("chain", "draw"))
    assert_allclose(means["mean"], Y.sum(0) / 2.25, atol=0.06)
    assert_allclose(means["share"], [0.2, 0.3, 0.5], atol=0.02)
    assert_allclose(posterior["size"].std(), 1, rtol=0.1)
    assert {name: each.dims[2:] for name, each in posterior.items()} == {
        "mean": ("site",),
        "share": ("site",),
        "size": (),
        "gaps": ("gaps_dim_0",),
        "residual": ("visit", "site"),
    }
    assert list(posterior["site"]) == ["north", "south", "west"]
    assert_array_equal(posterior["gaps"], np.diff(posterior["mean"]))
    assert_allclose(trace.log_likelihood["y"], stats.norm.logpdf(posterior["residual"]))
    assert_array_equal(trace.observed_data["y"], Y)
    assert trace.sample_stats["diverging"].shape == (4, 1000)


def test_a_seed_repeats_the_draws_on_any_number_of_cores(model):
    one, two = (vecfuse.pymc.sample(model=model, cores=cores, **QUICK).posterior["mean"] for cores in (1, 2))
    assert_array_equal(one, two)
    assert (one[0] != one[1]).all()


def test_what_is_kept_can_be_chosen(model):
    options = {"var_names": ["size"], "discard_tuned_samples": False, "idata_kwargs": {"include_transformed": True}}
    trace = vecfuse.pymc.sample(
        model=model, initvals={"mean": [500, 0, 0]}, nuts={"max_treedepth": 2}, **options, **QUICK
    )
    assert set(trace.posterior) == set(trace.warmup_posterior) == {"mean", "size"}
    assert_allclose(np.exp(trace.unconstrained_posterior["size_log__"]), trace.posterior["size"])
    assert (trace.warmup_posterior["mean"][:, 0, 0] > 100).all()
    assert trace.sample_stats["depth"].max() == 2


def test_a_random_deterministic_is_drawn_anew():
    with pm.Model():
        pm.Deterministic("noisy", pm.Normal("x") + pm.Normal.dist())
        posterior = vecfuse.pymc.sample(**QUICK).posterior
    assert 0.5 < (posterior["noisy"] - posterior["x"]).std() < 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nuts_sampler": "numpyro"}, "needs pm.sample"),
        ({"var_names": ["sise"]}, "'sise', which is not among"),
        ({"target_accept": 0.9, "nuts": {"target_accept": 0.8}}, "twice"),
        ({"target_accept": 95}, "between 0 and 1"),
        ({"initvals": [{}, {}]}, "one dict"),
    ],
)
def test_bad_arguments_are_named(model, options, message):
    with pytest.raises(vecfuse.UsageError, match=message):
        vecfuse.pymc.sample(model=model, **options)


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda s: pm.Gamma("y", s, 1, observed=[1, -2, 3], dims="site"), r"'y' is -inf in row 1 \(site = south"),
        (lambda s: pm.Normal("y", 0, s * np.array([1, 1, -1]), observed=Y), r"'y' is nan in element \[0, 2\].*1 more"),
        (lambda s: pm.Potential("p", pm.math.sqrt(-s)), r"'p' is nan"),
        (lambda s: pm.Triangular("y", 0, 2, 2 + s, observed=[1.0]), r"parameter of 'y' is outside"),
    ],
)
def test_a_start_that_is_not_finite_names_the_variable_and_the_row(add, message):
    with pm.Model(coords={"site": ["north", "south", "west"]}):
        add(pm.HalfNormal("s"))
        with pytest.raises(vecfuse.StartError, match=message):
            vecfuse.pymc.sample(**QUICK)


def test_an_interrupt_keeps_the_draws_so_far(model, request):
    # A job in the background starts with the signal ignored.
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    once = iter([signal.SIGINT])

    def interrupt(chains):
        if max(chain.finished_draws for chain in chains) > 100:
            for number in once:
                os.kill(os.getpid(), number)

    options = {"tune": 50, "chains": 2, "cores": 2, "progressbar": False, "nuts": {"progress_callback": interrupt}}
    posterior = vecfuse.pymc.sample(10**6, model=model, **options).posterior
    is_drawn = posterior["mean"].notnull().all("site")
    assert 0 < is_drawn.sum() < 2 * 10**6
    assert_array_equal(posterior["size"] > 0, is_drawn)
