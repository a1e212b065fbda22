"""Measure each step of code layout, beside LLVM's CSSPGO, and instrumented PGO with BOLT."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from harness.columns import COLUMNS, Columns
from harness.command_line import new_parser, print_table, some_of, workshops
from harness.compilers import BY_SECTIONS, Flags
from harness.runner import run_script
from harness.timing import CONTROL, Timing, mean_speed, time_builds
from harness.valgrind import Counts, simulate
from harness.workshop import Build
from programs import CLANG_PROGRAMS

PEER = "csspgo"
UNSORTED = "-Wl,--call-graph-profile-sort=none"
TIME_LIMIT = 60


class Subject(Columns):
    """One program, and its builds with each layout."""

    def flags(self, *options: str, profile: Path | None = None) -> Flags:
        return self.clang.afdo(self.shop.afdo, profile or self.profile(), *options)

    def unarranged(self) -> Build:
        flags = self.flags("--no-split").plus(UNSORTED)
        words = [word.replace(BY_SECTIONS, UNSORTED) for word in flags.words]
        return self.shop.build("with no layout", replace(flags, words=words))

    def split(self) -> Build:
        return self.shop.build("unsorted", self.flags().plus(UNSORTED))

    def flow_sensitive(self) -> Build:
        first = self.shop.build("flow-sensitive", self.flags("--flow-sensitive"))
        profile = self.recorded("flow-sensitive", first).profile
        return self.shop.build("flow-sensitive", self.flags("--flow-sensitive", profile=profile))


ROWS: dict[str, tuple[str, Callable[[Subject], Build]]] = {
    PEER: (COLUMNS[PEER].title, COLUMNS[PEER].build),
    "bolt": (COLUMNS["bolt"].title, COLUMNS["bolt"].build),
    "none": ("afdo with no layout", Subject.unarranged),
    "split": ("+ sections and splitting", Subject.split),
    "default": ("+ call-graph order: the default", Subject.afdo),
    "layout": ("+ `--layout`", lambda s: s.relinked("layout")),
    "both": ("+ `--order`", COLUMNS["relinked"].build),
    "order": ("the default, `--order`", lambda s: s.relinked("order")),
    "clusters": ("the default, `--order --clusters`", lambda s: s.relinked("order", "clusters")),
    "flow": ("the default, `--flow-sensitive`", Subject.flow_sensitive),
}


def print_counts(heading: str, count: str, programs: Mapping[str, Mapping[str, Counts]]) -> None:
    found = list(programs.values())
    table = [[heading, *programs, "Mean"]]
    table.append([ROWS[PEER][0], *(f"{each[PEER][count] / 1000:,.0f} k" for each in found), ""])
    for row in list(found[0])[1:]:
        ratios = [each[row][count] / each[PEER][count] for each in found]
        cells = [f"{ratio:.3f}" for ratio in [*ratios, statistics.geometric_mean(ratios)]]
        table.append([ROWS[row][0], *cells])
    print_table(table)


def print_speeds(names: Sequence[str], timings: Sequence[Timing]) -> None:
    table = [["Speed, of CSSPGO's", *names, "Mean"]]
    for row in timings[0].speeds:
        speeds = [timing.speeds[row] for timing in timings]
        title = "Control" if row == CONTROL else ROWS[row][0]
        table.append([title, *(f"{each.value:.3f}" for each in speeds), str(mean_speed(speeds))])
    print_table(table)


def main() -> None:
    parser = new_parser(__doc__, CLANG_PROGRAMS)
    parser.add_argument("--rows", type=some_of(ROWS), default=list(ROWS), help=",".join(ROWS))
    parser.add_argument("--no-timing", action="store_true", help="only Valgrind's counts")
    args = parser.parse_args()
    names = args.programs or ["duktape", "as", "objdump"]
    rows = list(dict.fromkeys([PEER, *args.rows]))
    counts, timings = {}, []
    for shop in workshops(args, [CLANG_PROGRAMS[name] for name in names]):
        builds = shop.runner.map(lambda row: ROWS[row][1](Subject(shop)).binary, rows)
        binaries, work = dict(zip(rows, builds)), shop.program.works[0]
        counts[shop.program.name] = simulate(shop, work, binaries)
        if not args.no_timing:
            timings.append(time_builds(shop, work, binaries, TIME_LIMIT))
    print_counts("Instruction-cache misses", "i1_misses", counts)
    print_counts("Taken branches", "taken", counts)
    if timings:
        print_speeds(names, timings)


if __name__ == "__main__":
    run_script(main)
