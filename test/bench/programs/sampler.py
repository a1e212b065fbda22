"""Small programs that show what the sampler does to them. Each study gives them its own work."""

from harness.compilers import Clang
from harness.program import WORKLOADS, Program, Recipe, Work


def _program(name: str, *assembly: str) -> Program:
    # GNU's assembler expands macros ten times as fast as LLVM's.
    steps = [f"as {file} -o {file}.o" for file in assembly]
    objects = " ".join(f"{file}.o" for file in assembly)
    return Program(
        name,
        packages=["libc6-dev"],
        source=Recipe([WORKLOADS / "sampler" / file for file in [f"{name}.c", *assembly]]),
        build="\n".join([*steps, f'eval "clang $FLAGS {name}.c {objects} -o {name}"']),
        binary=name,
        inputs=[],
        training=Work("none", ":", 1),
        works=[],
        compiler=Clang(thin=False),
    )


BIAS = _program("bias")
PAUSES = _program("pauses", "handlers.s")
GAPS = _program("gaps")
