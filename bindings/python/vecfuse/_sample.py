"""Samples a bound program."""

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from vecfuse._arrays import Doubles
from vecfuse._errors import UnavailableError, UsageError
from vecfuse._model import Model
from vecfuse._variables import Variable

if TYPE_CHECKING:
    import xarray as xr


def sample(
    model: Model,
    draws: int = 1000,
    *,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    random_seed: int | np.random.Generator | None = None,
    progressbar: bool = True,
    initvals: Mapping[str, object] | None = None,
    var_names: Iterable[str] | None = None,
    log_likelihood: str | Iterable[str] = (),
    discard_tuned_samples: bool = True,
    **settings: Any,  # noqa: ANN401
) -> "xr.DataTree":
    """Draw from the density whose logarithm is the objective, with nutpie's NUTS. This needs `vecfuse[sample]`.

    The group `posterior` has the parameters' own values and the other outputs, or those of them in `var_names`.
    The outputs that `log_likelihood` names go to the group of that name instead. `initvals` gives values for any of
    the parameters to start from. Further settings, such as `target_accept`, are those of `nutpie.sample`.
    """
    try:
        from vecfuse import _chains
    except ModuleNotFoundError as error:
        raise UnavailableError(f"sampling needs {error.name}; pip install 'vecfuse[sample]'") from error

    _require_density(model)
    variables = {each.name: each for each in (*model.outputs[1:], *model.constrained_parameters)}
    outputs = {each.name for each in model.outputs[1:]}
    terms = _chosen("log_likelihood", log_likelihood, outputs)
    everything = [each.name for each in (*model.constrained_parameters, *model.outputs[1:]) if each.name not in terms]
    kept = everything if var_names is None else _chosen("var_names", var_names, variables)
    if taken := set(_chains.SAMPLE_AXES).intersection(kept + terms):
        raise UsageError(f"'{taken.pop()}' names an axis of the draws; rename it, or leave it out of 'var_names'")

    def start(seed: int) -> Doubles:
        x = np.random.default_rng(seed).uniform(-2, 2, model.dimension)
        return model.unconstrain(model.constrain(x) | dict(initvals)) if initvals else x

    def expansion(names: list[str]) -> _chains.Expansion:
        def expand(rows: Doubles) -> dict[str, Doubles]:
            own = model.constrain(rows)
            return {
                name: own[name] if name in own else _chains.output_at(model, variables[name], rows) for name in names
            }

        return expand

    trace = _chains.run_chains(
        model,
        start,
        model.find_non_finite,
        model.element_names,
        draws=draws,
        tune=tune,
        chains=chains,
        cores=cores,
        seed=int(np.random.default_rng(random_seed).integers(2**63)),
        progress_bar=progressbar,
        save_warmup=not discard_tuned_samples,
        **settings,
    )
    dims, coords = _axes(variables.values(), model.levels, {*variables, *_chains.SAMPLE_AXES})
    for group in {"posterior", "warmup_posterior"}.intersection(trace.children):
        flat = _chains.flat_draws(trace, group)
        if terms and group == "posterior":
            trace["log_likelihood"] = _chains.to_group(flat, expansion(terms), dims, coords, trace[group])
        trace[group] = _chains.to_group(flat, expansion(kept), dims, coords, trace[group])
    return trace


def _require_density(model: Model) -> None:
    if not isinstance(model, Model):
        raise UsageError(f"'model' must be what bind gives, not {type(model).__name__}; for PyMC, see vecfuse.pymc")
    if model.dimension == 0:
        raise UsageError("the model has no parameters to sample")
    if not model.outputs[0].is_scalar:
        raise UsageError(f"the objective '{model.outputs[0].name}' is an array, but a log density is a scalar")
    if not model._compiled._arguments.get("jacobian", True):
        raise UsageError("with jacobian=False the objective is no density of the free numbers; compile without it")


def _chosen(what: str, given: str | Iterable[str], known: Iterable[str]) -> list[str]:
    names = [given] if isinstance(given, str) else list(given)
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"'{what}' has '{unknown[0]}', which is not among: {', '.join(sorted(known))}")
    return names


def _axes(
    variables: Collection[Variable], levels: Mapping[str, list[str]], reserved: set[str]
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """An axis goes by its size name. xarray wants a variable's axes to differ, so a second `K` becomes `K_2`."""
    dims: dict[str, list[str]] = {}
    coords: dict[str, list[str]] = {}
    sizes = {size for each in variables for size in each.axes}
    for variable in variables:
        names = dims[variable.name] = []
        for k, size in enumerate(variable.axes):
            name = size if size.isidentifier() else f"{variable.name}_dim_{k}"
            if repeats := variable.axes[:k].count(size) * size.isidentifier():
                name = f"{name}_{repeats + 1}"
            while name in reserved or (name != size and name in sizes):
                name += "_"
            names.append(name)
            if size in levels:
                coords[name] = levels[size]
    return dims, coords
