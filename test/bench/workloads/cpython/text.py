"""Searches, wraps, compares and encodes the standard library's prose. Usage: text.py ROUNDS"""

import binascii
import difflib
import re
import sys
import textwrap
import unicodedata

from pydoc_data.topics import topics

ACCENTS = str.maketrans("aeou", "äéøū")


def digest(text: str) -> int:
    wrapped = textwrap.wrap(text, 60)
    edited = re.sub(r"\b(\w+) of (the \w+)", r"\2's \1", "\n".join(wrapped)).splitlines()
    changes = "\n".join(difflib.unified_diff(wrapped, edited))
    names = re.findall(r'"(?:__\w+__|[A-Z]\w+Error)(?:\(\))?"', text)
    foreign = unicodedata.normalize("NFD", text.translate(ACCENTS)).swapcase()
    words = sorted(set(foreign.casefold().split()))
    return binascii.crc32(" ".join([changes, *names, *words]).encode("utf-16"))


if __name__ == "__main__":
    for _ in range(int(sys.argv[1])):
        print([digest(text) for _, text in sorted(topics.items())])
