"""Walks a PyTensor graph. What depends on data alone is computed at once, and the rest goes to its op's rule."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, singledispatch
from typing import Any

import numpy as np
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.op import HasInnerGraph, Op
from pytensor.graph.traversal import toposort
from pytensor.tensor.random.type import RandomType

from vecfuse import ProgramError, UnavailableError, Value
from vecfuse.pymc._emitter import Emitter, UntranslatableError, is_known
from vecfuse.pymc._external import call_externally, name_of
from vecfuse.pymc._ranges import ANY, Range, range_of_numbers, range_of_result


@dataclass(frozen=True)
class Binding:
    """What stands for a variable. It `varies` if it depends on a parameter, or on the state of a loop."""

    value: Any
    varies: bool = False
    bounds: Range = ANY

    @cached_property
    def range(self) -> Range:
        return range_of_numbers(self.value) if is_known(self.value) else self.bounds


@singledispatch
def translate(op: Op, scope: "Scope", node: Apply, *operands: Any) -> Any:  # noqa: ANN401, ARG001
    """Return a tensor or a binding for the node's output, or a list of them if it has several."""
    raise UntranslatableError


# These go to their rules even if their operands are known. An inner graph would otherwise be compiled to run once.
ALWAYS_TRANSLATED: list[type] = [HasInnerGraph]


class Scope:
    """The variables of one graph. `check_bounds` is the model's, and `external_ops` gathers the names of those used."""

    def __init__(
        self, emitter: Emitter, bindings: Iterable[tuple[Variable, Binding]], check_bounds: bool, external_ops: set[str]
    ) -> None:
        self.emitter = emitter
        self.check_bounds = check_bounds
        self.external_ops = external_ops
        self._bindings = dict(bindings)

    def __getitem__(self, variable: Variable) -> Binding:
        if variable not in self._bindings:
            if variable.owner is None:
                self._bindings[variable] = Binding(_contents(variable))
            for node in toposort([variable], blockers=self._bindings):
                self._bindings.update(zip(node.outputs, self._visit(node), strict=True))
        return self._bindings[variable]

    def inline(
        self, inputs: Sequence[Variable], arguments: Iterable[Binding], outputs: Sequence[Variable]
    ) -> list[Binding]:
        """Translate an inner graph."""
        inner = Scope(self.emitter, zip(inputs, arguments, strict=True), self.check_bounds, self.external_ops)
        return [inner[output] for output in outputs]

    def _visit(self, node: Apply) -> list[Binding]:
        operands = [self[variable] for variable in node.inputs]
        values = [operand.value for operand in operands]
        if is_known(*values) and not isinstance(node.op, tuple(ALWAYS_TRANSLATED)):
            return [Binding(result) for result in _perform(node, values)]
        try:
            results = translate(node.op, self, node, *values)
        except UntranslatableError:
            if not is_known(*values):
                self.external_ops.add(name_of(node.op))
            results = call_externally(self.emitter, node, values)
        varies = any(operand.varies for operand in operands)
        bounds = range_of_result(node, [operand.range for operand in operands])
        return [_bind(result, varies, bounds) for result in (results if isinstance(results, list) else [results])]


def _bind(result: object, varies: bool, bounds: Range) -> Binding:
    if isinstance(result, Binding):
        return result if bounds == ANY else replace(result, bounds=bounds)
    if not isinstance(result, Value):
        return Binding(result)
    return Binding(np.empty(result.shape)) if 0 in result.shape else Binding(result, varies, bounds)


def _contents(variable: Variable) -> object:
    if isinstance(variable.type, RandomType):
        raise UnavailableError("it is random, as with pm.Minibatch or pm.Simulator, so it has no gradient to follow")
    if isinstance(variable, Constant):
        return variable.data
    if isinstance(variable, SharedVariable):
        return variable.get_value(borrow=True)
    raise ProgramError(f"it depends on '{variable}', which is neither data nor a variable of the model")


def _perform(node: Apply, values: list[object]) -> list[object]:
    storage: list[list[Any]] = [[None] for _ in node.outputs]
    with np.errstate(all="ignore"):
        # A rule gives doubles where it can, whereas an op may count on the types that it was made for.
        node.op.perform(node, list(map(_typed, node.inputs, values)), storage)
    return [cell[0] for cell in storage]


def _typed(variable: Variable, value: object) -> object:
    return value.astype(variable.type.dtype, copy=False) if isinstance(value, np.ndarray) else value
