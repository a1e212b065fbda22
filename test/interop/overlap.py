"""Compare `afdo overlap` with llvm-profdata's, to the digits that it prints.

overlap.py FIRST SECOND   two profiles, both ways round
overlap.py --thin PROFILE a profile and a copy with some records and entries dropped or changed
overlap.py --random N     N pairs of made-up profiles of each layout
"""

import json
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

# A block is its frames, each with a call site or, for the last, its own location.
Block = tuple[tuple[str, int], ...]


def run(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compare_with_llvm(first: str, second: str) -> None:
    theirs = run("llvm-profdata", "overlap", "--sample", first, second)
    expected = re.findall(r": ([0-9.]+)%?$", theirs.split("Function-level")[0], re.MULTILINE)
    llvm = json.loads(run("afdo", "overlap", "--json", first, second))["llvm"]
    ours = [llvm["similarity"], llvm["sample_overlap"]]
    ours += [llvm[side][key] for key in ("unique_share", "samples") for side in ("first", "second")]
    for sets in ("functions", "hot_functions", "hot_blocks"):
        ours += [llvm[sets][key] for key in ("overlap", "both", "only_first", "only_second")]
    for value, text in zip(ours, expected, strict=True):
        error = 100 * value - float(text) if "." in text else value - int(text)
        assert abs(error) < 0.000501, (first, second, ours, expected)
    printed = run("afdo", "overlap", first, second).split("llvm-profdata")[1].split("Functions")[0]
    assert re.findall(r"([0-9.]+)%", printed) == [t for t in expected if "." in t], printed


def thin(profile: str) -> None:
    rng = random.Random(1)
    lines, dropped_depth = [], None
    for line in run("afdo", "merge", "--format", "text", "-o", "-", profile).splitlines():
        depth = len(line) - len(line.lstrip())
        if dropped_depth is not None and depth > dropped_depth:
            continue
        dropped_depth = depth if "!" not in line and rng.random() < 0.02 else None
        if dropped_depth is None:
            record = re.match(r"( +[0-9.]+: )([0-9]+)(.*)", line)
            if record:
                line = f"{record[1]}{int(int(record[2]) * rng.uniform(0.5, 3))}{record[3]}"
            lines.append(line + "\n")
    Path("thin.txt").write_text("".join(lines))
    compare_with_llvm(profile, "thin.txt")
    compare_with_llvm("thin.txt", profile)


def made_up(rng: random.Random, depth: int, callers: Block = ()) -> Iterator[tuple[Block, int]]:
    for name in rng.sample("abcd", rng.randint(1, 2) if callers else 3):
        for probe in sorted(rng.sample(range(1, 7), rng.randint(1, 5))):
            yield (*callers, (name, probe)), rng.choice([0, 2, 30, 900]) * rng.randint(1, 9)
        for site in (7, 8):
            if depth > 1 and rng.random() < 0.7:
                yield from made_up(rng, depth - 1, (*callers, (name, site)))


def as_text(blocks: dict[Block, int], contexts: bool) -> str:
    lines, previous = [], None
    for (*callers, (name, probe)), count in blocks.items():
        indent = "" if contexts else " " * len(callers)
        if (callers, name) != previous:
            if contexts:
                frames = " @ ".join([*(f"{f}:{site}" for f, site in callers), name])
                lines.append(f"[{frames}]:1:0")
            else:
                lines.append(f"{indent}{callers[-1][1]}: {name}:1" if callers else f"{name}:1:0")
        previous = (callers, name)
        lines.append(f"{indent} {probe}: {count}")
    return "\n".join(lines) + "\n"


def alike(pair: list[dict[Block, int]], frames: slice) -> Fraction:
    """Return the headline by its definition, telling blocks apart by these frames."""
    sums: list[Counter[Block]] = [Counter(), Counter()]
    for side, blocks in zip(sums, pair, strict=True):
        for block, count in blocks.items():
            side[block[frames]] += count
    shares = (min(Fraction(side[block], side.total()) for side in sums) for block in sums[0])
    return sum(shares, Fraction(0))


def compare_random(seed: int, depth: int, contexts: bool) -> None:
    rng = random.Random(seed)
    pair = [dict(made_up(rng, depth)) for _ in range(2)]
    for path, blocks in zip("ab", pair, strict=True):
        Path(path).write_text(as_text(blocks, contexts))
    compare_with_llvm("a", "b")
    ours = json.loads(run("afdo", "overlap", "--json", "--top", "all", "a", "b"))
    assert abs(ours["alike"] + sum(row["difference"] for row in ours["functions"]) - 1) < 1e-8, seed
    if ours["same_layout"]:
        assert abs(ours["alike"] - alike(pair, slice(None))) < 1e-9, seed
        assert abs(ours["alike_by_function"] - alike(pair, slice(-1, None))) < 1e-9, seed


def main() -> None:
    first, second = sys.argv[1:]
    if first == "--thin":
        thin(second)
    elif first == "--random":
        for seed in range(int(second)):
            for depth, contexts in [(1, False), (3, False), (3, True)]:
                compare_random(seed, depth, contexts)
    else:
        compare_with_llvm(first, second)
        compare_with_llvm(second, first)


if __name__ == "__main__":
    main()
