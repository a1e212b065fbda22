"""Duktape and nlohmann/json, for the benchmarks that train and measure on the same work."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from compilers import NAMED_LINES

DUKTAPE = Path("/usr/share/duktape")
DEMO = Path(__file__).resolve().parent.parent / "demo"
WORKLOADS = Path(__file__).resolve().parent / "workloads"

# A static function's unique name holds a hash of its source's path, so sources are copied to a
# scratch folder and always compiled under the same names.
COMMON = ["-O2", *NAMED_LINES, "-fuse-ld=lld", "-w"]

TIMED_ROUNDS = 8


@dataclass(frozen=True)
class Program:
    name: str
    sources: Sequence[Path]
    build: Sequence[str]
    write_inputs: Callable[[Path], None]
    usage: str  # the arguments, with {} for the number of rounds

    def arguments(self, rounds: int) -> list[str]:
        """A round takes some 50 ms."""
        return self.usage.format(rounds).split()


def write_script(folder: Path) -> None:
    """Join the suite's training scripts, each of which evaluates to a function."""
    scripts = [DEMO / "shop.js", WORKLOADS / "duktape/routes.js", WORKLOADS / "duktape/wiki.js"]
    calls = ",\n".join(f"{script.read_text()}(seed, rounds)" for script in scripts)
    (folder / "all.js").write_text(f"(function (seed, rounds) {{ return [\n{calls}]; }})\n")


def write_documents(folder: Path) -> None:
    subprocess.run([sys.executable, WORKLOADS / "json/documents.py"], cwd=folder, check=True)


PROGRAMS = [
    Program(
        "duktape",
        [DUKTAPE / "duktape.c", DUKTAPE / "duktape.h", DUKTAPE / "duk_config.h", DEMO / "main.c"],
        ["clang", "duktape.c", "main.c", "-lm"],
        write_script,
        "all.js 1 {}",
    ),
    Program(
        "json",
        [WORKLOADS / "json/main.cpp"],
        ["clang++", "-std=c++17", "main.cpp"],
        write_documents,
        "{} invoices.json parcels.json threads.json",
    ),
]


def prepare(program: Program, work: Path) -> Path:
    """Gather the program's sources and inputs in a folder, and return that."""
    folder = work / program.name
    folder.mkdir(parents=True, exist_ok=True)
    for source in program.sources:
        shutil.copyfile(source, folder / source.name)
    program.write_inputs(folder)
    return folder


def build(
    program: Program, binary: Path, flags: Sequence[str], profile: Path | None = None
) -> Path:
    """Build in the binary's folder. `profile` is for the plugin."""
    environment = {**os.environ, "AFDO_PROFILE": str(profile or "")}
    command = [*program.build, *COMMON, *flags, "-o", binary.name]
    subprocess.run(command, cwd=binary.parent, env=environment, check=True)
    return binary
