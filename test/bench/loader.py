"""Compare the plugin with LLVM's built-in loader, on the same real programs and profiles."""

import argparse
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compilers import builtin_flags, line_flags, plugin_flags
from measure import interleaved, output_of, print_table, text_bytes
from programs import PROGRAMS, Program, build, prepare

PROFILES = ["contexts", "preinlined", "lines"]
LTO: dict[str, list[str]] = {"no": [], "thin": ["-flto=thin"]}


def build_all(program: Program, lto: str, args: argparse.Namespace) -> dict[str, Path]:
    folder = prepare(program, args.real, args.build / "bench")
    plans: dict[str, tuple[list[str], Path | None]] = {"o2": ([], None)}
    for kind in args.profile:
        profile = args.real / program.name / f"{kind}.afdo"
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
    commands = {name: [str(binary), *program.arguments] for name, binary in binaries.items()}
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
    parser.add_argument("--real", type=Path, required=True, help="the programs and profiles")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--profile", choices=PROFILES, action="append")
    args = parser.parse_args()
    args.profile = args.profile or PROFILES
    args.build, args.real = args.build.resolve(), args.real.resolve()
    if not args.real.is_dir():
        parser.error(f"{args.real} does not exist")

    cases = list(itertools.product(PROGRAMS, LTO))
    built = [build_all(program, lto, args) for program, lto in cases]
    rows = [
        ["Program", "Profile", "LTO", "LLVM", "afdo", "Speed, of LLVM's", "Size, of LLVM's", "A/A"]
    ]
    for (program, lto), binaries in zip(cases, built):
        rows += compare(program, lto, binaries, args.runs)
    print_table(rows)


if __name__ == "__main__":
    main()
