"""Gets one program's sources and inputs, and builds it. Every result is kept in the cache."""

import json
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from harness.cache import Cache
from harness.compilers import Flags
from harness.debian import installed_versions, upstream_tarball
from harness.program import Program, Recipe, Work
from harness.runner import Cost, Failure, Process, Runner, Step, shell

PRODUCT = ["afdo", "afdo.so", "afdo-sampler.so", "llvm-*/afdo.so"]


@dataclass(frozen=True)
class Build:
    binary: Path
    cost: Cost
    profile: Path | None = None

    @staticmethod
    def save(folder: Path, cost: Cost) -> None:
        (folder / "cost.json").write_text(json.dumps(asdict(cost)))

    @staticmethod
    def load(binary: Path, profile: Path | None = None) -> "Build":
        return Build(binary, Cost(**json.loads(binary.with_name("cost.json").read_text())), profile)


def snapshot(build: Path, cache: Cache) -> Path:
    """Copy the product, so that rebuilding it does not disturb a run."""
    files = [file for pattern in PRODUCT for file in sorted(build.glob(pattern))]

    def copy(folder: Path) -> None:
        for file in files:
            (folder / file.relative_to(build)).parent.mkdir(exist_ok=True)
            shutil.copy(file, folder / file.relative_to(build))

    return cache.entry("product", files, copy)


class Workshop:
    def __init__(
        self, program: Program, work: Path, product: Path, probing: Path, runner: Runner
    ) -> None:
        """`probing` is the product that makes the builds to record."""
        self.program, self.runner, self.probing_afdo = program, runner, probing / "afdo"
        self.afdo, self.sampler = product / "afdo", product / "afdo-sampler.so"
        self.cache, self._shared = Cache(work / program.name), Cache(work)
        self._versions = [program.compiler.version(), installed_versions(program.packages)]

    def with_program(self, program: Program) -> "Workshop":
        products = self.afdo.parent, self.probing_afdo.parent
        return Workshop(program, self._shared.root, *products, self.runner)

    def follow(self, recipe: Recipe, label: str) -> Path:
        package = recipe.debian_source
        tarballs = [upstream_tarball(package, self._shared)] if package else []

        def make(folder: Path) -> None:
            for tarball in tarballs:
                unpack = ["tar", "--no-same-owner", "--strip-components=1", "-xf", str(tarball)]
                self.runner.run(Step(unpack, folder))
            for file in recipe.files:
                shutil.copyfile(file, folder / file.name)
            self.runner.run(Step(shell(recipe.script), folder))

        names = [file.name for file in recipe.files]
        key = [tarballs, names, recipe.files, recipe.script, self._versions]
        return self._shared.entry("recipe", key, make, f"for the {label} of {self.program.name}")

    @cached_property
    def source(self) -> Path:
        source = self.follow(self.program.source, "source")
        if made := next(source.rglob("*.o"), None):
            raise Failure(f"{made} would be linked as it is, whatever a build's flags")
        return source

    @cached_property
    def inputs(self) -> list[Path]:
        folders = [self.follow(recipe, "inputs") for recipe in self.program.inputs]
        return [file for folder in folders for file in sorted(folder.glob("[!.]*"))]

    def work_key(self, work: Work) -> object:
        """Has the files that the work names, so that editing others costs nothing, and the recipes
        of all folders."""
        words = f"{work.command} {work.client} {self.program.setup}".split()
        named = [file for file in self.inputs if file.name in words and file.is_file()]
        folders = [file.parent.name for file in self.inputs if file.is_dir()]
        commands = [work.command, work.amount, work.prepare, work.client, self.program.setup]
        return [*commands, named, *folders]

    def build_key(self, flags: Flags) -> object:
        return [self.source.name, self.program.build, flags.key()]

    def build(self, label: str, flags: Flags, keep: Sequence[str] = ()) -> Build:
        """Build in a new copy of the source. Files that match `keep` stay beside the binary."""
        program, source = self.program, self.source
        variables = {**flags.environment, "FLAGS": shlex.join(flags.words), "SOURCE": str(source)}

        def make(folder: Path) -> None:
            with self.runner.turn(), tempfile.TemporaryDirectory(dir=folder) as name:
                tree = Path(shutil.copytree(source, name, symlinks=True, dirs_exist_ok=True))
                Build.save(folder, Process(Step(shell(program.build), tree, variables)).wait())
                (tree / program.binary).rename(folder / program.name)
                kept = sorted(file for pattern in keep for file in tree.rglob(pattern))
                for number, file in enumerate(kept):
                    file.rename(folder / f"{number:04}{file.suffix}")

        folder = self.cache.entry("build", [self.build_key(flags), keep], make, label)
        return Build.load(folder / program.name)
