"""Record an optimised binary and rebuild it, several times over, and see whether it drifts."""

from harness.columns import Columns
from harness.command_line import new_parser, positive, print_table, workshops
from harness.runner import run_script
from harness.sizes import text_bytes
from harness.valgrind import simulate
from harness.workshop import Workshop
from programs import CLANG_PROGRAMS


def drift(values: list[int]) -> str:
    return ", ".join(f"{100 * (value / values[0] - 1):+.1f}" for value in values[1:])


def run_rounds(shop: Workshop, rounds: int) -> list[str]:
    columns = Columns(shop)
    builds = [columns.afdo()]
    for number in range(1, 1 + rounds):
        profile = columns.recorded(f"round {number}", builds[-1]).profile
        builds.append(shop.build(f"round {number}", columns.clang.afdo(shop.afdo, profile)))
    binaries = {f"round {number}": build.binary for number, build in enumerate(builds)}
    counts = simulate(shop, shop.program.works[0], binaries).values()
    return [
        shop.program.name,
        drift([each["instructions"] for each in counts]),
        drift([text_bytes(binary) for binary in binaries.values()]),
    ]


def main() -> None:
    parser = new_parser(__doc__, CLANG_PROGRAMS)
    parser.add_argument("--rounds", type=positive, default=5)
    args = parser.parse_args()
    shops = workshops(args, [CLANG_PROGRAMS[name] for name in args.programs or ["duktape", "json"]])
    rows = shops[0].runner.map(lambda shop: run_rounds(shop, args.rounds), shops)
    print_table([["Program", "Instructions, % from the first", "Code, likewise"], *rows])


if __name__ == "__main__":
    run_script(main)
