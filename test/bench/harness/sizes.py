"""How much code a binary has."""

from pathlib import Path

from harness.runner import output_of

# BOLT keeps its input's code in the file, and runs only the functions that it left there.
COLD = (".text.split", ".text.unlikely", ".text.startup", ".text.exit", ".text.cold", ".bolt.org")


def _code_sections(binary: Path) -> dict[str, int]:
    rows = [line.split() for line in output_of(["llvm-size", "-A", binary]).splitlines()[2:]]
    return {row[0]: int(row[1]) for row in rows if row and ".text" in row[0]}


def text_bytes(binary: Path) -> int:
    return sum(_code_sections(binary).values())


def hot_text_bytes(binary: Path) -> int:
    """All that the build has not set apart as cold."""
    return sum(size for name, size in _code_sections(binary).items() if not name.startswith(COLD))
