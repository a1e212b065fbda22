"""SQLite, trained on the main part of its own benchmark, speedtest1."""

from harness.program import LARGE, Program, Recipe, Work

CONFIGURE = """
./configure --disable-shared --disable-tcl --disable-readline --enable-rtree CC=clang CFLAGS=-O0
make sqlite3.c
"""


def _speedtest(name: str, testset: str, size: int, is_trained_kind: bool = False) -> Work:
    """The size decides the data too. Of the output, only the hash of the results has no times.

    That hash leaves out floating-point values, so the test set fp could not be checked.
    """
    command = f"bin/sqlite --verify --memdb --testset {testset} --size {{n}} >log && grep Hash log"
    return Work(name, command, size, is_trained_kind)


SQLITE = Program(
    "sqlite",
    packages=["make", "tcl"],
    source=Recipe(debian_source="sqlite3", script=CONFIGURE),
    build='make speedtest1 CFLAGS="$FLAGS"',
    binary="speedtest1",
    inputs=[],
    training=_speedtest("training", "main", 120),
    works=[
        _speedtest("main", "main", 12, is_trained_kind=True),
        _speedtest("recursive queries", "cte", 20),
        _speedtest("wide rows", "orm", 35),
        _speedtest("R-trees", "rtree", 4),
    ],
    group=LARGE,
)
