"""Draws the table in docs/benchmarks.md. Run `python -m benchmarks.chart`."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"
LINE = r"^\| (\S+) \|.*\| ([\d.]+)x \| (\d+)x"


def main() -> None:
    rows = re.findall(LINE, (DOCS / "benchmarks.md").read_text(), re.M)
    rows = [row for row in rows if not re.search("fortran|float32|sorted|statsmodels|predict_one", row[0])]
    names, ratios, targets = [row[0] for row in rows], *([float(row[k]) for row in rows] for k in (1, 2))
    figure = Figure((7.5, 1 + 0.22 * len(rows)), 100, layout="constrained")
    ax = figure.subplots()
    colours = ["#0072B2" if ratio >= target else "#D55E00" for ratio, target in zip(ratios, targets, strict=True)]
    ax.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colours)
    ax.plot(targets, names, "|", color="black", markersize=11, label="Target; orange misses it")
    ax.set(xscale="log", xlabel="Times faster than the fastest peer", ylim=(len(rows) - 0.4, -0.6))
    ax.set_xticks(ticks := [0.5, 1, 2, 3, 5, 10, 20, 50, 100, 200], map(str, ticks))
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", frameon=False)
    figure.savefig(DOCS / "images" / "speed.png")


if __name__ == "__main__":
    main()
