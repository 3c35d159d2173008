"""Times the gradient of the chain and the built-in workloads in vecfuse, Stan Math, JAX and Numba."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np

import chart
import problems
import with_jax
import with_numba
import with_stan
import with_vecfuse

TOLERANCE = 1e-9  # Of the largest entry of the gradient.
OURS = "vecfuse"


def prepare(name: str, arguments: argparse.Namespace, folder: Path) -> dict[str, problems.Peer]:
    problem = problems.load(name, arguments.programs)
    peers = {
        OURS: with_vecfuse.prepare(problem, arguments.programs, folder),
        "Stan Math": with_stan.prepare(problem, arguments.stan, folder),
        "JAX": with_jax.prepare(problem),
        "Numba": with_numba.prepare(problem),
    }
    expected = peers[OURS].gradient
    for tool, peer in peers.items():
        difference = np.max(np.abs(peer.gradient - expected)) / np.max(np.abs(expected))
        if not difference <= TOLERANCE:
            sys.exit(f"{name}: {tool}'s gradient differs from {OURS}'s by {difference:.1e} of its largest entry")
    return peers


def print_table(title: str, rows: dict[str, dict[str, str]]) -> None:
    tools = list(next(iter(rows.values())))
    print(f"\n| {title} | {' | '.join(tools)} |\n|---|{'--:|' * len(tools)}")
    for name, cells in rows.items():
        print(f"| `{name}` | {' | '.join(cells.values())} |")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/peers/run", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROBLEM", help=f"of {', '.join(problems.NAMES)}; default: all")
    parser.add_argument("--rounds", type=int, default=9, help="turns for each tool (default: 9)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the ratios, as SVG or PNG")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--stan", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(problems.NAMES):
        parser.error(f"there is no problem '{unknown.pop()}': the problems are {', '.join(problems.NAMES)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # One core for all, before any starts a thread pool.
    times: dict[str, dict[str, str]] = {}
    compile_times: dict[str, dict[str, str]] = {}
    ratios: dict[str, dict[str, float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.names or problems.NAMES:
            print(f"Building and timing {name}", file=sys.stderr)
            peers = prepare(name, arguments, Path(folder))
            rounds = [{tool: peer.time_call() for tool, peer in peers.items()} for _ in range(arguments.rounds)]
            times[name] = {tool: f"{1e6 * statistics.median(turn[tool] for turn in rounds):.2f}" for tool in peers}
            compile_times[name] = {tool: f"{peer.compile_seconds:.3f}" for tool, peer in peers.items()}
            for tool in list(peers)[1:]:
                ratio = statistics.median(turn[tool] / turn[OURS] for turn in rounds)
                ratios.setdefault(tool, {})[name] = ratio
                times[name][tool] += f" ({ratio:.2f})"
    print(f"All gradients agree to {TOLERANCE:g}. JAX {version('jax')}, Numba {version('numba')}.")
    print_table(f"µs per gradient (over {OURS}'s)", times)
    print_table("Seconds to compile", compile_times)
    if arguments.chart:
        chart.draw(ratios, arguments.chart)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as failure:
        sys.exit(f"bench/peers: {failure}")
