"""The programs that loader.py and sampler.py have reference profiles for, and their builds."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from compilers import NAMED_LINES

DUKTAPE = Path("/usr/share/duktape")
DEMO = Path(__file__).resolve().parent.parent / "demo"

# A static function's unique name holds a hash of its source's path, so sources are copied to a
# scratch folder and compiled under the names that the profiles were made with.
COMMON = ["-O2", *NAMED_LINES, "-fuse-ld=lld", "-w"]


@dataclass(frozen=True)
class Program:
    name: str
    packaged: Sequence[Path]
    build: Sequence[str]
    arguments: Sequence[str]


PROGRAMS = [
    Program(
        "duktape",
        [DUKTAPE / "duktape.c", DUKTAPE / "duktape.h", DUKTAPE / "duk_config.h"],
        ["clang", "duktape.c", "duk_main.c", "-lm"],
        ["workload.js", "8"],
    ),
    Program("json", [], ["clang++", "-std=c++17", "json_main.cpp"], ["20"]),
]


def prepare(program: Program, real: Path, work: Path) -> Path:
    """Gather the program's sources and inputs in a folder, and return that."""
    folder = work / program.name
    folder.mkdir(parents=True, exist_ok=True)
    for source in [*program.packaged, *(real / program.name).iterdir()]:
        if source.suffix != ".afdo":
            shutil.copyfile(source, folder / source.name)
    return folder


def build(
    program: Program, binary: Path, flags: Sequence[str], profile: Path | None = None
) -> Path:
    """Build in the binary's folder. `profile` is for the plugin."""
    environment = {**os.environ, "AFDO_PROFILE": str(profile or "")}
    command = [*program.build, *COMMON, *flags, "-o", binary.name]
    subprocess.run(command, cwd=binary.parent, env=environment, check=True)
    return binary
