"""Build Duktape, record it, rebuild it from that profile, and print the speed-up."""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

from measure import interleaved, output_of
from programs import DEMO, DUKTAPE


def start(command: list[str], folder: Path) -> "subprocess.Popen[bytes]":
    print("$", shlex.join(command), flush=True)
    return subprocess.Popen(command, cwd=folder)


def run(folder: Path, *commands: list[str]) -> None:
    """Run the commands side by side."""
    if any([process.wait() for process in [start(command, folder) for command in commands]]):
        sys.exit("That failed.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder with afdo.so")
    build = parser.parse_args().build.resolve()
    folder = build / "demo"
    folder.mkdir(exist_ok=True)
    script = str(DEMO / "shop.js")
    clang = ["clang", "-O2", "-w", str(DUKTAPE / "duktape.c"), str(DEMO / "main.c"), "-lm"]
    probed = [*clang, "-gline-tables-only", f"-fpass-plugin={build / 'afdo.so'}"]

    print("Building without and with probes. Each build takes about 20 seconds.")
    run(folder, [*clang, "-o", "plain"], [*probed, "-o", "probed"])
    record = [str(build / "afdo"), "record", "-o", "p.afdo", "--"]
    run(folder, [*record, "./probed", script, "1", "400"])
    run(folder, [*probed, "-mllvm", "-afdo-profile=p.afdo", "-o", "optimised"])

    print("Timing both on other input.")
    commands = {name: [f"./{name}", script, "2", "30"] for name in ("plain", "optimised")}
    if len({output_of(command, folder) for command in commands.values()}) != 1:
        sys.exit("The two builds print different results.")
    seconds = interleaved(commands, folder, 20)
    print(f"-O2: {seconds['plain']:.3f} s   with afdo: {seconds['optimised']:.3f} s")
    print(f"Speed-up: {seconds['plain'] / seconds['optimised']:.2f}x")


if __name__ == "__main__":
    main()
