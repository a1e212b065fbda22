"""checksums.py PROFILE SOURCE...: print the text profile with the checksums that it leaves out.

They come from LLVM's own probes, so a test's profile can show just its counts. LLVM 18 numbers
its probes in another way, so there lit names the plugin in PROBE_PLUGIN, and they come from ours.
"""

import os
import re
import subprocess
import sys
from pathlib import Path


def front_end(source):
    """Return the IR that the optimiser would be given."""
    if source.suffix == ".ll":
        return source.read_text()
    flags = ["-O2", "-gline-tables-only", "-fdebug-info-for-profiling", "-w"]
    command = ["clang", *flags, "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o-"]
    return subprocess.check_output([*command, source], text=True)


def checksums_of(sources):
    checksums = {}
    probe = ["opt", "-passes=pseudo-probe", "-S"]
    if plugin := os.environ.get("PROBE_PLUGIN"):
        probe = ["opt", f"-load-pass-plugin={plugin}", "-passes=afdo-probes", "-S"]
    for source in sources:
        probed = subprocess.check_output(probe, input=front_end(source), text=True)
        for value, name in re.findall(r'= !\{i64 -?\d+, i64 (\d+), !"(.*)"\}', probed):
            checksums[name] = value
    return checksums


def complete(profile, checksums):
    lines, unchecked = [], []  # of open entries: (indent, function)

    def close(indent):
        while unchecked and unchecked[-1][0] >= indent:
            depth, name = unchecked.pop()
            lines.append(f"{' ' * depth} !CFGChecksum: {checksums.get(name, 1)}")

    for line in profile.splitlines():
        indent = len(line) - len(line.lstrip())
        if not line or line.startswith("#"):
            continue
        close(indent)
        if "!CFGChecksum" in line:
            unchecked.pop()
        elif entry := re.fullmatch(r"(?:.* @ |\[| +\d+: )?([A-Za-z_][\w.]*)\]?(:\d+)+", line):
            unchecked.append((indent, entry[1]))
        lines.append(line)
    close(0)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    profile, *sources = map(Path, sys.argv[1:])
    sys.stdout.write(complete(profile.read_text(), checksums_of(sources)))
