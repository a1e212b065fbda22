"""Counts from Valgrind's simulated processor, which repeat however busy the machine is."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from workshop import Build, Workshop, package_versions

# Fixed, so that counts do not depend on the host. The last level has the size of a usual L2, as
# none of these programs would miss an L3 for its code.
MODEL = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=524288,8,64"]
OPTIONS = ["--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes", *MODEL]
EVENTS = {
    "instructions": ["Ir"],
    "i1_misses": ["I1mr"],
    "ll_misses": ["ILmr", "DLmr", "DLmw"],
    "mispredicts": ["Bcm", "Bim"],
    "indirect_branches": ["Bi"],
}


@dataclass(frozen=True)
class Simulation:
    counts: dict[str, int]
    result: str


def simulate(shop: Workshop, label: str, build: Build) -> Simulation:
    valgrind = shutil.which("valgrind") or "valgrind"
    arguments = shop.benchmark.counted

    def make(folder: Path) -> None:
        # The environment's size moves the stack, and with it the cache misses.
        prefix = ["env", "-i", valgrind, *OPTIONS, f"--cachegrind-out-file={folder / 'counts'}"]
        (folder / "result").write_text(shop.result_of(build, arguments, prefix))

    key = [build.stripped, shop.inputs_key([arguments]), OPTIONS, package_versions(["valgrind"])]
    folder = shop.cache.entry("cachegrind", key, make, label)
    lines = (folder / "counts").read_text().splitlines()
    names, values = (
        next(line for line in lines if line.startswith(start)).split()[1:]
        for start in ("events:", "summary:")
    )
    totals = dict(zip(names, map(int, values)))
    counts = {name: sum(totals[event] for event in events) for name, events in EVENTS.items()}
    return Simulation(counts, (folder / "result").read_text())
