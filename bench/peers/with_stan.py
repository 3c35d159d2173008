"""Builds stan_math.cpp for one problem, and calls it."""

import ctypes
import os
import subprocess
from pathlib import Path

import numpy as np

from problems import Peer, Problem
from stopwatch import call_timer, seconds_for

FLAGS = ("-std=c++17", "-O3", "-march=native", "-fno-semantic-interposition", "-shared", "-fPIC", "-w")
MACROS = ("NDEBUG", "STAN_NO_RANGE_CHECKS", "BOOST_DISABLE_ASSERTS", "_REENTRANT", "TBB_INTERFACE_NEW")


def build(name: str, prefix: Path, library: Path) -> None:
    math = prefix / "bin/cmdstan/stan/lib/stan_math"
    if not math.is_dir():
        raise FileNotFoundError(f"there is no Stan Math in {math}")
    bundled = (path for pattern in ("eigen_*", "boost_*", "sundials_*/include") for path in math.glob(f"lib/{pattern}"))
    includes = [f"-I{path}" for path in (math, *bundled)]
    macros = [f"-D{macro}" for macro in (*MACROS, f"PROBLEM={name.title()}")]
    links = ["-Wl,-Bsymbolic", "-ltbb"]  # The system's: conda's may need a newer libstdc++ than Python has loaded.
    source = Path(__file__).with_name("stan_math.cpp")
    subprocess.run(
        [os.environ.get("CXX", "g++"), *FLAGS, *macros, *includes, source, "-o", library, *links], check=True
    )


def prepare(problem: Problem, prefix: Path, folder: Path) -> Peer:
    path = folder / f"stan-{problem.name}.so"
    compile_seconds = seconds_for(lambda: build(problem.name, prefix, path))
    library = ctypes.CDLL(str(path))
    for array in problem.arrays:
        library.add_array(array.astype(np.float64).ctypes, ctypes.c_long(array.size))
    out = np.empty_like(problem.points[0])

    def run(calls: int) -> None:
        library.run(problem.points.ctypes, *map(ctypes.c_long, (*problem.points.shape, calls)), out.ctypes)

    run(1)
    return Peer(out.copy(), compile_seconds, call_timer(run))
