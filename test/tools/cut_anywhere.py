"""Fail unless afdo reads each file, and refuses every start of it at a byte that the start has."""
import re
import subprocess
import sys
from pathlib import Path

MESSAGE = r"afdo: error: cut: .* cut short or damaged at byte (\d+) of (\d+), in its .+: .+"


def merge(data: bytes) -> subprocess.CompletedProcess[str]:
    Path("cut").write_bytes(data)
    command = ["afdo", "merge", "cut", "--format", "text", "-o", "-"]
    return subprocess.run(command, capture_output=True, text=True)


for path in sys.argv[1:]:
    whole = Path(path).read_bytes()
    merge(whole).check_returncode()
    for length in range(1, len(whole)):
        result = merge(whole[:length])
        found = re.match(MESSAGE, result.stderr)
        if result.returncode != 1 or not found or not int(found[1]) <= int(found[2]) == length:
            sys.exit(f"{path} cut to {length} bytes: status {result.returncode}: {result.stderr}")
