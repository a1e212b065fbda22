"""Record an optimised binary and rebuild it, five times over, and see whether it drifts."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compilers import plugin_flags
from counted import build_in, check_outputs, count, record
from measure import print_table
from programs import PROGRAMS, Program, prepare


def run_rounds(program: Program, lto: str, args: argparse.Namespace) -> list[str]:
    folder = prepare(program, args.work / lto)
    flags = plugin_flags(args.build / "afdo.so") + (["-flto=thin"] if lto == "thin" else [])
    binaries = [build_in(program, folder / "probed", flags, {})]
    for number in range(1 + args.rounds):
        settings = {"AFDO_PROFILE": str(record(args.build / "afdo", program, binaries[-1]))}
        binaries.append(build_in(program, folder / f"round-{number}", flags, settings))
    first, *later = counts = [count(program, binary) for binary in binaries[1:]]
    check_outputs(program, counts)
    return [
        program.name,
        lto,
        ", ".join(f"{100 * (each.instructions / first.instructions - 1):+.1f}" for each in later),
        ", ".join(f"{100 * (each.text / first.text - 1):+.1f}" for each in later),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder with afdo.so")
    parser.add_argument("--work", type=Path, help="default: bench/rounds in the build")
    parser.add_argument("--lto", choices=["thin", "no"], action="append")
    parser.add_argument("--program", choices=[each.name for each in PROGRAMS], action="append")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    args.build = args.build.resolve()
    args.work = (args.work or args.build / "bench/rounds").resolve()
    programs = [each for each in PROGRAMS if not args.program or each.name in args.program]
    cases = [(program, lto) for lto in args.lto or ["thin", "no"] for program in programs]
    with ThreadPoolExecutor(2) as pool:
        rows = list(pool.map(lambda case: run_rounds(case[0], case[1], args), cases))
    print_table([["Program", "LTO", "Instructions, % from the first", ".text, likewise"], *rows])


if __name__ == "__main__":
    main()
