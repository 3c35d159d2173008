"""An op that stands for one of the library's densities in a PyTensor graph."""

from typing import NoReturn

import pytensor.tensor as pt
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.op import Op


class NeedsFormulaError(Exception):
    """PyTensor would have to run or differentiate a `Density`, so the model must be imported without any."""


class Density(Op):  # type: ignore[misc]
    """Calls the function `name`, which takes the last `core_ranks` axes of its arguments whole."""

    __props__ = ("name", "core_ranks")

    def __init__(self, name: str, core_ranks: tuple[int, ...] = ()) -> None:
        self.name = name
        self.core_ranks = core_ranks

    def make_node(self, *arguments: object) -> Apply:
        inputs = [pt.as_tensor(argument) for argument in arguments]
        ranks = self.core_ranks or [0] * len(inputs)
        batches = [each.type.shape[: each.ndim - rank][::-1] for each, rank in zip(inputs, ranks, strict=True)]
        sizes = [{batch[k] for batch in batches if k < len(batch)} - {1} for k in range(max(map(len, batches)))]
        shape = [next(iter(axis - {None}), None) if axis else 1 for axis in reversed(sizes)]
        return Apply(self, inputs, [pt.tensor(dtype="float64", shape=shape)])

    def do_constant_folding(self, *_: object) -> bool:
        return False

    def perform(self, *_: object) -> NoReturn:
        raise NeedsFormulaError

    def pullback(self, *_: list[Variable]) -> NoReturn:
        raise NeedsFormulaError
