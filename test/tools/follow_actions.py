"""Takes each action of `afdo report` alone, and checks that its calls are then inlined.

usage: follow_actions.py COMMAND...

The command builds. It is given AFDO_REPORT_DIR, and an action's option as a variable.
Prints each action's setting and callees.
"""

import json
import os
import subprocess
import sys
import tempfile


def report_of_build(**variables):
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, **variables, "AFDO_REPORT_DIR": folder}
        subprocess.run(sys.argv[1:], env=environment, check=True)
        command = ["afdo", "report", "--json", "--top=all", folder]
        return json.loads(subprocess.check_output(command))


def identity(call):
    return call["action"], call["callee"]["name"], call["context"]


before = report_of_build()
for number, action in enumerate(before["actions"], 1):
    calls = [call for call in before["fixable"] if call["remedy"].endswith(f"(action {number})")]
    assert sum(call["contexts"] for call in calls) == action["calls"]
    print(action["setting"], *(call["callee"]["name"] for call in calls))
    if action["kind"] == "option":
        name, value = action["setting"].split("=")
        after = report_of_build(**{"AFDO_" + name.upper().replace("-", "_"): value})
        done = [identity(call) for call in after["done"]]
        for call in calls + before["done"]:
            assert identity(call) in done, (action, call)
