"""`pm.sample`'s arguments, and what it does around nutpie."""

import os
import time
import warnings
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import pymc as pm
import xarray as xr
from pymc.backends.arviz import patch_nutpie_idata
from pymc.util import RandomState, get_random_generator

from vecfuse import UsageError, _chains
from vecfuse.pymc._import import Importer
from vecfuse.pymc._start import explain_start, jittered_starts
from vecfuse.pymc._trace import TraceLayout

# These arguments of `pm.sample` have no bearing on the draws that nutpie makes.
_IDLE = (
    "blas_cores",
    "compute_convergence_checks",
    "jitter_max_retries",
    "keep_warning_stat",
    "mp_ctx",
    "n_init",
    "progressbar_theme",
)
# These choose another sampler or compiler, unless they have one of these values.
_FIXED: dict[str, tuple[object, ...]] = {
    "nuts_sampler": (None, "nutpie"),
    "return_inferencedata": (True,),
    "compile_kwargs": (None, {}),
    **dict.fromkeys(["step", "trace", "callback", "backend"], (None,)),
}


def sample(
    draws: int = 1000,
    *,
    tune: int | None = None,
    chains: int | None = None,
    cores: int | None = None,
    random_seed: RandomState = None,
    progressbar: bool | str = True,
    quiet: bool = False,
    var_names: Collection[str] | None = None,
    initvals: Mapping[Any, Any] | None = None,
    discard_tuned_samples: bool = True,
    idata_kwargs: Mapping[str, Any] | None = None,
    model: pm.Model | None = None,
    **options: Any,  # noqa: ANN401
) -> xr.DataTree:
    """Do what `pm.sample` does with nutpie, but on code that vecfuse compiled. Ctrl-C keeps the draws so far.

    `idata_kwargs` may have `log_likelihood` and `include_transformed`. The sampler's settings go in `nuts={...}`, and
    `target_accept` and `max_treedepth` may also stand alone.
    """
    settings = _sampler_settings(options)
    extras = dict(idata_kwargs or {})
    log_likelihood, include_transformed = extras.pop("log_likelihood", False), extras.pop("include_transformed", False)
    if extras:
        warnings.warn(f"as with nutpie in pm.sample, 'idata_kwargs' has no use for {sorted(extras)}", stacklevel=2)
    # As PyMC does, this takes every second CPU for a hardware thread.
    cores = min(4, max(1, (os.cpu_count() or 1) // 2)) if cores is None else cores
    chains = max(2, cores) if chains is None else chains

    importer = Importer(pm.modelcontext(model))
    density = importer.log_density()
    layout = TraceLayout(importer, var_names, log_likelihood, include_transformed)
    start = jittered_starts(importer, initvals)
    began = time.perf_counter()
    trace = _chains.run_chains(
        density,
        start,
        partial(explain_start, importer),
        layout.element_names,
        draws=draws,
        tune=tune,
        chains=chains,
        cores=min(cores, chains),
        seed=int(get_random_generator(random_seed).spawn(1)[0].integers(2**30)),
        save_warmup=not discard_tuned_samples,
        store_unconstrained=include_transformed,
        progress_bar=bool(progressbar) and not quiet,
        **settings,
    )
    seconds = time.perf_counter() - began
    layout.expand(trace)
    patch_nutpie_idata(trace, importer.model, sampling_time=seconds)
    return trace


def _sampler_settings(options: dict[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name, value in options.items():
        if name in ("nuts", "nuts_sampler_kwargs", "target_accept", "max_treedepth"):
            given = dict(value or {}) if name.startswith("nuts") else {name: value}
            if twice := given.keys() & settings:
                raise UsageError(f"'{twice.pop()}' is given twice")
            settings |= given
        elif name == "init":
            if value != "auto":
                warnings.warn(f"nutpie has its own way to start, so init={value!r} does nothing", stacklevel=3)
        elif name in _FIXED:
            if value not in _FIXED[name]:
                raise UsageError(f"vecfuse samples with nutpie alone, so {name}={value!r} needs pm.sample")
        elif name not in _IDLE:
            raise TypeError(f"sample has no argument '{name}'; the sampler's settings go in nuts={{...}}")
    return settings
