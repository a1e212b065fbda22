"""Check the links of Markdown pages. Usage: links.py PAGE-OR-FOLDER...

Prints each link whose file or heading does not exist, and then exits with 1.
"""

import re
import sys
from collections import Counter
from pathlib import Path


def prose(page):
    """Return the page's text, with the lines of fenced code emptied."""
    fenced = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
    return fenced.sub(lambda code: "\n" * code[0].count("\n"), page.read_text(encoding="utf-8"))


def anchors(page):
    """Yield the anchor of each heading, as GitHub makes it."""
    seen = Counter()
    for heading in re.findall(r"^#+ +(.*)", prose(page), re.MULTILINE):
        anchor = re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def faults(page):
    for number, line in enumerate(prose(page).splitlines(), 1):
        for link in re.findall(r"\]\(([^)]*)\)", re.sub(r"`[^`]*`", "", line)):
            if re.match(r"[a-z]+:", link):
                continue
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists():
                yield f"{page}:{number}: {link}: no such file"
            elif anchor and target.suffix == ".md" and anchor not in anchors(target):
                yield f"{page}:{number}: {link}: no such heading"


def main():
    found = []
    for path in map(Path, sys.argv[1:]):
        for page in sorted(path.rglob("*.md")) if path.is_dir() else [path]:
            found += faults(page)
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
