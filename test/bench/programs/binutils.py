"""GNU as and objdump."""

from pathlib import Path

from harness.program import WORKLOADS, Program, Recipe, Work

PACKAGES = ["flex", "bison", "make", "xz-utils", "zlib1g-dev"]
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")

SOURCE = Recipe(
    debian_source="binutils",
    script="""
./configure --disable-{nls,werror,shared,plugins,libctf,gold,ld,gprof,gprofng,dependency-tracking} \
  --without-{zstd,debuginfod,msgpack} --with-system-zlib \
  CC=clang CXX=clang++ CFLAGS=-O0 AR=llvm-ar RANLIB=llvm-ranlib MAKEINFO=true
make MAKEINFO=true configure-{libiberty,libsframe,bfd,opcodes,gas,binutils}
""",
)

STB = """
stb() {
  clang -w -xc /dev/null "${@:2}" $(for name in $1; do
    echo "-DSTB_${name^^}_IMPLEMENTATION --include=stb/stb_$name.h"; done)
}
media="image image_write image_resize truetype vorbis"
"""


def _build(libraries: str, folder: str, program: str) -> str:
    return f"""
for part in {libraries}; do make -C $part MAKEINFO=true CFLAGS="$FLAGS"; done
make -C {folder} {program} CFLAGS="$FLAGS"
"""


def _assemble(name: str, files: str, times: int, is_trained_kind: bool = False) -> Work:
    each = f"for file in {files} ; do bin/as $file -o out.o || exit; done"
    command = f"for _ in $(seq {{n}}); do {each}; done; cksum out.o"
    return Work(name, command, times, is_trained_kind)


def _dump(name: str, arguments: str, times: int, is_trained_kind: bool = False) -> Work:
    command = f"for _ in $(seq {{n}}); do bin/objdump {arguments} || exit; done"
    return Work(name, command, times, is_trained_kind)


AS = Program(
    "as",
    packages=[*PACKAGES, "duktape-dev", "libstb-dev", "nlohmann-json3-dev"],
    source=SOURCE,
    build=_build("libiberty libsframe bfd opcodes", "gas", "as-new"),
    binary="gas/as-new",
    inputs=[
        Recipe(
            [WORKLOADS / "json/main.cpp"],
            f"""{STB}
clang -S -w -fno-integrated-as -O0 /usr/share/duktape/duktape.c -o duktape.s
clang -S -w -fno-integrated-as -O1 -g main.cpp -o json.s
stb "$media" -S -fno-integrated-as -O2 -g -o media.s
stb "image image_resize" -S -fno-integrated-as -O3 -march=x86-64-v4 -masm=intel -o vectors.s
""",
        ),
        Recipe([WORKLOADS / "as/macros.s"]),
    ],
    training=_assemble("training", "duktape.s json.s", 6),
    works=[
        _assemble("compiler output", "media.s", 1, is_trained_kind=True),
        _assemble("macros", "macros.s", 2),
        _assemble("Intel syntax, AVX-512", "vectors.s", 3),
    ],
)

OBJDUMP = Program(
    "objdump",
    packages=[*PACKAGES, "duktape-dev", "libstb-dev", "nlohmann-json3-dev"],
    source=SOURCE,
    build=_build("libiberty libsframe bfd opcodes", "binutils", "objdump"),
    binary="binutils/objdump",
    inputs=[
        Recipe(
            [LIBRARIES / name for name in ("libc.so.6", "libm.so.6", "libstdc++.so.6")],
            f'{STB}\nstb "$media" -O2 -g -shared -fPIC -o media.so',
        )
    ],
    training=_dump("training", "-dx libc.so.6 libm.so.6", 6),
    works=[
        _dump("disassembly", "-d --stop-address=0x130000 libstdc++.so.6", 1, is_trained_kind=True),
        _dump("DWARF", "--dwarf media.so", 4),
        _dump("symbols and bytes", "--demangle -TRs libstdc++.so.6", 2),
    ],
)
