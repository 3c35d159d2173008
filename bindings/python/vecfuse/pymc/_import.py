"""Makes programs of a PyMC model: one for its log density, and others for what is computed from its draws."""

import itertools
import math
import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.pytensorf import resolve_shapes, rewrite_pregrad
from pytensor.graph.basic import Variable
from pytensor.graph.replace import clone_replace
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import ancestors
from pytensor.xtensor.type import XTensorType

import vecfuse

# These modules add their rules as they load.
from vecfuse.pymc import _algebra, _arrays, _densities, _elementwise, _guards, _indexing, _recurrences  # noqa: F401
from vecfuse.pymc._density_op import NeedsFormulaError
from vecfuse.pymc._emitter import Emitter, Shape, Tensor, shape_of
from vecfuse.pymc._formulas import library_densities
from vecfuse.pymc._patterns import ordered_density
from vecfuse.pymc._ranges import FINITE
from vecfuse.pymc._scope import Binding, Scope

# An output runs once for each draw, so it repays the time to compile it only from so many elements on.
_WORTH_NATIVE_CODE = 500


class ExternalOpWarning(UserWarning):
    """An op has no native counterpart, so PyTensor runs it, which is slow and needs the GIL."""


class Importer:
    """Every program of a model has its value variables for parameters, and the data that it holds at the time."""

    def __init__(self, model: pm.Model) -> None:
        if not model.free_RVs:
            raise vecfuse.UsageError("the model has no free variables")
        if discrete := [f"'{model.values_to_rvs[each].name}'" for each in model.discrete_value_vars]:
            raise vecfuse.UnavailableError(
                f"a discrete free variable has no gradient, and this model has {', '.join(discrete)}; "
                "sum it out of the model, or sample with pm.sample"
            )
        self.model = model
        self._reported: set[str] = set()

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        """Of the value variables, whose types seldom tell."""
        scope = Scope(Emitter(""), [], False, set())
        try:
            return {self.model.rvs_to_values[rv].name: self._infer_shape(scope, rv) for rv in self.model.free_RVs}
        except vecfuse.UnavailableError:  # Some shape follows only from a draw. This way takes far longer.
            point = self.model.initial_point(0)
            return {each.name: point[each.name].shape for each in self.model.value_vars}

    def _infer_shape(self, scope: Scope, rv: Variable) -> Shape:
        static: Shape = self.model.rvs_to_values[rv].type.shape
        if None not in static:
            return static
        transform, initial = self.model.rvs_to_transforms[rv], self.model.rvs_to_initial_values[rv]
        # PyMC goes by the shape of an initial value, even where the distribution states another.
        own = (
            pt.as_tensor(initial, dtype=rv.dtype) if np.ndim(initial) > 0 and isinstance(rv.type, pt.TensorType) else rv
        )
        free = own if transform is None else transform.forward(own, *rv.owner.inputs)
        return tuple(int(scope[size].value) for size in resolve_shapes(tuple(free.shape)))

    @property
    def terms(self) -> list[Variable]:
        """The variables that add to the log density."""
        return [*self.model.free_RVs, *self.model.observed_RVs, *self.model.potentials]

    def log_density(self, **options: Any) -> vecfuse.Model:  # noqa: ANN401
        emitter, terms = self._translate_terms(self.terms, check_bounds=True)
        sums = []
        for name, term in terms.items():
            with emitter.variable(name):
                sums.append(emitter.value(term.sum()))
        emitter.builder.output(self._unused_name("logp"), sum(sums[1:], sums[0].astype(float)))
        return emitter.bind(**options)

    def log_densities(self, variables: Sequence[Variable], *, check_bounds: bool = True) -> vecfuse.Model:
        """Return a model whose outputs are the terms of the variables, element by element."""
        return self._bind_outputs(*self._translate_terms(variables, check_bounds))

    def outputs(self, graphs: dict[str, Variable]) -> vecfuse.Model:
        """Return a model with an output for each graph of the value variables, in order."""
        return self._bind_outputs(*self._translate(graphs, check_bounds=True))

    def _bind_outputs(self, emitter: Emitter, results: dict[str, Tensor]) -> vecfuse.Model:
        for name, result in results.items():
            with emitter.variable(name):
                emitter.builder.output(self._unused_name(name), emitter.value(result))
        is_small = sum(math.prod(shape_of(each)) for each in results.values()) < _WORTH_NATIVE_CODE * len(results)
        return emitter.bind(strategy="loops" if is_small else None, rewrite_data=False)

    def _unused_name(self, name: str) -> str:
        return self._unused_name(f"{name} ") if name in self.shapes else name

    def _translate_terms(self, variables: Sequence[Variable], check_bounds: bool) -> tuple[Emitter, dict[str, Tensor]]:
        try:
            return self._translate(self._derive(variables, from_library=True), check_bounds)
        except NeedsFormulaError:
            return self._translate(self._derive(variables, from_library=False), check_bounds)

    def _derive(self, variables: Sequence[Variable], from_library: bool) -> dict[str, Variable]:
        model, graphs = self.model, {}
        for rv in variables:
            if from_library and rv in model.observed_RVs and isinstance(rv.owner.op, pm.Categorical.rv_type):
                density = ordered_density(model.rvs_to_values[rv], rv.owner.inputs[-1])
                if density is not None:
                    graphs[rv] = model.replace_rvs_by_values([density])[0]
        if others := [rv for rv in variables if rv not in graphs]:
            with library_densities() if from_library else nullcontext():
                graphs.update(zip(others, model.logp(others, sum=False), strict=True))
        return {rv.name: graphs[rv] for rv in variables}

    def _translate(self, graphs: dict[str, Variable], check_bounds: bool) -> tuple[Emitter, dict[str, Tensor]]:
        emitter, external_ops = Emitter(self.model.name or "<PyMC model>"), set[str]()
        parameters = [
            (each, Binding(emitter.parameter(each.name, self.shapes[each.name]), True, FINITE))
            for each in self.model.value_vars
        ]
        scope = Scope(emitter, parameters, check_bounds and self.model.check_bounds, external_ops)
        results = {}
        for name, graph in zip(graphs, _stabilise(list(graphs.values())), strict=True):
            with emitter.variable(name):
                try:
                    results[name] = scope[graph].value
                except vecfuse.UnavailableError as error:
                    raise vecfuse.UnavailableError(f"in '{name}': {error}") from None
        for op in sorted(external_ops - self._reported):
            message = f"vecfuse has no native {op}, so PyTensor runs it; that is slow, and chains take turns at it"
            warnings.warn(message, ExternalOpWarning, stacklevel=_depth_in_package())
        self._reported |= external_ops
        return emitter, results


def _depth_in_package() -> int:
    """Return the `stacklevel` at which a warning of the caller's points to the user's own code."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return 1 + len(list(itertools.takewhile(lambda name: name.startswith("vecfuse."), modules)))


def _stabilise(graphs: list[Variable]) -> list[Variable]:
    """Apply the rewrites that PyMC does before it takes a gradient, on which its formulas count."""
    # Rewrites work in place, and these graphs share nodes with the user's model.
    tensors = clone_replace([pt.as_tensor(graph, allow_xtensor_conversion=True) for graph in graphs])
    if any(isinstance(each.type, XTensorType) for each in ancestors(tensors)):
        tensors = rewrite_graph(tensors, include=("lower_xtensor",))
    stable: list[Variable] = rewrite_pregrad(tensors)
    return stable
