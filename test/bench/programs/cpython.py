"""CPython, trained on the handlers of a web service."""

from harness.program import LARGE, WORKLOADS, Program, Recipe, Work
from harness.runner import DEBIAN_PYTHON

# Built into the interpreter, as Debian does, so that the program is one file.
MODULES = """_bisect _contextvars _csv _datetime _heapq _json _opcode _pickle _random _sha256
_sha512 _struct _typing array binascii math unicodedata""".split()

# The makefile otherwise builds and links two more interpreters, to freeze modules with.
FREEZER = f"""FREEZE_MODULE_BOOTSTRAP='{DEBIAN_PYTHON} Programs/_freeze_module.py' \
    FREEZE_MODULE_BOOTSTRAP_DEPS= FREEZE_MODULE_DEPS= """

CONFIGURE = f"""
sed -nE 's/^#(({"|".join(MODULES)}) .*)/\\1/p' Modules/Setup >Modules/Setup.local
./configure --with-build-python={DEBIAN_PYTHON} CC=clang AR=llvm-ar OPT='-DNDEBUG -fwrapv'
make {FREEZER} Python/deepfreeze/deepfreeze.c
"""

LIBRARY = f"""
mv Lib .library
rm -rf ./* .library/{{test,idlelib,lib2to3,tkinter,ensurepip,distutils,*/test}}
mkdir lib
mv .library lib/python3.11
{DEBIAN_PYTHON} -m compileall -q --invalidation-mode unchecked-hash lib
"""

PYTHON = 'PYTHONHOME="$PWD" PYTHONHASHSEED=0 bin/cpython -S -B'

CPYTHON = Program(
    "cpython",
    packages=["make", "python3"],
    source=Recipe(debian_source="python3.11", script=CONFIGURE),
    build=f'make python {FREEZER} CFLAGS_NODIST="$FLAGS" LDFLAGS_NODIST="$FLAGS"',
    binary="python",
    inputs=[
        Recipe(debian_source="python3.11", script=LIBRARY),
        Recipe(sorted((WORKLOADS / "cpython").glob("*.py"))),
    ],
    training=Work("training", f"{PYTHON} service.py 1 {{n}}", 50000),
    works=[
        Work("web service", f"{PYTHON} service.py 2 {{n}}", 2500, is_trained_kind=True),
        Work("arithmetic", f"{PYTHON} arithmetic.py {{n}}", 7),
        Work("text", f"{PYTHON} text.py {{n}}", 1),
        Work("compiler", f"{PYTHON} compiler.py {{n}}", 1),
    ],
    group=LARGE,
)
