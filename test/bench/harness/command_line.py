"""The options and the tables that all benchmarks have."""

import argparse
import math
import shutil
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from harness.cache import Cache
from harness.program import Program
from harness.runner import Failure, Runner
from harness.workshop import Workshop, snapshot


def some_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for name in text.split(","):
            if name not in known:
                raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(known)}")
        return [name for name in known if name in text.split(",")]

    return parse


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def positive_real(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def new_parser(description: str | None, programs: Collection[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--build", type=Path, required=True, help="the folder with afdo and afdo.so")
    add("--work", type=Path, help="the cache (BUILD/bench)")
    if programs:
        add("--programs", type=some_of(programs), help=f"some of {','.join(programs)}")
    add("--jobs", type=positive, default=1, help="cores to use, each for one build or timing (1)")
    add("--retime", action="store_true", help="discard the kept timings")
    add("--record", action="store_true", help="record again, and rebuild what follows from that")
    add("--fresh", action="store_true", help="discard all builds of these programs")
    add(
        "--probes-from",
        type=Path,
        metavar="BUILD",
        help="record the programs as that folder's plugin builds them, to use cached builds",
    )
    return parser


def workshops(args: argparse.Namespace, programs: Sequence[Program]) -> list[Workshop]:
    if not shutil.which("llvm-profgen"):
        raise Failure("put LLVM's tools on PATH")
    work = (args.work or args.build / "bench").resolve()
    product, runner = snapshot(args.build, Cache(work)), Runner(args.jobs)
    probing = snapshot(args.probes_from, Cache(work)) if args.probes_from else product
    shops = [Workshop(program, work, product, probing, runner) for program in programs]
    for shop in shops:
        shop.cache.forget(*["timing"] * args.retime, *["recording"] * args.record)
        if args.fresh:
            shutil.rmtree(shop.cache.root, ignore_errors=True)
    return shops


def add_study_options(parser: argparse.ArgumentParser, parts: Collection[str]) -> None:
    add = parser.add_argument
    add("--parts", type=some_of(parts), default=list(parts), help=f"some of {','.join(parts)}")


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print Markdown, for the docs. The first row is the heading."""
    for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]:
        print("| " + " | ".join(row) + " |")
    print()
