"""The flags of each kind of build, for clang and for LDC."""

import json
import shlex
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.cache import digest
from harness.runner import output_of

# What a sample profile needs: inline stacks, and a name of its own for each static function.
NAMED_LINES = ["-gline-tables-only", "-funique-internal-linkage-names"]
BY_SECTIONS = "-Wl,-z,keep-text-section-prefix"


@dataclass(frozen=True)
class Flags:
    """For both compiling and linking."""

    words: Sequence[str]
    reads: Sequence[Path] = ()  # the files that those name, whose content decides the result
    environment: Mapping[str, str] = field(default_factory=dict)

    def plus(self, *words: str, reads: Sequence[Path] = (), **environment: str) -> "Flags":
        return Flags(
            [*self.words, *words], [*self.reads, *reads], {**self.environment, **environment}
        )

    def key(self) -> object:
        """Has each file's content in place of its path."""
        text = shlex.join([*self.words, *(f"{k}={v}" for k, v in sorted(self.environment.items()))])
        for file in self.reads:
            text = text.replace(str(file), digest(file))
        return [text, self.reads]


def for_llvm(*options: str) -> list[str]:
    """Give options to LLVM in the compiler, and in the linker's ThinLTO."""
    return [word for option in options for word in ("-mllvm", option, f"-Wl,-mllvm,{option}")]


@dataclass(frozen=True)
class Compiler(ABC):
    thin: bool = True

    driver = ""
    profdata = ""

    def version(self) -> str:
        return output_of([self.driver, "--version"]).splitlines()[0]

    @abstractmethod
    def plain(self) -> Flags:
        """What every build has."""

    @abstractmethod
    def instrumenting(self) -> Flags:
        """The binary writes its counts to where LLVM_PROFILE_FILE says."""

    @abstractmethod
    def instrumented(self, profile: Path) -> Flags:
        """Optimise with the merged counts."""

    def afdo(self, tool: Path, profile: Path | None, *options: str) -> Flags:
        """What `afdo flags` prints, ahead of the build's own flags, as the guide says."""
        wishes = [*["--thinlto"] * self.thin, *[f"--profile={profile}"] * bool(profile), *options]
        plugin = json.loads(output_of([tool, "flags", "--json", *wishes, self.driver]))["plugin"]
        words = shlex.split(output_of([tool, "flags", *wishes, self.driver]))
        reads = [Path(plugin), *([profile] if profile else [])]
        return Flags([*words, *self.plain().words], reads)


class Clang(Compiler):
    driver = "clang"
    profdata = "llvm-profdata"

    def plain(self) -> Flags:
        # One thread, so that a link takes one core, and its peak memory is alike on any machine.
        return Flags(["-O2", *["-flto=thin"] * self.thin, "-fuse-ld=lld", "-Wl,--threads=1", "-w"])

    def instrumenting(self) -> Flags:
        # The counters go in before the link, so a link that does not optimise counts the same.
        return self.plain().plus("-fprofile-generate", "-Wl,--lto-O0,--lto-CGO0")

    def instrumented(self, profile: Path) -> Flags:
        """BOLT takes this build on, so it keeps its relocations and has no split functions. It has
        line tables as the sampled builds do, so that the costs of building compare."""
        layout = [*for_llvm("-enable-ext-tsp-block-placement"), BY_SECTIONS, "-Wl,--emit-relocs"]
        using = [f"-fprofile-use={profile}", "-gline-tables-only"]
        return self.plain().plus(*using, *layout, reads=[profile])

    def llvm_sampling(self, marks: str, profile: Path | None = None) -> Flags:
        """For LLVM's own sample PGO. `marks` is pseudo-probe or debug-info."""
        flags = self.plain().plus(*NAMED_LINES, f"-f{marks}-for-profiling")
        if not profile:
            return flags
        # LLVM otherwise refuses even a fresh profile of a program that compiles some files twice.
        lenient = for_llvm("-min-functions-for-staleness-error=1000000")
        return flags.plus(f"-fprofile-sample-use={profile}", *lenient, reads=[profile])


class Ldc(Compiler):
    driver = "ldc2"
    profdata = "ldc-profdata"

    def plain(self) -> Flags:
        # Without the last, std.json and std.regex would come from the prebuilt standard library,
        # which no kind of PGO can touch.
        common = ["-O2", "-release", "--gcc=clang-19", "--linker=lld", "-linkonce-templates"]
        return Flags([*common, *["-flto=thin"] * self.thin])

    def instrumenting(self) -> Flags:
        # conda-forge's LDC comes without the run-time library, so clang supplies it.
        return self.plain().plus("-fprofile-instr-generate", "-Xcc=-fprofile-instr-generate")

    def instrumented(self, profile: Path) -> Flags:
        return self.plain().plus(f"-fprofile-instr-use={profile}", reads=[profile])
