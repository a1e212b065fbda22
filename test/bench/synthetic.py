"""Print a context profile of a made-up program of any size, or the C source of a part of it.

Every function is a switch with one call in each case. Its probes are 1 for the entry, 2 + 2k for
case k, 3 + 2k for that case's call, and one more for the return. Only the number of functions
decides the program, so profiles with different seeds are different runs of it.
"""

import argparse
import functools
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from random import Random

MAX_CASES = 7
FUNCTIONS_PER_ROOT = 50
HOTTEST_ROOT = 10**8
DEFINED = 20
SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in ("a", "el", "in", "or")]

Calls = Sequence[Sequence[int]]  # the targets in each case; a call with several is indirect


def definition(name: str, callees: Sequence[str]) -> str:
    cases = "".join(f"  case {k}: x = {f}(x / 8); break;\n" for k, f in enumerate(callees))
    return f"int {name}(int x) {{\n  switch (x % 8) {{\n{cases}  }}\n  return x + 1;\n}}\n"


def checksums() -> list[str]:
    """Ask clang for the checksum of a function with each number of cases."""
    shapes = "".join(definition(f"f{n}", ["g"] * n) for n in range(MAX_CASES + 1))
    clang = ["clang", "-O2", "-fpseudo-probe-for-profiling", "-S", "-emit-llvm", "-xc", "-", "-o-"]
    module = subprocess.check_output(clang, input=f"int g(int);\n{shapes}", text=True)
    return re.findall(r'i64 (\d+), !"f\d+"', module)


class Program:
    def __init__(self, size: int) -> None:
        self.size = size

    @functools.cache
    def name(self, function: int) -> str:
        """It is mangled, and as long as those of a C++ service: about 80 characters."""
        rng = Random(f"name {function}")
        scopes = ["".join(rng.choices(SYLLABLES, k=5)) for _ in range(rng.randint(2, 6))]
        return f"_ZN{''.join(f'{len(part)}{part}' for part in [*scopes, f'step{function}'])}Ei"

    @functools.cache
    def calls(self, function: int) -> Calls:
        rng = Random(f"calls {function}")

        def target() -> int:
            kind = rng.random()
            if kind < 0.03:
                return function
            if kind < 0.35:  # The first few are utilities, which are called from everywhere.
                return int(self.size ** rng.random()) - 1
            return rng.randrange(self.size)

        widths = rng.choices([1, 2, 4], [18, 1, 1], k=rng.randint(2, MAX_CASES))
        return [sorted({target() for _ in range(width)}) for width in widths]

    def roots(self) -> range:
        """The hottest is first."""
        return range(self.size // 2, self.size // 2 + max(self.size // FUNCTIONS_PER_ROOT, 1))


def source(program: Program) -> Iterator[str]:
    """Give the hottest root, and the functions that are nearest to it."""
    reached = [program.roots()[0]]
    bodies: list[str] = []
    while len(bodies) < min(DEFINED, len(reached)):
        function = reached[len(bodies)]
        calls = program.calls(function)
        reached = list(dict.fromkeys([*reached, *(each[0] for each in calls if len(each) == 1)]))
        callees = [program.name(each[0]) if len(each) == 1 else "hook" for each in calls]
        bodies.append(definition(program.name(function), callees))
    yield "extern int (*hook)(int);\n"
    yield from (f"int {program.name(function)}(int);\n" for function in reached)
    yield from bodies


class Run:
    def __init__(self, program: Program, seed: int, recursion: bool) -> None:
        self.program, self.rng, self.recursion = program, Random(seed), recursion
        self.checksums = checksums()

    def profile(self, contexts: int) -> Iterator[str]:
        roots = self.program.roots()
        for rank, root in enumerate(roots):
            budget = (contexts + len(roots) - 1 - rank) // len(roots)
            if budget:
                yield from self.subtree("", [root], HOTTEST_ROOT // (rank + 1) ** 2 + 1, budget)

    def subtree(self, callers: str, stack: list[int], count: int, budget: int) -> Iterator[str]:
        """Give about `budget` contexts. Callees share the count and the budget alike, unevenly."""
        name, calls = self.program.name(stack[-1]), self.program.calls(stack[-1])
        edges = [
            (case, target)
            for case, targets in enumerate(calls)
            for target in targets
            if self.recursion or target not in stack
        ]
        weights = [self.rng.random() ** 5 for _ in edges]
        scale = count / (sum(weights) or 1)
        counts = {edge: int(weight * scale) + 1 for edge, weight in zip(edges, weights)}
        yield self.entry(f"{callers}{name}", calls, counts)

        left, weight_left = budget - 1, sum(counts.values())
        for (case, target), calls_made in counts.items():
            share = round(left * calls_made / weight_left)
            left, weight_left = left - share, weight_left - calls_made
            if share:
                frames = f"{callers}{name}:{3 + 2 * case} @ "
                yield from self.subtree(frames, [*stack, target], calls_made, share)

    def entry(self, context: str, calls: Calls, counts: dict[tuple[int, int], int]) -> str:
        head = sum(counts.values())
        lines = [f"[{context}]:{4 * head}:{head}", f" 1: {head}"]
        for case, targets in enumerate(calls):
            called = {self.program.name(t): counts[case, t] for t in targets if (case, t) in counts}
            total, listed = sum(called.values()), "".join(f" {f}:{n}" for f, n in called.items())
            lines += [f" {2 + 2 * case}: {total}", f" {3 + 2 * case}: {total}{listed}"]
        lines += [f" {2 + 2 * len(calls)}: {head}", f" !CFGChecksum: {self.checksums[len(calls)]}"]
        return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["profile", "source"])
    parser.add_argument("functions", type=int)
    parser.add_argument("--contexts", type=int, help="default: six for each function")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--recursion", action="store_true", help="contexts may repeat a function")
    args = parser.parse_args()
    program = Program(args.functions)
    if args.what == "source":
        sys.stdout.writelines(source(program))
    else:
        run = Run(program, args.seed, args.recursion)
        sys.stdout.writelines(run.profile(args.contexts or 6 * args.functions))


if __name__ == "__main__":
    main()
