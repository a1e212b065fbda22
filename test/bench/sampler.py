"""Measure `afdo record` and `afdo convert`: overhead, accuracy, resulting builds, and speed."""

import argparse
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from compilers import FULL_CONTEXTS, builtin_flags, plugin_flags
from measure import Command, cpu_seconds, interleaved, output_of, print_table
from programs import PROGRAMS, TIMED_ROUNDS, Program, build, prepare


def wall_seconds(command: Command, folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def lasting(program: Program, binary: Path, seconds: float) -> list[str]:
    """Return a command that runs about that long."""
    short: Command = [binary, *program.arguments(TIMED_ROUNDS)]
    once = min(wall_seconds(short, binary.parent) for _ in range(3))
    return [str(binary), *program.arguments(round(TIMED_ROUNDS * seconds / once))]


def similarity(a: str, b: str, folder: Path) -> str:
    report = output_of(["llvm-profdata", "overlap", "--sample", a, b], folder)
    found = re.search(r"similarity: ([\d.]+)%", report)
    assert found, report
    return f"{float(found[1]):.1f}%"


def flatten(profile: str, folder: Path) -> str:
    flat = ["--convert-sample-profile-layout=flat", "--extbinary", "-o", f"flat-{profile}"]
    output_of(["llvm-profdata", "merge", "--sample", *flat, profile], folder)
    return f"flat-{profile}"


def overhead(afdo: Path, command: list[str], folder: Path, runs: int) -> str:
    """Return how much longer a recorded run takes, as the mean and the range of several.

    A shared machine's speed drifts by more than the overhead. So a run alone and a recorded one
    share a core at the same time, and their CPU times are compared. The time that afdo takes before
    the program starts and after it ends is added.
    """
    timed = [sys.executable, "-B", str(Path(__file__).with_name("measure.py")), *command]
    recording = [str(afdo), "record", "-o", "timed.afdo", "--binary", command[0], "--", *timed]
    added = []
    for _ in range(runs):
        with subprocess.Popen(timed, cwd=folder, stdout=subprocess.PIPE, text=True) as other:
            start = time.perf_counter()
            cpu, wall = map(float, output_of(recording, folder).split())
            around = time.perf_counter() - start - wall
            alone = float(other.communicate()[0].split()[0])
        added.append((cpu + around) / alone - 1)
    return f"{statistics.mean(added):.1%} ({min(added):.1%} to {max(added):.1%})"


def measure(program: Program, args: argparse.Namespace) -> dict[str, str]:
    folder = prepare(program, args.build / "bench/sampler")
    arguments = program.arguments(TIMED_ROUNDS)
    afdo, plugin = args.build / "afdo", plugin_flags(args.build / "afdo.so")
    binary = build(program, folder / "probed", plugin)
    record: list[str | Path] = [afdo, "record", "-o"]
    wall_seconds([*record, "exact.afdo", "--exact", "--", binary, *arguments], folder)
    ten_seconds = lasting(program, binary, 10)
    wall_seconds([*record, "ours.afdo", "--perf-data", "ours.data", "--", *ten_seconds], folder)

    convert: Command = [afdo, "convert", "--binary", binary, "-o", "converted.afdo", "ours.data"]
    profgen: Command = ["llvm-profgen", f"--binary={binary}", "--perfdata=ours.data"]
    ours = min(cpu_seconds(convert, folder) for _ in range(3))
    theirs = cpu_seconds([*profgen, *FULL_CONTEXTS, "--output=llvm.afdo"], folder)
    flat_similarity = similarity(
        flatten("converted.afdo", folder), flatten("llvm.afdo", folder), folder
    )

    builds = {
        "ours": build(program, folder / "from-ours", plugin, folder / "ours.afdo"),
        "exact": build(program, folder / "from-exact", plugin, folder / "exact.afdo"),
        "stock": build(program, folder / "stock", builtin_flags(folder / "ours.afdo")),
    }
    commands = {name: [str(path), *arguments] for name, path in builds.items()}
    seconds = interleaved({**commands, "control": commands["exact"]}, folder, 60)
    added = overhead(afdo, lasting(program, binary, args.seconds), folder, args.runs)
    return {
        f"Added time, in a run of {args.seconds:g} s": added,
        "Similarity of a 10 s run to `--exact`": similarity("ours.afdo", "exact.afdo", folder),
        "Speed of the build, against that from `--exact` (A/A)": (
            f"{seconds['exact'] / seconds['ours']:.1%} "
            f"({seconds['exact'] / seconds['control']:.1%})"
        ),
        "The same, built by stock clang": f"{seconds['exact'] / seconds['stock']:.1%}",
        "Similarity to `llvm-profgen`": similarity("converted.afdo", "llvm.afdo", folder),
        "The same, with each function's contexts added up": flat_similarity,
        "CPU time of `afdo convert`, and of `llvm-profgen`": f"{ours:.2f} s, {theirs:.1f} s",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder with afdo")
    parser.add_argument("--program", choices=[each.name for each in PROGRAMS], action="append")
    parser.add_argument("--runs", type=int, default=4, help="for the overhead")
    parser.add_argument("--seconds", type=float, default=10, help="of each of those runs")
    args = parser.parse_args()
    args.build = args.build.resolve()
    programs = [each for each in PROGRAMS if not args.program or each.name in args.program]
    results = [measure(program, args) for program in programs]
    rows = [[figure, *(result[figure] for result in results)] for figure in results[0]]
    print_table([["", *(program.name for program in programs)], *rows])


if __name__ == "__main__":
    main()
