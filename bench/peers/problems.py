"""The chain and the built-in workloads, as the peers get them."""

import json
import math
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

NAMES = ("chain", "radon", "logistic", "poisson", "mixture")
MODELS = Path(__file__).resolve().parents[2] / "models"

CHAIN_ROWS = 919
CHAIN_INPUTS = 8
CHAIN_POOL = 16
CHAIN_TEXT = f"""param {", ".join(f"x{t}[{CHAIN_ROWS}]" for t in range(CHAIN_INPUTS))}
output f = sum((((x0 + x1) * x2 - x3) / x4 + x5) * x6 - x7)
"""


@dataclass(frozen=True)
class Problem:
    name: str
    text: str
    data: dict[str, Any]  # As vecfuse reads it.
    shapes: dict[str, tuple[int, ...]]  # Of the parameters, in order.
    points: Vector  # Calls go through its rows in turn.
    arrays: tuple[NDArray[Any], ...]  # The data as suits a peer: sorted, counting from 0, and with constants folded.


@dataclass(frozen=True)
class Peer:
    """One tool's code for one problem."""

    gradient: Vector  # At the first point.
    compile_seconds: float
    time_call: Callable[[], float]  # Gives the seconds that one gradient takes now.


def chain() -> Problem:
    salt, t, j = np.ogrid[:CHAIN_POOL, :CHAIN_INPUTS, :CHAIN_ROWS]
    points = (0.5 + (31 * j + 17 * t + salt) % 1000 / 1000).reshape(CHAIN_POOL, -1)
    return Problem("chain", CHAIN_TEXT, {}, {f"x{t}": (CHAIN_ROWS,) for t in range(CHAIN_INPUTS)}, points, ())


def workload(name: str, programs: Path) -> Problem:
    data = json.loads(subprocess.run([programs / "workload_data", name], check=True, stdout=subprocess.PIPE).stdout)
    columns = {key: np.array(value, dtype=np.float64) for key, value in data.items()}
    shapes: dict[str, tuple[int, ...]]
    arrays: tuple[NDArray[Any], ...]
    if name == "radon":
        shapes = {"alpha_raw": (data["J"],), "beta": (), "mu": (), "log_tau": (), "log_sigma": ()}
        order = np.argsort(columns["county"], kind="stable")
        arrays = (columns["county"][order].astype(np.uint32) - 1, columns["floor"][order], columns["log_radon"][order])
    elif name == "logistic":
        shapes = {"alpha": (), "beta": (columns["X"].shape[1],)}
        arrays = (np.ascontiguousarray(columns["X"].T), columns["y"])
    elif name == "poisson":
        shapes = {"mu": (), "site_raw": (data["S"],), "year_raw": (data["Y"],), "log_site_sd": (), "log_year_sd": ()}
        site, year = (columns[key].astype(np.uint32) - 1 for key in ("site", "year"))
        arrays = (site, year, np.log(columns["hours"]), columns["count"], np.array([data["S"]], dtype=np.uint32))
    else:
        shapes = {"low": (), "log_gap": (), "log_sigma": (2,), "logit_weight": ()}
        arrays = (columns["y"],)
    dimension = sum(math.prod(shape) for shape in shapes.values())
    points = np.random.default_rng(1).uniform(0.1, 0.6, (1, dimension))
    return Problem(name, (MODELS / f"{name}.vf").read_text(), data, shapes, points, arrays)


def load(name: str, programs: Path) -> Problem:
    return chain() if name == "chain" else workload(name, programs)
