"""How much code a binary has."""

from pathlib import Path

from harness.runner import output_of

COLD = (".text.split", ".text.unlikely", ".text.startup", ".text.exit")


def _code_sections(binary: Path) -> dict[str, int]:
    rows = [line.split() for line in output_of(["llvm-size", "-A", binary]).splitlines()[2:]]
    return {row[0]: int(row[1]) for row in rows if row and ".text" in row[0]}


def text_bytes(binary: Path) -> int:
    return sum(_code_sections(binary).values())


def hot_text_bytes(binary: Path) -> int:
    """All that the build has not set apart as cold."""
    sections = _code_sections(binary)
    if ".bolt.org.text" in sections:  # the input's sections stay, beside BOLT's hot and cold ones
        return sections[".text"]
    return sum(size for name, size in sections.items() if not name.startswith(COLD))
