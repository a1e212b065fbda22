"""LDC, with and without ThinLTO."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

from compilers import Compiler, Options, Sources, Stages
from measure import output_of
from runner import Step

# Without the last flag, std.json and std.regex would come from the prebuilt standard library, which
# no kind of PGO can touch.
COMMON = ["-O2", "-release", "--gcc=clang-19", "--linker=lld", "-linkonce-templates"]


@dataclass(frozen=True)
class Ldc(Compiler):
    thin: bool
    profdata = "ldc-profdata"

    @functools.cache
    def version(self) -> str:
        return output_of(["ldc2", "--version"], Path()).splitlines()[0] + f" thin={self.thin}"

    def stages(self, sources: Sources, options: Options, binary: Path, jobs: int) -> Stages:
        command = ["ldc2", *COMMON, *["-flto=thin"] * self.thin, *options.flags]
        command += [*(unit.source for unit in sources.units), f"-of={binary}"]
        return [[Step(command, sources.units[0].folder, options.environment)]]

    def instrumenting(self) -> Options:
        # conda-forge's LDC comes without the run-time library, so clang supplies it.
        return Options(["-fprofile-instr-generate", "-Xcc=-fprofile-instr-generate"])

    def instrumented(self, profile: Path) -> Options:
        return Options([f"-fprofile-instr-use={profile}"], reads=[profile])

    def afdo(self, product: Path, profile: Path | None) -> Options:
        wishes = ["--thinlto"] * self.thin + [f"--profile={profile}"] * bool(profile)
        flags = json.loads(output_of([product / "afdo", "flags", "--json", *wishes, "ldc"], Path()))
        reads = [Path(flags["plugin"]), *([profile] if profile else [])]
        return Options([*flags["compile"], *flags["link"]], reads=reads)
