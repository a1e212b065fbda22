"""Measure the profiles of `afdo record` and `afdo convert` against exact ones and LLVM's."""

import re
import tempfile
from pathlib import Path

from harness.columns import FULL_CONTEXTS, Columns
from harness.command_line import new_parser, print_table, workshops
from harness.runner import Command, Step, output_of, run_script
from harness.timing import CONTROL, time_builds
from harness.workshop import Workshop
from programs import CLANG_PROGRAMS

EXACT_SHARE = 0.05
TIME_LIMIT = 30


def similarity(a: Path, b: Path) -> str:
    report = output_of(["llvm-profdata", "overlap", "--sample", a, b])
    found = re.search(r"similarity: ([\d.]+)%", report)
    assert found, report
    return f"{float(found[1]):.1f}%"


def flattened(profile: Path) -> Path:
    flat = profile.with_suffix(".flat")
    options: Command = ["--convert-sample-profile-layout=flat", "--extbinary", "-o", flat]
    output_of(["llvm-profdata", "merge", "--sample", *options, profile])
    return flat


def against_exact(columns: Columns) -> dict[str, str]:
    shop, sampled = columns.shop, columns.profile()
    exact = columns.recorded("exact", columns.to_record(), "--exact", share=EXACT_SHARE).profile
    builds = {
        "exact": shop.build("from --exact", columns.clang.afdo(shop.afdo, exact)).binary,
        "sampled": columns.afdo().binary,
    }
    speeds = time_builds(shop, shop.program.works[0], builds, TIME_LIMIT).speeds
    return {
        "Similarity to an exact profile": similarity(sampled, exact),
        "Speed of the build, of that from the exact profile": str(speeds["sampled"]),
        "Control": f"{speeds[CONTROL].value:.3f}",
    }


def against_profgen(columns: Columns) -> dict[str, str]:
    shop = columns.shop
    recording = columns.recorded("with samples", columns.to_record(), "--perf-data=samples")
    binary = f"--binary={recording.binary}"
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours"), Path(folder, "theirs")
        convert: Command = [shop.afdo, "convert", binary, "-o", ours, recording.samples]
        profgen = ["llvm-profgen", binary, f"--perfdata={recording.samples}", f"--output={theirs}"]
        costs = [shop.runner.run(Step(c, Path(folder))) for c in (convert, profgen + FULL_CONTEXTS)]
        return {
            "Similarity to `llvm-profgen`": similarity(ours, theirs),
            "The same, with each function's contexts added up": similarity(
                flattened(ours), flattened(theirs)
            ),
            "CPU time of `afdo convert`, and of `llvm-profgen`": (
                f"{costs[0].seconds:.2f} s, {costs[1].seconds:.1f} s"
            ),
        }


def measure(shop: Workshop) -> dict[str, str]:
    return {**against_exact(Columns(shop)), **against_profgen(Columns(shop))}


def main() -> None:
    args = new_parser(__doc__, CLANG_PROGRAMS).parse_args()
    names = args.programs or ["duktape", "json"]
    shops = workshops(args, [CLANG_PROGRAMS[name] for name in names])
    results = shops[0].runner.map(measure, shops)
    rows = [[figure, *(result[figure] for result in results)] for figure in results[0]]
    print_table([["", *names], *rows])


if __name__ == "__main__":
    run_script(main)
