"""Building, recording and counting the instructions of the programs of programs.py."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from edits import QUIET
from measure import Command, output_of, text_bytes
from programs import WORKLOADS, Program

FIXED_CLOCK = WORKLOADS / "fixed_clock.c"

# For a recording of some seconds, and for a simulated run.
RECORDED_ROUNDS = 200
COUNTED_ROUNDS = 1


@dataclass(frozen=True)
class Count:
    instructions: int
    text: int
    output: str


def build_in(
    program: Program, binary: Path, flags: Sequence[str], settings: Mapping[str, str]
) -> Path:
    clock = [str(FIXED_CLOCK)] if program.name == "duktape" else []
    command = [*program.build, *clock, "-O2", "-fuse-ld=lld", *QUIET, *flags, "-o", binary.name]
    subprocess.run(command, cwd=binary.parent, env={**os.environ, **settings}, check=True)
    return binary


def record(afdo: Path, program: Program, binary: Path) -> Path:
    profile = binary.with_suffix(".afdo")
    arguments = program.arguments(RECORDED_ROUNDS)
    command: Command = [afdo, "record", "-o", profile, "--", binary, *arguments]
    subprocess.run(command, cwd=binary.parent, check=True, capture_output=True)
    return profile


def count(program: Program, binary: Path) -> Count:
    stripped = binary.with_suffix(".stripped")  # Valgrind cannot read all of DWARF 5
    output_of(["llvm-strip", binary, "-o", stripped], Path())
    simulator = [
        "valgrind",
        "--tool=cachegrind",
        "--cache-sim=no",
        "--cachegrind-out-file=/dev/null",
    ]
    command = [*simulator, str(stripped), *program.arguments(COUNTED_ROUNDS)]
    run = subprocess.run(command, cwd=binary.parent, check=True, capture_output=True, text=True)
    found = re.search(r"I +refs: +([\d,]+)", run.stderr)
    if not found:
        sys.exit(f"{binary}: Valgrind gave no count")
    return Count(int(found[1].replace(",", "")), text_bytes(binary), run.stdout)


def check_outputs(program: Program, counts: Sequence[Count]) -> None:
    if len({each.output for each in counts}) != 1:
        sys.exit(f"{program.name}: the builds print different results")
