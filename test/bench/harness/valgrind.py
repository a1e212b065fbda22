"""Counts from Valgrind's simulated processor, which repeat however busy the machine is."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from harness.debian import installed_versions
from harness.program import Work
from harness.runner import Failure, Step
from harness.stage import staged
from harness.workshop import Workshop

# Fixed, so that counts do not depend on the host.
MODEL = "--cache-sim=yes --I1=32768,8,64 --D1=32768,8,64 --LL=524288,8,64"
OPTIONS = f"--tool=callgrind {MODEL} --collect-jumps=yes --dump-instr=yes"

# Of the work, as Valgrind is about 50 times slower.
SHARE = 1 / 8

Counts = dict[str, int]


def _taken_branches(text: str) -> int:
    """A conditional jump has two numbers, of its runs and of those that took it."""
    conditional = re.findall(r"^jcnd=(\d+)/(\d+)", text, re.M)
    jumps, calls = (re.findall(rf"^{kind}=(\d+)", text, re.M) for kind in ("jump", "calls"))
    taken = sum(min(map(int, pair)) for pair in conditional) + sum(map(int, jumps))
    return taken + 2 * sum(map(int, calls))


def _counts(text: str) -> Counts:
    names, values = (
        re.findall(rf"^{start}: (.*)", text, re.M)[0].split() for start in ("events", "summary")
    )
    totals = dict(zip(names, map(int, values)))
    taken = _taken_branches(text)
    return {"instructions": totals["Ir"], "i1_misses": totals["I1mr"], "taken": taken}


def _simulate(shop: Workshop, work: Work, label: str, binary: Path) -> tuple[Counts, str]:
    """Return the sums over the program's processes, and a hash of its output."""

    def make(folder: Path) -> None:
        with staged(shop, [binary]) as stage:
            # Valgrind 3.19 cannot read DWARF 5.
            shop.runner.run(Step(["llvm-strip", "--strip-debug", stage.folder / "builds/1"]))
            simulator = f"valgrind {OPTIONS} --callgrind-out-file={stage.folder}/counts.%p"
            command = work.command.replace(stage.binary, f"{simulator} {stage.binary}")
            lane = stage.run(replace(work, command=command))
            parts = [_counts(file.read_text()) for file in stage.folder.glob("counts.*")]
            output = hashlib.sha256((lane / "output").read_bytes()).hexdigest()
        sums = {name: sum(part[name] for part in parts) for name in parts[0]}
        (folder / "counts.json").write_text(json.dumps([sums, output]))

    key = [binary, shop.work_key(work), OPTIONS, installed_versions(["valgrind"])]
    folder = shop.cache.entry("valgrind", key, make, label)
    counts, output = json.loads((folder / "counts.json").read_text())
    return counts, output


def simulate(shop: Workshop, work: Work, builds: Mapping[str, Path]) -> dict[str, Counts]:
    """Count each build's instructions, instruction-cache misses and taken branches."""
    found = shop.runner.map(lambda n: _simulate(shop, work.scaled(SHARE), n, builds[n]), builds)
    if len({output for _, output in found}) > 1:
        raise Failure(f"{shop.program.name}: the builds print different results for {work.name}")
    return {name: counts for name, (counts, _) in zip(builds, found)}
