"""Draws each peer's time over vecfuse's."""

import statistics
from collections.abc import Collection
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

COLOURS = ("#b2011d", "#2b6cb0", "#d98e04")


def draw(ratios: dict[str, dict[str, float]], path: Path) -> None:
    """`ratios` is by peer, then by problem."""
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    height = 0.8 / len(ratios)
    for k, (peer, by_problem) in enumerate(ratios.items()):
        places = [row + (k + 0.5) * height - 0.4 for row in range(len(by_problem))]
        bars = axes.barh(places, list(by_problem.values()), height, label=peer, color=COLOURS[k])
        axes.bar_label(bars, fmt="%.1f", padding=3, fontsize=8)
        axes.set_yticks(range(len(by_problem)), list(by_problem))
    axes.axvline(1, color="black", linewidth=1, label="vecfuse")
    axes.invert_yaxis()
    axes.set_xlabel("Time of one gradient over vecfuse's")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "vecfuse"}):
        figure.savefig(path)


def draw_gallery(ratios: dict[str, float], marked: Collection[str], mark: str, path: Path) -> None:
    """`ratios` is by model. Those that are `marked` get a colour and their names, and the legend calls them `mark`."""
    names = sorted(ratios, key=ratios.__getitem__)
    figure = Figure(figsize=(12, 5.6), layout="constrained")
    axes = figure.subplots()
    for label, colour, chosen in ((mark, COLOURS[0], True), ("The others", "#9db4cf", False)):
        bars = {place: ratios[name] for place, name in enumerate(names) if (name in marked) == chosen}
        if bars:
            mean = statistics.geometric_mean(bars.values())
            heights = [ratio - 1 for ratio in bars.values()]
            axes.bar(list(bars), heights, bottom=1, color=colour, label=f"{label} ({len(bars)}): {mean:.1f}")
    mean = statistics.geometric_mean(ratios.values())
    axes.axhline(mean, color="black", linewidth=1, linestyle="--", label=f"All ({len(names)}): {mean:.1f}")
    axes.axhline(1, color="black", linewidth=1)
    places = [place for place, name in enumerate(names) if name in marked]
    axes.set_xticks(places, [names[place] for place in places], rotation=90, fontsize=7, color=COLOURS[0])
    axes.set_xlim(-1, len(names))
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(axis="y", color="#e4e4e4")
    axes.set_axisbelow(True)
    axes.set_xlabel("posteriordb's models, in the order of their ratios")
    axes.set_ylabel("stanli's time for a gradient over vecfuse's")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(title="Geometric means", alignment="left", loc="upper left", edgecolor="white", framealpha=1)
    figure.savefig(path, dpi=110)
