"""What sampling a PyMC model and sampling a program share: running the chains, and naming their draws.

The chains keep only flat vectors. All else is computed from those afterwards, and so never for a discarded draw.
"""

import threading
from collections.abc import Callable, Mapping, Sequence, Sized
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from vecfuse import _nutpie
from vecfuse._arrays import Doubles
from vecfuse._errors import StartError, UsageError
from vecfuse._model import Model
from vecfuse._variables import Variable

# From flat vectors, one in each row, to named arrays with as many rows.
Expansion: TypeAlias = Callable[[Doubles], Mapping[str, Doubles]]
SAMPLE_AXES = "chain", "draw"


def run_chains(
    model: Model,
    start: Callable[[int], Doubles],
    explain: Callable[[Doubles], str | None],
    element_names: list[str],
    *,
    tune: int | None,
    **settings: Any,  # noqa: ANN401
) -> xr.DataTree:
    """`explain` says what is not finite at a start. The settings are `nutpie.sample`'s, or have PyMC's names."""
    if not 0 < settings.get("target_accept", 0.8) < 1:
        raise UsageError(f"'target_accept' must lie between 0 and 1, not be {settings['target_accept']!r}")
    for name, least in ("draws", 0), ("chains", 1), ("cores", 1):
        if settings[name] is not None and settings[name] < least:
            raise UsageError(f"'{name}' must be at least {least}, not {settings[name]}")
    if "max_treedepth" in settings:
        settings["maxdepth"] = settings.pop("max_treedepth")
    lock = threading.Lock()
    last_start = start(0)  # A bad initial value then raises its own error, and not one from a chain's thread.

    def recorded_start(seed: int) -> Doubles:
        nonlocal last_start
        with lock:
            last_start = start(seed)
            return last_start

    try:
        # nutpie needs a step of tuning.
        return _nutpie.sample(model, recorded_start, element_names, tune=1 if tune == 0 else tune, **settings)
    except RuntimeError:
        value, gradient = model.value_and_grad(last_start)
        if np.isfinite(value) and np.isfinite(gradient).all():
            raise
    raise StartError(f"the sampler found no start with a finite log density and gradient.\n{explain(last_start) or ''}")


def flat_draws(trace: xr.DataTree, group: str) -> Doubles:
    draws: Doubles = trace[group][_nutpie.FLAT_DRAW].to_numpy()
    return draws


def output_at(model: Model, output: Variable, rows: Doubles) -> Doubles:
    return model._values(rows, len(rows), output.name).reshape(len(rows), *output.shape)


def to_group(
    flat: Doubles,
    expand: Expansion,
    dims: Mapping[str, Sequence[str | None]],
    coords: Mapping[str, Sized],
    like: xr.DataTree,
) -> xr.DataTree:
    """Return a group of a trace, with the attributes of another. An axis without a name or labels gets ArviZ's."""
    # After an interrupt, nutpie pads the shorter chains with NaN.
    is_drawn = ~np.isnan(flat[..., 0])
    variables = {}
    labels: dict[str, Sized] = {}
    for name, drawn in expand(np.ascontiguousarray(flat[is_drawn])).items():
        shape = (*is_drawn.shape, *drawn.shape[1:])
        if is_drawn.all():
            values = drawn.reshape(shape)
        else:
            values = np.full(shape, np.nan)
            values[is_drawn] = drawn
        given = dict(enumerate(dims.get(name, ())))
        axes = [*SAMPLE_AXES, *(given.get(k) or f"{name}_dim_{k}" for k in range(drawn.ndim - 1))]
        variables[name] = axes, values
        labels |= {axis: coords.get(axis, np.arange(size)) for axis, size in zip(axes, shape, strict=True)}
    return xr.DataTree(xr.Dataset(variables, labels, like.attrs))
