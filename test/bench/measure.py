"""Timing that holds up on a noisy machine.

Commands take turns on one core, so that a slow spell hits all alike. Noise only ever adds time, so
a command's figure is the mean CPU time of its fastest quarter of runs.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

Command = Sequence[str | Path]


def wait_for(process: "subprocess.Popen[bytes]") -> float:
    """Return the CPU time of a process and its children. It must succeed."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return float(usage.ru_utime + usage.ru_stime)


def cpu_seconds(command: Command, folder: Path) -> float:
    """Run a command on one core, and return its CPU time."""
    core = max(os.sched_getaffinity(0))
    process = subprocess.Popen(
        command,
        cwd=folder,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, {core}),
    )
    return wait_for(process)


def take_turns(commands: Mapping[str, Command], folder: Path, runs: int) -> dict[str, list[float]]:
    """Return each command's time in each round."""
    names = list(commands)
    times: dict[str, list[float]] = {name: [] for name in names}
    for run in range(runs):
        turn = run % len(names)
        for name in names[turn:] + names[:turn]:
            times[name].append(cpu_seconds(commands[name], folder))
    return times


def fastest_quarter(times: Sequence[float]) -> float:
    return statistics.fmean(sorted(times)[: max(len(times) // 4, 1)])


def interleaved(commands: Mapping[str, Command], folder: Path, runs: int) -> dict[str, float]:
    """Return each command's time in seconds."""
    return {name: fastest_quarter(t) for name, t in take_turns(commands, folder, runs).items()}


def output_of(command: Command, folder: Path) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def text_bytes(binary: Path) -> int:
    rows = [line.split() for line in output_of(["llvm-size", "-A", binary], Path()).splitlines()]
    return sum(int(row[1]) for row in rows if row and row[0].startswith(".text"))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print Markdown, for the docs. The first row is the heading."""
    for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]:
        print("| " + " | ".join(row) + " |")


if __name__ == "__main__":  # measure.py COMMAND...: print its CPU time and its wall time
    started = time.perf_counter()
    print(cpu_seconds(sys.argv[1:], Path()), time.perf_counter() - started)
