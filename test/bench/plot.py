"""Plot speed against size from the suite's JSON. Usage: plot.py RESULTS.json PLOT.svg

It is a script of its own so that it can run under the Python that has matplotlib.
"""

# mypy: disable-error-code=import

import itertools
import json
import math
import sys
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

MARKERS = "sD^v<>oXP*h"
ACROSS = 4


def draw(axes: Any, columns: dict[str, Any], titles: dict[str, str], timed: bool) -> None:
    for number, (column, marker) in enumerate(zip(titles, itertools.cycle(MARKERS))):
        if column not in columns:
            continue
        figures = columns[column]
        x, y = figures["text_bytes"], 1 / figures["instructions"]
        if timed:
            speed = figures["speed_up"]
            y = speed["value"]
            axes.vlines(x, speed["low"], speed["high"], color=f"C{number}", linewidth=1)
        axes.plot(x, y, marker, color=f"C{number}", label=titles[column])
    axes.margins(0.1)
    axes.grid(alpha=0.3)


def main() -> None:
    results = json.loads(Path(sys.argv[1]).read_text())
    panels, timed = results["relative"], bool(results["programs"][0]["rounds"])
    across, down = min(len(panels), ACROSS), math.ceil(len(panels) / ACROSS)
    figure = Figure(figsize=(3 * across + 2.4, 2.8 * down + 0.6), layout="constrained")
    for number, (name, columns) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, across, number, title=name)
        draw(axes, columns, results["titles"], timed)
    figure.supxlabel("Size of .text, relative to -O2")
    figure.supylabel("Speed-up over -O2" if timed else "Instructions of -O2 / of the build")
    last = figure.axes[across - 1]
    fullest = max(figure.axes, key=lambda axes: len(axes.lines))
    last.legend(*fullest.get_legend_handles_labels(), loc="upper left", bbox_to_anchor=(1.03, 1))
    # The same results give the same file, and its text stays text.
    with rc_context({"svg.hashsalt": "afdo", "svg.fonttype": "none"}):
        figure.savefig(sys.argv[2], metadata={"Date": None})


if __name__ == "__main__":
    main()
