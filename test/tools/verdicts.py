"""verdicts.py REPORT-DIR: print the action and the callee of everything that was done."""

import json
import sys
from pathlib import Path

for path in sorted(Path(sys.argv[1]).glob("*.json")):
    for function in json.loads(path.read_text())["functions"]:
        for verdict in function["verdicts"]:
            if verdict["done"]:
                print(verdict["action"], verdict["callee"])
