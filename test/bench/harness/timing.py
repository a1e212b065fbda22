"""Times builds with `afdo compare`, always beside a control: the first build once more."""

import json
import math
import re
import shlex
import shutil
import statistics
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.program import Work
from harness.runner import Command, Process, Step
from harness.stage import DORMANT, Stage, recorder, staged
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

    def as_cost(self) -> str:
        """The time that is added. One round gives no interval."""
        interval = f" ({1 / self.high - 1:.2%} to {1 / self.low - 1:.2%})" if self.low else ""
        return f"{1 / self.value - 1:.2%}{interval}"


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


def _behind(prefix: Sequence[str], work: Work) -> str:
    return "exec " + shlex.join([*prefix, "sh", "-c", work.filled(work.command)])


def time_dormant(shop: Workshop, work: Work, binary: Path, limit: float) -> Timing:
    """Time the work with and without a sampler that is never woken."""
    lanes = {"plain": (binary, _behind([], work)), "dormant": (binary, _behind(DORMANT, work))}
    return _kept_timing(shop, work, lanes, [f"--time-limit={limit}"], [shop.afdo, shop.sampler])


@dataclass(frozen=True)
class RecordingCost:
    """All but the timing is of the last round."""

    timing: Timing  # has "recorded"
    profile: Path
    messages: str  # the recorder's and the program's
    megabytes: float  # the recorder's peak


def _peak_megabytes(pid_file: Path, job: "Future[Any]") -> float:
    """Watch a process until the job is done. wait4 would give its children's peak, if higher."""
    kilobytes = 0
    while not wait([job], timeout=0.02).done:
        with suppress(OSError):
            status = Path("/proc", pid_file.read_text().strip(), "status").read_text()
            if found := re.search(r"^VmHWM:\s*(\d+)", status, re.MULTILINE):
                kilobytes = int(found[1])
    return kilobytes / 1024


def time_recording(
    shop: Workshop, work: Work, binary: Path, rounds: int, options: Sequence[str]
) -> RecordingCost:
    """Time the work with and without `afdo record`, whose own CPU time counts too.

    These runs are long, so a control that is off is left to the caller to report.
    """
    plain = _behind([], work)
    recorded = f"echo $$ >pid && {_behind(recorder(shop.program, *options), work)} 2>messages"
    commands = [plain, recorded, plain]

    def make(folder: Path) -> None:
        with staged(shop, [binary] * len(commands)) as stage, ThreadPoolExecutor() as pool:
            job = pool.submit(_compare, stage, work, commands, [f"--rounds={rounds}"])
            megabytes = _peak_megabytes(stage.folder / "2/pid", job)
            (folder / "result.json").write_text(json.dumps({**job.result(), "peak": megabytes}))
            for name in ("profile", "messages"):
                shutil.copyfile(stage.folder / "2" / name, folder / name)

    key = [binary, commands, shop.work_key(work), rounds, shop.afdo, shop.sampler]
    folder = shop.cache.entry("timing", key, make, "of a recording")
    result = json.loads((folder / "result.json").read_text())
    timing = _timing(result, ["recorded", CONTROL], 1)
    messages = (folder / "messages").read_text(errors="replace")
    return RecordingCost(timing, folder / "profile", messages, result["peak"])
