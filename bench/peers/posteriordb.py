"""Races each port in models/posteriordb against posteriordb's own Stan program, as bench/peers/race does for one."""

import argparse
import json
import math
import re
import runpy
import statistics
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

Result = dict[str, Any]

HERE = Path(__file__).resolve().parent
PORTS = HERE.parents[1] / "models/posteriordb"
PREPARE: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = runpy.run_path(str(PORTS / "prepare.py"))["PREPARE"]

# By what the Stan programs use. A few of the ports get by with arrays alone.
MARK = "With recurrences, algebra or ODEs"
RECURRENCES = {
    "arma11",
    "covid19imperial_v2",
    "covid19imperial_v3",
    "garch11",
    "gpcm_latent_reg_irt",
    "grsm_latent_reg_irt",
    "hmm_drive_0",
    "hmm_drive_1",
    "hmm_example",
    "hmm_gaussian",
    "iohmm_reg",
}
ALGEBRA = {
    "dogs_nonhierarchical",
    "gp_pois_regr",
    "gp_regr",
    "hier_2pl",
    "hierarchical_gp",
    "kronecker_gp",
    "multi_occupancy",
    "nn_rbm1bJ10",
    "nn_rbm1bJ100",
}
# A solver's work depends on the point, so these are timed at plausible values and not at random ones.
ODE_POINTS = {
    "lotka_volterra": [math.log(value) for value in (0.55, 0.028, 0.8, 0.024, 34, 6, 0.25, 0.25)],
    "one_comp_mm_elim_abs": [math.log(value) for value in (0.75, 1, 1, 0.15)],
    "sir": [math.log(value) for value in (1, 0.2, 10, 0.2)],
    "soil_incubation": [math.log(value) for value in (0.15, 0.1, 0.4, 0.4, 3, 0.5)],  # The 3 is gamma's odds.
}
MARKED = RECURRENCES | ALGEBRA | ODE_POINTS.keys()

ODE_AGREEMENT = 1e-5  # Each solver has its own error.
ODE_STEPS = 100_000
PREFERRED_DATA = ("radon_mn", "three_men1")  # Otherwise a model gets the first of its data sets by name.
SMALLER_DATA = {"mnist": "mnist_100"}
NOISY_ENTRIES = {"kronecker_gp": (0, 1)}  # Stan differentiates eigenvectors whose eigenvalues nearly repeat.
LEAST_SHOWN = 5


def choose_data(database: Path) -> dict[str, str]:
    """Return the name of a data set for each model."""
    posteriors = [json.loads(path.read_bytes()) for path in (database / "posteriors").glob("*.json")]
    chosen: dict[str, str] = {}
    for posterior in sorted(posteriors, key=lambda each: (each["data_name"] not in PREFERRED_DATA, each["data_name"])):
        chosen.setdefault(posterior["model_name"], SMALLER_DATA.get(posterior["data_name"], posterior["data_name"]))
    return chosen


def at_equal_tolerances(stan: str, port: str) -> dict[str, str]:
    """Return the Stan program with the port's tolerances, by solver: with its own, and with the port's kind."""
    tolerances = re.search(r"rtol=([\d.e-]+), atol=([\d.e-]+)", port)
    # The arguments may hold calls, but none within those.
    call = re.search(r"integrate_ode_(\w+)\(((?:[^()]|\([^()]*\))*)\)", stan)
    if not tolerances or not call:
        raise ValueError("the port must state rtol and atol, and the Stan program must call an integrate_ode function")
    system = re.split(r",(?![^()]*\))", call[2])[:7]
    arguments = ",".join([*system, *tolerances.groups(), str(ODE_STEPS)])
    return {solver: stan.replace(call[0], f"integrate_ode_{solver}({arguments})") for solver in (call[1], "rk45")}


def run_race(arguments: list[str | Path]) -> Result:
    """Each race has a new process, so that the time to the first gradient includes the compiler's start-up."""
    command = [sys.executable, HERE / "race.py", "--json", *arguments]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if not process.stdout:
        raise ValueError(f"the race ended with the status {process.returncode}: {process.stderr.strip()}")
    result: Result = json.loads(process.stdout)
    if "error" in result:
        raise ValueError(result["error"])
    return {key: value for key, value in result.items() if key not in ("program", "stan")}


def race(model: str, data: str, database: Path, folder: Path, passed_on: list[str]) -> Result:
    port, stan = PORTS / f"{model}.vf", database / f"models/stan/{model}.stan"
    with zipfile.ZipFile(database / f"data/data/{data}.json.zip") as archive:
        ours = theirs = Path(archive.extract(f"{data}.json", folder))
    if model in PREPARE:
        ours = folder / "prepared.json"
        ours.write_text(json.dumps(PREPARE[model](json.loads(theirs.read_bytes()))))
    flags = [f"--data={ours}", f"--stan-data={theirs}", *passed_on]
    flags += [f"--ignore-entry={entry}" for entry in NOISY_ENTRIES.get(model, ())]
    if model not in ODE_POINTS:
        return run_race([port, stan, *flags])

    point, patched = folder / "point.json", folder / stan.name
    point.write_text(json.dumps(ODE_POINTS[model]))
    flags += [f"--at={point}", f"--tolerance={ODE_AGREEMENT}"]
    results = []
    for solver, text in at_equal_tolerances(stan.read_text(), port.read_text()).items():
        patched.write_text(text)
        results.append(run_race([port, patched, *flags]) | {"solver": solver})
    return min(results, key=lambda result: result["ratio"])


def print_row(model: str, result: Result) -> None:
    name = model + (" *" if model in MARKED else "")
    if "error" in result:
        print(f"{name:50}{result['error']}", flush=True)
        return
    ours, theirs = (result["tools"][tool]["gradient_us"] for tool in ("vecfuse", result["against"]))
    print(f"{name:50}{ours:12.3f}{theirs:12.3f}{result['ratio']:8.2f}{result['first_gradient_ms']:11.0f}", flush=True)


def race_all(models: list[str], database: Path, passed_on: list[str]) -> dict[str, Result]:
    data = choose_data(database)
    results = {}
    for model in models:
        try:
            if model not in data:
                raise ValueError(f"{database} has no posterior of this model")
            with tempfile.TemporaryDirectory() as folder:
                results[model] = {"data": data[model]} | race(model, data[model], database, Path(folder), passed_on)
        except (OSError, ValueError, zipfile.BadZipFile) as failure:
            results[model] = {"error": str(failure)}
        print_row(model, results[model])
    return results


def print_summary(ratios: dict[str, float], firsts: dict[str, float]) -> None:
    marked = {model: ratio for model, ratio in ratios.items() if model in MARKED}
    for title, group in (("All models", ratios), (f"* {MARK}", marked)):
        if group:
            least = sorted(group, key=group.__getitem__)[:LEAST_SHOWN]
            print(f"\n{title} ({len(group)}): the geometric mean is {statistics.geometric_mean(group.values()):.2f}.")
            print("The least are " + ", ".join(f"{model} {group[model]:.2f}" for model in least) + ".")
    slowest = max(firsts, key=firsts.__getitem__)
    median = statistics.median(firsts.values())
    print(f"\nText to first gradient: the median is {median:.0f} ms, the most {firsts[slowest]:.0f} ms ({slowest}).")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/peers/posteriordb", description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("checkout", type=Path, nargs="?", help="a copy of github.com/stan-dev/posteriordb")
    source.add_argument("--load", type=Path, metavar="FILE", help="show a saved result, and race nothing")
    add = parser.add_argument
    add("--only", default="", metavar="REGEX", help="the models whose names match")
    add("--save", type=Path, metavar="FILE", help="write the result as JSON")
    add("--chart", type=Path, metavar="FILE", help="draw the ratios, as PNG or SVG")
    add("--seconds", type=float, default=0.5, help="time to spend on each model's turns (default: 0.5)")
    add("--option", action="append", default=[], metavar="KEY=VALUE", help="for vecfuse, such as rewrite_data=false")
    add("--library", type=Path, metavar="FILE", help="another build's libvecfuse.so")
    arguments = parser.parse_args()
    if arguments.checkout and not (arguments.checkout / "posterior_database/posteriors").is_dir():
        parser.error(f"{arguments.checkout} has no folder posterior_database/posteriors")
    for path in (arguments.save, arguments.chart):
        if path and not path.parent.is_dir():
            parser.error(f"there is no folder {path.parent}")
    return arguments


def run(arguments: argparse.Namespace) -> int:
    saved: dict[str, Result] = json.loads(arguments.load.read_bytes()) if arguments.load else {}
    names = saved if arguments.load else [path.stem for path in PORTS.glob("*.vf")]
    models = sorted((name for name in names if re.search(arguments.only, name)), key=str.lower)
    if not models:
        raise ValueError(f"no model matches '{arguments.only}'")

    print(f"{'model':50}{'vecfuse, µs':>12}{'stanli, µs':>12}{'ratio':>8}{'first, ms':>11}")
    if arguments.load:
        results = {model: saved[model] for model in models}
        for model, result in results.items():
            print_row(model, result)
    else:
        passed_on = [f"--seconds={arguments.seconds}", *(f"--option={option}" for option in arguments.option)]
        passed_on += [f"--library={arguments.library}"] if arguments.library else []
        results = race_all(models, arguments.checkout / "posterior_database", passed_on)
    if arguments.save:
        arguments.save.write_text(json.dumps(results, indent=1) + "\n")

    ratios = {model: result["ratio"] for model, result in results.items() if "error" not in result}
    if ratios:
        print_summary(ratios, {model: results[model]["first_gradient_ms"] for model in ratios})
    if failed := [model for model in results if model not in ratios]:
        raise ValueError(f"these failed, so the summary lacks them and no chart is drawn: {', '.join(failed)}")
    if arguments.chart:
        from chart import draw_gallery  # Matplotlib is slow to load.

        draw_gallery(ratios, MARKED, MARK, arguments.chart)
    return 0


def main() -> int:
    try:
        return run(parse_arguments())
    except (OSError, ValueError, re.error) as failure:
        print(f"bench/peers/posteriordb: {failure}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
