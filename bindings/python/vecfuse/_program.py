"""Built programs, and the record of a builder's calls from which a pickle makes one again."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from vecfuse import _core
from vecfuse._errors import ProgramError, UnavailableError

# A method of `_core.Builder`, and its arguments.
Step: TypeAlias = tuple[str, tuple[object, ...]]

# Stored pickles hold this number, the name of `_unpickle` and steps, so every format so far must stay readable there.
# They do not hold the program's text, which lacks the labels and cannot spell every name.
_PICKLE_FORMAT = 1


@dataclass(frozen=True)
class Input:
    """A declaration. Each size is an integer or a formula. An index points `into` a size, counting from `start`."""

    name: str
    kind: Literal["data", "index", "param"]
    shape: tuple[int | str, ...]
    into: int | str | None = None
    start: int = 0


class Program:
    """A finished function of data and parameters, for `compile`. Made by `Builder.build`."""

    def __init__(self, code: _core.Program, source: str, steps: list[Step]) -> None:
        self._code = code
        self._source = source
        self._steps = steps

    @property
    def inputs(self) -> tuple[Input, ...]:
        """The data, indices and parameters, in the order of their declarations."""
        return inputs_of(self._code)

    @property
    def size_names(self) -> tuple[str, ...]:
        """The size names. The data must state those that no input's length settles."""
        return tuple(self._code.size_names())

    def to_text(self) -> str:
        """Return text that compiles to the same program, without its labels."""
        return self._code.to_text()

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return _unpickle, (_PICKLE_FORMAT, self._source, self._steps)

    def __repr__(self) -> str:
        return f"<vecfuse.Program of {', '.join(each.name for each in self.inputs) or 'no inputs'}>"


class Graph:
    """A program under construction, whose values are numbers and whose sizes are text. Every change is a `step`."""

    def __init__(self, source: str) -> None:
        self.core = _core.Builder(source)
        self.label = ""
        self._source = source
        self._steps: list[Step] = []
        self._lock = threading.RLock()  # Values are numbered in the order of the steps.

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """Undo the steps of a block that fails."""
        with self._lock:
            count = len(self._steps)
            try:
                yield
            except Exception:
                if len(self._steps) > count:
                    del self._steps[count:]
                    self._rebuild()
                raise

    def step(self, method: str, *arguments: object) -> Any:  # noqa: ANN401
        with self._lock:
            try:
                result = getattr(self.core, method)(*arguments)
            except ProgramError as error:
                self._rebuild()  # The step may have added a size before it failed.
                # What knows no graph, such as the table of functions, cannot name the label itself.
                if not self.label or f"in '{self.label}': " in str(error):
                    raise
                raise ProgramError(f"in '{self.label}': {error}") from None
            self._steps.append((method, arguments))
        return result

    def build(self) -> Program:
        with self._lock:
            return Program(self.core.build(), self._source, self._steps.copy())

    def _rebuild(self) -> None:
        core = _core.Builder(self._source)
        for method, arguments in self._steps:
            getattr(core, method)(*arguments)
        self.core = core


def inputs_of(code: _core.Program) -> tuple[Input, ...]:
    return tuple(
        Input(name, kind, tuple(map(plain_size, shape)), None if into is None else plain_size(into), start)
        for name, kind, shape, into, start in code.inputs()
    )


def plain_size(formula: str) -> int | str:
    """Return an integer in place of a formula that has no name."""
    return int(formula) if formula.removeprefix("-").isdigit() else formula


def _unpickle(version: int, source: str, steps: list[Step]) -> Program:
    if version != _PICKLE_FORMAT:
        raise UnavailableError(f"this program's pickle has format {version}, which vecfuse {_core.__version__} lacks")
    graph = Graph(source)
    for method, arguments in steps:
        graph.step(method, *arguments)
    return graph.build()
