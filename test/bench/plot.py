"""Plot speed against size from the suite's JSON. Usage: plot.py RESULTS.json PLOT.svg

It is a script of its own so that it can run under the Python that has matplotlib.
"""

# mypy: disable-error-code=import

import itertools
import json
import math
import sys
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

MARKERS = "sD^voXP*h<>"
ACROSS = 4


def draw(axes: Any, program: Any, titles: dict[str, str]) -> None:
    """A filled mark is for the trained kind of work, and a hollow one for the rest."""

    def speed(column: str, is_trained_kind: bool) -> float:
        rows = [row for row in program["rows"] if row["is_trained_kind"] == is_trained_kind]
        return geometric_mean(row["timing"]["speeds"][column]["value"] for row in rows)

    plain, *others = titles
    axes.axhline(1, color="grey", linewidth=1)
    for number, (column, marker) in enumerate(zip(others, itertools.cycle(MARKERS))):
        if column in program["figures"]:
            x = program["figures"][column]["text_bytes"] / program["figures"][plain]["text_bytes"]
            trained, other, colour = speed(column, True), speed(column, False), f"C{number}"
            axes.vlines(x, trained, other, color=colour, linewidth=0.7)
            axes.plot(x, trained, marker, color=colour, label=titles[column])
            axes.plot(x, other, marker, color=colour, markerfacecolor="white")
    axes.margins(0.1)
    axes.grid(alpha=0.3)


def main() -> None:
    results = json.loads(Path(sys.argv[1]).read_text())
    programs = results["programs"]
    across, down = min(len(programs), ACROSS), math.ceil(len(programs) / ACROSS)
    figure = Figure(figsize=(3 * across + 2.4, 2.6 * down + 0.6), layout="constrained")
    for number, program in enumerate(programs, 1):
        axes = figure.add_subplot(down, across, number, title=program["name"])
        draw(axes, program, results["titles"])
    figure.supxlabel("All code, relative to -O2")
    figure.supylabel("Speed-up over -O2")
    figure.axes[across - 1].legend(
        *max(figure.axes, key=lambda axes: len(axes.lines)).get_legend_handles_labels(),
        title="Filled: the trained kind of work\nHollow: other work",
        loc="upper left",
        bbox_to_anchor=(1.03, 1),
    )
    # The same results give the same file, and its text stays text.
    with rc_context({"svg.hashsalt": "afdo", "svg.fonttype": "none"}):
        figure.savefig(sys.argv[2], metadata={"Date": None})


if __name__ == "__main__":
    main()
