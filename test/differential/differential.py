"""Check that random programs, built with any profile, print what they print at -O0.

A seed decides the program, its profile, the flags and the linker. Any 27 seeds in a row have every
combination of profile, inliner and LTO mode. afdo, clang, the linkers, nm and csmith are taken from
PATH.
"""

import argparse
import collections
import functools
import json
import multiprocessing
import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import absurd
import c_programs
import cxx_programs
import unwind_rules

PROFILES = ["true", "stale", "absurd"]
INLINERS = ["priority", "replay", "none"]
LTO_MODES = {"no-lto": [], "thinlto": ["--thinlto"], "full-lto": ["--full-lto"]}
# Eleven, and four for the language, so that seeds in a row pair them with all of the above.
EXTRAS = [
    [],
    ["layout"],
    ["flow-sensitive"],
    ["lines"],
    ["layout", "flow-sensitive"],
    [],
    ["old-layout"],
    ["flow-sensitive"],
    ["lines", "flow-sensitive"],
    ["old-layout", "flow-sensitive"],
    ["layout"],
]
ORDER, CLUSTERS, LAYOUT = "--order=order.txt", "--clusters=clusters.txt", "--layout=layout.txt"
WRITE_LAYOUT = ["layout", "--binary=mapped", ORDER, CLUSTERS, "--output=layout.txt", "mapped.data"]

# lld verifies the IR unasked, before and after it optimises.
VERIFY = ["-fverify-intermediate-code"]
OPTIONS = [
    ["hot-inline-threshold=100000", "cold-inline-threshold=300", "inline-limit-max=1500"],
    ["inline-growth-limit=1", "inline-limit-min=60"],
    ["probes=all"],
    ["stale=drop"],
    ["unsampled=cold"],
    ["static-names=plain"],
    ["disable=memop-size"],
    ["disable=edge-counts"],
]
OPTIONAL = ["unpredictable", "switch-dispatch", "clone-merges", "cold-thunks"]
VERIFY_MACHINE_CODE = "-mllvm=-verify-machineinstrs"
# What the code generator copies is in no decision record. Only a link is asked to say it, as
# clang's -Rpass would give every program source locations.
COPY_REMARKS = "-mllvm=-pass-remarks=afdo-.*-(dispatch|merges)"
COMPILER_FLAGS = [
    ["-g"],
    ["-fPIC"],
    ["-fno-pic", "-no-pie"],
    ["-fno-omit-frame-pointer"],
    ["-fprofile-sample-accurate"],
    ["-fcf-protection"],
]
ON_AARCH64 = {"-fcf-protection": "-mbranch-protection=standard"}
# lld is rare here, as LTO and layout files need it anyway.
LINKERS = ["lld"] + ["bfd", "gold", "mold"] * 3
ONE_THREAD = {"lld": ["-Wl,--threads=1"], "mold": ["-Wl,--no-threads,--no-fork"]}

TALLIED = {
    "inline": "inlined",
    "promote": "promoted",
    "split": "split",
    "stale": "stale",
    "memop-size": "sized",
    "goto-dispatch": "gotos",
    "switch-dispatch": "switches",
    "copied": "copied",
    "cold-thunks": "thunked",
}

# In seconds of CPU time, so that a busy machine gives the same verdicts.
REFERENCE_LIMIT, STEP_LIMIT = 0.05, 60
SAMPLED_MILLISECONDS = 40  # several of the kernel's ticks
if "QEMU_CPU" in os.environ:  # qemu is slow to start a program, and a burst sees little new code
    REFERENCE_LIMIT, SAMPLED_MILLISECONDS = 0.2, 250


class Failure(Exception):
    pass


@functools.cache
def llvm_major():
    return subprocess.check_output(["clang", "-dumpversion"], text=True).partition(".")[0]


@functools.cache
def is_aarch64():
    return subprocess.check_output(["clang", "-dumpmachine"], text=True).startswith("aarch64")


def runs_long(program):
    def set_timer():
        signal.setitimer(signal.ITIMER_VIRTUAL, REFERENCE_LIMIT)

    status = subprocess.run([program], stdout=subprocess.DEVNULL, preexec_fn=set_timer).returncode
    return status == -signal.SIGVTALRM


class Trial:
    """One seed, in a folder of its own. commands.sh there repeats its steps."""

    def __init__(self, seed, folder, more_flags):
        self.seed, self.folder, self.more_flags = seed, folder, more_flags
        self.profile = PROFILES[seed % 3]
        self.inliner = INLINERS[seed // 9 % 3]
        self.lto = list(LTO_MODES)[(seed + seed // 3) % 3]
        self.extras = EXTRAS[seed % len(EXTRAS)]
        self.is_c = seed % 4 == 3
        self.rng = rng = random.Random(seed)
        choosing = random.Random(f"options {seed}")  # so that a new option shifts nothing else
        self.options = [o for group in OPTIONS if choosing.random() < 0.15 for o in group]
        if enabled := [name for name in OPTIONAL if choosing.random() < 0.5]:
            self.options.append(f"enable={','.join(enabled)}")
        self.flags = [f for group in COMPILER_FLAGS if rng.random() < 0.15 for f in group]
        self.flags = [ON_AARCH64.get(f, f) for f in self.flags] if is_aarch64() else self.flags
        self.flags += [rng.choice(["-O1", "-O2", "-O2", "-O2", "-O3", "-Os"])]
        self.drops_probes = not self.extras and rng.random() < 0.25
        self.compiler = ["clang", "-I/usr/include/csmith"] if self.is_c else ["clang++"]
        self.sources, self.expected, self.cold_pieces, self.copies = [], None, 0, 0
        self.bitcode = None  # the flags that the objects in new/ were compiled with
        self.choose_linking(random.Random(f"linker {seed}"))

    def choose_linking(self, rng):
        has_lto = self.lto != "no-lto"
        needs_lld = has_lto or "layout" in self.extras or "old-layout" in self.extras
        self.linker = "lld" if needs_lld else rng.choice(LINKERS)
        self.collects = rng.random() < 0.7
        self.folds = self.linker != "bfd" and rng.random() < 0.7
        # A profile of folded code cannot tell the twins apart, so it is the weaker test of guards.
        self.folds_training = self.folds and rng.random() < 0.5
        self.flags += [f"-fuse-ld={self.linker}", *ONE_THREAD.get(self.linker, [])]
        self.flags += ["-Wl,--gc-sections"] * self.collects
        if self.folds and has_lto and rng.random() < 0.5:  # lets hot code fold with cold
            self.flags += ["-Wl,-z,nokeep-text-section-prefix"]
        if rng.random() < 0.5:  # lets vtables fold too
            self.flags += ["-fdata-sections"] + ["-fno-rtti"] * (not self.is_c)
        # Without LTO, a guard would keep its dead target, which is a known limit.
        self.dead = None
        if self.profile == "stale" or "old-layout" in self.extras:
            self.dead = "pointer" if has_lto else "call" if self.collects else None

    def __str__(self):
        words = ["csmith" if self.is_c else "c++", self.profile, self.inliner, self.lto]
        words += [*self.extras, self.linker] + ["gc"] * self.collects + ["icf"] * self.folds
        return f"seed {self.seed} ({', '.join(words)})"

    def run(self, *command, inside="."):
        line = shlex.join(command)
        with open(self.folder / "commands.sh", "a") as log:
            print(f"(cd {inside} && {line})", file=log)
        with subprocess.Popen(
            ["sh", "-c", f"ulimit -c 0 && ulimit -S -t {STEP_LIMIT} && exec {line}"],
            cwd=self.folder / inside,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                output, messages = process.communicate(timeout=4 * STEP_LIMIT)
            except BaseException as reason:
                os.killpg(process.pid, signal.SIGKILL)
                if isinstance(reason, subprocess.TimeoutExpired):
                    raise Failure(f"{line}\nhangs") from None
                raise
        with open(self.folder / "messages.txt", "a") as log:
            log.write(messages)
        # LLVM only warns of debug information that fails the verifier.
        if process.returncode or "invalid debug info" in messages:
            raise Failure(f"{line}\nends with status {process.returncode}:\n{messages[-3000:]}")
        return output

    def write(self, version, files):
        (self.folder / version).mkdir(exist_ok=True)
        for name, text in files.items():
            (self.folder / version / name).write_text(text)
        self.sources = [name for name in files if not name.endswith(".h")]

    def compile(self, version, output, *flags):
        """Both versions have the same file names, as the names of static functions hash them."""
        inputs = self.sources
        folds = self.folds_training if output == "training" else self.folds
        flags = "-Wno-everything", "-Wbackend-plugin", *flags
        flags += ("-Wl,--icf=safe",) * (folds and output != "reference")
        if self.lto != "no-lto" and "layout" in self.extras and output in ("mapped", "laid-out"):
            inputs = self.compile_once(flags)
        return self.run(*self.compiler, *flags, *inputs, "-o", f"../{output}", inside=version)

    def compile_once(self, flags):
        """With LTO, a new layout needs only a new link."""
        flags = [flag for flag in flags if not flag.startswith("-Wl,")]
        if flags != self.bitcode:
            for source in self.sources:  # one at a time, clang starts no second process
                self.run(*self.compiler, *flags, "-c", source, inside="new")
            self.bitcode = flags
        return [str(Path(source).with_suffix(".o")) for source in self.sources]

    def afdo_flags(self, *wishes):
        wishes += (*LTO_MODES[self.lto], *(f"--option={option}" for option in self.options))
        if "flow-sensitive" in self.extras:
            wishes += ("--flow-sensitive",)
        flags = shlex.split(self.run("afdo", "flags", *wishes, f"--llvm={llvm_major()}", "clang"))
        return flags + VERIFY + self.flags

    def expect(self, *command):
        output = self.run(*command)
        if output != self.expected:
            raise Failure(f"{shlex.join(command)}\nprints {output!r}, not {self.expected!r}")

    def decisions(self):
        for path in sorted((self.folder / "decisions").iterdir()):
            for function in json.loads(path.read_text())["functions"]:
                yield path.name, function

    def expect_fresh(self):
        for record, function in self.decisions():
            if function.get("stale") or "profiled_name" in function:
                state = "renamed" if "profiled_name" in function else "stale"
                raise Failure(f"{record}: {function['name']} is {state}, under a true profile")

    def train(self):
        """Write true.afdo, which for a stale profile is true of the old version."""
        version = "old" if self.profile == "stale" else "new"
        if "lines" in self.extras:
            flags = ["-gline-tables-only", "-fdebug-info-for-profiling", "-ffunction-sections"]
            flags += self.flags
            if "flow-sensitive" in self.extras:
                flags += ["-mllvm=-enable-fs-discriminator", "-mllvm=-improved-fs-discriminator"]
        else:
            flags = self.afdo_flags()
        self.compile(version, "training", "-DTRAINING", *flags)
        check = self.run if version == "old" else self.expect
        check("afdo", "record", "--exact", "-o", "true.afdo", "--", "./training")

    def make_profile(self):
        self.train()
        source = "true.afdo"
        layouts = [[]] * 6 + [["--layout=nested"]] * 3 + [["--layout=flat"]]
        if self.profile == "absurd":
            text = self.run("afdo", "merge", "--layout=context", "--format=text", "-o-", source)
            symbols = self.run("nm", "--just-symbols", "training").split()
            symbols = [symbol.partition("@")[0] for symbol in symbols]
            source = "absurd.txt"
            (self.folder / source).write_text(absurd.scramble(self.rng, text, symbols))
        shape = layouts[self.seed % len(layouts)] + self.rng.choice([[], [], [], ["--md5-names"]])
        if "flow-sensitive" in self.extras:  # the back end's loaders read no other layout
            shape += ["--layout=nested"]
        self.run("afdo", "merge", *shape, "-o", "used.afdo", source)

    def has_no_cap(self):
        """A function can then grow so large that the verifier of machine code takes minutes."""
        if self.inliner != "priority" or any("limit-max" in option for option in self.options):
            return False
        return json.loads(self.run("afdo", "show", "--json", "used.afdo"))["summary"]["preinlined"]

    def build_and_check(self, name, *wishes):
        wishes += ("--profile=used.afdo", f"--option=inliner={self.inliner}")
        wishes += (f"--option=report-dir={self.folder / 'decisions'}",)
        flags = self.afdo_flags(*wishes, *["--option=probes=none"] * self.drops_probes)
        has_lto = self.lto != "no-lto"
        flags += [f"-Wl,{COPY_REMARKS}"] * has_lto
        if not self.has_no_cap():
            flags += [f"-Wl,{VERIFY_MACHINE_CODE}" if has_lto else VERIFY_MACHINE_CODE]
        self.copies = self.compile("new", name, *flags, *self.more_flags).count("'machine code'")
        if is_aarch64() and (faults := unwind_rules.faults(self.folder / name)):
            raise Failure("\n".join(faults))
        self.expect(f"./{name}")
        self.cold_pieces = self.run("nm", name).count(".cold\n")
        if self.profile == "true" and "lines" not in self.extras:
            self.expect_fresh()
        if self.drops_probes:  # such a binary cannot be recorded
            return
        exact = ["--exact", "-o", f"{name}.afdo", f"--perf-data={name}.data"]
        self.expect("afdo", "record", *exact, "--", f"./{name}")
        sampled = ["--sampler=software", "--period=1", "-o", "sampled.afdo"]
        self.expect("afdo", "record", *sampled, "--", f"./{name}", str(SAMPLED_MILLISECONDS))

    def folded_functions(self, binary):
        names = collections.defaultdict(set)
        for line in self.run("nm", "--defined-only", binary).splitlines() if self.folds else []:
            address, kind, name = line.split()
            if kind in "tTW":
                names[address].add(name.partition(".")[0])
        return {name for group in names.values() if len(group) > 1 for name in group}

    def inlined_into(self, functions, binary):
        """Their callees that have no symbol, by the binary's exact profile."""
        symbols = {name.partition(".")[0] for name in self.run("nm", "-j", binary).split()}
        text = self.run("afdo", "merge", "--format=text", "-o-", f"{binary}.afdo")
        found = set()
        for context in re.findall(r"(?m)^\[(.*)\]", text):
            frames = [re.match(r"[^.:]*", frame)[0] for frame in context.split(" @ ")]
            owners = [frame for frame in frames if frame in symbols]
            if owners and owners[-1] in functions:
                found.add(frames[-1])
        return found

    def add_up_copies(self, profile):
        """LLVM numbers the copies of a probe in the order of their blocks."""
        text = self.run("afdo", "merge", "--layout=flat", "--format=text", "-o-", profile)
        (self.folder / profile).write_text(re.sub(r"(?m)^( \d+)\.\d+:", r"\1:", text))

    def lay_out(self):
        self.build_and_check("mapped", "--block-map")
        self.run("afdo", *WRITE_LAYOUT)
        choices = [[ORDER, LAYOUT], [LAYOUT], [ORDER], [ORDER, CLUSTERS]]
        self.build_and_check("laid-out", *self.rng.choice(choices))
        # The same blocks ran, so their probes must have moved with them. Contexts may differ: what
        # ran before a throw loses its callers, back to wherever its sample starts. And one build
        # may fold away a block that has only probes.
        profiles = "mapped.afdo", "laid-out.afdo"
        # Folded code has the probes of whichever function the layout puts first.
        folded = self.folded_functions("mapped") | self.folded_functions("laid-out")
        folded |= self.inlined_into(folded, "mapped") | self.inlined_into(folded, "laid-out")
        if "flow-sensitive" in self.extras:
            for profile in profiles:
                self.add_up_copies(profile)
        if folded:
            names = "|".join(sorted(folded)).replace("$", "[$]")  # a lambda's name has one
            pattern = f"--exclude-function=^({names})($|[.])"
            for profile in profiles:
                # Flat first, or its callees would go too, in those contexts that still have it.
                self.run("afdo", "merge", "--layout=flat", "-o", profile, profile)
                self.run("afdo", "merge", pattern, "-o", profile, profile)
        figures = json.loads(self.run("afdo", "overlap", "--json", *profiles))
        if figures["alike_by_function"] < 0.999:
            overlap = self.run("afdo", "overlap", *profiles)
            raise Failure(f"the layout changes the exact profile:\n{overlap}")

    def lay_out_as_old_version(self):
        """The files name blocks that are now others, or gone."""
        self.compile("old", "mapped", *self.afdo_flags("--block-map"))
        recording = ["--exact", "-o", "mapped.afdo", "--perf-data=mapped.data"]
        self.run("afdo", "record", *recording, "--", "./mapped")
        self.run("afdo", *WRITE_LAYOUT)
        self.build_and_check("laid-out", ORDER, self.rng.choice([LAYOUT, LAYOUT, CLUSTERS]))

    def tally(self):
        """Count what the profile made the plugin do."""
        tally = collections.Counter(split=self.cold_pieces, copied=self.copies)
        for _, function in self.decisions():
            tally["stale"] += bool(function.get("stale"))
            decisions = function.get("verdicts", []) + function.get("decisions", [])
            tally.update(decision["action"] for decision in decisions if decision["done"])
        return tally

    def choose_program(self):
        """Some of csmith's programs never end. The next one takes the place of such a program."""
        if self.is_c:
            programs = c_programs.generate(self.seed)
        else:
            programs = cxx_programs.generate(self.seed, self.dead)
        flags = ["-O0", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--gc-sections"]
        for new, old in programs:
            self.write("new", new)
            self.write("old", old)
            self.compile("new", "reference", *flags, *ONE_THREAD["lld"])
            if not (self.is_c and runs_long(self.folder / "reference")):
                break
        self.expected = self.run("./reference")

    def perform(self):
        self.choose_program()
        self.make_profile()
        if "layout" in self.extras:
            self.lay_out()
        elif "old-layout" in self.extras:
            self.lay_out_as_old_version()
        else:
            self.build_and_check("optimised")
        return self.tally()


def seed_range(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def describe(tally):
    return ", ".join(f"{tally[key]} {word}" for key, word in TALLIED.items())


def run_seed(arguments, seed):
    """Return its tally, and what to print."""
    folder = arguments.work.resolve() / f"seed-{seed}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    trial = Trial(seed, folder, arguments.flag)
    try:
        tally = trial.perform()
    except Failure as failure:
        again = [sys.executable, sys.argv[0], f"--seeds={seed}"]
        again += [f"--flag={flag}" for flag in arguments.flag]
        lines = f"{trial}: FAILED", failure, f"files: {folder}", f"to repeat: {shlex.join(again)}"
        return {"failed": 1}, "\n".join(map(str, lines))
    if not arguments.keep:
        shutil.rmtree(folder)
    return {**tally, "passed": 1}, f"{trial}: {describe(tally)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=seed_range, required=True, metavar="A-B")
    parser.add_argument("--work", type=Path, default=Path(), help="where each seed's folder goes")
    parser.add_argument("--keep", action="store_true", help="keep the folders of passes too")
    parser.add_argument("--flag", action="append", default=[], help="for builds with a profile")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="seeds to run at once")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    total = collections.Counter()
    with multiprocessing.Pool(arguments.jobs) as pool:
        for tally, report in pool.imap(functools.partial(run_seed, arguments), arguments.seeds):
            total.update(tally)
            print(report, flush=True)
    print(f"{total['passed']} passed, {total['failed']} failed; {describe(total)}")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
