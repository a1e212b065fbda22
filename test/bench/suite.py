"""Compare afdo with LLVM's own kinds of PGO on real programs: speed, size and cost."""

import argparse
import shlex
import sys
from pathlib import Path

from harness.columns import COLUMNS, OURS, PLAIN, Columns, Variant
from harness.command_line import new_parser, positive, some_of, workshops
from harness.compilers import Clang
from harness.report import Result, Row, doubts, print_results, write_json
from harness.runner import DEBIAN_PYTHON, Failure, Step, run_script
from harness.sizes import hot_text_bytes, text_bytes
from harness.timing import CONTROL, time_builds
from harness.valgrind import simulate
from harness.workshop import Build, Workshop
from programs import PROGRAMS

# What each tier measures, unless an option says otherwise.
FULL_COLUMNS = ["instr", "bolt", "csspgo", OURS, "relinked", "cold"]
FULL = {"programs": list(PROGRAMS), "columns": FULL_COLUMNS, "time_limit": 30}
QUICK = {"programs": ["sqlite", "leveldb", "json"], "columns": ["instr", OURS], "time_limit": 10}


def build_all(shop: Workshop, args: argparse.Namespace) -> dict[str, Build]:
    columns, has_clang = Columns(shop), isinstance(shop.program.compiler, Clang)
    names = dict.fromkeys([PLAIN, *args.columns])
    wanted = [name for name in names if has_clang or not COLUMNS[name].needs_clang]
    builds = dict(zip(wanted, shop.runner.map(lambda name: COLUMNS[name].build(columns), wanted)))
    builds.update(zip((v.name for v in args.variant), shop.runner.map(columns.afdo, args.variant)))
    for name, build in builds.items():
        link = shop.cache.root / "latest" / name
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(build.binary)
    return builds


def figures_of(build: Build) -> dict[str, float]:
    return {
        "text_bytes": text_bytes(build.binary),
        "hot_bytes": hot_text_bytes(build.binary),
        "build_seconds": build.cost.seconds,
        "build_megabytes": build.cost.megabytes,
        "profile_bytes": build.profile.stat().st_size if build.profile else 0,
    }


def measure(shop: Workshop, builds: dict[str, Build], args: argparse.Namespace) -> Result:
    program = shop.program
    binaries = {name: build.binary for name, build in builds.items()}
    rows = [Row(work.name, work.is_trained_kind) for work in program.works]
    for row, work in zip(rows, program.works):
        if args.simulate:
            row.counts = simulate(shop, work, binaries)
        else:
            row.timing = time_builds(shop, work, binaries, args.time_limit)
    figures = {name: figures_of(build) for name, build in builds.items()}
    return Result(program.name, program.group, figures, rows)


def variant(text: str) -> Variant:
    name, *rest = text.split(":", 2)
    settings, options = [*rest, "", ""][:2]
    pairs = [setting.partition("=") for setting in settings.split(",") if setting]
    if not name or "/" in name or name in [*COLUMNS, CONTROL]:
        raise argparse.ArgumentTypeError(f"'{name}' cannot be a variant's name")
    if not all(key.startswith("AFDO_") and equals for key, equals, _ in pairs):
        raise argparse.ArgumentTypeError(f"'{settings}' is not a list of AFDO_NAME=VALUE")
    return Variant(name, {key: value for key, _, value in pairs}, shlex.split(options))


def parse_arguments() -> argparse.Namespace:
    parser = new_parser(__doc__, PROGRAMS)
    add = parser.add_argument
    add("--quick", action="store_true", help="three programs, and one peer: minutes, for tuning")
    add("--columns", type=some_of(COLUMNS), help=f"some of {','.join(COLUMNS)}")
    add(
        "--variant",
        type=variant,
        action="append",
        default=[],
        metavar="NAME:AFDO_X=1,AFDO_Y=2[:OPTIONS]",
        help="one more column of afdo, with variables for the plugin and options for afdo flags; "
        "in a value, {program} stands for the program's name",
    )
    add("--time-limit", type=positive, metavar="SECONDS", help="for each row (30; quick: 10)")
    add("--simulate", action="store_true", help="count under Valgrind, in place of timing")
    add("--output", type=Path, metavar="STEM", help="for STEM.json and STEM.svg (WORK/results)")
    args = parser.parse_args()
    for name, value in (QUICK if args.quick else FULL).items():
        setattr(args, name, getattr(args, name) or value)
    if len({variant.name for variant in args.variant}) < len(args.variant):
        parser.error("two variants have one name")
    return args


def main() -> None:
    args = parse_arguments()
    shops = workshops(args, [PROGRAMS[name] for name in args.programs])
    runner = shops[0].runner
    built = runner.map(lambda shop: (shop, build_all(shop, args)), shops)
    results = runner.map(lambda each: measure(*each, args), built)
    print_results(results)

    stem = args.output or shops[0].cache.root.with_name("results")
    document, picture = Path(f"{stem}.json"), Path(f"{stem}.svg")
    document.parent.mkdir(parents=True, exist_ok=True)
    write_json(document, results)
    print(f"Wrote {document}", file=sys.stderr)
    if not args.simulate:
        runner.run(Step([DEBIAN_PYTHON, Path(__file__).with_name("plot.py"), document, picture]))
        print(f"Wrote {picture}", file=sys.stderr)
    if doubted := doubts(results):
        raise Failure(f"the control is too far off, so measure again: {'; '.join(doubted)}")


if __name__ == "__main__":
    run_script(main)
