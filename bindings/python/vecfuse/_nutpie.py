"""Runs nutpie on a model's C callback. This module alone touches nutpie's private interface, which often changes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import nutpie
import pandas as pd
import xarray as xr
from nutpie import _lib
from nutpie.sample import CompiledModel
from packaging.version import Version

from vecfuse import _core
from vecfuse._arrays import Doubles
from vecfuse._errors import UnavailableError
from vecfuse._model import Model

# The extras in pyproject.toml state the same.
OLDEST, NEWEST = "0.16.8", "0.16.11"
FLAT_DRAW = "x"
_FLAT_AXIS = "unconstrained_parameter"


@dataclass(frozen=True)
class _Target(CompiledModel):  # type: ignore[misc]
    model: Model
    start: Callable[[int], Doubles]
    element_names: list[str]

    @property
    def n_dim(self) -> int:
        return self.model.dimension

    @property
    def coords(self) -> dict[str, pd.Index]:
        return {_FLAT_AXIS: pd.Index(self.element_names)}

    def _make_sampler(self, settings: object, _init_mean: object, cores: int, *progress_and_store: object) -> object:
        n, callback, sizes = self.n_dim, self.model.callback, {_FLAT_AXIS: self.n_dim}
        # The last argument of each function is an object for nutpie to keep alive.
        log_density = _lib.LogpFunc(callback.address, callback.context, callback)
        keep = _lib.ExpandFunc(n, n, _core.keep_flat_draw_address, 0, _core)
        variables = _lib.PyVariable.new_variables([FLAT_DRAW], ["float64"], [(n,)], sizes, self.dims)
        model = _lib.PyMcModel(log_density, keep, variables, n, sizes, self.coords, self.start, None)
        return _lib.PySampler.from_pymc(settings, cores, model, *progress_and_store)


def sample(model: Model, start: Callable[[int], Doubles], element_names: list[str], **settings: Any) -> xr.DataTree:  # noqa: ANN401
    """Return what `nutpie.sample` does, with the flat vector as the only variable. `start` makes one from a seed."""
    if not Version(OLDEST) <= Version(nutpie.__version__) <= Version(NEWEST):
        raise UnavailableError(
            f"vecfuse works with nutpie {OLDEST} to {NEWEST}, not {nutpie.__version__}; pip install nutpie=={NEWEST}"
        )
    trace = nutpie.sample(_Target({FLAT_DRAW: (_FLAT_AXIS,)}, model, start, element_names), **settings)
    # Python 3.11 gets an older ArviZ, which has a type of its own.
    tree: xr.DataTree = trace if isinstance(trace, xr.DataTree) else trace.to_datatree()
    return tree
