"""Times builds with `afdo compare`, always beside a control: the first build once more."""

import json
import math
import shlex
import shutil
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.program import Work
from harness.runner import Command, Process, Step
from harness.stage import Stage, staged
from harness.workshop import Workshop

CONTROL = "control"

# Figures whose control is further from 1 are no result, and are measured again.
TOLERANCE, ATTEMPTS = 0.02, 3
MEAN_TOLERANCE = 0.01


@dataclass(frozen=True)
class Speed:
    """A speed-up, and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f}–{self.high:.3f})"


def mean_speed(speeds: Sequence[Speed]) -> Speed:
    """The geometric mean. Its interval covers the noise of timing, not the choice of work."""
    value = statistics.geometric_mean(speed.value for speed in speeds)
    margin = math.hypot(*(math.log(speed.high / speed.value) for speed in speeds)) / len(speeds)
    return Speed(value, value / math.exp(margin), value * math.exp(margin))


@dataclass(frozen=True)
class Timing:
    seconds: float  # of the first build
    speeds: Mapping[str, Speed]  # of the others, and of CONTROL
    rounds: int
    attempts: int

    @property
    def is_sound(self) -> bool:
        return abs(self.speeds[CONTROL].value - 1) <= TOLERANCE


def _compare(stage: Stage, work: Work, commands: Sequence[str], options: Sequence[str]) -> Any:
    output = stage.folder / "result.json"
    compare: Command = [stage.afdo, "compare", "--json", "--same-output", "--warm-up=0", *options]
    client = [f"--client=cd $1 && {work.filled(work.client)}"] if work.client else []
    with stage.shop.runner.turn() as core:
        settings = [f"--core={core}", f"--prepare={stage.preparation(work)}", *client]
        command = [*compare, *settings, *(f"cd $1 && {each}" for each in commands)]
        Process(Step(command, stage.folder, stdout=output, unprivileged=True)).wait()
    return json.loads(output.read_text())


def _timing(result: Any, names: Sequence[str], attempts: int) -> Timing:
    first, *others = result["results"]
    speeds = {n: Speed(r["speedup"], r["low"], r["high"]) for n, r in zip(names, others)}
    return Timing(first["seconds"], speeds, result["rounds"], attempts)


def _kept_timing(
    shop: Workshop,
    work: Work,
    lanes: Mapping[str, tuple[Path, str]],
    options: Sequence[str],
    key: object = None,
) -> Timing:
    """Each lane is a binary and a command. A sound result is kept, so that a long run can
    resume."""
    names = [*list(lanes)[1:], CONTROL]
    binaries, commands = zip(*lanes.values(), next(iter(lanes.values())))

    def make(folder: Path) -> None:
        with staged(shop, binaries) as stage:
            for attempt in range(1, ATTEMPTS + 1):
                result = _compare(stage, work, commands, options)
                (folder / "result.json").write_text(json.dumps({**result, "attempts": attempt}))
                if _timing(result, names, attempt).is_sound:
                    break

    whole_key = [binaries, commands, shop.work_key(work), options, key]
    folder = shop.cache.entry("timing", whole_key, make, f"of {work.name}")
    result = json.loads((folder / "result.json").read_text())
    timing = _timing(result, names, result["attempts"])
    if not timing.is_sound:
        shutil.rmtree(folder)
    return timing


def time_builds(shop: Workshop, work: Work, builds: Mapping[str, Path], limit: float) -> Timing:
    """Return each build's speed over the first's. Their outputs must be equal."""
    lanes = {name: (binary, work.filled(work.command)) for name, binary in builds.items()}
    return _kept_timing(shop, work, lanes, [f"--time-limit={limit}"])


def time_recording(shop: Workshop, binary: Path, rounds: int) -> Timing:
    """Time the training with and without `afdo record`, whose own CPU time counts too."""
    work = shop.program.training
    plain = f"sh -c {shlex.quote(work.filled(work.command))}"
    record = f"../afdo/afdo record --sampler=software --binary bin/{shop.program.name} -o profile"
    lanes = {"plain": (binary, f"exec {plain}"), "recorded": (binary, f"exec {record} -- {plain}")}
    return _kept_timing(shop, work, lanes, [f"--rounds={rounds}"], shop.sampler)
