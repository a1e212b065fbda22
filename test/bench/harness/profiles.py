"""What `afdo show` says of a profile."""

import json
from pathlib import Path
from typing import Any

from harness.runner import output_of
from harness.workshop import Workshop


def summary_of(shop: Workshop, profile: Path) -> Any:
    return json.loads(output_of([shop.afdo, "show", "--json", "--top=1", profile]))["summary"]


def entries_of(shop: Workshop, profile: Path, function: str) -> int:
    shown = json.loads(output_of([shop.afdo, "show", "--json", "--top=all", profile]))
    named = [each for each in shown["functions"] if each["demangled"].split("(")[0] == function]
    return sum(each["entries"] for each in named)


def megabytes(*files: Path) -> str:
    return f"{sum(file.stat().st_size for file in files) / 1e6:.2f} MB"
