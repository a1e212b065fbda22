"""Debian's packages: the versions of those installed, and the upstream sources of others."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness.cache import Cache
from harness.runner import Command, Failure, output_of

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def installed_versions(packages: Sequence[str]) -> list[str]:
    def version(package: str) -> str:
        query = ["dpkg-query", "-W", "-f", "${db:Status-Status} ${Version}", package]
        return subprocess.run(query, capture_output=True, text=True).stdout

    versions = [version(package) for package in packages]
    missing = [name for name, text in zip(packages, versions) if not text.startswith("installed")]
    if missing:
        raise Failure(f"install these Debian packages: {' '.join(missing)}")
    return versions


def _apt(program: str, index: Path, *arguments: str, folder: Path = Path()) -> str:
    """Run with an index of our own, so that nothing on the machine changes."""
    settings = {
        "Etc::SourceList": index / "sources.list",
        "Etc::SourceParts": "-",
        "State::Lists": index / "lists",
        "Cache": index,
    }
    command: Command = [program, *(f"-oDir::{name}={value}" for name, value in settings.items())]
    # Not through output_of, since apt may need the caller's proxy.
    run = subprocess.run([*command, *arguments], cwd=folder, capture_output=True, text=True)
    if run.returncode:
        raise Failure(f"{program} {' '.join(arguments)} failed:\n{run.stderr}")
    return run.stdout


def _make_index(index: Path) -> None:
    """List the sources of the Debian archives that this machine installs from."""
    line = f"deb-src [signed-by={KEYRING}] $(REPO_URI) $(RELEASE) main"
    listed = output_of(["apt-get", "indextargets", "--format", line, "Origin: Debian"])
    (index / "sources.list").write_text("\n".join(sorted(set(listed.splitlines()))) + "\n")
    (index / "lists/partial").mkdir(parents=True)
    _apt("apt-get", index, "update")


def upstream_tarball(package: str, cache: Cache) -> Path:
    """Fetch a source package. Of its listed versions the oldest is taken, as it changes least."""

    def fetch(folder: Path) -> None:
        index = folder.parent / f"{folder.name}.index"
        shutil.rmtree(index, ignore_errors=True)
        index.mkdir()
        _make_index(index)
        listing = _apt("apt-cache", index, "showsrc", "--only-source", package)
        failure = Failure(f"Debian lists no source package {package}")
        for version in sorted(re.findall(r"^Version: (.*)", listing, re.M), key=_numbers):
            try:
                wanted = ["--download-only", "--tar-only", f"{package}={version}"]
                _apt("apt-get", index, "source", *wanted, folder=folder)
                shutil.rmtree(index)
                return
            except Failure as missing:
                failure = missing
        raise failure

    folder = cache.entry("download", package, fetch, package)
    return next(file for file in folder.glob("*.orig.tar.*") if file.suffix != ".asc")


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
