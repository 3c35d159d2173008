"""Built programs, and the record of a builder's calls from which a pickle makes one again."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from vecfuse import _core
from vecfuse._errors import ProgramError, UnavailableError, UsageError

# A method of `_core.Builder`, and its arguments. One that takes a function has its steps and results in that place.
Step: TypeAlias = tuple[str, tuple[Any, ...]]
_TAKE_FUNCTIONS = {"scan", "ode"}

# Stored pickles hold this number, the name of `_unpickle` and steps, so every format so far must stay readable there.
# They do not hold the program's text, which lacks the labels and cannot spell every name.
_PICKLE_FORMAT = 2
# A pickle has the first format that can hold it, so that it loads in as many versions as it can.
_FORMAT_OF_STEP = {"scan": 2, "ode": 2, "call_host": 2}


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
        version = max(_FORMAT_OF_STEP.get(method, 1) for method, _ in self._steps)
        return _unpickle, (version, self._source, self._steps)

    def __repr__(self) -> str:
        return f"<vecfuse.Program of {', '.join(each.name for each in self.inputs) or 'no inputs'}>"


@dataclass
class _Body:
    """The function of a scan or an ode. If that fails, the numbers of its values are given out again."""

    outer: "_Body | None"
    has_failed: bool = False

    def check(self, handle: int) -> int:
        if self.has_failed:
            raise ProgramError("this value was made in the function of a scan or an ode that failed")
        return self.outer.check(handle) if self.outer else handle


class Graph:
    """A program under construction, whose values are numbers and whose sizes are text. Every change is a `step`."""

    def __init__(self, source: str) -> None:
        self.core = _core.Builder(source)
        self.label = ""
        self._source = source
        self._steps: list[Step] = []
        self._lock = threading.RLock()  # Values are numbered in the order of the steps.
        self._body: _Body | None = None  # The innermost that is open.
        self._is_spoilt = False

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """Undo the steps of a block that fails."""
        with self._lock:
            count, handles = len(self._steps), self.core.handle_count()
            try:
                yield
            except BaseException:
                self._is_spoilt |= len(self._steps) > count
                del self._steps[count:]
                self.core.forget_handles(handles)
                self._repair()
                raise

    def hold(self, handle: int) -> Callable[[], int]:
        """Return what a new value gets its handle from."""
        body = self._body
        return (lambda: handle) if body is None else lambda: body.check(handle)

    def step(self, method: str, *arguments: object) -> Any:  # noqa: ANN401
        with self._lock:
            try:
                result = _perform(self.core, method, arguments)
            except BaseException as error:
                self._is_spoilt = True  # The step may have added a size before it failed.
                self._repair()
                # What knows no graph, such as the table of functions, cannot name the label itself.
                if not isinstance(error, ProgramError) or not self.label or f"in '{self.label}': " in str(error):
                    raise
                raise ProgramError(f"in '{self.label}': {error}") from None
            self._steps.append((method, arguments))
        return result

    def nest(self, method: str, *arguments: object, function: Callable[[list[int]], list[int]]) -> list[int]:
        """Add a scan or an ode, as one step that holds those of `function`."""
        results: list[int] = []

        def write_body(handles: list[int]) -> list[int]:
            results.extend(function(handles))
            return results

        with self.atomic():
            count, label = len(self._steps), self.label
            body = self._body = _Body(self._body)
            try:
                made: list[int] = getattr(self.core, method)(*arguments, write_body)
            except BaseException:
                body.has_failed = self._is_spoilt = True
                raise
            finally:
                self._body, self.label = body.outer, label
            self._steps[count:] = [(method, (*arguments, (self._steps[count:], results)))]
            self._repair()
        return made

    def build(self) -> Program:
        with self._lock:
            if self._body is not None:
                raise UsageError("a program cannot be finished inside the function of a scan or an ode")
            return Program(self.core.build(), self._source, self._steps.copy())

    def _repair(self) -> None:
        """Make the graph again if a step has failed. That waits while a body is open, whose caller has this one."""
        if self._is_spoilt and self._body is None:
            core = _core.Builder(self._source)
            for method, arguments in self._steps:
                _perform(core, method, arguments)
            self.core, self._is_spoilt = core, False


def _perform(core: _core.Builder, method: str, arguments: tuple[Any, ...]) -> Any:  # noqa: ANN401
    if method not in _TAKE_FUNCTIONS:
        return getattr(core, method)(*arguments)
    *operands, (steps, results) = arguments

    def replay(_handles: list[int]) -> object:
        for step in steps:
            _perform(core, *step)
        return results

    return getattr(core, method)(*operands, replay)


def inputs_of(code: _core.Program) -> tuple[Input, ...]:
    return tuple(
        Input(name, kind, tuple(map(plain_size, shape)), None if into is None else plain_size(into), start)
        for name, kind, shape, into, start in code.inputs()
    )


def plain_size(formula: str) -> int | str:
    """Return an integer in place of a formula that has no name."""
    return int(formula) if formula.removeprefix("-").isdigit() else formula


def _unpickle(version: int, source: str, steps: list[Step]) -> Program:
    if not 1 <= version <= _PICKLE_FORMAT:
        raise UnavailableError(f"this program's pickle has format {version}, which vecfuse {_core.__version__} lacks")
    graph = Graph(source)
    for method, arguments in steps:
        graph.step(method, *arguments)
    return graph.build()
