"""Write AutoFDO files that no tool here makes, into the current folder: odd ones and damaged ones.

Unless its name says otherwise, each holds main, which calls f three times and has g inlined.
"""
import struct
from pathlib import Path

NAMES = [b"", b"f", b"g", b"main"]
F, G, MAIN = 1, 2, 3


def function(name: int = MAIN, kind: int = 7, target: int = F, inlinee: int = G) -> list[int]:
    """Return a function's words. A counter is two, the low one first."""
    record = [1 << 16 | 2, 1, 5, 1] + [kind, target, 0, 3, 0]
    return [9, 0, name, 1, 1, *record] + [4 << 16, inlinee, 1, 0] + [0, 0, 6, 0]


def chain(frames: int) -> list[int]:
    return [0, 0] + [F, 0, 1, 0] * (frames - 1) + [F, 0, 0]


def file(*functions: list[int], version: int = 1, order: str = "<", module: bool = False) -> bytes:
    def words(*values: int) -> bytes:
        return struct.pack(f"{order}{len(values)}I", *values)

    def string(text: bytes) -> bytes:
        if version in (2, 3):
            return words(len(text) + 1) + text + b"\0"
        return words(len(text) // 4 + 1) + text + bytes(4 - len(text) % 4)

    data = words(0x67636461, version, 0)
    if version == 3:  # with one cut-off, two files, and a time stamp after each head count
        data += words(0xA8000000, *[1, 0] * 6, 999999, 1, 0, 1, 0)
        data += words(0xAA000000, 0, 2) + string(b"a.c") + string(b"b.h") + words(len(NAMES))
        data += b"".join(string(n) + words(f) for n, f in zip(NAMES, [2**32 - 1, 0, 1, 0]))
        functions = tuple([*f[:2], 77, 0, *f[2:]] for f in functions)
    else:
        data += words(0xAA000000, 0, len(NAMES)) + b"".join(map(string, NAMES))
    data += words(0xAC000000, 0, len(functions)) + b"".join(words(*f) for f in functions)
    data += words(0xAE000000, 0, module)
    if module:  # with one companion and one option
        data += string(b"a.c") + words(1, 1, 0, 1, 0, 0, 0, 0, 0, 1)
        data += string(b"b.c") + string(b"-O2")
    return data + words(0xAF000000, 0) + bytes(128 * 12)


FILES = {
    "packed": file(function(), version=2),
    "big-endian": file(function(), order=">"),
    "module": file(function(), module=True),
    "alias": file(function(), function(), version=0x3430372A),
    "unnamed": file(function(inlinee=0)),
    "deepest": file(chain(2048)),
    "too-deep": file(chain(2049)),
    "empty": file(),
    "with-files": file(function(), version=3),
    "bad-file": file(function(), version=3).replace(b"g\0\1", b"g\0\2"),
    "long-summary": file(function(), version=3).replace(b"\0\x3f\x42\x0f", b"\x40\x3f\x42\x0f"),
    "version-4": file(function(), version=4),
    "version-406": file(function(), version=0x34303670),
    "bad-name": file(function(name=4)),
    "bad-target": file(function(target=4)),
    "bad-histogram": file(function(kind=3)),
    "bad-tag": file(function()).replace(b"\xae", b"\xad"),
    "bad-string": file(function()).replace(b"main\0\0\0\0", b"mainmain"),
    "long-list": file([0, 0, MAIN, 2**32 - 1, 0]),
    "twice": file(function()) * 2,
}

for path, contents in FILES.items():
    Path(path).write_bytes(contents)
