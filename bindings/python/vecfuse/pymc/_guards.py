"""PyMC's checks of parameters. Those that the data or the ranges settle cost nothing."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from pymc.logprob.utils import CheckParameterValue
from pytensor.graph.basic import Apply, Variable
from pytensor.raise_op import CheckAndRaise
from pytensor.scalar import AND
from pytensor.tensor.basic import MakeVector, ScalarFromTensor
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.math import All

from vecfuse import Value
from vecfuse.pymc._emitter import Emitter, Tensor, is_known, shape_of
from vecfuse.pymc._ranges import TRUE
from vecfuse.pymc._scope import ALWAYS_TRANSLATED, Binding, Scope, translate

ALWAYS_TRANSLATED.append(CheckParameterValue)


def guard(emitter: Emitter, result: Tensor, conditions: Iterable[Tensor], otherwise: float = -math.inf) -> Tensor:
    """Return the result if every element of every condition holds."""
    tests = []
    for condition in conditions:
        if isinstance(condition, Value):
            tests.append(condition.all() if condition.ndim else condition)
        elif not np.all(condition):
            return np.full(shape_of(result), otherwise)
    for test in tests:
        result = emitter.call("select", test, result, otherwise)
    return result


@translate.register
def _check(op: CheckAndRaise, scope: Scope, node: Apply, result: Tensor, *_: Tensor) -> Tensor | Binding:
    is_of_parameter = isinstance(op, CheckParameterValue)
    conjuncts = (scope[each] for condition in node.inputs[1:] for each in _conjuncts(condition))
    conditions = [each.value for each in conjuncts if each.range != TRUE]
    if not conditions or (is_of_parameter and not scope.check_bounds):
        return scope[node.inputs[0]]
    if is_of_parameter and op.can_be_replaced_by_ninf:
        return guard(scope.emitter, result, conditions)
    if any(is_known(each) and not np.all(each) for each in conditions):
        raise op.exc_type(op.msg)
    # Where PyTensor would raise at some points, those are rejected.
    return guard(scope.emitter, result, conditions, math.nan)


def _conjuncts(condition: Variable) -> Iterator[Variable]:
    op = condition.owner and condition.owner.op
    is_and = isinstance(getattr(op, "scalar_op", op), AND) and condition.type.dtype == "bool"
    if is_and or isinstance(op, All | MakeVector | ScalarFromTensor | DimShuffle):
        for operand in condition.owner.inputs:
            yield from _conjuncts(operand)
    else:
        yield condition
