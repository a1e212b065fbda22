"""Compare what large profiles cost afdo and LLVM: in a compile, and in the tools."""

import argparse
import hashlib
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.command_line import print_table
from harness.runner import Command, output_of

GENERATOR: Command = [sys.executable, Path(__file__).resolve().with_name("synthetic.py")]
CONTEXTS_PER_FUNCTION = 6
FLEET = 1000
FLEET_SEEDS = 10
UNMENTIONED = "static int square(int x) { return x * x; }\nint f(int x) { return square(x); }\n"


@dataclass(frozen=True)
class Cost:
    seconds: float  # of CPU, on all cores
    megabytes: float

    def __sub__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds - other.seconds, self.megabytes - other.megabytes)

    def __str__(self) -> str:
        time = f"{self.seconds:.2f} s" if self.seconds >= 0.1 else f"{self.seconds * 1000:.0f} ms"
        return f"{time}, {self.megabytes:.0f} MB"

    def ratio(self, other: "Cost", form: str) -> str:
        time, memory = self.seconds / other.seconds, self.megabytes / other.megabytes
        return f"{form.format(time)}, {form.format(memory)}"


def cost_of(command: Command, folder: Path) -> Cost:
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def medians(commands: Mapping[str, Command], folder: Path, runs: int) -> dict[str, Cost]:
    """Run the commands in turn."""
    rounds = [{name: cost_of(c, folder) for name, c in commands.items()} for _ in range(runs)]
    return {
        name: Cost(
            statistics.median(costs[name].seconds for costs in rounds),
            statistics.median(costs[name].megabytes for costs in rounds),
        )
        for name in commands
    }


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.afdo: Path = args.build / "afdo"
        self.plugin: Path = args.build / "afdo.so"
        self.functions: int = args.functions
        self.work: Path = args.work
        self.runs: int = args.runs

    def text(self, functions: int, seed: int) -> str:
        """Return a generated profile, which is kept for the next run."""
        name = f"synthetic-{functions}-{seed}.txt"
        if not (self.work / name).exists():
            options = [f"--contexts={functions * CONTEXTS_PER_FUNCTION}", f"--seed={seed}"]
            with open(self.work / "unfinished.txt", "wb") as text:
                command = [*GENERATOR, "profile", str(functions), *options]
                subprocess.run(command, stdout=text, check=True)
            (self.work / "unfinished.txt").rename(self.work / name)
        return name

    def binary(self, functions: int, seed: int) -> str:
        name = f"{functions}-{seed}.afdo"
        output_of([self.afdo, "merge", self.text(functions, seed), "-o", name], self.work)
        return name

    def source(self, functions: int) -> str:
        name = f"{functions}.c"
        (self.work / name).write_text(output_of([*GENERATOR, "source", str(functions)], Path()))
        return name

    def added_to_compile(self, source: str, profile: str, tool: str, runs: int) -> Cost:
        plain = ["clang", "-O2", "-gline-tables-only", "-c", source, "-o", "out.o"]
        if tool == "afdo":
            plain.append(f"-fpass-plugin={self.plugin}")
            use = ["-mllvm", f"-afdo-profile={profile}"]
        else:
            plain.append("-fpseudo-probe-for-profiling")
            use = [f"-fprofile-sample-use={profile}"]
        costs = medians({"plain": plain, "with": plain + use}, self.work, runs)
        return costs["with"] - costs["plain"]

    def our_tools(self, functions: int) -> dict[str, Command]:
        pair = [self.binary(functions, seed) for seed in (1, 2)]
        return {
            "text to extbinary": [self.afdo, "merge", self.text(functions, 1), "-o", "one.afdo"],
            "merge two": [self.afdo, "merge", *pair, "-o", "two.afdo"],
            "overlap": [self.afdo, "overlap", *pair],
        }

    def llvm_reads(self, profile: str) -> bytes:
        command = ["llvm-profdata", "merge", "--sample", "--text", profile, "-o", "read.txt"]
        output_of(command, self.work)
        with open(self.work / "read.txt", "rb") as text:
            return hashlib.file_digest(text, "sha256").digest()

    def check_results(self, ours: Command, theirs: Command) -> None:
        for name in ("one", "two"):
            if self.llvm_reads(f"{name}.afdo") != self.llvm_reads(f"{name}.llvm"):
                sys.exit(f"{name}.afdo and {name}.llvm differ")
        expected = re.search(r"similarity: ([\d.]+%)", output_of(theirs, self.work))
        if not expected or expected[1] not in output_of(ours, self.work):
            sys.exit("the overlaps differ")

    def against_llvm(self) -> None:
        ours = self.our_tools(self.functions)
        pair = [f"{self.functions}-{seed}.afdo" for seed in (1, 2)]
        merge = ["llvm-profdata", "merge", "--sample", "--extbinary"]
        theirs: dict[str, Command] = {
            "text to extbinary": [*merge, self.text(self.functions, 1), "-o", "one.llvm"],
            "merge two": [*merge, *pair, "-o", "two.llvm"],
            "overlap": ["llvm-profdata", "overlap", "--sample", *pair],
        }
        results = {
            work: medians({"afdo": ours[work], "llvm": theirs[work]}, self.work, self.runs)
            for work in ours
        }
        (self.work / "other.c").write_text(UNMENTIONED)
        for what, source in (("20 functions", self.source(self.functions)), ("none", "other.c")):
            for writer, profile in (("LLVM", "one.llvm"), ("afdo", "one.afdo")):
                results[f"added to a compile with {what} in {writer}'s file"] = {
                    tool: self.added_to_compile(source, profile, tool, runs * self.runs)
                    for tool, runs in (("afdo", 7), ("llvm", 1))
                }
        self.check_results(ours["overlap"], theirs["overlap"])
        rows = [
            [work, str(cost["llvm"]), str(cost["afdo"]), cost["afdo"].ratio(cost["llvm"], "{:.1%}")]
            for work, cost in results.items()
        ]
        print_table([["Work", "LLVM", "afdo", "Time and memory, of LLVM's"], *rows])

    def tenfold(self) -> None:
        sizes = (self.functions, 10 * self.functions)
        small, large = (self.our_tools(size) for size in sizes)
        results = {
            work: list(
                medians({"1": small[work], "10": large[work]}, self.work, self.runs).values()
            )
            for work in small
        }
        (self.work / "other.c").write_text(UNMENTIONED)
        for what in ("20 functions", "none"):
            results[f"added to a compile with {what}"] = [
                self.added_to_compile(
                    "other.c" if what == "none" else self.source(size),
                    f"{size}-1.afdo",
                    "afdo",
                    5 * self.runs,
                )
                for size in sizes
            ]
        rows = [
            [work, str(one), str(ten), ten.ratio(one, "{:.1f}×") if one.seconds > 0.02 else ""]
            for work, (one, ten) in results.items()
        ]
        fewer, more = (f"{size * CONTEXTS_PER_FUNCTION:,}" for size in sizes)
        print_table([["Work", f"{fewer} contexts", more, "Growth"], *rows])

    def fleet(self) -> None:
        """Both sums have the same contexts, so memory should not tell them apart."""
        runs = [self.binary(self.functions // 10, seed) for seed in range(FLEET_SEEDS)]
        commands: dict[str, Command] = {
            str(count): [self.afdo, "merge", "-o", "fleet.afdo", *(runs * (count // len(runs)))]
            for count in (FLEET_SEEDS, FLEET)
        }
        costs = medians(commands, self.work, 1)
        print_table([["Profiles", "Merge"], *([count, str(cost)] for count, cost in costs.items())])


def main() -> None:
    parts = ["against-llvm", "tenfold", "fleet"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder with afdo.so")
    parser.add_argument("--functions", type=int, default=50_000, help="of the made-up program")
    parser.add_argument("--work", type=Path, help="takes 9 GB (default: bench/scale in the build)")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=parts, action="append")
    args = parser.parse_args()
    args.build = args.build.resolve()
    args.work = args.work or args.build / "bench/scale"
    args.work.mkdir(parents=True, exist_ok=True)
    for part in args.only or parts:
        getattr(Bench(args), part.replace("-", "_"))()
        sys.stdout.flush()


if __name__ == "__main__":
    main()
