"""Build Duktape, record it, rebuild it from that profile, and print the speed-up."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness.program import DEMO
from programs.small import DUKTAPE_SOURCES

SOURCES = "-O2 -w duktape.c main.c -lm"

# The commands of docs/guide/getting-started.md. Those of a step run side by side.
STEPS = [
    [f"clang {SOURCES} -o duk-plain", f'eval "clang $(afdo flags clang) {SOURCES} -o duk"'],
    ["afdo record -o duk.afdo -- ./duk shop.js 1 400"],
    [f'eval "clang $(afdo flags --profile duk.afdo clang) {SOURCES} -o duk-fast"'],
    ["afdo compare --same-output './duk-plain shop.js 2 30' './duk-fast shop.js 2 30'"],
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder with afdo")
    build = parser.parse_args().build.resolve()
    folder = build / "demo"
    folder.mkdir(exist_ok=True)
    for file in [*DUKTAPE_SOURCES, DEMO / "shop.js"]:
        shutil.copy(file, folder)
    os.environ["PATH"] = f"{build}:{os.environ['PATH']}"
    print("Each of the three builds takes about 20 seconds.")
    for step in STEPS:
        print(*(f"$ {command}" for command in step), sep="\n", flush=True)
        started = [subprocess.Popen(command, shell=True, cwd=folder) for command in step]
        if any([process.wait() for process in started]):
            sys.exit("That failed.")


if __name__ == "__main__":
    main()
