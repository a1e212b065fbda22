"""The suite's results as Markdown and as JSON."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from columns import PLAIN
from measure import fastest_quarter, print_table
from results import MEAN, Result, groups, ratio, relative, speed, title
from targets import Target

# The heading of each figure's table, and the unit that -O2's own value is shown in.
FIGURES = {
    "text_bytes": ("Size of .text", 1024, "KiB"),
    "build_seconds": ("CPU time of the final build", 1, "s"),
    "instructions": ("Instructions", 1e6, "M"),
    "i1_misses": ("Simulated I1 misses", 1e3, "k"),
    "ll_misses": ("Simulated LL misses", 1e3, "k"),
    "mispredicts": ("Simulated branch mispredictions", 1e3, "k"),
}

Group = Sequence[Result]


def _interval(value: float, low: float, high: float) -> str:
    return f"{value:.3f} ({low:.3f}–{high:.3f})"


def _table(
    heading: str,
    results: Group,
    columns: Callable[[Result], Mapping[str, object]],
    plain: Callable[[Result], str],
    other: Callable[[Group, str], str],
) -> None:
    """Print a row for each build. That of -O2 has the values that the others are relative to."""
    named = groups(results)
    rows = [["Build", *named]]
    rows.append([title(PLAIN), *("" if n == MEAN else plain(g[0]) for n, g in named.items())])
    for column in max(map(columns, results), key=len):
        if column != PLAIN:
            cells = [other(g, column) if column in columns(g[0]) else "" for g in named.values()]
            rows.append([title(column), *cells])
    print(f"## {heading}\n")
    print_table(rows)
    print()


def print_results(results: Group) -> None:
    if results[0].rounds:
        _table(
            f"Speed-up over -O2, with 95% intervals ({len(results[0].rounds[PLAIN])} runs)",
            results,
            lambda result: result.rounds,
            lambda result: f"{fastest_quarter(result.rounds[PLAIN]):.3f} s",
            lambda group, column: _interval(**asdict(speed(group, column))),
        )
    for figure, (heading, scale, unit) in FIGURES.items():
        _table(
            f"{heading}, relative to -O2",
            results,
            lambda result: result.figures,
            lambda result: f"{result.figures[PLAIN][figure] / scale:.1f} {unit}",
            lambda group, column: f"{ratio(group, figure, column):.3f}",
        )


def print_targets(targets: Mapping[str, Sequence[Target]], timed: bool) -> None:
    def cell(target: Target) -> str:
        reached = f"{target.reached:.3f}"
        if target.interval:
            reached = _interval(target.reached, *target.interval)
        return ", ".join(filter(None, [reached, target.program, "met" if target.met else "missed"]))

    rows = [["Target", "Bound", *map(title, targets)]]
    for row in zip(*targets.values()):
        bound = f"{'≥' if row[0].is_minimum else '≤'} {row[0].bound:.2f}"
        rows.append([row[0].what, bound, *map(cell, row)])
    print("## Targets\n")
    if not timed:
        print("Nothing was timed: speed here is the inverse of the instruction count.\n")
    print_table(rows)


def write_json(file: Path, results: Group, targets: Mapping[str, Sequence[Target]]) -> None:
    document = {
        "titles": {column: title(column) for result in results for column in result.figures},
        "programs": [asdict(result) for result in results],
        "relative": {name: relative(group) for name, group in groups(results).items()},
        "targets": {
            column: [{**asdict(target), "met": target.met} for target in found]
            for column, found in targets.items()
        },
    }
    file.write_text(json.dumps(document, indent=1) + "\n")
