"""vecfuse's `jit`, through its two programs."""

import json
import math
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from problems import CHAIN_INPUTS, CHAIN_POOL, CHAIN_ROWS, Peer, Problem


def prepare(problem: Problem, programs: Path, folder: Path) -> Peer:
    model, data, point, report = (
        folder / f"{problem.name}.{kind}" for kind in ("vf", "data.json", "point.json", "json")
    )
    ends = np.cumsum([math.prod(shape) for shape in problem.shapes.values()])
    parts = zip(problem.shapes.items(), np.split(problem.points[0], ends[:-1]), strict=True)
    model.write_text(problem.text)
    data.write_text(json.dumps(problem.data))
    point.write_text(json.dumps({name: part.reshape(shape).tolist() for (name, shape), part in parts}))

    inputs: list[str | Path] = ["--data", data, "--at", point, "--strategy", "jit"]
    evaluated = subprocess.run(
        [programs / "vecfuse", "eval", model, *inputs, "--grad", "--json"], check=True, stdout=subprocess.PIPE
    )
    gradient = json.loads(evaluated.stdout)["gradient"]

    if problem.name == "chain":
        inputs = [f"--n={CHAIN_ROWS}", f"--ops={CHAIN_INPUTS - 1}", f"--pool={CHAIN_POOL}", "--strategy=jit"]
    else:
        inputs = ["--model", model, *inputs]

    def measure() -> Any:  # noqa: ANN401
        command = [programs / "fusebench", *inputs, "--mode=gradient", "--json", report]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return json.loads(report.read_text())["benchmarks"][0]

    return Peer(
        np.hstack([gradient[name] for name in problem.shapes]),
        measure()["compile_ms"] / 1e3,
        lambda: float(measure()["real_time"]) / 1e6,
    )
