"""A model in vecfuse or in stanli, behind one native loop."""

import ctypes
import math
import os
import subprocess
import time
from collections.abc import Callable
from ctypes import byref, c_char_p, c_double, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import stanli

from problems import Vector

GRADIENT_MODE = 1  # VECFUSE_MODE_GRADIENT


class RaceError(Exception):
    """Why two programs cannot be compared."""


@dataclass(frozen=True)
class Contestant:
    dimension: int
    ready_seconds: float  # From text and data files to a model that can give a gradient.
    loop: Callable[..., int]  # Of native_loop.c.
    function: object
    handle: c_void_p
    owner: object = None  # Keeps the handle alive.

    def run(self, points: Vector, calls: int) -> tuple[float, Vector]:
        """Return the value and the gradient of the last call. The value is NaN if that failed."""
        value, gradient = c_double(), np.empty(self.dimension)
        sizes = map(c_size_t, (*points.shape, calls))
        status = self.loop(self.function, self.handle, points.ctypes, *sizes, byref(value), gradient.ctypes)
        return value.value if status == 0 else math.nan, gradient


def build_loops(folder: Path) -> ctypes.CDLL:
    source, library = Path(__file__).with_name("native_loop.c"), folder / "native_loop.so"
    subprocess.run([os.environ.get("CC", "cc"), "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
    return ctypes.CDLL(str(library))


def with_stanli(loops: ctypes.CDLL, program: Path, data: Path | None, *, fast_math: bool) -> Contestant:
    start = time.perf_counter()
    try:
        model = stanli.Model(stan_file=str(program), data=data and str(data), fast_math=fast_math)
    except (RuntimeError, ValueError) as failure:
        raise RaceError(f"stanli cannot load {program}: {failure}") from None
    seconds = time.perf_counter() - start
    function = stanli._lib.stanli_grad
    return Contestant(model.n_unconstrained, seconds, loops.repeat_stanli, function, c_void_p(model._m), model)


class Vecfuse:
    """A model through the C interface, so that any build's library serves. Its handles last as long as the process."""

    def __init__(self, loops: ctypes.CDLL, library: Path, program: Path, data: list[Path], options: list[str]) -> None:
        self._library = ctypes.CDLL(str(library.resolve()))
        start = time.perf_counter()
        values = self._read(data)
        self.read_seconds = time.perf_counter() - start
        settings = (c_char_p * (len(options) + 1))(*(option.encode() for option in options))
        compiled = self._create("compile", program.read_bytes(), bytes(program), settings)
        self._model = self._create("bind", compiled, values)
        workspace = self._create("workspace_create", self._model)
        self._call("prepare", workspace, GRADIENT_MODE, c_size_t(0))
        seconds = time.perf_counter() - start
        dimension = c_size_t()
        self._call("model_dimension", self._model, byref(dimension))
        function = self._library.vecfuse_gradient
        self.contestant = Contestant(dimension.value, seconds, loops.repeat_vecfuse, function, workspace)

    def flatten(self, point: Path) -> Vector:
        x = np.empty(self.contestant.dimension)
        self._call("model_flatten", self._model, self._read([point]), c_size_t(x.size), x.ctypes)
        return x

    def _read(self, paths: list[Path]) -> c_void_p:
        data = self._create("data_create")
        for path in paths:
            self._call("data_read", data, bytes(path))
        return data

    def _create(self, name: str, *arguments: object) -> c_void_p:
        handle = c_void_p()
        self._call(name, *arguments, byref(handle))
        return handle

    def _call(self, name: str, *arguments: object) -> None:
        if not hasattr(self._library, f"vecfuse_{name}"):
            raise RaceError(f"{self._library._name} has no function vecfuse_{name}")
        message = c_char_p()
        if self._library[f"vecfuse_{name}"](*arguments, byref(message)) < 0:
            raise RaceError((message.value or b"vecfuse failed").decode(errors="replace"))
