"""Compiled programs and models: all but the calls that must be quick, which are in `_core`."""

import math
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from vecfuse import _core
from vecfuse._arrays import Doubles, argument, vector
from vecfuse._diagnosis import CrossCheck, Probe
from vecfuse._errors import UnavailableError, UsageError
from vecfuse._host import registered
from vecfuse._labels import Orders, orders_in, plain_labels, require_one_order
from vecfuse._program import Input, Program, inputs_of
from vecfuse._tables import Entry, Table, names_in, read_all, with_keys, with_parts
from vecfuse._variables import Point, Variable, by_name

# Stored pickles hold this number and the name of `_unpickle`, so every format so far must stay readable there.
_PICKLE_FORMAT = 2

# By input, the size of each axis.
_SizesOf: TypeAlias = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Callback:
    """A sampler's C function, `int f(size_t dim, const double *x, double *grad, double *logp, void *context)`.

    It returns 0 for success, a positive number for a result that is not finite, and a negative one for misuse.
    It needs no GIL, and all chains may share `context`, which is valid while this object or its model lives.

    The function at `minus_inf_address` is for samplers that stop at any status but 0. For a result that is not finite
    it returns 0, with a value of -inf and a gradient of zeros.
    """

    address: int
    context: int
    minus_inf_address: int
    _model: "Model" = field(repr=False)

    def __reduce__(self) -> str:
        raise UsageError("a callback's addresses mean nothing to another process: pickle its model instead")


class Compiled:
    """A program's code, without data. Made by `compile`, and shared by all the models bound from it.

    `inputs` and `size_names` are those of a `Program`.
    """

    def __init__(
        self,
        text: str | Program,
        strategy: str | None,
        source: str | None,
        threads: int = 1,
        *,
        rewrite_data: bool = True,
        changing: Iterable[str] = (),
        jacobian: bool = True,
        device: str = "",
        precision: str = "f64",
    ) -> None:
        names = list(changing)
        self._arguments: dict[str, object] = {"text": text, "strategy": strategy, "source": source, "threads": threads}
        # An option is stored only if it is used, so that other pickles load in a version that lacks it.
        if not rewrite_data:
            self._arguments["rewrite_data"] = False
        if names:
            self._arguments["changing"] = names
        if not jacobian:
            self._arguments["jacobian"] = False
        if device:
            self._arguments["device"] = device
        if precision != "f64":
            self._arguments["precision"] = precision
        program = text._code if isinstance(text, Program) else _core.parse(text, source or "")
        if isinstance(text, str) and (host_functions := program.host_functions()):
            self._arguments["host_functions"] = host_functions
        self._code = _core.Compiled(program, strategy, threads, rewrite_data, names, jacobian, device, precision)
        self.inputs: tuple[Input, ...] = inputs_of(program)
        self.size_names = tuple(program.size_names())
        self._sizes_of = {each.name: tuple(map(str, each.shape)) for each in self.inputs}
        self._indexed = frozenset(str(each.into) for each in self.inputs if each.into is not None)
        self._words = self._indexed.union(self._sizes_of, self.size_names)

    def bind(self, data: object = None, /, **more: object) -> "Model":
        """Check and copy the data, and do the work that depends on it alone.

        `data` is a data frame, or a mapping from names to arrays, nested lists and numbers. Keywords add to it or
        replace its entries, as in `bind(frame, J=85)` or `bind(frame, K=["low", "high"])`. Names that the program does
        not use are ignored.
        """
        arrays: dict[str, Entry] = {}
        tables: dict[str, Table] = {}
        for table in ({} if data is None else data, more):
            # A column that the program does not take is neither converted nor kept for pickling. Only its name
            # goes on, for the message about a missing input.
            names = names_in(table)
            arrays |= {str(name): "is not named by a str" for name in names if name not in self._words}
            arrays |= read_all(table, (name for name in names if name in self._words))
            tables |= dict.fromkeys(names, table)
        labelled = {name for name, entry in arrays.items() if isinstance(entry, dict)}
        model = Model(self, self._with_keys(arrays, tables, self._sizes_of, labelled | self._indexed))
        model._orders = model._require_one_order({}, tables, self._sizes_of)
        return model

    def _with_keys(
        self, arrays: dict[str, Entry], tables: dict[str, Table], sizes_of: _SizesOf, grouped: Container[str]
    ) -> dict[str, Entry]:
        """Add their keys to the values that have an entry for each group. `grouped` has the sizes that count groups."""
        indices = {each.name for each in self.inputs if each.kind == "index"}
        for name, sizes in sizes_of.items():
            if name not in arrays:
                continue
            is_by_group = [size in grouped for size in sizes]
            arrays[name] = with_parts(arrays[name], name, tables[name][name], is_by_group, name in indices)
            if any(is_by_group):
                inputs = {other for other, its in sizes_of.items() if its[:1] == sizes[:1]}
                arrays[name] = with_keys(arrays[name], tables[name], name, is_by_group, inputs)
        return arrays

    def explain(self, form: str = "stages") -> str:
        """Return how the gradient is compiled: its `stages`, or the `ir`, `gradient`, `plan`, `llvm` or `asm`."""
        return _core.explain(self._code, form)

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return _unpickle, (_PICKLE_FORMAT, self._arguments)


class Model(_core.Model):
    """Code with checked data. Made by `Compiled.bind`; shared by threads, and changed only by `replace_data`.

    `x` is the flat vector of all parameters, in the order declared. The objective is the first output.
    """

    def __init__(self, compiled: Compiled, arrays: dict[str, Entry]) -> None:
        super().__init__(compiled._code, arrays)
        self._compiled = compiled
        self._arrays: dict[str, Entry] = {name: array for name, array in arrays.items() if not isinstance(array, str)}
        self._orders: Orders = {}
        if not self._has_gradient:
            self.__class__ = _ModelOfArray

    @property
    def parameters(self) -> tuple[Variable, ...]:
        """The parameters, in the order of the flat vector. A constrained one has the shape of its free numbers."""
        return tuple(Variable(*fields) for fields in self._parameters())

    @property
    def constrained_parameters(self) -> tuple[Variable, ...]:
        """The parameters with their declared shapes, and their places in the result of `constrain_flat`."""
        return tuple(Variable(*fields) for fields in self._constrained_parameters())

    @property
    def outputs(self) -> tuple[Variable, ...]:
        """The outputs, the objective first."""
        return tuple(Variable(*fields) for fields in self._outputs())

    @property
    def levels(self) -> dict[str, list[str]]:
        """For each size that has labels, those of its groups, in the order of the elements of its vectors."""
        sizes = dict.fromkeys([*self.sizes, *sorted(self._compiled._indexed)])
        sizes |= dict.fromkeys(size for each in (*self.constrained_parameters, *self.outputs) for size in each.axes)
        return {size: labels for size in sizes if (labels := self._levels(size))}

    @property
    def callback(self) -> Callback:
        """The objective and its gradient as a C function, compiled and ready."""
        return Callback(*self._callback(), self)

    def flatten(self, point: object) -> Doubles:
        """Return the free numbers of the parameters (or a direction), given by name, as a flat vector.

        Values for labelled groups are given by label, or by position if the data stated the levels.
        """
        return self._flatten(self._read_point(point, self.parameters))

    def unflatten(self, x: ArrayLike) -> Point:
        """Return a copy of a flat vector, such as a point or a gradient, by parameter name and then by any labels."""
        flat = vector("x", x)
        if len(flat) != self.dimension:
            raise UsageError(f"'x' has {len(flat)} elements, but needs {self.dimension}")
        return by_name(flat, self.parameters, self._levels)

    def unconstrain(self, point: object) -> Doubles:
        """Return the flat vector for the parameters' own values, which are given as for `flatten`."""
        return self._unconstrain(self._read_point(point, self.constrained_parameters))

    def constrain(self, x: ArrayLike) -> Point:
        """Return the parameters' own values at `x`, by name and then by any labels.

        `x` may have leading axes, such as chain and draw. Each value is then a plain array that starts with those.
        """
        return by_name(self.constrain_flat(x), self.constrained_parameters, self._levels)

    def constrain_flat(self, x: ArrayLike) -> Doubles:
        """Return the values of `constrain` along one last axis, in the order of `constrained_element_names`."""
        points = np.atleast_1d(argument("x", x))
        *batch, length = points.shape
        if length != self.dimension:
            raise UsageError(
                f"'x' has {length} elements{' along its last axis' * bool(batch)}, but needs {self.dimension}"
            )
        count = math.prod(batch)
        return self._constrain(points.reshape(count, length), count).reshape(*batch, self.constrained_dimension)

    def _read_point(self, point: object, parameters: tuple[Variable, ...]) -> dict[str, Entry]:
        arrays = read_all(point, names_in(point))
        sizes_of = self._compiled._sizes_of | {each.name: each.axes for each in parameters}
        labelled = {size for each in parameters for size in each.axes if self._levels(size)}
        tables = dict.fromkeys(arrays, point)
        self._require_one_order(self._orders, tables, {each.name: each.axes for each in parameters})
        return self._compiled._with_keys(arrays, tables, sizes_of, labelled | self._compiled._indexed)

    def _require_one_order(self, known: Orders, tables: dict[str, Table], sizes_of: _SizesOf) -> Orders:
        found = (
            (size, name, labels)
            for name, sizes in sizes_of.items()
            if name in tables
            for size, labels in orders_in(tables[name][name], sizes, self._compiled._indexed)
            if not self._levels(size)
        )
        return require_one_order(known, found)

    def replace_data(self, data: object = None, /, **more: object) -> None:
        """Overwrite some of the inputs that `compile` was told are `changing`, with values of the same shapes.

        They are given as for `Compiled.bind`, and NumPy arrays are the quickest. Bad data changes nothing.
        """
        if data is None or type(data) is dict:
            arrays = {**data, **more} if data else more
            if self._replace_arrays(arrays):
                return
        entries: dict[str, Entry] = {}
        tables: dict[str, Table] = {}
        for table in ({} if data is None else data, more):
            names = names_in(table)
            if not isinstance(table, Mapping):
                # A frame may have other columns, but one with no input at all is surely a slip.
                names = [name for name in names if name in self._compiled._sizes_of] or names
            entries |= read_all(table, names)
            tables |= dict.fromkeys(names, table)
        grouped = self._compiled._indexed.union(self.levels)
        sizes_of = self._compiled._sizes_of
        # The order along a size is free to change if all that goes by it is replaced.
        fixed = self._compiled._indexed.union(*(sizes for name, sizes in sizes_of.items() if name not in tables))
        known = {(size, name): labels for (size, name), labels in self._orders.items() if size in fixed}
        orders = self._require_one_order(known, tables, sizes_of)
        self._replace_entries(self._compiled._with_keys(entries, tables, sizes_of, grouped))
        self._orders = orders

    def explain(self, form: str = "stages") -> str:
        """Return what `Compiled.explain` does, for this data. The stages then say how the data was rewritten."""
        return _core.explain_with_data(self._compiled._code, self._current_arrays(), form)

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
        return _core.Evaluation(self._compiled._code, self._current_arrays(), x)

    def _current_arrays(self) -> dict[str, Entry]:
        return self._arrays | self._changing_data()

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        state: dict[str, object] = {"compiled": self._compiled, "data": self._current_arrays()}
        if self._orders:
            state["orders"] = {place: plain_labels(labels) for place, labels in self._orders.items()}
        return _unpickle, (_PICKLE_FORMAT, state)

    def __repr__(self) -> str:
        return f"<vecfuse.Model of dimension {self.dimension}, strategy {self.strategy}>"


class _ModelOfArray(Model):
    """A model whose objective is an array. It is a class of its own so that the calls of all others stay in C++."""

    def value(self, x: ArrayLike, output: str | None = None) -> Any:  # noqa: ANN401
        return super().value(x, self.outputs[0].name if output is None else output)

    def jvp(self, x: ArrayLike, direction: ArrayLike, output: str | None = None) -> Any:  # noqa: ANN401
        return super().jvp(x, direction, self.outputs[0].name if output is None else output)

    def _refuse(self, *_arguments: object, **_options: object) -> NoReturn:
        objective = self.outputs[0]
        raise UsageError(
            f"the objective '{objective.name}' is {'a vector' if len(objective.shape) == 1 else 'an array'}, so it has "
            "no gradient or Hessian; use jvp or vjp, on it or on another result that you name with output="
        )

    value_and_grad = hvp = hessian = _refuse


def compile(  # noqa: A001
    text: str | Program,
    *,
    strategy: str | None = None,
    source: str | None = None,
    threads: int = 1,
    rewrite_data: bool = True,
    changing: str | Iterable[str] = (),
    jacobian: bool = True,
    device: str | int = "",
    precision: str = "f64",
) -> Compiled:
    """Check a program, which is text or from a `Builder`. Each kind of call gets its code when it is first used.

    `strategy` is one of `strategies()`, by default the fastest. `source` is what messages call the text.
    `threads` is the most that one call on large data uses; the results do not depend on it.
    `rewrite_data` lets `bind` put fewer rows in place of the data. `changing` names the inputs that
    `Model.replace_data` may overwrite. `jacobian` adds the log-Jacobians of constrained parameters to the objective;
    turn it off to find a mode. For the strategy "opencl", `device` is a device's number or part of its name, and
    `precision` is "f64" or "f32".
    """
    if isinstance(text, str):
        source = "<text>" if source is None else source
    elif not isinstance(text, Program):
        raise UsageError(
            f"'text' must be a program's text as a str, or what Builder.build gives, not {type(text).__name__}"
        )
    elif source is not None:
        raise UsageError("a built program has the 'source' that its Builder was given")
    if not isinstance(threads, Integral) or not 1 <= int(threads) < 2**31:
        raise UsageError(f"'threads' must be a whole number from 1, not {threads!r}")
    for name, flag in ("rewrite_data", rewrite_data), ("jacobian", jacobian):
        if not isinstance(flag, bool | np.bool_):
            raise UsageError(f"'{name}' must be True or False, not {flag!r}")
    names = list(changing) if isinstance(changing, Iterable) and not isinstance(changing, str) else [changing]
    if not all(isinstance(name, str) for name in names):
        raise UsageError(f"'changing' must be the names of inputs, not {changing!r}")
    if not isinstance(device, str | Integral):
        raise UsageError(f"'device' must be a device's number or part of its name, not {device!r}")
    if not isinstance(precision, str):
        raise UsageError(f"'precision' must be 'f64' or 'f32', not {precision!r}")
    return Compiled(
        text,
        strategy,
        source,
        int(threads),
        rewrite_data=bool(rewrite_data),
        changing=names,
        jacobian=bool(jacobian),
        device=str(device),
        precision=precision,
    )


def _unpickle(version: int, state: dict[str, Any]) -> Compiled | Model:
    if not 1 <= version <= _PICKLE_FORMAT:
        raise UnavailableError(
            f"this pickle has format {version}, but vecfuse {_core.__version__} reads formats 1 to {_PICKLE_FORMAT}"
        )
    if "compiled" in state:
        compiled: Compiled = state["compiled"]
        data = state["data"]
        if version == 1:
            # A vector under the name of a size was ignored, where now it would be its levels.
            data = {name: value for name, value in data.items() if name not in compiled._indexed or np.ndim(value) == 0}
            return compiled.bind(data)
        model = Model(compiled, data)
        model._orders = state.get("orders", {})
        return model
    arguments = dict(state)
    for name in arguments.pop("host_functions", ()):
        registered(name)
    return compile(**arguments)
