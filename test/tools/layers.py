"""Asks the build's own compile commands what a file of the product may include.

layers.py BUILD SOURCE roots [FOLDER...]    lists the files, outside the folders, that see the root
layers.py BUILD SOURCE include FILE HEADER  compiles an #include of HEADER as FILE is compiled
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path

build, source, question, *arguments = sys.argv[1:]
root = Path(source).resolve()
entries = json.loads((Path(build) / "compile_commands.json").read_text())
entry_of = {Path(entry["file"]).resolve(): entry for entry in entries}


def include_path(entry):
    words = shlex.split(entry["command"])
    for word, following in zip(words, words[1:]):
        for flag in ("-I", "-isystem", "-iquote", "-idirafter"):
            if word.startswith(flag):
                yield Path(entry["directory"], word[len(flag) :] or following).resolve()


if question == "roots":
    for file, entry in entry_of.items():
        is_exempt = any(root / folder in file.parents for folder in arguments)
        if not is_exempt and root in include_path(entry):
            print(file)
else:
    file, header = arguments
    entry = entry_of[root / file]
    words = shlex.split(entry["command"])
    command = [*words[: words.index("-o")], "-fsyntax-only", "-x", "c", "-"]
    text = f'#include "{header}"\n'
    sys.exit(subprocess.run(command, input=text, text=True, cwd=entry["directory"]).returncode)
