"""Runs commands quietly, one for each core at most, and tells what they cost."""

import os
import pwd
import queue
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

# Debian's Python modules are not on the path of another Python that may be running the harness.
DEBIAN_PYTHON = "/usr/bin/python3"

# Who runs the measured programs, if that is not the caller.
ORDINARY_USER = pwd.getpwnam("nobody") if os.geteuid() == 0 else None

Command = Sequence[str | Path]
Item = TypeVar("Item")
Result = TypeVar("Result")


class Failure(Exception):
    """Something that ends the benchmark with a message."""


def run_script(main: Callable[[], None]) -> None:
    try:
        main()
    except (Failure, OSError) as failure:
        sys.exit(f"{Path(sys.argv[0]).name}: {failure}")


@dataclass(frozen=True)
class Cost:
    seconds: float  # of CPU
    megabytes: float  # the peak of the largest process

    def then(self, later: "Cost") -> "Cost":
        return Cost(self.seconds + later.seconds, max(self.megabytes, later.megabytes))


@dataclass(frozen=True)
class Step:
    command: Command
    folder: Path = Path()
    environment: Mapping[str, str] = field(default_factory=dict)
    stdout: Path | None = None
    unprivileged: bool = False


def shell(script: str) -> Command:
    return ["bash", "-euo", "pipefail", "-c", script]


class Process:
    """A step that has started. What it says is shown only if it fails."""

    def __init__(self, step: Step) -> None:
        self._step, self._errors = step, tempfile.TemporaryFile()
        user = ORDINARY_USER if step.unprivileged else None
        # The caller's variables would change a build or a run without changing its key.
        environment = {"PATH": os.environ["PATH"], **step.environment}
        with open(step.stdout or os.dup(self._errors.fileno()), "wb") as output:
            self._process = subprocess.Popen(
                step.command,
                cwd=step.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=self._errors,
                user=user.pw_uid if user else None,
                group=user.pw_gid if user else None,
                extra_groups=[] if user else None,
            )

    def stop(self) -> Cost:
        os.kill(self._process.pid, signal.SIGTERM)
        return self.wait()

    def wait(self) -> Cost:
        _, status, usage = os.wait4(self._process.pid, 0)
        self._process.returncode = os.waitstatus_to_exitcode(status)
        with self._errors:
            if status:
                self._errors.seek(0)
                settings = [f"{name}={value}" for name, value in self._step.environment.items()]
                raise Failure(
                    f"status {self._process.returncode} in {self._step.folder} from\n"
                    f"{shlex.join([*settings, *map(str, self._step.command)])}\n"
                    f"{self._errors.read()[-4000:].decode(errors='replace')}"
                )
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def output_of(command: Command, folder: Path = Path()) -> str:
    """For commands that are over at once."""
    with tempfile.NamedTemporaryFile("r") as output:
        Process(Step(command, folder, stdout=Path(output.name))).wait()
        return output.read()


class Runner:
    def __init__(self, jobs: int) -> None:
        cores = sorted(os.sched_getaffinity(0), reverse=True)[:jobs]
        self._jobs = len(cores)
        self._cores: queue.SimpleQueue[int] = queue.SimpleQueue()
        for core in cores:
            self._cores.put(core)

    @contextmanager
    def turn(self) -> Iterator[int]:
        """Wait until there is room for one more job, and give the core that it may pin to."""
        core = self._cores.get()
        try:
            yield core
        finally:
            self._cores.put(core)

    def run(self, step: Step) -> Cost:
        with self.turn():
            return Process(step).wait()

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Work on the items side by side. Calls may nest, as only `turn` waits for room."""
        if self._jobs == 1:
            return [work(item) for item in items]
        with ThreadPoolExecutor(self._jobs) as pool:
            return list(pool.map(work, items))
