"""Runs an op that has no translation through PyTensor, as a function of the host."""

import itertools
import math
import re
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import expand_inner_graph
from pytensor.gradient import NullTypeGradError
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.op import Op
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import walk
from pytensor.scalar import ScalarType
from pytensor.tensor import TensorType

import vecfuse
from vecfuse import UnavailableError, Value
from vecfuse.pymc._density_op import Density, NeedsFormulaError
from vecfuse.pymc._emitter import Array, Emitter, Shape, Tensor, shape_of

# NumPy runs the op, so that nothing is compiled.
_MODE = pytensor.compile.Mode("py", "fast_compile")
_SHAPE_MODE = _MODE.including("ShapeOpt", "canonicalize")
_serial_numbers = itertools.count(1)


def name_of(op: Op) -> str:
    """Some ops print an address, or a whole message."""
    text = str(op)
    return text if len(text) <= 60 and " at 0x" not in text else type(op).__name__


def call_externally(emitter: Emitter, node: Apply, operands: Sequence[Any]) -> list[Tensor]:
    """A host function has one result, so the outputs are joined into a vector and cut apart again."""
    for variable in node.outputs:
        if not isinstance(variable.type, TensorType | ScalarType) or variable.type.dtype.startswith("complex"):
            raise UnavailableError(f"{node.op} gives a result of the type {variable.type}, but only real arrays work")
    values = [operand for operand in operands if isinstance(operand, Value)]
    inputs, outputs = _isolate(node, operands)
    if any(each.owner and isinstance(each.owner.op, Density) for each in walk(outputs, expand_inner_graph, False)):
        raise NeedsFormulaError
    if not values:
        return list(_lazy_function([], lambda: outputs)())
    shapes = _shapes(inputs, outputs)
    joined = pt.concatenate([output.ravel().astype("float64") for output in outputs])
    ends = list(itertools.accumulate(map(math.prod, shapes)))
    forward = _lazy_function(inputs, lambda: [joined])
    # The name is for messages. The program keeps the function, so the name is free again at once.
    name = re.sub(r"\W+", "_", f"PyTensor {name_of(node.op)} {next(_serial_numbers)}", flags=re.ASCII)
    function = vecfuse.register_function(
        name, lambda *x: forward(*x)[0], vjp=_vjp(node, inputs, joined), shape=ends[-1], arity=len(values)
    )
    try:
        result = function(*values)
    finally:
        vecfuse.unregister_function(name)
    parts = (emitter.section(result, 0, begin, end) for begin, end in itertools.pairwise([0, *ends]))
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def _isolate(node: Apply, operands: Sequence[Any]) -> tuple[list[Variable], list[Variable]]:
    """Return a graph of the node alone, from arrays of doubles to tensors, in which known operands are constants."""
    inputs, arguments = [], []
    for variable, operand in zip(node.inputs, operands, strict=True):
        if isinstance(operand, Value):
            inputs.append(pt.tensor(dtype="float64", shape=shape_of(operand)))
            typed = inputs[-1].astype(variable.type.dtype)
            is_scalar = isinstance(variable.type, ScalarType)
            arguments.append(pt.scalar_from_tensor(typed) if is_scalar else variable.type.filter_variable(typed))
        else:
            arguments.append(variable.type.make_constant(variable.type.filter(operand, allow_downcast=True)))
    # Some ops prepare their gradient as they make a node.
    stand_ins = [variable.type() for variable in node.inputs]
    outputs = graph_replace(
        node.op.make_node(*stand_ins).outputs, dict(zip(stand_ins, arguments, strict=True)), strict=False
    )
    return inputs, [pt.as_tensor(output) for output in outputs]


def _shapes(inputs: list[Variable], outputs: list[Variable]) -> list[Shape]:
    if all(None not in output.type.shape for output in outputs):
        return [output.type.shape for output in outputs]
    run = pytensor.function(inputs, [output.shape for output in outputs], mode=_SHAPE_MODE, on_unused_input="ignore")
    # An op that cannot infer its shape is run. Should that depend on the numbers, a later call fails and says so.
    return [tuple(map(int, shape)) for shape in run(*(np.full(each.type.shape, 0.5) for each in inputs))]


def _vjp(node: Apply, inputs: list[Variable], output: Variable) -> Callable[..., object]:
    cotangent = pt.vector(dtype="float64")

    def adjoints() -> list[Variable]:
        try:
            return list(pytensor.grad(None, inputs, known_grads={output: cotangent}, disconnected_inputs="ignore"))
        except (NotImplementedError, NullTypeGradError) as error:
            raise UnavailableError(f"PyTensor has no gradient for {name_of(node.op)}. {error}") from error

    backward = _lazy_function([cotangent, *inputs], adjoints)
    return lambda cotangent, _, *x: tuple(backward(cotangent, *x))


def _lazy_function(inputs: list[Variable], outputs: Callable[[], list[Variable]]) -> Callable[..., list[Array]]:
    lock = threading.Lock()  # A function keeps its intermediate results in itself.

    @cache
    def compiled() -> Callable[..., list[Array]]:
        function: Callable[..., list[Array]] = pm.compile(inputs, outputs(), mode=_MODE, on_unused_input="ignore")
        return function

    def run(*arguments: object) -> list[Array]:
        with lock, np.errstate(all="ignore"):
            return compiled()(*map(np.array, arguments))

    return run
