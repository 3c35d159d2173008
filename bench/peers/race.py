"""Checks a program's gradient against the same model in Stan, and times both in turns, with Stan run by stanli.

The program's flat parameter vector must be Stan's unconstrained one, and its objective must include the log-Jacobians.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from contestants import Contestant, RaceError, Vecfuse, build_loops, with_stanli
from problems import Vector
from stopwatch import calls_for_a_sample, seconds_for

OURS = "vecfuse"
FAST_MATH = {"stanli": False, "stanli-fast-math": True}
FEWEST_ROUNDS = 5
RADII = (1, 1, 0.5, 0.5, 0.1, 0.1, 0.01)  # Of the points to try, if none is given.
STEP = 0.01  # To the point's neighbours, at which the values show their constant.


def read_point(path: Path, ours: Vecfuse) -> Vector:
    if not path.read_bytes().lstrip().startswith(b"["):
        return ours.flatten(path)
    try:
        x = np.array(json.loads(path.read_bytes()), dtype=np.float64)
    except (TypeError, ValueError) as fault:
        raise RaceError(f"{path} is not a list of numbers: {fault}") from None
    if x.shape != (ours.contestant.dimension,):
        raise RaceError(f"{path} has the shape {x.shape}, but there are {ours.contestant.dimension} parameters")
    return x


def evaluate(contestant: Contestant, points: Vector) -> tuple[Vector, Vector]:
    values, gradients = zip(*(contestant.run(x[np.newaxis], 1) for x in points), strict=True)
    return np.array(values), np.array(gradients)


def choose_points(contestants: dict[str, Contestant], given: Vector | None, seed: int) -> Vector:
    """Return a point and two neighbours, at which every contestant's results are finite."""
    random = np.random.default_rng(seed)
    dimension = contestants[OURS].dimension
    centres = [random.uniform(-radius, radius, dimension) for radius in RADII] if given is None else [given]
    for centre in centres:
        points = np.vstack([centre, centre + random.uniform(-STEP, STEP, (2, dimension))])
        failing = [
            name for name, each in contestants.items() if not all(np.isfinite(a).all() for a in evaluate(each, points))
        ]
        if not failing:
            return points
    place = "at the points that were tried; give one with --at" if given is None else f"within {STEP} of the point"
    raise RaceError(f"there is no finite value and gradient from {' or '.join(failing)} {place}")


def compare(
    ours: Contestant, name: str, theirs: Contestant, points: Vector, tolerance: float, ignored: list[int]
) -> dict[str, float]:
    """Stan drops constant terms, so the values need only differ by the same amount at all the points."""
    values, gradients = evaluate(ours, points)
    their_values, their_gradients = evaluate(theirs, points)
    gradients[:, ignored] = their_gradients[:, ignored] = 0
    gaps = np.abs(gradients - their_gradients)
    gradient_error = float(gaps.max() / (np.abs(their_gradients).max() or 1))
    if gradient_error > tolerance:
        worst = np.unravel_index(gaps.argmax(), gaps.shape)
        raise RaceError(
            f"the gradients differ by {gradient_error:.1e} of the largest entry: entry {worst[1]}, from 0, is "
            f"{gradients[worst]} in {OURS} and {their_gradients[worst]} in {name}"
        )
    offsets = values - their_values
    value_error = float(np.ptp(offsets) / (np.abs([values, their_values]).max() or 1))
    if value_error > tolerance:
        raise RaceError(f"the values of {OURS} and {name} differ by more than a constant: by {offsets.tolist()}")
    return {"gradient_error": gradient_error, "value_error": value_error, "dropped_constant": float(offsets[0])}


def time_in_turns(contestants: dict[str, Contestant], points: Vector, seconds: float) -> dict[str, list[float]]:
    """Return the microseconds of one gradient in each round."""
    runs = {name: partial(each.run, points) for name, each in contestants.items()}
    calls = {name: calls_for_a_sample(run) for name, run in runs.items()}
    samples: dict[str, list[float]] = {name: [] for name in runs}
    random = np.random.default_rng(0)
    end = time.perf_counter() + seconds
    while len(samples[OURS]) < FEWEST_ROUNDS or time.perf_counter() < end:
        for name in random.permutation(list(runs)):
            runs[name](1)  # The others have had the caches.
            samples[name].append(1e6 * seconds_for(partial(runs[name], calls[name])) / calls[name])
    return samples


def race(arguments: argparse.Namespace) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        loops = build_loops(Path(folder))
    data = [arguments.data] if arguments.data else []
    ours = Vecfuse(loops, arguments.library, arguments.program, data, arguments.option)
    contestants = {OURS: ours.contestant}
    dimension = ours.contestant.dimension
    if dimension == 0:
        raise RaceError(f"{arguments.program} has no parameters")
    if not set(arguments.ignore_entry) < set(range(dimension)):
        raise RaceError(f"--ignore-entry must be from 0 to {dimension - 1}, and leave an entry to compare")
    first_call = seconds_for(partial(ours.contestant.run, np.zeros((1, dimension)), 1))
    for name, fast_math in FAST_MATH.items():
        theirs = with_stanli(loops, arguments.stan, arguments.stan_data or arguments.data, fast_math=fast_math)
        if theirs.dimension != dimension:
            raise RaceError(f"{arguments.program} has {dimension} parameters, but {arguments.stan} {theirs.dimension}")
        contestants[name] = theirs

    points = choose_points(contestants, read_point(arguments.at, ours) if arguments.at else None, arguments.seed)
    tools: dict[str, dict[str, Any]] = {name: {"ready_ms": 1e3 * c.ready_seconds} for name, c in contestants.items()}
    for name in FAST_MATH:
        tools[name] |= compare(
            ours.contestant, name, contestants[name], points, arguments.tolerance, arguments.ignore_entry
        )
    samples = time_in_turns(contestants, points, arguments.seconds)
    for name, times in samples.items():
        ratio = statistics.median(turn / our_turn for turn, our_turn in zip(times, samples[OURS], strict=True))
        tools[name] |= {"gradient_us": statistics.median(times), "ratio": ratio}
    faster = min(FAST_MATH, key=lambda name: tools[name]["ratio"])
    return {
        "ratio": tools[faster]["ratio"],
        "against": faster,
        "stanli_version": version("stanli"),
        "dimension": dimension,
        "first_gradient_ms": 1e3 * (ours.contestant.ready_seconds - ours.read_seconds + first_call),
        "rounds": len(samples[OURS]),
        "tools": tools,
    }


def print_table(result: dict[str, Any]) -> None:
    print(f"{'':16}  {'gradient, µs':>12}  {'over ' + OURS:>12}  {'ready, ms':>9}  {'difference':>10}")
    for name, tool in result["tools"].items():
        difference = "" if name == OURS else f"  {tool['gradient_error']:10.1e}"
        print(f"{name:16}  {tool['gradient_us']:12.3f}  {tool['ratio']:12.2f}  {tool['ready_ms']:9.1f}{difference}")
    print(f"{OURS} is {result['ratio']:.2f} times as fast as the faster mode, {result['against']}.")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/peers/race", description=__doc__)
    add = parser.add_argument
    add("program", type=Path, help="the .vf file")
    add("stan", type=Path, help="the .stan file")
    add("--data", type=Path, metavar="FILE", help="JSON data for both")
    add("--stan-data", type=Path, metavar="FILE", help="JSON data for Stan, if it needs another form")
    add("--at", type=Path, metavar="FILE", help="the point: by the program's names, or as one flat JSON list")
    add("--seed", type=int, default=1, help="for the point, if none is given (default: 1)")
    add("--tolerance", type=float, default=1e-9, help="of the gradient's largest entry (default: 1e-9)")
    add("--ignore-entry", type=int, action="append", default=[], metavar="N", help="of the gradient, counted from 0")
    add("--seconds", type=float, default=1, help="time to spend on the turns (default: 1)")
    add("--option", action="append", default=[], metavar="KEY=VALUE", help="for vecfuse, such as rewrite_data=false")
    library = Path(__file__).resolve().parents[2] / "build/lib/libvecfuse.so"
    add("--library", type=Path, default=library, metavar="FILE", help="another build's libvecfuse.so")
    add("--json", action="store_true", help="print the result, or the error, as one line of JSON")
    arguments = parser.parse_args()
    for name in ("seed", "tolerance", "seconds"):
        if not 0 <= getattr(arguments, name) < math.inf:
            parser.error(f"--{name} must be finite and at least 0")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    names = {"program": str(arguments.program), "stan": str(arguments.stan)}
    # A Stan program may print, which must not mix with the result.
    sys.stdout = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    try:
        result = race(arguments)
    except (RaceError, OSError, subprocess.CalledProcessError) as failure:
        if arguments.json:
            print(json.dumps(names | {"error": str(failure)}))
        print(f"bench/peers/race: {failure}", file=sys.stderr)
        return 1
    if arguments.json:
        print(json.dumps(names | result))
    else:
        print_table(result)
    return 0


if __name__ == "__main__":
    sys.exit(main())
