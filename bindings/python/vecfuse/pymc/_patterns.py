"""Finds the arguments that a user gave a distribution, in the probabilities that PyMC made of them."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pytensor.compile.ops import ViewOp
from pytensor.graph.basic import Constant, Variable, equal_computations
from pytensor.graph.traversal import ancestors
from pytensor.tensor.basic import Join, MakeVector
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.linalg.decomposition.cholesky import Cholesky
from pytensor.tensor.special import Softmax

from vecfuse.pymc._density_op import Density

# The arguments of an ordered distribution are among so many of the nodes nearest to its probabilities.
_NEAREST = 400


def _layers(variable: Variable) -> Iterator[Variable]:
    """Yield the variable, and then what it is without each wrapping of new axes."""
    yield variable
    if variable.owner and isinstance(op := variable.owner.op, DimShuffle) and op.is_expand_dims:
        yield from _layers(variable.owner.inputs[0])


def _operands(function: Any, variable: Variable) -> list[Variable]:  # noqa: ANN401
    node = variable.owner
    return list(node.inputs) if node and getattr(node.op, "scalar_op", None) == function.scalar_op else []


def _unpadded(variable: Variable) -> Variable:
    """Drop leading axes of one element, which broadcasting puts back, and the wrapping of a Deterministic."""
    while (node := variable.owner) and (type(node.op) is ViewOp or getattr(node.op, "is_left_expand_dims", False)):
        variable = node.inputs[0]
    return variable


def argument_of(function: Any, variable: Variable) -> Variable | None:  # noqa: ANN401
    """Return `t` if the variable is `function(t)`."""
    return next(iter(_operands(function, _unpadded(variable))), None)


def logits_of(p: Variable) -> Variable | None:
    node = _unpadded(p).owner
    if node and isinstance(node.op, Softmax) and np.atleast_1d(node.op.axis).tolist() in ([-1], [node.out.ndim - 1]):
        logits: Variable = node.inputs[0]
        return logits
    return None


def covariance_of(factor: Variable) -> Variable | None:
    """Return the matrix whose lower Cholesky factor this is."""
    node = _unpadded(factor).owner
    op = node and getattr(node.op, "core_op", node.op)
    return node.inputs[0] if isinstance(op, Cholesky) and op.lower and factor.ndim == node.out.ndim else None


def are_complements(weights: Variable) -> bool:
    """Return whether the last axis holds `1 - p` and `p`."""
    node = _unpadded(weights).owner
    is_stack = node and (
        isinstance(node.op, MakeVector) or (isinstance(node.op, Join) and node.op.axis in (-1, node.out.ndim - 1))
    )
    if not is_stack or len(node.inputs) != 2 or any(each.type.shape[-1:] not in ((), (1,)) for each in node.inputs):
        return False
    for first, second in itertools.permutations(node.inputs):
        for layer, p in zip(_layers(first), _layers(second), strict=False):
            match _operands(pt.sub, layer):
                case [one, other] if _is_one(one) and equal_computations([other], [p]):
                    return True
    return False


def _is_one(variable: Variable) -> bool:
    return isinstance(inner := _unpadded(variable), Constant) and bool(np.all(inner.data == 1))


def ordered_density(y: Variable, p: Variable) -> Variable | None:
    """Return the log density of a category, if `p` is just what PyMC makes for an ordered logistic or probit."""
    p = _unpadded(p)
    near = list(itertools.islice(ancestors([p]), _NEAREST))
    differences = [operands for each in near if (operands := _operands(pt.sub, each)) and each.ndim == p.ndim]
    if _operands(pt.sub, p):
        for eta, cutpoints in _candidates(operands[::-1] for operands in differences):
            if equal_computations([p], [pm.OrderedLogistic.compute_p(eta, cutpoints)]):
                return _ordered("logistic", y, eta, cutpoints)
    elif _operands(pt.exp, p):
        divisors = (list(_layers(operands[1]))[-1] for each in near if (operands := _operands(pt.true_div, each)))
        scales = [each.data.item() if isinstance(each, Constant) else each for each in divisors if each.ndim == 0]
        for (eta, cutpoints), sigma in itertools.product(_candidates(differences), [1, *dict.fromkeys(scales)]):
            if equal_computations([p], [pm.OrderedProbit.compute_p(eta, cutpoints, sigma)]):
                return check_parameters(_ordered("probit", y, eta / sigma, cutpoints / sigma), sigma > 0)
    return None


def _candidates(differences: Iterable[list[Variable]]) -> Iterator[tuple[Variable, Variable]]:
    """Yield each way to read a difference as `eta[..., None] - cutpoints`."""
    for location, cuts in differences:
        if location.type.shape[-1:] == (1,):
            yield from itertools.product(list(_layers(location))[1:], (each for each in _layers(cuts) if each.ndim))


def _ordered(link: str, y: Variable, eta: Variable, cutpoints: Variable) -> Variable:
    density = Density(f"ordered_{link}_lpmf", (0, 0, 1))(y + 1, eta, cutpoints)
    return check_parameters(density, cutpoints[..., :-1] <= cutpoints[..., 1:], msg="0 <= p <= 1")
