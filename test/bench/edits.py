"""Seeded edits of a real program, which change its code and leave its output alone.

The source is preprocessed first, so that clang-query's places are places in one text.
"""

import random
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.runner import output_of

# Once preprocessed, system headers lose their licence to bend the rules.
QUIET = ["-w", "-Wno-invalid-constexpr"]
KINDS = ["branches", "calls", "renames"]

PRELUDE = """static volatile int edit_off, edit_on = 1;
static unsigned edit_ticks, edit_total;
__attribute__((noinline)) static void edit_log(int line) { edit_off = line < 0; }
static void edit_count(void) { edit_ticks++; }
static void edit_trace(void) { edit_total += edit_ticks; }
"""
BRANCHES = [
    "if (edit_off) edit_log(__LINE__);",
    "if (edit_off) { edit_log(0); edit_total = 0; } else { edit_ticks++; }",
    "if (edit_on) edit_total++;",
    "if (++edit_ticks % 16 == 0) edit_log(edit_total & 1);",
    "while (edit_off && edit_ticks) edit_log(--edit_ticks);",
]
QUERY = """set traversal IgnoreUnlessSpelledInSource
match stmt(hasParent(compoundStmt()),
           forFunction(functionDecl(unless(isConstexpr())).bind("function")))
"""
BINDING = re.compile(r':(\d+):(\d+): note: "(function|root)" binds here')
TOKEN = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+""")

Place = tuple[int, int]  # line and column, from 1


@dataclass(frozen=True)
class Source:
    lines: list[str]
    statements: list[list[Place]]  # of each function, in the headers too
    names: list[str]  # those of its functions that nothing else mentions


def follows_parenthesis(lines: list[str], row: int, column: int) -> bool:
    """clang-query puts a statement that starts with a parenthesis after it."""
    return (lines[row - 2] + lines[row - 1][: column - 1]).rstrip().endswith("(")


def preprocessed(command: list[str], name: str, folder: Path) -> Iterator[tuple[str, str]]:
    """Give each line that is not blank, after the path of its file."""
    path = ""
    for line in output_of([*command, "-E", name], folder).splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            path = marker[1]
        elif line.strip():
            yield path, line


def read_source(command: list[str], name: str, own: str, others: str, folder: Path) -> Source:
    """`own` is in the paths of the files whose functions may be renamed.

    `others` is the text of the other sources.
    """
    expanded = list(preprocessed(command, name, folder))
    lines, is_own = [line for _, line in expanded], [own in path for path, _ in expanded]
    flat = folder / f"flat-{name}"
    flat.write_text("\n".join(lines) + "\n")
    query = ["clang-query", "-f", "/dev/stdin", str(flat), "--", *QUIET, *command[1:]]
    found = subprocess.run(query, input=QUERY, check=True, capture_output=True, text=True).stdout

    statements: dict[Place, set[Place]] = defaultdict(set)
    function = (0, 0)
    for row, column, binding in BINDING.findall(found):
        if binding == "function":
            function = (int(row), int(column))
        elif not follows_parenthesis(lines, int(row), int(column)):
            statements[function].add((int(row), int(column)))
    foreign = "\n".join(line for line, mine in zip(lines, is_own) if not mine)
    taken = set(TOKEN.findall(foreign + others))
    heads = (" ".join(lines[row - 1 : min(body)[0]]) for (row, _), body in statements.items())
    names = {name for head in heads for name in re.findall(r"(\w+) ?\(", head)} - taken
    return Source(
        lines,
        [sorted(statements[function]) for function in sorted(statements)],
        sorted(name for name in names if "_" in name[1:] and not name.startswith("_")),
    )


def with_insertions(source: Source, insertions: list[tuple[Place, str]]) -> str:
    lines = list(source.lines)
    for (row, column), text in sorted(insertions, reverse=True):
        line = lines[row - 1].encode()
        lines[row - 1] = f"{line[: column - 1].decode()}{text} {line[column - 1 :].decode()}"
    return PRELUDE + "\n".join(lines) + "\n"


def versions(source: Source, kinds: list[str], seed: int) -> tuple[str, str]:
    """Return the text that is profiled, and the text that is built later.

    Each function gets one to three branches, or added or removed calls; fewer if it is tiny. A call
    is removed by having it only in the first text. A third of the names change.
    """
    rng = random.Random(seed)
    old: list[tuple[Place, str]] = []
    new: list[tuple[Place, str]] = []
    changes = [kind for kind in kinds if kind != "renames"]
    for places in source.statements if changes else []:
        for place in rng.sample(places, rng.randint(1, min(3, (len(places) + 3) // 4))):
            if rng.choice(changes) == "branches":
                new.append((place, rng.choice(BRANCHES)))
            elif rng.random() < 0.5:
                new.append((place, "edit_count();"))
            else:
                old.append((place, "edit_trace();"))
    chosen = rng.sample(source.names, len(source.names) // 3 if "renames" in kinds else 0)
    renamed = {name: f"fn{rng.getrandbits(32):x}" for name in chosen}
    text = TOKEN.sub(lambda token: renamed.get(token[0], token[0]), with_insertions(source, new))
    return with_insertions(source, old), text
