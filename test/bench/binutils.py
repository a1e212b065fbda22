"""Finds out how to compile GNU as and objdump without their makefiles.

One unoptimised run of configure and make generates the sources and shows each file's flags. The
debug information of its programs shows which files they link. The suite's builds then compile only
those, and spend no time in configure or libtool.
"""

import json
import re
from pathlib import Path

from cache import Cache
from compilers import CLANG, Unit
from measure import output_of
from runner import Runner, Step

PACKAGED = Path("/usr/src/binutils")
PACKAGES = ["binutils-source", "flex", "bison", "make", "xz-utils", "zlib1g-dev"]
DISABLED = ["nls", "werror", "shared", "plugins", "libctf", "gold", "ld", "gprof", "gprofng"]
OPTIONS = [
    *(f"--disable-{feature}" for feature in DISABLED),
    *(f"--without-{library}" for library in ["zstd", "debuginfod", "msgpack"]),
    "--with-system-zlib",
    "--disable-dependency-tracking",
]


def configured(cache: Cache, runner: Runner) -> Path:
    """Return a tree that is configured and built in place, so that its paths are relative."""
    tarball = max(PACKAGED.glob("binutils-*.tar.xz"))

    def make(tree: Path) -> None:
        runner.run(Step(["tar", "-xf", tarball, "--strip-components=1"], tree))
        tools = ["CC=clang", "CXX=clang++", "CFLAGS=-O0 -w", "MAKEINFO=true"]
        runner.run(Step(["./configure", *OPTIONS, *tools], tree))
        gnu_make = ["make", f"-j{runner.jobs}", "MAKEINFO=true"]
        runner.run(Step([*gnu_make, "configure-gas", "configure-binutils"], tree))
        logged = f"CFLAGS=-O0 -w -g -gen-cdb-fragment-path {tree / 'commands'}"
        runner.run(Step([*gnu_make, logged, "all-gas", "all-binutils"], tree))

    return cache.entry("configured", [tarball, OPTIONS, CLANG.version()], make)


def units(tree: Path, program: str) -> list[Unit]:
    """Return the files of a program, which is named by its path in the tree."""
    flags = {}
    for fragment in (tree / "commands").iterdir():
        entry = json.loads(fragment.read_text().rstrip().removesuffix(","))
        flags[entry["directory"], Path(entry["file"])] = _preprocessor_flags(entry["arguments"])
    dump = output_of(["llvm-dwarfdump", "--debug-info", "--recurse-depth=0", program], tree)
    linked = re.findall(r'DW_AT_name\s+\("(.*?)"\).*?DW_AT_comp_dir\s+\("(.*?)"\)', dump, re.S)
    return [Unit(Path(folder), name, flags[folder, Path(name)]) for name, folder in linked]


def _preprocessor_flags(arguments: list[str]) -> list[str]:
    """Clang logs `-Dx` as two arguments."""
    return [flag + value for flag, value in zip(arguments, arguments[1:]) if flag in ("-D", "-I")]
