"""How much of a profile's saving in executed instructions is left after edits, beside LLVM."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import edits
from harness.columns import Columns
from harness.command_line import new_parser, print_table, some_of, workshops
from harness.compilers import for_llvm
from harness.runner import Command, output_of, run_script
from harness.sizes import text_bytes
from harness.valgrind import simulate
from harness.workshop import Workshop
from programs import PROGRAMS

# For each program: its compiler, the edited file, and what is in the paths of its own headers.
EDITED = {"duktape": ("clang", "duktape.c", "duk"), "json": ("clang++", "main.cpp", "nlohmann")}
EDITS = [*edits.KINDS, "all"]
HEADING = [
    *("Program", "Edit", "Samples changed", "afdo saves", "Kept", "Kept with stale=drop"),
    *("Size, of fresh", "LLVM saves", "LLVM keeps"),
]


def versions(shop: Workshop, edit: str, args: argparse.Namespace) -> list[Workshop]:
    """Return the old and the new version of the program."""
    program = shop.program
    compiler, name, own = EDITED[program.name]
    others = [file for file in program.source.files if file.name != name]

    def write(folder: Path) -> None:
        other_text = "\n".join(
            line
            for file in others
            for path, line in edits.preprocessed([compiler], file.name, shop.source)
            if path == file.name
        )
        (folder / name).symlink_to(shop.source / name)
        source = edits.read_source([compiler, "-O2"], name, own, other_text, folder)
        texts = edits.versions(source, edits.KINDS if edit == "all" else [edit], args.seed)
        for age, text in zip(("old", "new"), texts):
            (folder / age).mkdir()
            (folder / age / name).write_text(text)

    key = [shop.source.name, Path(edits.__file__), edit, args.seed]
    folder = shop.cache.entry("edits", key, write, edit)
    build = program.build.replace("$FLAGS", " ".join(["$FLAGS", *edits.QUIET]))
    edited = [folder / age / name for age in ("old", "new")]
    sources = [replace(program.source, files=[file, *others]) for file in edited]
    return [shop.with_program(replace(program, source=each, build=build)) for each in sources]


def llvm_profile(shop: Workshop) -> Path:
    """LLVM needs its own, as it names static functions otherwise than the plugin does."""
    columns = Columns(shop)
    return columns.profgen(columns.recorded_by_branches("pseudo-probe"))


def changed_share(afdo: Path, binary: Path, profile: Path) -> float:
    check: Command = [afdo, "check", "--json", "--min-fit=0", "--binary", binary, profile]
    fit = json.loads(output_of(check))
    return float(sum(fit[kind]["share"] for kind in ("stale", "renamed", "missing")))


def compare(original: Workshop, edit: str, args: argparse.Namespace) -> list[str]:
    before, shop = versions(original, edit, args)
    old, fresh = shop.runner.map(lambda each: Columns(each).profile(), [before, shop])
    llvm_old, llvm_fresh = shop.runner.map(llvm_profile, [before, shop])
    clang, afdo = Columns(shop).clang, shop.afdo
    salvage = for_llvm("-salvage-stale-profile", "-salvage-unused-profile")
    plans = {
        "-O2": clang.plain(),
        "afdo-fresh": clang.afdo(afdo, fresh),
        "afdo": clang.afdo(afdo, old),
        "drop": clang.afdo(afdo, old, "--option=stale=drop"),
        "llvm-fresh": clang.llvm_sampling("pseudo-probe", llvm_fresh),
        "llvm": clang.llvm_sampling("pseudo-probe", llvm_old).plus(*salvage),
    }
    builds = dict(zip(plans, shop.runner.map(lambda n: shop.build(n, plans[n]).binary, plans)))
    counts = simulate(shop, shop.program.works[0], builds)
    plain = counts["-O2"]["instructions"]
    saving = {name: 1 - each["instructions"] / plain for name, each in counts.items()}
    return [
        shop.program.name,
        edit,
        f"{changed_share(afdo, Columns(shop).to_record().binary, old):.0%}",
        f"{saving['afdo-fresh']:.1%}",
        f"{saving['afdo'] / saving['afdo-fresh']:.0%}",
        f"{saving['drop'] / saving['afdo-fresh']:.0%}",
        f"{text_bytes(builds['afdo']) / text_bytes(builds['afdo-fresh']):.0%}",
        f"{saving['llvm-fresh']:.1%}",
        f"{saving['llvm'] / saving['llvm-fresh']:.0%}",
    ]


def main() -> None:
    parser = new_parser(__doc__, EDITED)
    parser.add_argument("--edits", type=some_of(EDITS), default=["all"], help=",".join(EDITS))
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    shops = workshops(args, [PROGRAMS[name] for name in args.programs or EDITED])
    print_table([HEADING, *(compare(shop, edit, args) for shop in shops for edit in args.edits)])


if __name__ == "__main__":
    run_script(main)
