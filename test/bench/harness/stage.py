"""A temporary folder in which an ordinary user runs builds of a program.

    afdo/       the tool and the sampler
    inputs/     one copy, for all builds
    builds/N    each build's binary
    N/          its lane: links to the inputs, bin/NAME, and whatever a run writes

A server's socket and data are in its lane, and only its user can enter the stage.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.program import Program, Work
from harness.runner import ORDINARY_USER, Command, Process, Step, shell
from harness.workshop import Workshop

# Commands for a lane. They are the same in every stage, so they can be part of a key.
AFDO = "../afdo/afdo"
DORMANT = [AFDO, "run", "--"]


def record(*options: str) -> list[str]:
    return [AFDO, "record", *options]


def recorder(program: Program, *options: str) -> list[str]:
    """Goes before a command, and writes the program's profile to `profile`."""
    return record(*options, "--binary", f"bin/{program.name}", "-o", "profile", "--")


@dataclass(frozen=True)
class Stage:
    shop: Workshop
    folder: Path

    @property
    def afdo(self) -> Path:
        return self.folder / "afdo/afdo"

    @property
    def binary(self) -> str:
        """From a lane."""
        return f"bin/{self.shop.program.name}"

    def preparation(self, work: Work) -> str:
        """Return a command that readies the lane $1.

        Each run gets a new copy of the binary. Where a file's pages lie moves its speed by up to
        3%, and new copies turn that bias into noise, which the interval then covers.
        """
        copy = f"rm -f {self.binary} && cp ../builds/$1 {self.binary}"
        return f"cd $1 && {copy} && {work.filled(work.prepare)}"

    def run(self, work: Work, prefix: Command = (), environment: Mapping[str, str] = {}) -> Path:
        """Run the first build once, behind `prefix`, and return its lane. `output` is there."""
        lane, output = self.folder / "1", self.folder / "1/output"
        prepare = ["sh", "-c", self.preparation(work), "sh", "1"]
        command = [*prefix, "sh", "-c", work.filled(work.command)]
        with self.shop.runner.turn():
            Process(Step(prepare, self.folder, unprivileged=True)).wait()
            if not work.client:
                Process(Step(command, lane, environment, output, unprivileged=True)).wait()
                return lane
            server = Process(Step(command, lane, environment, unprivileged=True))
            try:
                client = ["sh", "-c", work.filled(work.client)]
                Process(Step(client, lane, stdout=output, unprivileged=True)).wait()
            finally:
                server.stop()
        return lane


def _hand_over(folder: Path) -> None:
    if ORDINARY_USER:
        for path in [folder, *folder.rglob("*")]:
            os.chown(path, ORDINARY_USER.pw_uid, ORDINARY_USER.pw_gid, follow_symlinks=False)


@contextmanager
def staged(shop: Workshop, binaries: Sequence[Path]) -> Iterator[Stage]:
    files = shop.inputs
    # Not in $TMPDIR, which may be closed to that user, or too long for a socket's path.
    with tempfile.TemporaryDirectory(prefix="afdo-bench-", dir="/tmp") as name:
        folder = Path(name)
        for part in ("afdo", "inputs", "builds"):
            (folder / part).mkdir()
        for file in (shop.afdo, shop.sampler):
            shutil.copy(file, folder / "afdo")
        for file in files:
            if file.is_dir():
                shutil.copytree(file, folder / "inputs" / file.name)
            else:
                shutil.copy(file, folder / "inputs")
        _hand_over(folder)
        shop.runner.run(Step(shell(shop.program.setup), folder / "inputs", unprivileged=True))
        for number, binary in enumerate(binaries, 1):
            shutil.copy(binary, folder / f"builds/{number}")
            (folder / f"{number}/bin").mkdir(parents=True)
            for file in (folder / "inputs").iterdir():
                (folder / str(number) / file.name).symlink_to(f"../inputs/{file.name}")
            _hand_over(folder / str(number))
        _hand_over(folder / "builds")
        yield Stage(shop, folder)
