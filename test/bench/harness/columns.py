"""The builds that are compared, and the training that each needs."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.compilers import BY_SECTIONS, Clang, Flags
from harness.runner import Command, Step, output_of
from harness.stage import recorder, staged
from harness.workshop import Build, Workshop

# For llvm-profgen, which otherwise decides the inlining itself and keeps only those contexts.
FULL_CONTEXTS = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--format=extbinary"]

# LLVM's sample PGO is made for a processor that samples every so many branches. An exact recording
# with one sample kept in THINNING stands in for that. It is slow, so it has a share of the
# training, and still holds several times the branches of afdo's own recording.
THINNING, EXACT_SHARE = 64, 0.2

# As BOLT's own guide has them.
BOLT = [
    *("-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions"),
    *("-split-all-cold", "-split-eh", "-use-gnu-stack", "-no-threads"),
]


@dataclass(frozen=True)
class Variant:
    """One more column of afdo's, with other settings."""

    name: str
    environment: Mapping[str, str]
    options: Sequence[str]  # for `afdo flags`


@dataclass(frozen=True)
class Recording:
    binary: Path
    profile: Path
    samples: Path  # as perf.data, if that was asked for


@dataclass(frozen=True)
class Columns:
    shop: Workshop

    @property
    def clang(self) -> Clang:
        assert isinstance(self.shop.program.compiler, Clang)
        return self.shop.program.compiler

    def _trained(
        self, kind: str, label: str, build: Build, key: object, make: Callable[[Path], None]
    ) -> Path:
        training = self.shop.work_key(self.shop.program.training)
        return self.shop.cache.entry(kind, [build.binary, training, key], make, label)

    def _built(self, label: str, flags: Flags, profile: Path) -> Build:
        return replace(self.shop.build(label, flags), profile=profile)

    def plain(self) -> Build:
        return self.shop.build("-O2", self.shop.program.compiler.plain())

    def counts(self, instrumenting: Flags, earlier: Sequence[Path] = ()) -> Path:
        shop, program = self.shop, self.shop.program
        build = shop.build("to count", instrumenting)

        def make(folder: Path) -> None:
            with staged(shop, [build.binary]) as stage:
                variable = {"LLVM_PROFILE_FILE": str(stage.folder / "%m.profraw")}
                stage.run(program.training, environment=variable)
                raw = sorted(stage.folder.glob("*.profraw"))
                merge: Command = [program.compiler.profdata, "merge", *raw, *earlier]
                shop.runner.run(Step([*merge, "-o", "counts.profdata"], folder))

        return self._trained("counts", "", build, earlier, make) / "counts.profdata"

    def instrumented(self, *flags: str) -> Build:
        compiler = self.shop.program.compiler
        counts = self.counts(compiler.instrumenting())
        return self._built("instrumented", compiler.instrumented(counts).plus(*flags), counts)

    def context_sensitive(self) -> Build:
        first = self.counts(self.clang.instrumenting())
        both = self.counts(self.clang.instrumented(first).plus("-fcs-profile-generate"), [first])
        return self._built("CS instrumented", self.clang.instrumented(both), both)

    def bolted(self, build: Build) -> Build:
        """BOLT gets exact counts, from its own instrumentation."""
        shop, name = self.shop, self.shop.program.name

        def make(folder: Path) -> None:
            bare = ["--strip-debug", "--wildcard", "--remove-section=.pseudo_probe*"]
            shop.runner.run(Step(["llvm-objcopy", *bare, build.binary, "in"], folder))
            with staged(shop, [build.binary]) as stage:
                files = [f"-instrumentation-file={stage.folder}/counts", "-o"]
                counting = ["-instrument", "-instrumentation-file-append-pid", "-no-threads"]
                command: Command = ["llvm-bolt", "in", *counting, *files, stage.folder / "builds/1"]
                shop.runner.run(Step(command, folder))
                stage.run(shop.program.training)
                merge: Command = ["merge-fdata", *sorted(stage.folder.glob("counts*"))]
                shop.runner.run(Step(merge, stdout=folder / "counts"))
            optimise = Step(["llvm-bolt", "in", "-data=counts", *BOLT, "-o", name], folder)
            Build.save(folder, build.cost.then(shop.runner.run(optimise)))

        key = [BOLT, output_of(["llvm-bolt", "--version"])]
        folder = self._trained("bolt", "", build, key, make)
        return Build.load(folder / name, folder / "counts")

    def recorded(self, label: str, build: Build, *options: str, share: float = 1) -> Recording:
        """Record the training, as the guide does. `--perf-data=samples` keeps those too."""
        shop = self.shop

        def make(folder: Path) -> None:
            with staged(shop, [build.binary]) as stage:
                prefix = recorder(shop.program, *options)
                lane = stage.run(shop.program.training.scaled(share), prefix)
                for file in [lane / "profile", *lane.glob("samples")]:
                    shutil.copyfile(file, folder / file.name)

        folder = self._trained("recording", label, build, [shop.sampler, options, share], make)
        return Recording(build.binary, folder / "profile", folder / "samples")

    def recorded_by_branches(self, marks: str) -> Recording:
        build = self.shop.build(f"with LLVM's {marks}", self.clang.llvm_sampling(marks))
        options = ["--exact", f"--thin={THINNING}", "--perf-data=samples"]
        return self.recorded("by branches", build, *options, share=EXACT_SHARE)

    def profgen(self, recording: Recording, *options: str) -> Path:
        def make(folder: Path) -> None:
            (folder / "samples").symlink_to(recording.samples)
            files = [f"--binary={recording.binary}", "--perfdata=samples", "--output=profile"]
            self.shop.runner.run(Step(["llvm-profgen", *files, *options], folder))

        key = [recording.binary, recording.profile, options]
        return self.shop.cache.entry("profgen", key, make) / "profile"

    def llvm_sampled(self, label: str, marks: str, *options: str) -> Build:
        profile = self.profgen(self.recorded_by_branches(marks), *options)
        # LLVM cannot write the probes of a split function.
        layout = [BY_SECTIONS, *["-fsplit-machine-functions"] * (marks != "pseudo-probe")]
        return self._built(label, self.clang.llvm_sampling(marks, profile).plus(*layout), profile)

    def to_record(self) -> Build:
        flags = self.shop.program.compiler.afdo(self.shop.probing_afdo, None)
        return self.shop.build("to record", flags)

    def profile(self) -> Path:
        return self.recorded("", self.to_record()).profile

    def afdo(self, variant: Variant = Variant("afdo", {}, [])) -> Build:
        program, settings = self.shop.program, variant.environment.items()
        variables = {name: value.replace("{program}", program.name) for name, value in settings}
        given = variables.pop("AFDO_PROFILE", None)
        profile = Path(given).resolve() if given else self.profile()
        flags = program.compiler.afdo(self.shop.afdo, profile, *variant.options)
        files = [Path(value) for value in variables.values() if Path(value).is_file()]
        return self._built(variant.name, flags.plus(reads=files, **variables), profile)

    def relinked(self, *kinds: str) -> Build:
        """Record afdo's build, and build again with these files of `afdo layout`."""
        shop, profile = self.shop, self.profile()
        mapped = shop.build("with a block map", self.clang.afdo(shop.afdo, profile, "--block-map"))
        recording = self.recorded("with a block map", mapped, "--perf-data=samples")

        def make(folder: Path) -> None:
            command: Command = [shop.afdo, "layout", "--binary", mapped.binary, recording.samples]
            files = [f"--{'output' if kind == 'layout' else kind}={kind}" for kind in kinds]
            shop.runner.run(Step([*command, *files], folder))

        folder = shop.cache.entry("layout", [recording.profile, kinds, shop.afdo], make)
        flags = self.clang.afdo(shop.afdo, profile, *(f"--{k}={folder / k}" for k in kinds))
        reads = [folder / kind for kind in kinds]
        return self._built(f"with {' and '.join(kinds)}", flags.plus(reads=reads), profile)


@dataclass(frozen=True)
class Column:
    title: str
    build: Callable[[Columns], Build]
    needs_clang: bool = True


PLAIN, OURS = "O2", "afdo"
COLD = Variant("cold", {"AFDO_UNSAMPLED": "cold"}, [])
COLUMNS = {
    PLAIN: Column("-O2", Columns.plain, needs_clang=False),
    "instr": Column("Instrumented", Columns.instrumented, needs_clang=False),
    "bolt": Column("Instrumented + BOLT", lambda c: c.bolted(c.instrumented())),
    "csspgo": Column("CSSPGO", lambda c: c.llvm_sampled("CSSPGO", "pseudo-probe")),
    OURS: Column("afdo", Columns.afdo, needs_clang=False),
    "relinked": Column("afdo, relinked", lambda c: c.relinked("layout", "order")),
    "cold": Column("afdo, `unsampled=cold`", lambda c: c.afdo(COLD), needs_clang=False),
    "instr-split": Column(
        "Instrumented, split", lambda c: c.instrumented("-fsplit-machine-functions")
    ),
    "cs-instr": Column("CS instrumented", Columns.context_sensitive),
    "autofdo": Column(
        "AutoFDO", lambda c: c.llvm_sampled("AutoFDO", "debug-info", "--ignore-stack-samples")
    ),
    "csspgo-full": Column(
        "CSSPGO, full contexts", lambda c: c.llvm_sampled("CSSPGO", "pseudo-probe", *FULL_CONTEXTS)
    ),
    "probes": Column("Probes only", Columns.to_record, needs_clang=False),
}
