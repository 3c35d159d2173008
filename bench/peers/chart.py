"""Draws each peer's time over vecfuse's."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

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
