"""Results that are kept between runs, each in a folder named by a hash of what it was made from."""

import fcntl
import hashlib
import json
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _key_part(part: object) -> str:
    if not isinstance(part, Path):
        raise TypeError(f"{part!r} cannot be part of a key")
    return digest(part)


@dataclass(frozen=True)
class Cache:
    root: Path

    def entry(
        self, kind: str, key: object, make: Callable[[Path], object], label: str = ""
    ) -> Path:
        """Return a folder that `make` has filled, now or earlier.

        The key is anything that JSON can hold. A `Path` in it stands for that file's content.
        Threads and processes that want the same entry wait for the first.
        """
        name = hashlib.sha256(json.dumps(key, default=_key_part).encode()).hexdigest()[:16]
        folder = self.root / kind / name
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # Made in place and marked afterwards, as configure writes its own path into files.
            if not (folder / ".done").exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                started = time.monotonic()
                make(folder)
                (folder / ".done").touch()
                what = f"{kind} {label}".strip()
                sys.stderr.write(f"{self.root.name}: {what}, {time.monotonic() - started:.0f} s\n")
        return folder

    def forget(self, *kinds: str) -> None:
        for kind in kinds:
            shutil.rmtree(self.root / kind, ignore_errors=True)
