"""Compare the plugin with LLVM's built-in loader, on the same real programs and profiles."""

from dataclasses import replace

from harness.columns import FULL_CONTEXTS, Columns
from harness.command_line import new_parser, print_table, some_of, workshops
from harness.compilers import Clang
from harness.runner import run_script
from harness.sizes import text_bytes
from harness.timing import CONTROL, time_builds
from harness.workshop import Workshop
from programs import CLANG_PROGRAMS

# For each kind of profile: what LLVM marks the code with, and llvm-profgen's options.
PROFILES: dict[str, tuple[str, list[str]]] = {
    "contexts": ("pseudo-probe", FULL_CONTEXTS),
    "preinlined": ("pseudo-probe", []),
    "lines": ("debug-info", ["--ignore-stack-samples"]),
}
HEADING = ["Program", "Profile", "LTO", "afdo's speed, of LLVM's", "Size, of LLVM's", "Control"]
TIME_LIMIT = 30


def compare(shop: Workshop, kind: str) -> list[str]:
    """LLVM's probes and converter make the profile, so that it does not favour the plugin."""
    columns, (marks, options) = Columns(shop), PROFILES[kind]
    profile = columns.profgen(columns.recorded_by_branches(marks), *options)
    flags = {
        "LLVM": columns.clang.llvm_sampling(marks, profile),
        "afdo": columns.clang.afdo(shop.afdo, profile, "--no-split"),
    }
    builds = {name: shop.build(f"{name}, {kind}", each).binary for name, each in flags.items()}
    speeds = time_builds(shop, shop.program.works[0], builds, TIME_LIMIT).speeds
    return [
        shop.program.name,
        kind,
        "thin" if columns.clang.thin else "no",
        str(speeds["afdo"]),
        f"{text_bytes(builds['afdo']) / text_bytes(builds['LLVM']):.3f}",
        f"{speeds[CONTROL].value:.3f}",
    ]


def main() -> None:
    parser = new_parser(__doc__, CLANG_PROGRAMS)
    parser.add_argument("--lto", type=some_of(["thin", "no"]), default=["thin"], help="thin,no")
    parser.add_argument(
        "--profiles", type=some_of(PROFILES), default=list(PROFILES), help=",".join(PROFILES)
    )
    args = parser.parse_args()
    programs = [
        replace(CLANG_PROGRAMS[name], compiler=Clang(lto == "thin"))
        for name in args.programs or ["duktape", "json"]
        for lto in args.lto
    ]
    cases = [(shop, kind) for shop in workshops(args, programs) for kind in args.profiles]
    print_table([HEADING, *cases[0][0].runner.map(lambda case: compare(*case), cases)])


if __name__ == "__main__":
    run_script(main)
