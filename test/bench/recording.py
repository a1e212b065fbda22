"""Measure what `afdo record` costs a program, how far it is biased, and how long it pauses it."""

import argparse
import math
import re
from collections.abc import Sequence
from dataclasses import replace

from harness.columns import Columns
from harness.command_line import (
    add_study_options,
    new_parser,
    positive,
    positive_real,
    print_table,
    workshops,
)
from harness.profiles import entries_of, megabytes, summary_of
from harness.program import Program, Work
from harness.runner import Step, run_script
from harness.stage import Stage, recorder, staged
from harness.timing import CONTROL, time_recording
from harness.workshop import Workshop
from programs import PROGRAMS
from programs.sampler import BIAS, PAUSES
from programs.sqlite import SQLITE

# Roughly, on the machine of docs/performance.md. The table has the true time.
TRAINING_SECONDS = {"postgres": 20, "cpython": 6, "redis": 6, "sqlite": 7}

BIAS_KINDS = """system-calls sleeps cache-misses mispredictions arithmetic short-threads
tiny-threads short-processes clock""".split()


def recorder_options(args: argparse.Namespace) -> list[str]:
    return [f"--overhead={args.overhead}"] if args.overhead else []


def training_of(program: Program, seconds: float) -> Work:
    factor = seconds / TRAINING_SECONDS[program.name]
    if program is not SQLITE:
        return program.training.scaled(factor)
    # Its amount is the size of the database, and the time grows faster than that.
    runs = max(round(factor), 1)
    work = program.training.scaled(factor / runs)
    return replace(work, command=" && ".join([work.command] * runs))


def cost_row(shop: Workshop, args: argparse.Namespace) -> list[str]:
    work, binary = training_of(shop.program, args.seconds), Columns(shop).to_record().binary
    cost = time_recording(shop, work, binary, args.rounds, recorder_options(args))
    timing, summary = cost.timing, summary_of(shop, cost.profile)
    estimate = re.search(r"added about ([\d.]+%)", cost.messages)
    return [
        shop.program.name,
        f"{timing.seconds:.1f} s",
        timing.speeds["recorded"].as_cost() if timing.is_sound else "no result",
        timing.speeds[CONTROL].as_cost(),
        estimate[1] if estimate else "none",
        f"{summary['quality']['branches'] / timing.seconds:,.0f}",
        f"{summary['functions']:,}",
        megabytes(cost.profile),
        f"{cost.megabytes:.0f} MiB",
    ]


def print_cost(args: argparse.Namespace) -> None:
    shops = workshops(args, [PROGRAMS[name] for name in args.programs or TRAINING_SECONDS])
    heading = ["Program", "CPU time", "Added by recording", "Control", "afdo's estimate"]
    heading += ["Branches for each CPU second", "Functions", "Profile", "Recorder's memory"]
    print_table([heading, *shops[0].runner.map(lambda shop: cost_row(shop, args), shops)])


def bias_rounds(stage: Stage, kind: str, seconds: float) -> int:
    """Goes by the difference of two runs, as some kinds take a while to start."""

    def time_of(rounds: int) -> float:
        return stage.shop.runner.run(Step([stage.folder / "builds/1", kind, str(rounds)])).seconds

    start, rounds = time_of(0), 8
    while (taken := time_of(rounds) - start) < min(seconds, 0.15):
        rounds *= 2
    return math.ceil(rounds * seconds / taken)


def bias_row(stage: Stage, kind: str, args: argparse.Namespace) -> list[str]:
    work = Work(kind, f"exec bin/bias {kind} {{n}}", bias_rounds(stage, kind, args.short_seconds))
    profile = stage.run(work, recorder(BIAS, *recorder_options(args))) / "profile"
    plain, other = (entries_of(stage.shop, profile, name) for name in ("plain", "other"))
    return [kind, f"{other:,}", f"{plain:,}", f"{other / plain:.2f}" if plain else "none"]


def print_bias(args: argparse.Namespace) -> None:
    [shop] = workshops(args, [BIAS])
    with staged(shop, [Columns(shop).to_record().binary]) as stage:
        rows = [bias_row(stage, kind, args) for kind in BIAS_KINDS]
    print_table([["Kind of work", "Entries amid it", "Entries in plain code", "Ratio"], *rows])


def percentile(times: Sequence[int], share: float) -> int:
    return sorted(times)[math.ceil(share * len(times)) - 1]


def delays(stage: Stage, prefix: Sequence[str], seconds: float) -> dict[str, int]:
    def run(kind: str) -> list[int]:
        work = Work(kind, f"exec bin/pauses {kind} {{n}}", math.ceil(seconds * 1000))
        return [int(line) for line in (stage.run(work, prefix) / "output").read_text().split()]

    requests, found = run("requests"), {}
    for span, times in [("from the start", requests), ("warm", requests[len(requests) // 2 :])]:
        for name, share in [("p50", 0.5), ("p99.9", 0.999), ("maximum", 1)]:
            found[f"A request, {span}: {name}"] = percentile(times, share)
    for kind, place in [("timer-code", "ordinary code"), ("timer-memset", "large memsets")]:
        [found[f"Longest wait of a timer's signal, in {place}"]] = run(kind)
    return found


def print_pauses(args: argparse.Namespace) -> None:
    [shop] = workshops(args, [PAUSES])
    prefixes: list[list[str]] = [[], recorder(PAUSES, *recorder_options(args))]
    with staged(shop, [Columns(shop).to_record().binary]) as stage:
        runs = [delays(stage, prefix, args.short_seconds) for prefix in prefixes]
    rows = [[name, *(f"{run[name] / 1000:,.0f} µs" for run in runs)] for name in runs[0]]
    print_table([["CPU time", "Alone", "Recorded"], *rows])


PARTS = {"cost": print_cost, "bias": print_bias, "pauses": print_pauses}


def main() -> None:
    parser = new_parser(__doc__, TRAINING_SECONDS)
    add_study_options(parser, PARTS)
    add = parser.add_argument
    add("--seconds", type=positive_real, default=30, help="of CPU, in each run for cost (30)")
    add("--rounds", type=positive, default=1, help="of those runs (1)")
    add("--short-seconds", type=positive_real, default=4, help="the same for bias and pauses (4)")
    add("--overhead", metavar="PERCENT", help="for afdo record")
    args = parser.parse_args()
    for part in args.parts:
        PARTS[part](args)


if __name__ == "__main__":
    run_script(main)
