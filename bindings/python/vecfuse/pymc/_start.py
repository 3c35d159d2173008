"""Where chains start, and why they could not."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pytensor
from pymc.initial_point import make_initial_point_fn

from vecfuse import UsageError
from vecfuse._arrays import Doubles
from vecfuse.pymc._import import Importer


def jittered_starts(importer: Importer, initvals: Mapping[Any, Any] | None) -> Callable[[int], Doubles]:
    """Return PyMC's own function from a seed to a start, as a flat vector."""
    if not isinstance(initvals, Mapping | None):
        raise UsageError("'initvals' must be one dict, since nutpie takes no start for each chain")
    model = importer.model
    with pytensor.config.change_flags(cxx=""):  # Or a scan, which runs a few times, would be compiled as C++.
        make_point = make_initial_point_fn(model=model, overrides=initvals, jitter_rvs=set(model.free_RVs))

    def start(seed: int) -> Doubles:
        point = make_point(seed)
        for name, shape in importer.shapes.items():
            if np.shape(point[name]) != shape:
                raise UsageError(f"the initial value of '{name}' has the shape {np.shape(point[name])}, not {shape}")
        return np.concatenate([np.ravel(point[name]) for name in importer.shapes], dtype=float)

    return start


def explain_start(importer: Importer, x: Doubles) -> str:
    """Name the first variable whose term is not finite, with its row and the operation that made it so."""
    # A failed check makes every row of a term -inf, so the rows are searched without the checks first.
    for check_bounds in False, True:
        terms = importer.log_densities(importer.terms, check_bounds=check_bounds)
        for variable, output in zip(importer.terms, terms.outputs, strict=True):
            values = np.asarray(terms.value(x, output.name))
            if np.isfinite(values).all():
                continue
            if check_bounds:
                return f"At the last that it tried, a parameter of '{variable.name}' is outside its domain."
            places = np.argwhere(~np.isfinite(np.atleast_1d(values)))
            place = tuple(places[0]) if values.ndim else ()
            others = f", and in {len(places) - 1} more" if len(places) > 1 else ""
            where = f" in {_describe(importer, variable.name, place, values.shape)}{others}" if place else ""
            cause = terms.find_non_finite(x, output.name)
            return (
                f"At the last that it tried, the log density of '{variable.name}' is {values[place]}{where}.\n{cause}"
            )
    return f"At the last that it tried, {importer.log_density().find_non_finite(x)}"


def _describe(importer: Importer, name: str, place: tuple[int, ...], shape: tuple[int, ...]) -> str:
    model = importer.model
    labels = [
        f"{dim} = {model.coords[dim][k]}"
        for dim, k, size in zip(model.named_vars_to_dims.get(name, ()), place, shape, strict=False)
        if model.coords.get(dim) is not None and len(model.coords[dim]) == size
    ]
    row = f"row {place[0]}" if len(place) == 1 else f"element [{', '.join(map(str, place))}]"
    return f"{row} ({', '.join([*labels, 'counting from 0'])})"
