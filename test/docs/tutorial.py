"""tutorial.py PAGE BUILD TARGET: builds ./afdo.so with the page's transformation, and saves a.c."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

page, build, target = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
here = Path.cwd()
transformation, program = re.findall(r"```c\n(.*?)```", page.read_text(), re.DOTALL)
Path("cold_calls.c").write_text(transformation)
Path("a.c").write_text(program)

commands = json.loads((build / "compile_commands.json").read_text())
table = next(each for each in commands if each["file"].endswith("pass/transform/transform.c"))
header = Path("pass/transform/transform.h")
header.parent.mkdir(parents=True)
rows = Path(table["file"]).with_suffix(".h").read_text()
header.write_text(re.sub(r"(ROW\(\w+\))\n", r"\1 ROW(cold_calls)\n", rows))

compiler, *flags = shlex.split(table["command"].partition(" -o ")[0])
objects = [str(here / "table.o"), str(here / "cold_calls.o")]
for source, output in zip([table["file"], here / "cold_calls.c"], objects):
    command = [compiler, f"-I{here}", *flags, "-c", source, "-o", output]
    subprocess.run(command, cwd=build, check=True)

link = subprocess.check_output(["ninja", "-C", build, "-t", "commands", "-s", target], text=True)
link = next(part for part in link.split(" && ") if " -shared " in part)
link = re.sub(r" -o \S+", lambda _: " " + shlex.join(["-o", str(here / "afdo.so"), *objects]), link)
subprocess.run(link, shell=True, cwd=build, check=True)
