"""Speed ratios with confidence intervals, by the bootstrap."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

from measure import fastest_quarter

RESAMPLES = 2000

Rounds = Mapping[str, Sequence[float]]  # for one program, each column's time in each round


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def speed_up(programs: Sequence[Rounds], column: str, base: str) -> Estimate:
    """Return the geometric mean over the programs of how much faster `column` is than `base`.

    Whole rounds are drawn, since the runs of a round share the machine's state. The interval covers
    the noise of timing these binaries: not that of recording, nor the choice of programs.
    """
    random = Random(0)
    pairs = [list(zip(rounds[base], rounds[column])) for rounds in programs]

    def mean(drawn: Sequence[Sequence[tuple[float, float]]]) -> float:
        return statistics.geometric_mean(
            fastest_quarter([a for a, _ in rounds]) / fastest_quarter([b for _, b in rounds])
            for rounds in drawn
        )

    means = [mean([random.choices(p, k=len(p)) for p in pairs]) for _ in range(RESAMPLES)]
    low, *_, high = statistics.quantiles(means, n=40)
    return Estimate(mean(pairs), low, high)
