"""What the harness needs to know of a program: how to get it, build it and give it work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.compilers import Clang, Compiler

WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"
DEMO = WORKLOADS.parent.parent / "demo"
LARGE = "Large programs"


@dataclass(frozen=True)
class Recipe:
    """Fills a folder: unpacks a source package of Debian's, copies files, and runs a script."""

    files: Sequence[Path] = ()
    script: str = ""
    debian_source: str = ""


@dataclass(frozen=True)
class Work:
    """One run of a program, as shell commands. `{n}` in them stands for `amount`.

    They run as an ordinary user, in a folder that has links to the inputs and the program as
    bin/NAME. What they print must be the same for every build.
    """

    name: str
    command: str
    amount: int
    is_trained_kind: bool = False
    prepare: str = ":"  # before each run, and not timed
    client: str = ""  # makes `command` a server, which gets SIGTERM when this has ended

    def scaled(self, factor: float) -> "Work":
        return replace(self, amount=max(round(self.amount * factor), 1))

    def filled(self, text: str) -> str:
        return text.replace("{n}", str(self.amount))


@dataclass(frozen=True)
class Program:
    name: str
    packages: Sequence[str]  # their versions stand for the headers and tools that they hold
    source: Recipe
    # A script that runs in a copy of the source's folder, which is $SOURCE. $FLAGS has the flags
    # for every compile and link, quoted for one more shell.
    build: str
    binary: str  # where that leaves the program
    inputs: Sequence[Recipe]  # kept apart, so that editing one does not repeat another
    training: Work  # 5 to 10 s, on other inputs than any of `works`
    works: Sequence[Work]  # 0.3 to 0.5 s each
    setup: str = ""  # makes the inputs that only an ordinary user can
    compiler: Compiler = Clang()
    group: str = "Small programs"  # those of a group share means
