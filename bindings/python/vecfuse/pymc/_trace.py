"""Turns flat draws into the groups that `pm.sample` returns."""

import itertools
import math
from collections.abc import Collection, Iterable

import pandas as pd
import pymc as pm
import xarray as xr
from pytensor.graph.basic import Variable
from pytensor.graph.traversal import graph_inputs
from pytensor.tensor.random.type import RandomType

import vecfuse
from vecfuse import _chains
from vecfuse._arrays import Doubles
from vecfuse.pymc._import import Importer


class TraceLayout:
    """It compiles what it needs at once, so that a fault shows before the chains run, and not after."""

    def __init__(
        self,
        importer: Importer,
        var_names: Collection[str] | None,
        log_likelihood: bool | Collection[str],
        include_transformed: bool,
    ) -> None:
        model = self._model = importer.model
        self._shapes = importer.shapes
        self._include_transformed = include_transformed
        self._transformed = {
            model.rvs_to_values[rv].name: rv.name for rv in model.free_RVs if model.rvs_to_transforms[rv] is not None
        }
        unobserved = model.unobserved_value_vars
        _require_names("var_names", var_names or (), [*model.named_vars, *self._shapes])
        derived = {
            each.name: each
            for each in unobserved
            if each.name not in self._shapes and (var_names is None or each.name in var_names)
        }
        self._random = [name for name, each in derived.items() if _is_random(each)]
        self._derived = [name for name in derived if name not in self._random]
        self._outputs = importer.outputs({name: derived[name] for name in self._derived}) if self._derived else None

        observed = {rv.name: rv for rv in model.observed_RVs}
        self._observed = list(observed) if log_likelihood is True else list(log_likelihood or ())
        _require_names("log_likelihood", self._observed, observed)
        self._terms = importer.log_densities([observed[name] for name in self._observed]) if self._observed else None

    @property
    def element_names(self) -> list[str]:
        """As nutpie spells them."""
        return [
            f"{name}_{'.'.join(map(str, place))}" if place else name
            for name, shape in self._shapes.items()
            for place in itertools.product(*map(range, shape))
        ]

    def expand(self, trace: xr.DataTree) -> None:
        model = self._model
        coords = {
            dim: pd.RangeIndex(int(model.dim_lengths[dim].eval(mode="FAST_COMPILE")))
            if labels is None
            else pd.Index(labels)
            for dim, labels in model.coords.items()
        }
        dims = dict(model.named_vars_to_dims)
        for name, own in self._transformed.items():
            if own in dims and self._shapes[name] == tuple(len(coords.get(dim, ())) for dim in dims[own]):
                dims[name] = dims[own]
        for prefix in "", "warmup_":
            if (group := f"{prefix}posterior") not in trace.children:
                continue
            flat = _chains.flat_draws(trace, group)
            expansions = {group: self._posterior}
            if self._include_transformed and self._transformed:
                expansions[f"{prefix}unconstrained_posterior"] = self._unconstrained
            if self._terms and not prefix:
                expansions["log_likelihood"] = lambda rows: _all_outputs(self._terms, self._observed, rows)
            for name, expansion in expansions.items():
                trace[name] = _chains.to_group(flat, expansion, dims, coords, trace[group])
            if self._random:
                drawn = pm.compute_deterministics(
                    trace[group].to_dataset(), var_names=self._random, model=model, progressbar=False
                )
                trace[group].update(drawn)

    def _value_variables(self, rows: Doubles) -> dict[str, Doubles]:
        ends = itertools.pairwise([0, *itertools.accumulate(map(math.prod, self._shapes.values()))])
        return {
            name: rows[:, begin:end].reshape(len(rows), *shape).copy()
            for (name, shape), (begin, end) in zip(self._shapes.items(), ends, strict=True)
        }

    def _posterior(self, rows: Doubles) -> dict[str, Doubles]:
        plain = {name: values for name, values in self._value_variables(rows).items() if name not in self._transformed}
        return plain | _all_outputs(self._outputs, self._derived, rows)

    def _unconstrained(self, rows: Doubles) -> dict[str, Doubles]:
        return {name: values for name, values in self._value_variables(rows).items() if name in self._transformed}


def _all_outputs(model: vecfuse.Model | None, names: list[str], rows: Doubles) -> dict[str, Doubles]:
    if model is None:
        return {}
    return {name: _chains.output_at(model, output, rows) for name, output in zip(names, model.outputs, strict=True)}


def _is_random(variable: Variable) -> bool:
    return any(isinstance(each.type, RandomType) for each in graph_inputs([variable]))


def _require_names(what: str, names: Iterable[str], known: Collection[str]) -> None:
    if unknown := [name for name in names if name not in known]:
        raise vecfuse.UsageError(f"'{what}' has '{unknown[0]}', which is not among: {', '.join(known)}")
