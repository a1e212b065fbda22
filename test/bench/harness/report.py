"""The suite's results, as Markdown and as JSON."""

import json
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from harness.columns import COLUMNS, PLAIN
from harness.command_line import print_table
from harness.timing import CONTROL, MEAN_TOLERANCE, TOLERANCE, Speed, Timing, mean_speed
from harness.valgrind import Counts

# Each figure's heading, and the unit of -O2's own value.
FIGURES = {
    "text_bytes": ("All code", 1024, "KiB"),
    "hot_bytes": ("Code outside the cold sections", 1024, "KiB"),
    "build_seconds": ("CPU time of the final build", 1, "s"),
    "build_megabytes": ("Peak memory of the final build", 1, "MiB"),
}
COUNTS = {
    "instructions": "Simulated instructions",
    "i1_misses": "Simulated instruction-cache misses",
    "taken": "Simulated taken branches",
}


@dataclass
class Row:
    """One kind of work."""

    name: str
    is_trained_kind: bool
    timing: Timing | None = None
    counts: Mapping[str, Counts] = field(default_factory=dict)  # by column


@dataclass
class Result:
    name: str
    group: str  # the programs of a group have the same columns, and share means
    figures: Mapping[str, Mapping[str, float]]  # by column
    rows: Sequence[Row] = ()


def title(column: str) -> str:
    return COLUMNS[column].title if column in COLUMNS else column.replace(CONTROL, "Control")


def _groups(results: Sequence[Result]) -> dict[str, list[Result]]:
    names = dict.fromkeys(result.group for result in results)
    return {name: [result for result in results if result.group == name] for name in names}


def _columns(results: Sequence[Result]) -> list[str]:
    return list(max(results, key=lambda result: len(result.figures)).figures)


def _mean(group: Sequence[Result], column: str, is_trained_kind: bool | None) -> Speed:
    """Each program counts once, however many rows it has."""

    def of_program(result: Result) -> Speed:
        rows = [row for row in result.rows if is_trained_kind in (None, row.is_trained_kind)]
        return mean_speed([row.timing.speeds[column] for row in rows if row.timing])

    return mean_speed([of_program(result) for result in group])


def _ratio(group: Sequence[Result], figure: str, column: str) -> float:
    return statistics.geometric_mean(
        result.figures[column][figure] / result.figures[PLAIN][figure] for result in group
    )


def _print_means(results: Sequence[Result]) -> None:
    others = [*_columns(results)[1:], CONTROL]
    table = [["Mean speed-up over -O2", *map(title, others)]]
    for name, group in _groups(results).items():
        has = [*group[0].figures, CONTROL]
        for kind, trained in [("trained kind of work", True), ("other work", False)]:
            cells = [str(_mean(group, c, trained)) if c in has else "" for c in others]
            table.append([f"{name}, {kind}", *cells])
    print_table(table)


def _print_speeds(results: Sequence[Result]) -> None:
    others = [*_columns(results)[1:], CONTROL]
    table = [["Program", "Work", "Trained", "-O2", *map(title, others), "Within"]]
    for result in results:
        for row in result.rows:
            assert row.timing
            speeds = row.timing.speeds
            cells = [f"{speeds[c].value:.3f}" if c in speeds else "" for c in others]
            widest = max(speed.high / speed.value - 1 for speed in speeds.values())
            start = [result.name, row.name, "yes" if row.is_trained_kind else "no"]
            end = f"{widest:.1%}" if row.timing.is_sound else "no result"
            table.append([*start, f"{row.timing.seconds:.2f} s", *cells, end])
    print_table(table)
    timings = [row.timing for result in results for row in result.rows if row.timing]
    worst = max(abs(timing.speeds[CONTROL].value - 1) for timing in timings)
    again = sum(timing.attempts > 1 for timing in timings)
    print(
        f"The control's mean is {_mean(results, CONTROL, None)}, and its worst row is off by "
        f"{worst:.1%}.\n{again} of {len(timings)} rows were measured again because it was off by "
        f"more than {TOLERANCE:.0%}.\n"
    )


def _print_figure(results: Sequence[Result], figure: str) -> None:
    heading, scale, unit = FIGURES[figure]
    others = _columns(results)[1:]

    def cells(group: Sequence[Result]) -> list[str]:
        return [f"{_ratio(group, figure, c):.2f}" if c in group[0].figures else "" for c in others]

    table = [[heading, "-O2", *map(title, others)]]
    for name, group in _groups(results).items():
        for result in group:
            own = f"{result.figures[PLAIN][figure] / scale:,.0f} {unit}"
            table.append([result.name, own, *cells([result])])
        table += [[f"**{name}**", "", *cells(group)]] * (len(group) > 1)
    print_table(table)


def _print_profiles(results: Sequence[Result]) -> None:
    def size(result: Result, column: str) -> str:
        found = result.figures.get(column, {}).get("profile_bytes")
        return f"{found / 1024:,.0f}" if found else ""

    others = _columns(results)[1:]
    rows = [[result.name, *(size(result, column) for column in others)] for result in results]
    print_table([["Profile, in KiB", *map(title, others)], *rows])


def _print_counts(results: Sequence[Result], count: str) -> None:
    others = _columns(results)[1:]
    table = [[COUNTS[count], "Work", "-O2", *map(title, others)]]
    for result in results:
        for row in result.rows:
            plain = row.counts[PLAIN][count]
            ratios = {column: each[count] / plain for column, each in row.counts.items()}
            cells = [f"{ratios[c]:.3f}" if c in ratios else "" for c in others]
            table.append([result.name, row.name, f"{plain / 1000:,.0f} k", *cells])
    print_table(table)


def doubts(results: Sequence[Result]) -> list[str]:
    """Return what the controls say against these results."""
    timings = {f"{each.name}, {row.name}": row.timing for each in results for row in each.rows}
    found = [name for name, timing in timings.items() if timing and not timing.is_sound]
    if results[0].rows[0].timing and abs(_mean(results, CONTROL, None).value - 1) > MEAN_TOLERANCE:
        found.append("the mean")
    return found


def print_results(results: Sequence[Result]) -> None:
    if results[0].rows[0].timing:
        if all(row.timing and row.timing.is_sound for each in results for row in each.rows):
            _print_means(results)
        _print_speeds(results)
    for figure in FIGURES:
        _print_figure(results, figure)
    _print_profiles(results)
    for count in COUNTS if results[0].rows[0].counts else []:
        _print_counts(results, count)


def write_json(file: Path, results: Sequence[Result]) -> None:
    titles = {column: title(column) for column in _columns(results)}
    document = {"titles": titles, "programs": [asdict(result) for result in results]}
    file.write_text(json.dumps(document, indent=1) + "\n")
