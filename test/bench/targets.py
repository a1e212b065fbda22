"""What afdo's defaults aim at over the C and C++ programs, and how near a column comes."""

from collections.abc import Sequence
from dataclasses import dataclass

from columns import CSSPGO, INSTRUMENTED, PLAIN, PROBES
from confidence import Estimate
from results import Result, ratio, speed, title


@dataclass(frozen=True)
class Target:
    what: str
    bound: float
    is_minimum: bool
    reached: float
    interval: tuple[float, float] | None = None
    program: str = ""  # the worst, if the target is for each one

    @property
    def met(self) -> bool:
        return self.reached >= self.bound if self.is_minimum else self.reached <= self.bound


def _speed(group: Sequence[Result], column: str, base: str) -> Estimate:
    """Without timings, instructions stand in."""
    if group[0].rounds:
        return speed(group, column, base)
    value = 1 / ratio(group, "instructions", column, base)
    return Estimate(value, value, value)


def targets(group: Sequence[Result], column: str) -> list[Target]:
    """Return those targets that the measured columns allow."""
    measured = group[0].figures

    def at_least(what: str, bound: float, found: Estimate, program: str = "") -> Target:
        interval = (found.low, found.high) if group[0].rounds else None
        return Target(what, bound, True, found.value, interval, program)

    def mean(bound: float, base: str) -> Target:
        return at_least(f"Speed, of {title(base)}", bound, _speed(group, column, base))

    def worst(bound: float, base: str) -> Target:
        each = {result.name: _speed([result], column, base) for result in group}
        name = min(each, key=lambda name: each[name].value)
        return at_least(f"Worst program's speed, of {title(base)}", bound, each[name], name)

    def at_most(what: str, bound: float, figure: str, base: str) -> Target:
        return Target(f"{what}, of {title(base)}", bound, False, ratio(group, figure, column, base))

    found = []
    if all(setting in measured for setting in CSSPGO):
        rival = max(CSSPGO, key=lambda setting: _speed(group, setting, PLAIN).value)
        found += [
            mean(1.02, rival),
            at_most("Size", 0.85, "text_bytes", rival),
            worst(0.98, rival),
            at_most("Build time", 1, "build_seconds", rival),
        ]
    if INSTRUMENTED in measured:
        found.append(mean(1, INSTRUMENTED))
    found.append(worst(1, PLAIN))
    if PROBES in measured:
        found.append(at_least("Speed with probes only, of -O2", 0.99, _speed(group, PROBES, PLAIN)))
    return found
