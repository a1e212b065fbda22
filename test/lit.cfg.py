# lit provides `config`.
# flake8: noqa: F821
import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

import lit.formats

source = Path(__file__).resolve().parent
build = Path(config.afdo_build)
shared = source.parent.parent / "shared"

config.name = "afdo"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".test"]
config.test_source_root = str(source)
config.test_exec_root = str(build / "test")
config.environment["PATH"] = os.pathsep.join([str(build), config.llvm_tools, os.environ["PATH"]])
config.environment["HOME"] = str(build / "test")  # perf keeps a cache there
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"

config.available_features.add(platform.machine())
if " avx2" in Path("/proc/cpuinfo").read_text():
    config.available_features.add("avx2")
if os.geteuid() == 0:
    config.available_features.add("root")
# Debian allows only root to use perf, and containers often allow nobody.
trial = subprocess.run(["perf", "stat", "-e", "cpu-clock:u", "true"], capture_output=True)
if trial.returncode == 0:
    config.available_features.add("perf-events")
if shared.is_dir():
    config.available_features.add("shared")


def quoted(*words):
    return shlex.join(str(word) for word in words)


plugin = build / "afdo.so"
config.substitutions += [
    # Unpacks the test's files into a fresh folder, and enters it.
    ("%unpack", "rm -rf %t && split-file %s %t && cd %t"),
    ("%scratch", "rm -rf %t && mkdir -p %t && cd %t"),
    ("%spin", "%cc -D_GNU_SOURCE -I%S/../sampler"),
    ("%transparent", quoted(source / "tools/transparent")),
    ("%shared", quoted(shared)),
    ("%python", quoted(sys.executable)),
    ("%plugin", quoted(plugin)),
    ("%cc", quoted("clang", "-O2", "-gline-tables-only", f"-fpass-plugin={plugin}")),
    ("%cxx", quoted("clang++", "-O2", "-gline-tables-only", f"-fpass-plugin={plugin}")),
    ("%lld", quoted("-fuse-ld=lld", f"-Wl,--load-pass-plugin={plugin}")),
    ("%opt", quoted("opt", f"-load-pass-plugin={plugin}")),
    ("%load", quoted(sys.executable, source / "tools/load.py", plugin)),
    ("%checksums", quoted(sys.executable, source / "tools/checksums.py")),
    ("%compare-probes", quoted(source / "tools/compare-probes", plugin)),
    ("%exits", quoted(source / "tools/exits")),
    ("%unit", quoted(build / "unit")),
]
