"""Compare the plugin with LLVM's built-in loader, on the same real programs and profiles."""

import argparse
import itertools
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compilers import FULL_CONTEXTS, builtin_flags, line_flags, plugin_flags
from measure import Command, interleaved, output_of, print_table, text_bytes
from programs import PROGRAMS, TIMED_ROUNDS, Program, build, prepare

# Each kind, and how llvm-profgen makes it.
PROFILES: dict[str, list[str]] = {
    "contexts": FULL_CONTEXTS,
    "preinlined": [],
    "lines": ["--ignore-stack-samples"],
}
RECORDED_ROUNDS = 200
LTO: dict[str, list[str]] = {"no": [], "thin": ["-flto=thin"]}


def write_profiles(program: Program, args: argparse.Namespace) -> None:
    """LLVM's probes and converter make them, so that they do not favour the plugin."""
    folder = prepare(program, args.work)
    recorded = set()
    for kind in args.profile:
        marks = "debug-info" if kind == "lines" else "pseudo-probe"
        binary, samples = folder / marks, f"{marks}.data"
        if marks not in recorded:
            recorded.add(marks)
            build(program, binary, [f"-f{marks}-for-profiling"])
            record: Command = [args.build / "afdo", "record", "--sampler", "software"]
            files: Command = ["-o", os.devnull, "--binary", binary, "--perf-data", samples]
            output_of([*record, *files, "--", binary, *program.arguments(RECORDED_ROUNDS)], folder)
        paths = [f"--binary={binary}", f"--perfdata={samples}", f"--output={kind}.afdo"]
        output_of(["llvm-profgen", *paths, *PROFILES[kind]], folder)


def build_all(program: Program, lto: str, args: argparse.Namespace) -> dict[str, Path]:
    folder = args.work / program.name
    plans: dict[str, tuple[list[str], Path | None]] = {"o2": ([], None)}
    for kind in args.profile:
        profile = folder / f"{kind}.afdo"
        plans[f"llvm-{kind}"] = ((line_flags if kind == "lines" else builtin_flags)(profile), None)
        plans[f"afdo-{kind}"] = (plugin_flags(args.build / "afdo.so"), profile)
    with ThreadPoolExecutor(2) as pool:
        jobs = {
            name: pool.submit(build, program, folder / f"{name}-{lto}", LTO[lto] + flags, profile)
            for name, (flags, profile) in plans.items()
        }
    return {name: job.result() for name, job in jobs.items()}


def compare(program: Program, lto: str, binaries: dict[str, Path], runs: int) -> list[list[str]]:
    folder = binaries["o2"].parent
    arguments = program.arguments(TIMED_ROUNDS)
    commands = {name: [str(binary), *arguments] for name, binary in binaries.items()}
    if len({output_of(command, folder) for command in commands.values()}) != 1:
        sys.exit(f"{program.name}: the builds print different results")
    commands["control"] = commands["o2"]
    seconds = interleaved(commands, folder, runs)
    size = {name: text_bytes(binary) for name, binary in binaries.items()}
    return [
        [
            program.name,
            kind,
            lto,
            f"{seconds['o2'] / seconds[f'llvm-{kind}']:.3f}",
            f"{seconds['o2'] / seconds[f'afdo-{kind}']:.3f}",
            f"{seconds[f'llvm-{kind}'] / seconds[f'afdo-{kind}']:.1%}",
            f"{size[f'afdo-{kind}'] / size[f'llvm-{kind}']:.1%}",
            f"{seconds['o2'] / seconds['control']:.1%}",
        ]
        for kind in PROFILES
        if f"afdo-{kind}" in binaries
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder with afdo.so")
    parser.add_argument("--program", choices=[each.name for each in PROGRAMS], action="append")
    parser.add_argument("--lto", choices=list(LTO), action="append")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--profile", choices=list(PROFILES), action="append")
    args = parser.parse_args()
    args.profile = args.profile or PROFILES
    args.build = args.build.resolve()
    args.work = args.build / "bench/loader"

    programs = [each for each in PROGRAMS if not args.program or each.name in args.program]
    for program in programs:
        write_profiles(program, args)
    cases = list(itertools.product(programs, args.lto or LTO))
    built = [build_all(program, lto, args) for program, lto in cases]
    rows = [
        ["Program", "Profile", "LTO", "LLVM", "afdo", "Speed, of LLVM's", "Size, of LLVM's", "A/A"]
    ]
    for (program, lto), binaries in zip(cases, built):
        rows += compare(program, lto, binaries, args.runs)
    print_table(rows)


if __name__ == "__main__":
    main()
