"""The suite's programs: where their sources and inputs come from, and how they are run.

No program is measured on an input that it was trained on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import binutils
from cache import Cache
from compilers import CLANG, CLANGXX, Compiler, Unit
from ldc import Ldc
from measure import output_of
from programs import DEMO, DUKTAPE, WORKLOADS
from runner import DEBIAN_PYTHON, Runner

STB_IMAGE = Path("/usr/include/stb/stb_image.h")
STB_MEDIA = ["image", "image_write", "image_resize", "truetype", "vorbis"]


@dataclass(frozen=True)
class Benchmark:
    name: str
    compiler: Compiler
    packages: Sequence[str]  # their versions stand for the headers and sources that they hold
    inputs: Sequence[Path]  # copied to one folder, where the program runs
    training: Sequence[str]  # the arguments of each run: 5 to 10 s in all
    timed: str  # the arguments for 0.3 to 0.5 s
    counted: str  # the same work, but less of it, as Valgrind is about 50 times slower
    generate: Sequence[Sequence[str]] = ()  # commands that make more inputs from `inputs`
    sources: Sequence[Path] = ()  # copied to one folder, and compiled there
    configure: Callable[[Path, Runner], list[Unit]] | None = None  # or else, given the work folder
    libraries: Sequence[str] = ()


def _binutils(program: str) -> Callable[[Path, Runner], list[Unit]]:
    def configure(work: Path, runner: Runner) -> list[Unit]:
        return binutils.units(binutils.configured(Cache(work / "binutils"), runner), program)

    return configure


def _library(name: str) -> Path:
    return Path(output_of(["clang", f"-print-file-name={name}"], Path()).strip())


def _to_assembly(output: str, *arguments: str) -> list[str]:
    return ["clang", "-S", "-w", "-fno-integrated-as", *arguments, "-o", output]


def _stb_to_assembly(output: str, *libraries: str) -> list[str]:
    defines = [f"-DSTB_{name.upper()}_IMPLEMENTATION" for name in libraries]
    includes = [f"--include=stb/stb_{name}.h" for name in libraries]
    return _to_assembly(output, "-O2", "-g", *defines, *includes, "-xc", "/dev/null")


def _pictures(*names: str) -> str:
    endings = [".png", ".jpg", "-progressive.jpg", ".gif"]
    return " ".join(name + ending for name in names for ending in endings)


def benchmarks() -> list[Benchmark]:
    scripts = [DEMO / "shop.js", *sorted((WORKLOADS / "duktape").glob("*.js"))]
    return [
        Benchmark(
            "duktape",
            CLANG,
            packages=["duktape-dev"],
            sources=[DUKTAPE / "duktape.c", DEMO / "main.c"],
            libraries=["-lm"],
            inputs=scripts,
            training=["shop.js 1 150", "routes.js 1 150", "wiki.js 1 300"],
            timed="sheet.js 2 32",
            counted="sheet.js 2 5",
        ),
        Benchmark(
            "json",
            CLANGXX,
            packages=["nlohmann-json3-dev", "python3"],
            sources=[WORKLOADS / "json/main.cpp"],
            inputs=[WORKLOADS / "json/documents.py"],
            generate=[[DEBIAN_PYTHON, "documents.py"]],
            training=["150 invoices.json parcels.json threads.json"],
            timed="15 releases.json",
            counted="2 releases.json",
        ),
        Benchmark(
            "stb_image",
            CLANG,
            packages=["libstb-dev", "python3-pil"],
            sources=[WORKLOADS / "stb_image/main.c"],
            libraries=["-lm"],
            inputs=[WORKLOADS / "stb_image/pictures.py"],
            generate=[[DEBIAN_PYTHON, "pictures.py"]],
            training=[f"70 {_pictures('clouds', 'chart')}"],
            timed=f"8 {_pictures('pebbles')}",
            counted=f"1 {_pictures('pebbles')}",
        ),
        Benchmark(
            "xpressive",
            CLANGXX,
            packages=["libboost-dev", "libstb-dev"],
            sources=[WORKLOADS / "xpressive/main.cpp", WORKLOADS / "xpressive/old_boost.hpp"],
            inputs=[
                *sorted((WORKLOADS / "xpressive").glob("*.patterns")),
                Path("/usr/share/common-licenses/GPL-3"),
                DEMO / "shop.js",
                STB_IMAGE,
            ],
            training=["1300 prose.patterns GPL-3", "25000 script.patterns shop.js"],
            timed="16 c.patterns stb_image.h",
            counted="2 c.patterns stb_image.h",
        ),
        Benchmark(
            "as",
            CLANG,
            packages=[*binutils.PACKAGES, "duktape-dev", "libstb-dev", "nlohmann-json3-dev"],
            configure=_binutils("gas/as-new"),
            libraries=["-lz"],
            inputs=[WORKLOADS / "json/main.cpp"],
            generate=[
                _to_assembly("duktape.s", "-O0", str(DUKTAPE / "duktape.c")),
                _to_assembly("json.s", "-O1", "-g", "main.cpp"),
                _stb_to_assembly("media.s", *STB_MEDIA),
                _stb_to_assembly("image.s", "image"),
            ],
            training=["duktape.s -o out.o", "json.s -o out.o"] * 16,
            timed="media.s -o out.o",
            counted="image.s -o out.o",
        ),
        Benchmark(
            "objdump",
            CLANG,
            packages=[*binutils.PACKAGES, "libstdc++6"],
            configure=_binutils("binutils/objdump"),
            libraries=["-lz"],
            inputs=[_library(name) for name in ("libc.so.6", "libm.so.6", "libstdc++.so.6")],
            training=["-d libc.so.6", "-dx libm.so.6"] * 9,
            timed="-d libstdc++.so.6",
            counted="-d --stop-address=0xc0000 libstdc++.so.6",
        ),
        *(
            Benchmark(
                name,
                Ldc(thin),
                packages=["clang-19", "lld-19", "libclang-rt-19-dev"],
                sources=[WORKLOADS / "d/logs.d"],
                inputs=[],
                training=["train 700"],
                timed="measure 40",
                counted="measure 4",
            )
            for name, thin in [("d", False), ("d-thin", True)]
        ),
    ]
