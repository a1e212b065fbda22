"""How much of a profile's saving in executed instructions is left after edits, beside LLVM."""

import argparse
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import edits
from compilers import builtin_flags, plugin_flags
from counted import build_in, check_outputs, count, record
from measure import Command, print_table
from programs import PROGRAMS, Program, prepare

EDITED = {"duktape": ("duktape.c", "duk"), "json": ("main.cpp", "nlohmann")}
# Without the last, LLVM refuses a profile of which so much is stale.
SALVAGE = [
    "-salvage-stale-profile",
    "-salvage-unused-profile",
    "-min-functions-for-staleness-error=1000000",
]


def write_versions(program: Program, edit: str, args: argparse.Namespace) -> list[Path]:
    """Return the folders of the old and the new version."""
    name, own = EDITED[program.name]
    original = prepare(program, args.work)
    sources = [word for word in program.build if word.endswith(".c") and word != name]
    command = [word for word in program.build if word.startswith(("clang", "-std"))]
    others = "\n".join(
        line
        for source in sources
        for path, line in edits.preprocessed(command, source, original)
        if path == source
    )
    source = edits.read_source([*command, "-O2"], name, own, others, original)
    texts = edits.versions(source, edits.KINDS if edit == "all" else [edit], args.seed)
    folders = [prepare(program, args.work / edit / age) for age in ("old", "new")]
    for folder, text in zip(folders, texts):
        (folder / name).write_text(text)
    return folders


def changed_share(afdo: Path, binary: Path, profile: Path) -> float:
    command: Command = [afdo, "check", "--json", "--min-fit=0", "--binary", binary, profile]
    fit = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return float(sum(fit[kind]["share"] for kind in ("stale", "renamed", "missing")))


def compare(program: Program, edit: str, args: argparse.Namespace) -> list[str]:
    afdo = args.build / "afdo"
    lto = ["-flto=thin"] if args.lto == "thin" else []
    ours = lto + plugin_flags(args.build / "afdo.so")
    folders = write_versions(program, edit, args)
    with ThreadPoolExecutor(2) as pool:
        probed = list(pool.map(lambda at: build_in(program, at / "probed", ours, {}), folders))
    old, fresh = (record(afdo, program, binary) for binary in probed)

    salvage = [word for flag in SALVAGE for word in ("-mllvm", flag, f"-Wl,-mllvm,{flag}")]
    plans: dict[str, tuple[list[str], dict[str, str]]] = {
        "o2": (lto, {}),
        "afdo-fresh": (ours, {"AFDO_PROFILE": str(fresh)}),
        "afdo": (ours, {"AFDO_PROFILE": str(old)}),
        "drop": (ours, {"AFDO_PROFILE": str(old), "AFDO_STALE": "drop"}),
        "llvm-fresh": (lto + builtin_flags(fresh), {}),
        "llvm": (lto + builtin_flags(old) + salvage, {}),
    }
    with ThreadPoolExecutor(2) as pool:
        built = pool.map(lambda name: build_in(program, folders[1] / name, *plans[name]), plans)
        counts = dict(zip(plans, pool.map(lambda binary: count(program, binary), list(built))))
    check_outputs(program, list(counts.values()))
    plain = counts["o2"].instructions
    saving = {name: 1 - each.instructions / plain for name, each in counts.items()}
    return [
        program.name,
        edit,
        f"{changed_share(afdo, probed[1], old):.0%}",
        f"{saving['afdo-fresh']:.1%}",
        f"{saving['afdo'] / saving['afdo-fresh']:.0%}",
        f"{saving['drop'] / saving['afdo-fresh']:.0%}",
        f"{counts['afdo'].text / counts['afdo-fresh'].text:.0%}",
        f"{saving['llvm-fresh']:.1%}",
        f"{saving['llvm'] / saving['llvm-fresh']:.0%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder with afdo.so")
    parser.add_argument("--work", type=Path, help="default: bench/stale in the build")
    parser.add_argument("--program", choices=list(EDITED), action="append")
    parser.add_argument("--edit", choices=[*edits.KINDS, "all"], action="append")
    parser.add_argument("--lto", choices=["thin", "no"], default="thin")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    args.build = args.build.resolve()
    args.work = (args.work or args.build / "bench/stale").resolve()
    heading = "Program|Edit|Samples changed|afdo saves|Kept|Kept with stale=drop|Size, of fresh"
    rows = [
        compare(program, edit, args)
        for program in PROGRAMS
        if program.name in (args.program or EDITED)
        for edit in args.edit or ["all"]
    ]
    print_table([[*heading.split("|"), "LLVM saves", "LLVM keeps"], *rows])


if __name__ == "__main__":
    main()
