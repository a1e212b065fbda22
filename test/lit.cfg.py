# lit provides `config`.
# flake8: noqa: F821
import ctypes
import os
import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import lit.formats

SYS_IO_URING_SETUP = 425

source = Path(__file__).resolve().parent
build = Path(config.afdo_build)
exec_root = build / "test" if config.is_main_llvm else build / f"llvm-{config.llvm_major}/test"

config.name = f"afdo-{config.llvm_major}"
machine = platform.machine()
watch = [f". {shlex.quote(str(source / 'sanitized/watch'))} %t"] if config.sanitizers else []
config.test_format = lit.formats.ShTest(execute_external=True, preamble_commands=watch)
lit_config.maxIndividualTestTime = 1500 if config.sanitizers else 300
config.suffixes = [".test"]
config.test_source_root = str(source)
config.test_exec_root = str(exec_root)
if not config.is_main_llvm:  # what depends on no LLVM runs once, and so do the longest builds
    config.excludes = ["builds", "formats", "interop", "profgen", "sampler", "tool", "unit"]
    config.excludes += ["optimize", "wrappers"]
    config.excludes += ["compare", "windows", "duktape.test", "duktape-thinlto.test", "json.test"]
config.environment["PATH"] = os.pathsep.join([str(build), config.llvm_tools, os.environ["PATH"]])
config.environment["HOME"] = str(build / "test")  # perf keeps a cache there
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"

sampler = build / "afdo-sampler.so"
processor = Path("/proc/cpuinfo").read_text().split()
is_emulated = "ARM_BUILD" in os.environ  # by tools/arm/user
if is_emulated:
    arm_build = Path(os.environ["ARM_BUILD"])
    config.name, machine, processor = "afdo-aarch64", "aarch64", ["sve", "paca", "bti", "mte"]
    config.test_exec_root = str(arm_build / "test")
    config.environment["PATH"] = f"{arm_build / 'stand-ins'}:{config.environment['PATH']}"
    for name in "ARM_BUILD", "HOST_PATH", "QEMU_CPU":
        config.environment[name] = os.environ[name]
    config.available_features.add("qemu-user")
    sampler = arm_build / sampler.name

config.available_features.add(machine)
config.available_features.update({"avx2", "sve", "paca", "bti", "mte"}.intersection(processor))
if Path("/sys/kernel/mm/transparent_hugepage").exists():
    config.available_features.add("huge-pages")
if os.geteuid() == 0 and not is_emulated:
    config.available_features.add("root")
# Debian allows only root to use perf, and containers often allow nobody.
trial = subprocess.run("perf stat -e cpu-clock:u true", shell=True, capture_output=True)
if trial.returncode == 0:
    config.available_features.add("perf-events")
if ctypes.CDLL(None).syscall(SYS_IO_URING_SETUP, 1, ctypes.create_string_buffer(256)) >= 0:
    config.available_features.add("io-uring")  # containers often forbid it
if config.is_main_llvm:
    config.available_features.add("main-llvm")
if config.sanitizers:
    config.available_features.add("sanitized")
if config.sanitizers == "thread":
    config.available_features.add("thread-sanitizer")


def find_host(name, question, answer):
    """Return a program whose version holds `answer`, or None."""
    for folder in [build / "ldc/bin", *os.get_exec_path()]:
        program = shutil.which(name, path=folder)
        result = program and subprocess.run([program, question], capture_output=True, text=True)
        if result and answer in result.stdout:
            return program
    return None


if (build / "sccache/bin/sccache").exists():
    config.available_features.add("sccache")
    config.substitutions.append(("%sccache-bin", shlex.quote(str(build / "sccache/bin"))))
elif "all_hosts" in lit_config.params:
    lit_config.fatal("found no sccache; run tools/dev hosts")
# LDC and rustc are tested with the plugin for their LLVM. CI demands both.
for name, major, program in [
    ("ldc", 19, find_host("ldc2", "--version", "and LLVM 19.")),
    ("rustc", 22, find_host("rustc", "-vV", "LLVM version: 22.")),
]:
    if program and major == config.llvm_major and not config.sanitizers:
        config.available_features.add(name)
        config.substitutions.append((f"%{name}-bin", shlex.quote(str(Path(program).parent))))
    if "all_hosts" in lit_config.params and not program:
        lit_config.fatal(f"found no {name} with LLVM {major}")
gcc_16 = build / "gcc-16/bin/gcc"
if gcc_16.exists():
    config.available_features.add("gcc-16")
    config.substitutions.append(("%gcc-16", shlex.quote(str(gcc_16))))
elif "all_hosts" in lit_config.params:
    lit_config.fatal("found no GCC 16")
if (build / "cmake/bin/cmake").exists():  # one that has CMAKE_LINKER_TYPE
    config.available_features.add("new-cmake")
    config.substitutions.append(("%new-cmake", shlex.quote(str(build / "cmake/bin/cmake"))))
elif "all_hosts" in lit_config.params:
    lit_config.fatal("found no newer CMake")
# Debian's Go has pprof ready built, off the path.
pprofs = [*Path("/usr/lib").glob("go-*/pkg/tool/*/pprof"), shutil.which("pprof")]
if pprofs[0]:
    config.available_features.add("pprof")
    config.substitutions.append(("%pprof", shlex.quote(str(pprofs[0]))))
config.environment["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
config.available_features.add(f"llvm-{config.llvm_major}")
config.available_features.update(f"before-llvm-{n}" for n in range(config.llvm_major + 1, 23))
if len(list(build.glob("llvm-*/afdo.so"))) > 1:
    config.available_features.add("several-llvms")


def quoted(*words):
    return shlex.join(str(word) for word in words)


plugin = build / ("afdo.so" if config.is_main_llvm else f"llvm-{config.llvm_major}/afdo.so")
loading = [f"-fpass-plugin={plugin}"] + [f"-fplugin={plugin}"] * (config.llvm_major < 22)
if config.llvm_major < 19:
    config.environment["PROBE_PLUGIN"] = str(plugin)
recordings = build / "test/real-profiles"
config.substitutions += [
    # Unpacks the test's files into a fresh folder, and enters it.
    ("%unpack", "rm -rf %t && split-file %s %t && cd %t"),
    # A sanitizer reserves terabytes of addresses.
    ("%limit-memory", "true" if config.sanitizers else "ulimit"),
    # Ends the test, as passed, if this LLVM has no block maps.
    ("%rest-needs-block-map", "exit 0" if config.llvm_major < 19 else "true"),
    ("%sanitizers", config.sanitizers),
    ("%scratch", "rm -rf %t && mkdir -p %t && cd %t"),
    ("%spin", "%cc -D_GNU_SOURCE -I%S/../sampler"),
    ("%recordable", quoted(source / "tools/recordable")),
    ("%transparent", quoted(source / "tools/transparent")),
    ("%source", quoted(source.parent)),
    ("%sampler", quoted(sampler)),
    ("%tree", quoted(build)),
    ("%llvm", str(config.llvm_major)),
    ("%project", quoted(source / "builds/project")),
    # Goes on in a copy of this folder outside the checkout, with an installed afdo.
    ("%as-a-user", f". {quoted(source / 'tools/as-a-user.bash', build)}"),
    ("%real-profiles", quoted(source / "tools/real-profiles", recordings, config.main_llvm_tools)),
    ("%synthetic", quoted(sys.executable, source / "bench/synthetic.py")),
    ("%python", quoted(sys.executable)),
    ("%plugin", quoted(plugin)),
    ("%cc", quoted("clang", "-O2", "-gline-tables-only", *loading)),
    ("%cxx", quoted("clang++", "-O2", "-gline-tables-only", *loading)),
    ("%lld", quoted("-fuse-ld=lld", f"-Wl,--load-pass-plugin={plugin}")),
    ("%opt", quoted("opt", f"-load-pass-plugin={plugin}")),
    ("%load", quoted(sys.executable, source / "tools/load.py", plugin)),
    ("%checksums", quoted(sys.executable, source / "tools/checksums.py")),
    ("%random-profile", quoted(sys.executable, source / "tools/random_profile.py")),
    ("%compare-probes", quoted(source / "tools/compare-probes", plugin)),
    ("%same-code", quoted(source / "tools/same-code")),
    ("%inlined-step", quoted(source / "tools/inlined-step")),
    ("%verdicts", quoted(sys.executable, source / "tools/verdicts.py")),
    ("%true-counts", quoted(source / "tools/true-counts")),
    ("%exits", quoted(source / "tools/exits")),
    ("%fail-each", quoted(sys.executable, source / "tools/fail_each.py", build / "unit/failing.so")),
    ("%unit", quoted(build / "unit")),
]
