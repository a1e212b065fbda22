"""Instruction-cache misses and taken branches, from Valgrind's simulated processor."""

import re
import shutil
from pathlib import Path

from cachegrind import MODEL, Simulation
from workshop import Build, Workshop, package_versions

OPTIONS = ["--tool=callgrind", "--cache-sim=yes", "--collect-jumps=yes", "--dump-instr=yes", *MODEL]


def _taken_branches(text: str) -> int:
    """A conditional jump has two numbers, of its runs and of those that took it."""
    conditional = re.findall(r"^jcnd=(\d+)/(\d+)", text, re.M)
    jumps, calls = (re.findall(rf"^{kind}=(\d+)", text, re.M) for kind in ("jump", "calls"))
    taken = sum(min(map(int, pair)) for pair in conditional) + sum(map(int, jumps))
    return taken + 2 * sum(map(int, calls))


def simulate(shop: Workshop, label: str, build: Build) -> Simulation:
    valgrind = shutil.which("valgrind") or "valgrind"
    arguments = shop.benchmark.counted

    def make(folder: Path) -> None:
        prefix = ["env", "-i", valgrind, *OPTIONS, f"--callgrind-out-file={folder / 'counts'}"]
        (folder / "result").write_text(shop.result_of(build, arguments, prefix))

    key = [build.stripped, shop.inputs_key([arguments]), OPTIONS, package_versions(["valgrind"])]
    folder = shop.cache.entry("callgrind", key, make, label)
    text = (folder / "counts").read_text()
    names, values = (
        re.findall(rf"^{start}: (.*)", text, re.M)[0].split() for start in ("events", "summary")
    )
    totals = dict(zip(names, map(int, values)))
    counts = {"instructions": totals["Ir"], "i1_misses": totals["I1mr"]}
    return Simulation({**counts, "taken": _taken_branches(text)}, (folder / "result").read_text())
