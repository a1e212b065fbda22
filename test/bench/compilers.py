"""What the suite needs from a compiler, and clang's flags for each kind of build."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from measure import output_of
from runner import Step

# What a sample profile needs: inline stacks, and a name of its own for each static function.
NAMED_LINES = ["-gline-tables-only", "-funique-internal-linkage-names"]

# For llvm-profgen, which otherwise decides the inlining itself and keeps only those contexts.
FULL_CONTEXTS = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--format=extbinary"]

Stages = list[list[Step]]


@dataclass(frozen=True)
class Unit:
    """A file to compile from a folder.

    A static function's unique name holds a hash of the source's path as typed, so `source` must not
    depend on where the suite keeps its work.
    """

    folder: Path
    source: str
    flags: Sequence[str] = ()


@dataclass(frozen=True)
class Sources:
    units: Sequence[Unit]
    libraries: Sequence[str]


@dataclass(frozen=True)
class Options:
    """What sets one build apart from the plain one, for both compiling and linking."""

    flags: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    reads: Sequence[Path] = ()  # the files that those name, whose content decides the result


class Compiler(ABC):
    """Subclass this to add a language."""

    # Whether it takes clang's flags for the sample loaders and context-sensitive instrumentation.
    # Only programs that have all those columns count in the means.
    has_all_peers = False
    profdata = "llvm-profdata"

    @abstractmethod
    def version(self) -> str:
        """Return text that changes when the compiler does."""

    @abstractmethod
    def stages(self, sources: Sources, options: Options, binary: Path, jobs: int) -> Stages:
        """Return the steps of a build. Those of a stage may run side by side.

        Intermediate files go beside the binary, and are removed.
        """

    @abstractmethod
    def instrumenting(self) -> Options:
        """The binary must write its counts to where LLVM_PROFILE_FILE says."""

    @abstractmethod
    def instrumented(self, profile: Path) -> Options:
        """Optimise with the merged counts."""

    @abstractmethod
    def afdo(self, product: Path, profile: Path | None) -> Options:
        """`product` is the folder with afdo.so. Without a profile, only probes are inserted."""


def plugin_flags(plugin: Path) -> list[str]:
    return [*NAMED_LINES, f"-fpass-plugin={plugin}", f"-Wl,--load-pass-plugin={plugin}"]


def builtin_flags(profile: Path) -> list[str]:
    return [*NAMED_LINES, "-fpseudo-probe-for-profiling", f"-fprofile-sample-use={profile}"]


def line_flags(profile: Path) -> list[str]:
    return [*NAMED_LINES, "-fdebug-info-for-profiling", f"-fprofile-sample-use={profile}"]


@dataclass(frozen=True)
class Clang(Compiler):
    driver: str
    has_all_peers = True

    @functools.cache
    def version(self) -> str:
        return output_of([self.driver, "--version"], Path()).splitlines()[0]

    def stages(self, sources: Sources, options: Options, binary: Path, jobs: int) -> Stages:
        clang = [self.driver, "-O2", "-flto=thin", "-fuse-ld=lld", "-w", *options.flags]
        units = sources.units
        objects = [f"{number}-{Path(unit.source).stem}.o" for number, unit in enumerate(units)]
        compiles = [
            Step(
                [*clang, *unit.flags, "-c", unit.source, "-o", str(binary.with_name(name))],
                unit.folder,
                options.environment,
            )
            for unit, name in zip(units, objects)
        ]
        link = [*clang, *objects, *sources.libraries, f"-Wl,--threads={jobs}", "-o", binary.name]
        return [compiles, [Step(link, binary.parent, options.environment)]]

    def instrumenting(self) -> Options:
        return Options(["-fprofile-generate"])

    def instrumented(self, profile: Path) -> Options:
        return Options([f"-fprofile-use={profile}"], reads=[profile])

    def afdo(self, product: Path, profile: Path | None) -> Options:
        plugin = product / "afdo.so"
        if profile is None:
            return Options(plugin_flags(plugin), reads=[plugin])
        return Options(plugin_flags(plugin), {"AFDO_PROFILE": str(profile)}, [plugin, profile])


CLANG = Clang("clang")
CLANGXX = Clang("clang++")
