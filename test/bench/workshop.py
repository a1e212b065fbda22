"""Builds and runs one program of the suite, keeping every result in the cache."""

import hashlib
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import Benchmark
from cache import Cache, digest
from compilers import Options, Sources, Unit
from measure import Command
from runner import Failure, Runner, Step


@dataclass(frozen=True)
class Build:
    options: Options
    binary: Path
    stripped: Path  # is run and counted; equal code gives an equal file
    cpu_seconds: float


def package_versions(packages: Sequence[str]) -> list[str]:
    def version(package: str) -> str:
        query = ["dpkg-query", "-W", "-f", "${db:Status-Status} ${Version}", package]
        return subprocess.run(query, capture_output=True, text=True).stdout

    versions = [version(package) for package in packages]
    missing = [name for name, text in zip(packages, versions) if not text.startswith("installed")]
    if missing:
        raise Failure(f"install these Debian packages: {' '.join(missing)}")
    return versions


class Workshop:
    def __init__(self, benchmark: Benchmark, work: Path, runner: Runner) -> None:
        self.benchmark, self.runner = benchmark, runner
        self.cache = Cache(work / benchmark.name)
        self._versions = [benchmark.compiler.version(), package_versions(benchmark.packages)]
        self.inputs = self._gather("inputs", benchmark.inputs, benchmark.generate)
        if benchmark.configure:
            units = benchmark.configure(work, runner)
        else:
            folder = self._gather("sources", benchmark.sources, [])
            compiled = [file for file in benchmark.sources if file.suffix not in (".h", ".hpp")]
            units = [Unit(folder, file.name) for file in compiled]
        self.sources = Sources(units, benchmark.libraries)
        self._work = work

    def _gather(self, kind: str, files: Sequence[Path], commands: Sequence[Command]) -> Path:
        def make(folder: Path) -> None:
            for file in files:
                shutil.copyfile(file, folder / file.name)
            for command in commands:
                self.runner.run(Step(command, folder))

        names = [file.name for file in files]
        return self.cache.entry(kind, [names, files, commands, self._versions], make)

    def inputs_key(self, runs: Sequence[str]) -> object:
        """Return the key of what these runs read, so that editing other inputs costs nothing."""
        named = [self.inputs / word for word in dict.fromkeys(" ".join(runs).split())]
        return [runs, [file for file in named if file.is_file()]]

    def build_key(self, options: Options) -> object:
        """Return a build's commands, with each file's content in place of its path."""
        stages = self.benchmark.compiler.stages(self.sources, options, Path("/binary"), 1)
        steps = [step for stage in stages for step in stage]
        text = "\n".join(
            " ".join(map(str, [step.folder, step.environment, *step.command])) for step in steps
        )
        for file in options.reads:
            text = text.replace(str(file), digest(file))
        return [self._versions, text.replace(str(self._work), ""), options.reads]

    def build_anew(self, options: Options, binary: Path) -> float:
        """Build in an empty folder, and return the CPU time."""
        stages = self.benchmark.compiler.stages(self.sources, options, binary, self.runner.jobs)
        seconds = sum(sum(self.runner.map(self.runner.run, stage)) for stage in stages)
        for file in binary.parent.glob("*.o"):
            file.unlink()
        return seconds

    def _strip(self, folder: Path) -> None:
        # Valgrind 3.19 cannot read DWARF 5, and the build id is a hash of that too.
        strip = ["llvm-strip", "--strip-all", "--remove-section=.note.gnu.build-id"]
        self.runner.run(Step([*strip, self.benchmark.name, "-o", "stripped"], folder))

    def relink(self, options: Options, link_flags: Sequence[str]) -> Build:
        """Build with clang, sharing the bitcode and ThinLTO's cache with other links."""
        name, compiler = self.benchmark.name, self.benchmark.compiler

        def compile_all(folder: Path) -> None:
            self.runner.map(
                self.runner.run, compiler.stages(self.sources, options, folder / name, 1)[0]
            )

        objects = self.cache.entry("objects", self.build_key(options), compile_all)

        def link(folder: Path) -> None:
            step = compiler.stages(self.sources, options, objects / name, self.runner.jobs)[1][0]
            cache = f"-Wl,--thinlto-cache-dir={objects / 'cache'}"
            self.runner.run(Step([*step.command, *link_flags, cache, "-o", folder / name], objects))
            self._strip(folder)

        folder = self.cache.entry("link", [objects.name, link_flags], link)
        return Build(Options([*options.flags, *link_flags]), folder / name, folder / "stripped", 0)

    def build(self, label: str, options: Options) -> Build:
        name = self.benchmark.name

        def make(folder: Path) -> None:
            (folder / "seconds").write_text(str(self.build_anew(options, folder / name)))
            self._strip(folder)

        folder = self.cache.entry("build", self.build_key(options), make, label)
        seconds = float((folder / "seconds").read_text())
        return Build(options, folder / name, folder / "stripped", seconds)

    @contextmanager
    def scratch(self, binaries: Mapping[str, Path]) -> Iterator[Path]:
        """Give a folder to run in, with the inputs and with copies of binaries under new names."""
        with tempfile.TemporaryDirectory(prefix="afdo-bench-") as name:
            folder = Path(name)
            for file in self.inputs.iterdir():
                (folder / file.name).symlink_to(file)
            for copy, binary in binaries.items():
                shutil.copy(binary, folder / copy)
            yield folder

    def train(
        self, binary: Path, prefix: Command = (), environment: Mapping[str, str] = {}
    ) -> None:
        runs = [f"{shlex.quote(str(binary))} {arguments}" for arguments in self.benchmark.training]
        with self.scratch({}) as folder:
            self.runner.run(Step([*prefix, "sh", "-ec", "\n".join(runs)], folder, environment))

    def result_of(self, build: Build, arguments: str, prefix: Command = ()) -> str:
        """Run a build, and return a hash of what it printed and of the files that it wrote."""
        name = self.benchmark.name
        with self.scratch({name: build.stripped}) as folder:
            before = set(folder.iterdir())
            command = [*prefix, f"./{name}", *arguments.split()]
            self.runner.run(Step(command, folder, stdout=folder / "stdout"))
            written = b"".join(file.read_bytes() for file in sorted(set(folder.iterdir()) - before))
        if not written:
            raise Failure(f"{name} {arguments} has no output to check")
        return hashlib.sha256(written).hexdigest()
