"""load.py PLUGIN SOURCE PROFILE [OPT-FLAG]...: print afdo-load's remarks, then the IR it leaves.

The profile may leave out its checksums.
"""

import subprocess
import sys
from pathlib import Path

from checksums import checksums_of, complete, front_end

plugin, source, profile = map(Path, sys.argv[1:4])
completed = profile.with_suffix(".afdo")
completed.write_text(complete(profile.read_text(), checksums_of([source])))
result = subprocess.run(
    [
        "opt",
        f"-load-pass-plugin={plugin}",
        f"-passes=afdo-probes,function(lower-expect,sroa),afdo-load<profile={completed}>",
        "-pass-remarks=afdo",
        "-pass-remarks-missed=afdo",
        "-S",
        *sys.argv[4:],
    ],
    input=front_end(source),
    capture_output=True,
    text=True,
)
sys.stdout.write(result.stderr + result.stdout)
sys.exit(result.returncode)
