"""Measure the dormant sampler, and PostgreSQL as built from windows on a running server."""

import argparse
import json
import math
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import median

from harness.columns import Columns
from harness.command_line import (
    add_study_options,
    new_parser,
    positive,
    positive_real,
    print_table,
    workshops,
)
from harness.profiles import megabytes, summary_of
from harness.program import Work
from harness.runner import Command, Cost, Failure, Step, run_script
from harness.stage import DORMANT, record, staged
from harness.timing import CONTROL, mean_speed, time_builds, time_dormant
from harness.workshop import Build, Workshop
from programs.postgres import CONNECT, POSTGRES
from programs.sampler import GAPS
from programs.sqlite import SQLITE

WHOLE, WINDOWS = "a whole run", "windows"

GAP_RUNS = 7
GAP_FIGURES: dict[str, tuple[str, Callable[[dict[str, int]], float]]] = {
    "CPU time without progress": ("{:.3%}", lambda run: run["cpu_ns"] / run["progress_ns"] - 1),
    "… in gaps under 100 µs": ("{:.3%}", lambda run: run["short_ns"] / run["progress_ns"]),
    "Gaps in a second": ("{:,.0f}", lambda run: run["gaps"] * 1e9 / run["progress_ns"]),
    "CPU time before `main`": ("{:.1f} ms", lambda run: run["start_ns"] / 1e6),
}

# The long window's load is this share of the training, again and again until the window ends.
LOAD_SHARE = 0.05


def gap_rows(shop: Workshop, seconds: float) -> list[list[str]]:
    """The loop runs alone, with a sampler and as a control, all on one core at once. Interrupts
    take over 1% of a virtual machine, and in that way they meet all three alike."""
    prefixes = ["", shlex.join(DORMANT), ""]
    starts = [f"{prefix} bin/gaps {{n}} >{lane}.json &" for lane, prefix in enumerate(prefixes)]
    milliseconds = math.ceil(seconds * 1000 / (len(prefixes) * GAP_RUNS))
    work = Work("gaps", f"{' '.join(starts)} wait; grep -h . ?.json", milliseconds)
    pinned = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
    with staged(shop, [Columns(shop).to_record().binary]) as stage:
        outputs = [(stage.run(work, pinned) / "output").read_text() for _ in range(GAP_RUNS)]
    runs = [[json.loads(line) for line in output.splitlines()] for output in outputs]
    if any(len(run) != len(prefixes) for run in runs):
        raise Failure("the loop did not finish under afdo run")

    def cell(form: str, values: Sequence[float]) -> str:
        return f"{form} ({form} to {form})".format(median(values), min(values), max(values))

    rows = []
    for name, (form, figure) in GAP_FIGURES.items():
        added = [[figure(run[lane]) - figure(run[0]) for run in runs] for lane in (1, 2)]
        alone = [figure(run[0]) for run in runs]
        rows.append([name, *(cell(form, values) for values in [alone, *added])])
    return rows


@dataclass
class Study:
    args: argparse.Namespace
    shop: Workshop  # PostgreSQL's

    @cached_property
    def recorded(self) -> Build:
        return Columns(self.shop).to_record()

    def window(self, seconds: int) -> str:
        """A command that still needs -o."""
        return shlex.join(record("--raw", "--duration", str(seconds))) + ' --pid "$(cat pid)"'

    def take_windows(self, label: str, load: Work, script: str) -> list[Path]:
        """Start the server with a dormant sampler, and run the script once it answers."""
        command, client = f"echo $$ >pid && {load.command}", f"{CONNECT} || exit\n{script}"
        work = replace(load, command=command, client=client)

        def make(folder: Path) -> None:
            with staged(self.shop, [self.recorded.binary]) as stage:
                for file in stage.run(work, DORMANT).glob("*.raw"):
                    shutil.copyfile(file, folder / file.name)

        key = [self.recorded.binary, self.shop.sampler, self.shop.work_key(work)]
        return sorted(self.shop.cache.entry("recording", key, make, label).glob("*.raw"))

    @cached_property
    def windows(self) -> list[Path]:
        """One after another, for as long as the training lasts."""
        load = POSTGRES.training.scaled(self.args.share)
        script = f"""(trap 'touch ended' EXIT; {load.client}) &
            until [ -e ended ]; do
              {self.window(self.args.window)} -o $((number += 1)).raw || exit
            done
            wait $!"""
        return self.take_windows("in windows", load, script)

    def long_window(self) -> Path:
        load = POSTGRES.training.scaled(LOAD_SHARE)
        script = f"""(until [ -e ended ]; do {load.client} || exit; done) &
            {self.window(self.args.long_window)} -o long.raw || exit
            touch ended
            wait $!"""
        return self.take_windows("of a long window", load, script)[0]

    def convert(self, windows: Sequence[Path], folder: Path) -> Cost:
        command: Command = [self.shop.afdo, "convert", "--binary", self.recorded.binary]
        return self.shop.runner.run(Step([*command, "-o", "profile", *windows], folder))

    def profile(self, source: str) -> Path:
        if source == WHOLE:
            return Columns(self.shop).recorded("", self.recorded, share=self.args.share).profile
        windows = self.windows
        folder = self.shop.cache.entry(
            "recording", windows, lambda folder: self.convert(windows, folder), "converted"
        )
        return folder / "profile"

    def build(self, source: str) -> Path:
        flags = POSTGRES.compiler.afdo(self.shop.afdo, self.profile(source))
        return self.shop.build(f"from {source}", flags).binary

    def print_asleep(self) -> None:
        gaps, sqlite = workshops(self.args, [GAPS, SQLITE])
        heading = [f"Median (range) of {GAP_RUNS} runs", "Alone", "Added by `afdo run`", "Control"]
        print_table([heading, *gap_rows(gaps, self.args.time_limit)])
        binary = Columns(sqlite).to_record().binary
        timing = time_dormant(sqlite, SQLITE.works[0], binary, self.args.time_limit)
        added = timing.speeds["dormant"].as_cost() if timing.is_sound else "no result"
        row = [SQLITE.name, f"{timing.seconds:.2f} s", added, timing.speeds[CONTROL].as_cost()]
        print_table([["Program", "CPU time", "Added by `afdo run`", "Control"], row])

    def print_profiles(self) -> None:
        table = [["PostgreSQL's profile", "CPU time", "Branches", "Functions", "Size"]]
        for source in (WHOLE, WINDOWS):
            profile = self.profile(source)
            summary = summary_of(self.shop, profile)
            quality = summary["quality"]
            name = f"{len(self.windows)} windows of {self.args.window} s"
            figures = [f"{quality['cpu_ns'] / 1e9:.1f} s", f"{quality['branches']:,}"]
            figures += [f"{summary['functions']:,}", megabytes(profile)]
            table.append([f"From {name if source == WINDOWS else source}", *figures])
        print_table(table)

    def print_speed(self) -> None:
        shop, sources = self.shop, [WHOLE, WINDOWS]
        builds = dict(zip(sources, shop.runner.map(self.build, sources)))
        works = [work for work in POSTGRES.works if work.is_trained_kind]
        timings = [time_builds(shop, work, builds, self.args.time_limit) for work in works]
        table = [["Work", "Speed from windows, of that from a whole run", "Control"]]
        for work, timing in zip(works, timings):
            speed = str(timing.speeds[WINDOWS]) if timing.is_sound else "no result"
            table.append([work.name, speed, str(timing.speeds[CONTROL])])
        if all(timing.is_sound for timing in timings):
            means = [mean_speed([t.speeds[name] for t in timings]) for name in (WINDOWS, CONTROL)]
            table.append(["**Mean**", *map(str, means)])
        print_table(table)

    def print_fleet(self) -> None:
        window, count = self.long_window(), self.args.copies
        with tempfile.TemporaryDirectory(dir=self.shop.cache.root) as name:
            copies = [Path(f"{number}.raw") for number in range(count)]
            for copy in copies:
                (name / copy).hardlink_to(window)
            cost = self.convert(copies, Path(name))
            size = megabytes(Path(name, "profile"))
        table = [
            ["PostgreSQL under load", ""],
            [f"A raw window of {self.args.long_window} s", megabytes(window)],
            [f"Converting {count:,} copies of that window: CPU time", f"{cost.seconds:.1f} s"],
            ["… peak memory", f"{cost.megabytes:,.0f} MiB"],
            ["… the profile", size],
        ]
        print_table(table)


PARTS: dict[str, Callable[[Study], object]] = {
    "asleep": Study.print_asleep,
    "record": Study.print_profiles,
    "build-whole": lambda study: study.build(WHOLE),
    "build-windows": lambda study: study.build(WINDOWS),
    "speed": Study.print_speed,
    "fleet": Study.print_fleet,
}


def main() -> None:
    parser = new_parser(__doc__, [])
    add_study_options(parser, PARTS)
    add = parser.add_argument
    add("--window", type=positive, default=30, metavar="SECONDS", help="on the training (30)")
    add("--share", type=positive_real, default=1, help="of the training to record (1)")
    add("--time-limit", type=positive, default=30, metavar="SECONDS", help="for each timing (30)")
    add("--long-window", type=positive, default=30, metavar="SECONDS", help="for the fleet (30)")
    add("--copies", type=positive, default=1000, help="of that window, to convert (1000)")
    args = parser.parse_args()
    study = Study(args, *workshops(args, [POSTGRES]))
    for part in args.parts:
        PARTS[part](study)


if __name__ == "__main__":
    run_script(main)
