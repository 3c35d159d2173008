"""Compiled programs and models: all but the calls that must be quick, which are in `_core`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from vecfuse import _core
from vecfuse._arrays import Doubles, names_in, read_all, vector
from vecfuse._diagnosis import CrossCheck, Probe
from vecfuse._errors import UnavailableError, UsageError

# Stored pickles hold this number and the name of `_unpickle`, so every format so far must stay readable there.
_PICKLE_FORMAT = 1


@dataclass(frozen=True)
class Variable:
    """A parameter's place in the flat vector, or an output (whose offset is 0)."""

    name: str
    offset: int
    size: int
    is_scalar: bool


@dataclass(frozen=True)
class Callback:
    """A sampler's C function, `int f(size_t dim, const double *x, double *grad, double *logp, void *context)`.

    It returns 0 for success, a positive number for a result that is not finite, and a negative one for misuse.
    It needs no GIL, and all chains may share `context`, which is valid while this object or its model lives.
    """

    address: int
    context: int
    _model: "Model" = field(repr=False)

    def __reduce__(self) -> str:
        raise UsageError("a callback's addresses mean nothing to another process: pickle its model instead")


class Compiled:
    """A program's code, without data. Made by `compile`, and shared by all the models bound from it."""

    def __init__(self, text: str, strategy: str | None, source: str, threads: int = 1) -> None:
        self._arguments: dict[str, object] = {"text": text, "strategy": strategy, "source": source, "threads": threads}
        self._code = _core.Compiled(text, strategy, source, threads)
        self._words = frozenset(re.findall(r"\w+", re.sub(r"#[^\r\n]*", "", text)))

    def bind(self, data: object = None, /, **more: object) -> "Model":
        """Check and copy the data, and do the work that depends on it alone.

        `data` is a data frame, or a mapping from names to arrays, nested lists and numbers. Keywords add to it or
        replace its entries, as in `bind(frame, J=85)`. Names that the program does not use are ignored.
        """
        arrays: dict[str, Doubles | str] = {}
        for table in ({} if data is None else data, more):
            # A column that the program never mentions is neither converted nor kept for pickling. Only its name
            # goes on, for the message about a missing input.
            names = names_in(table)
            arrays |= {str(name): "is not named by a str" for name in names if name not in self._words}
            arrays |= read_all(table, (name for name in names if name in self._words))
        return Model(self, arrays)

    def explain(self, form: str = "stages") -> str:
        """Return how the gradient is compiled: its `stages`, or the `ir`, `gradient`, `plan`, `llvm` or `asm`."""
        return _core.explain(self._code, form)

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return _unpickle, (_PICKLE_FORMAT, self._arguments)


class Model(_core.Model):
    """Code with checked data. Made by `Compiled.bind`; immutable, and safe to share between threads.

    `x` is the flat vector of all parameters, in the order declared. The objective is the first output.
    """

    def __init__(self, compiled: Compiled, arrays: dict[str, Doubles | str]) -> None:
        super().__init__(compiled._code, arrays)
        self._compiled = compiled
        self._arrays = {name: array for name, array in arrays.items() if not isinstance(array, str)}

    @property
    def parameters(self) -> tuple[Variable, ...]:
        """The parameters, in the order of the flat vector."""
        return tuple(Variable(*fields) for fields in self._parameters())

    @property
    def outputs(self) -> tuple[Variable, ...]:
        """The outputs, the objective first."""
        return tuple(Variable(*fields) for fields in self._outputs())

    @property
    def callback(self) -> Callback:
        """The objective and its gradient as a C function, compiled and ready."""
        return Callback(*self._callback(), self)

    def flatten(self, point: object) -> Doubles:
        """Return parameter values (or a direction), given by name, as a flat vector."""
        return self._flatten(read_all(point, names_in(point)))

    def unflatten(self, x: ArrayLike) -> dict[str, float | Doubles]:
        """Return a copy of a flat vector, such as a point or a gradient, by parameter name."""
        flat = vector("x", x)
        if len(flat) != self.dimension:
            raise UsageError(f"'x' has {len(flat)} elements, but needs {self.dimension}")
        return {
            name: float(flat[offset]) if is_scalar else flat[offset : offset + size]
            for name, offset, size, is_scalar in self._parameters()
        }

    def probe(self, x: ArrayLike, name: str) -> Probe:
        """Return any named value of the program at `x`, and the objective's derivative by it."""
        return Probe(*self._evaluation(x).probe(name, self._has_gradient))

    def find_non_finite(self, x: ArrayLike, output: str | None = None) -> str | None:
        """Name the first operation that made the objective, its gradient or the named output NaN or infinite.

        The text gives its line, its operands and the row of the data. If all is finite, the result is None.
        """
        evaluation = self._evaluation(x)
        cause = evaluation.find_non_finite(False, self._find_output(output))
        if cause is None and output is None and self._has_gradient:
            return evaluation.find_non_finite(True, 0)
        return cause

    def cross_check(self, x: ArrayLike) -> CrossCheck:
        """Compare all strategies with each other at `x`, and the gradient with finite differences."""
        return CrossCheck(*self._evaluation(x).cross_check())

    def write_dump(self, x: ArrayLike, folder: str | PathLike[str], reason: str = "saved from Python") -> Path:
        """Save program, data and `x` for `vecfuse replay`. Return `folder`, or a new one inside if it was not empty."""
        return self._evaluation(x).write_dump(folder, reason, self._has_gradient)

    @property
    def _has_gradient(self) -> bool:
        return self.outputs[0].is_scalar

    def _evaluation(self, x: ArrayLike) -> _core.Evaluation:
        return _core.Evaluation(self._compiled._code, self._arrays, x)

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return _unpickle, (_PICKLE_FORMAT, {"compiled": self._compiled, "data": self._arrays})

    def __repr__(self) -> str:
        return f"<vecfuse.Model of dimension {self.dimension}, strategy {self.strategy}>"


def compile(text: str, *, strategy: str | None = None, source: str = "<text>", threads: int = 1) -> Compiled:  # noqa: A001
    """Parse and check a program. The native code of each kind of call is generated when it is first used.

    `strategy` is one of `strategies()`, by default the fastest. `source` is what messages call the text.
    `threads` is the most that one call on large data uses; the results do not depend on it.
    """
    if not isinstance(text, str):
        raise UsageError(f"'text' must be a program's text as a str, not {type(text).__name__}")
    if not isinstance(threads, int) or not 1 <= threads < 2**31:
        raise UsageError(f"'threads' must be a whole number from 1, not {threads!r}")
    return Compiled(text, strategy, source, threads)


def _unpickle(version: int, state: dict[str, Any]) -> Compiled | Model:
    if version != _PICKLE_FORMAT:
        raise UnavailableError(
            f"this pickle has format {version}, but vecfuse {_core.__version__} reads only format {_PICKLE_FORMAT}"
        )
    if "compiled" in state:
        compiled: Compiled = state["compiled"]
        return compiled.bind(state["data"])
    return compile(**state)
