"""Compare the block counts of afdo, AutoFDO and CSSPGO with instrumentation's, on the same runs."""

import json
import statistics
from collections.abc import Callable
from pathlib import Path

from harness.columns import EXACT_SHARE, FULL_CONTEXTS, Columns, Recording
from harness.command_line import new_parser, print_table, some_of, workshops
from harness.compilers import NAMED_LINES, Clang, Flags
from harness.runner import Command, Step, run_script
from programs import CLANG_PROGRAMS, SMALL

FIGURES = {"by_function": "Within functions", "whole_program": "Whole program"}

Row = dict[str, dict[str, float]]  # by program, then by figure


class Subject(Columns):
    """One program, and the profiles of its training."""

    def with_all_probes(self) -> Flags:
        return self.clang.afdo(self.shop.afdo, None, "--option=probes=all").plus(*NAMED_LINES)

    def truth(self) -> Path:
        flags = ["-fprofile-generate", "-mllvm", "-disable-preinline", "-Wl,--lto-O0,--lto-CGO0"]
        return self.counts(self.with_all_probes().plus(*flags))

    def all_probes(self, *options: str, share: float = 1) -> Recording:
        build = self.shop.build("with all probes", self.with_all_probes())
        return self.recorded("of all probes", build, *options, share=share)

    def sampled(self) -> Recording:
        return self.all_probes("--perf-data=samples")

    def lines(self) -> Path:
        build = self.shop.build("with lines", self.clang.llvm_sampling("debug-info"))
        recording = self.recorded("of lines", build, "--perf-data=samples")
        return self.profgen(recording, "--ignore-stack-samples")

    def bitcode(self) -> list[Path]:
        """Each module as the front end made it."""
        flags = Clang(thin=False).plain().plus(*NAMED_LINES, "-save-temps=obj")
        build = self.shop.build("of bitcode", flags, keep=["*.bc"])
        return sorted(build.binary.parent.glob("*.bc"))

    def measure(self, loader: str, profile: Path, output: Path) -> dict[str, float]:
        afdo: Command = [self.shop.afdo, "accuracy", "--json", f"--loader={loader}"]
        command = [*afdo, "--truth", self.truth(), profile, *self.bitcode()]
        self.shop.runner.run(Step(command, stdout=output))
        result = json.loads(output.read_text())
        return {figure: result[figure] for figure in FIGURES}


# For each row: its title, the loader, and the profile.
ROWS: dict[str, tuple[str, str, Callable[[Subject], Path]]] = {
    "afdo": ("afdo, `probes=all`", "afdo", lambda s: s.sampled().profile),
    "sparse": ("afdo, `probes=sparse`", "afdo", Subject.profile),
    "csspgo": ("CSSPGO", "llvm", lambda s: s.profgen(s.sampled(), *FULL_CONTEXTS)),
    "autofdo": ("AutoFDO", "llvm", Subject.lines),
    "exact": (
        "afdo, `--exact`",
        "afdo",
        lambda s: s.all_probes("--exact", share=EXACT_SHARE).profile,
    ),
}


def print_tables(rows: dict[str, Row], programs: list[str]) -> None:
    for figure, title in FIGURES.items():
        table = [[title, *programs, "Mean"]]
        for name, row in rows.items():
            values = [row[program][figure] for program in programs]
            cells = [f"{value:.1%}" for value in [*values, statistics.mean(values)]]
            table.append([ROWS[name][0], *cells])
        print_table(table)


def main() -> None:
    parser = new_parser(__doc__, CLANG_PROGRAMS)
    parser.epilog = "PROGRAM/accuracy/ in the cache has the worst blocks."
    parser.add_argument(
        "--rows",
        type=some_of(ROWS),
        default=[row for row in ROWS if row != "exact"],
        help=f"some of {','.join(ROWS)}; the last takes minutes a program, and is not a default",
    )
    args = parser.parse_args()
    names = args.programs or [program.name for program in SMALL]
    rows: dict[str, Row] = {name: {} for name in args.rows}

    def measure(subject: Subject) -> None:
        folder = subject.shop.cache.root / "accuracy"
        folder.mkdir(parents=True, exist_ok=True)
        for name, row in rows.items():
            _, loader, profile = ROWS[name]
            found = subject.measure(loader, profile(subject), folder / f"{name}.json")
            row[subject.shop.program.name] = found

    shops = workshops(args, [CLANG_PROGRAMS[name] for name in names])
    shops[0].runner.map(measure, map(Subject, shops))
    print_tables(rows, names)


if __name__ == "__main__":
    run_script(main)
