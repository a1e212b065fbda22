"""Build a small program with and without its profile, and print the speed-up."""

import argparse
import subprocess
import sys
from pathlib import Path

from measure import interleaved, output_of

EXAMPLE = Path(__file__).resolve().parent.parent / "demo"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder with afdo.so")
    build = parser.parse_args().build.resolve()
    folder = build / "demo"
    folder.mkdir(exist_ok=True)

    compile_it = ["clang", "-O2", "-gline-tables-only", str(EXAMPLE / "calculator.c")]
    with_profile = [f"-fpass-plugin={build / 'afdo.so'}", "-Rpass=afdo-(inline|promote)"]
    with_profile += ["-mllvm", f"-afdo-profile={EXAMPLE / 'calculator.afdo'}"]
    subprocess.run([*compile_it, "-o", "plain"], cwd=folder, check=True)
    subprocess.run([*compile_it, *with_profile, "-o", "optimised"], cwd=folder, check=True)
    if output_of(["./plain"], folder) != output_of(["./optimised"], folder):
        sys.exit("The two builds print different results.")

    seconds = interleaved({"plain": ["./plain"], "afdo": ["./optimised"]}, folder, 20)
    print(f"-O2: {seconds['plain']:.3f} s   with afdo: {seconds['afdo']:.3f} s")
    print(f"Speed-up: {seconds['plain'] / seconds['afdo']:.2f}x")


if __name__ == "__main__":
    main()
