"""Programs of one or two files, around a library that Debian installs as source."""

from pathlib import Path

from harness.compilers import Ldc
from harness.program import DEMO, WORKLOADS, Program, Recipe, Work
from harness.runner import DEBIAN_PYTHON

DUKTAPE_SOURCES = [Path("/usr/share/duktape/duktape.c"), DEMO / "main.c"]


def _script(name: str, file: str, rounds: int, is_trained_kind: bool = False) -> Work:
    return Work(name, f"bin/duktape {file} 2 {{n}}", rounds, is_trained_kind)


DUKTAPE = Program(
    "duktape",
    packages=["duktape-dev"],
    source=Recipe([*DUKTAPE_SOURCES, WORKLOADS / "fixed_clock.c"]),
    build='eval "clang $FLAGS duktape.c main.c fixed_clock.c -lm -o duktape"',
    binary="duktape",
    inputs=[Recipe([DEMO / "shop.js", *sorted((WORKLOADS / "duktape").glob("*.js"))])],
    training=Work(
        "training",
        """bin/duktape shop.js 1 {n} && bin/duktape routes.js 1 {n} &&
           bin/duktape wiki.js 1 $((2 * {n}))""",
        90,
    ),
    works=[
        _script("shop", "shop.js", 12, is_trained_kind=True),
        _script("spreadsheet", "sheet.js", 18),
        _script("signals", "signals.js", 16),
    ],
)

JSON = Program(
    "json",
    packages=["nlohmann-json3-dev", "python3"],
    source=Recipe([WORKLOADS / "json/main.cpp"]),
    build='eval "clang++ $FLAGS main.cpp -o json"',
    binary="json",
    inputs=[Recipe([WORKLOADS / "json/documents.py"], f"{DEBIAN_PYTHON} documents.py")],
    training=Work("training", "bin/json text {n} invoices.json parcels.json threads.json", 60),
    works=[
        Work("parse and print", "bin/json text {n} releases.json", 6, is_trained_kind=True),
        Work("CBOR and MessagePack", "bin/json binary {n} releases.json", 4),
        Work("diff and patch", "bin/json patch {n} releases.json", 2),
    ],
)

STB_IMAGE = Program(
    "stb_image",
    packages=["libstb-dev", "python3-pil"],
    source=Recipe([WORKLOADS / "stb_image/main.c"]),
    build='eval "clang $FLAGS main.c -lm -o stb_image"',
    binary="stb_image",
    inputs=[Recipe([WORKLOADS / "stb_image/pictures.py"], f"{DEBIAN_PYTHON} pictures.py")],
    training=Work("training", "bin/stb_image {n} clouds.png clouds.jpg chart.png chart.jpg", 65),
    works=[
        Work("PNG and JPEG", "bin/stb_image {n} pebbles.png pebbles.jpg", 7, is_trained_kind=True),
        Work("progressive JPEG", "bin/stb_image {n} pebbles-progressive.jpg", 14),
        Work("GIF", "bin/stb_image {n} pebbles.gif", 16),
    ],
)

XPRESSIVE = Program(
    "xpressive",
    packages=["libboost-dev", "libstb-dev"],
    source=Recipe([WORKLOADS / "xpressive/main.cpp", WORKLOADS / "xpressive/old_boost.hpp"]),
    build='eval "clang++ $FLAGS main.cpp -o xpressive"',
    binary="xpressive",
    inputs=[
        Recipe(
            [
                *sorted((WORKLOADS / "xpressive").glob("*.patterns")),
                *(Path("/usr/share/common-licenses", name) for name in ("GPL-3", "GFDL-1.3")),
                DEMO / "shop.js",
                Path("/usr/include/stb/stb_image.h"),
            ]
        )
    ],
    training=Work(
        "training",
        """bin/xpressive {n} prose.patterns GPL-3 &&
           bin/xpressive $((20 * {n})) script.patterns shop.js""",
        700,
    ),
    works=[
        Work("prose", "bin/xpressive {n} prose.patterns GFDL-1.3", 85, is_trained_kind=True),
        Work("C source", "bin/xpressive {n} c.patterns stb_image.h", 9),
        Work("lookaround", "bin/xpressive {n} lookaround.patterns GFDL-1.3", 7),
    ],
)

D_PROGRAMS = [
    Program(
        name,
        packages=["clang-19", "lld-19", "libclang-rt-19-dev"],
        source=Recipe([WORKLOADS / "d/logs.d"]),
        build='eval "ldc2 $FLAGS logs.d -of=logs"',
        binary="logs",
        inputs=[],
        training=Work("training", f"bin/{name} train {{n}}", 300),
        works=[
            Work("log pipeline", f"bin/{name} measure {{n}}", 16, is_trained_kind=True),
            Work("writing JSON", f"bin/{name} write {{n}}", 21),
            Work("sorting and tables", f"bin/{name} tabulate {{n}}", 28),
        ],
        compiler=Ldc(thin),
        group="D",
    )
    for name, thin in [("d", False), ("d-thin", True)]
]
