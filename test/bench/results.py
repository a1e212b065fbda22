"""What the suite measured, and the ratios and means that follow from it."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from columns import PLAIN, TITLES
from confidence import Estimate, speed_up

CONTROL = "control"
MEAN = "Geometric mean"


@dataclass
class Result:
    """One program's figures, by column."""

    name: str
    in_means: bool
    figures: dict[str, dict[str, float]]
    rounds: dict[str, list[float]] = field(default_factory=dict)  # has CONTROL too; may be empty


def title(column: str) -> str:
    return "A/A" if column == CONTROL else TITLES.get(column, column)


def groups(results: Sequence[Result]) -> dict[str, list[Result]]:
    """Return what to report on: each program, and the C and C++ ones together."""
    common = [result for result in results if result.in_means]
    return {
        **{result.name: [result] for result in common},
        **({MEAN: common} if len(common) > 1 else {}),
        **{result.name: [result] for result in results if not result.in_means},
    }


def ratio(group: Sequence[Result], figure: str, column: str, base: str = PLAIN) -> float:
    return statistics.geometric_mean(
        result.figures[column][figure] / result.figures[base][figure] for result in group
    )


def speed(group: Sequence[Result], column: str, base: str = PLAIN) -> Estimate:
    return speed_up([result.rounds for result in group], column, base)


def relative(group: Sequence[Result]) -> dict[str, dict[str, object]]:
    """Return each column's figures as ratios to -O2's."""
    ratios: dict[str, dict[str, object]] = {
        column: {figure: ratio(group, figure, column) for figure in figures}
        for column, figures in group[0].figures.items()
    }
    for column in group[0].rounds:
        ratios.setdefault(column, {})["speed_up"] = asdict(speed(group, column))
    return ratios
