"""Small programs from csmith, made repeatable so that the sampler has time to catch them."""

import random
import re
import subprocess
import tempfile
from pathlib import Path

import hot_loops

LIMITS = "--max-funcs 5 --max-block-depth 3 --max-array-dim 2 --max-array-len-per-dim 5"
LIMITS += " --max-expr-complexity 6 --no-argc --concise --no-packed-struct"
LINES = range(150, 600)  # smaller ones do nothing, and larger ones are slow to compile
GLOBAL = re.compile(r"^static ([^=(\n]*?)\b(g_\d+)[^=\n]* = ", re.MULTILINE)


def csmith(rng):
    with tempfile.TemporaryDirectory() as folder:  # csmith leaves a file where it runs
        while True:
            command = ["csmith", "--seed", str(rng.getrandbits(31)), *LIMITS.split()]
            text = subprocess.check_output(command, cwd=folder, text=True)
            if text.count("\n") in LINES:
                return text


def repeatable(text):
    """Turn `main` into `run`, which restores the variables and returns the checksum."""
    variables = [name for kind, name in GLOBAL.findall(text) if "const" not in kind.split("*")[-1]]
    text = re.sub(r"int main \(void\)", "static unsigned run_once(void)", text)
    text = re.sub(r"platform_main_end\(.*", "return crc32_context;", text)
    text = text.replace("crc32_gentab();", "if (!crc32_tab[1]) crc32_gentab();")
    text += "static unsigned run(void) {\n"
    for name in [*variables, "crc32_context"]:
        text += f"  char old_{name}[sizeof {name}];"
        text += f" memcpy(old_{name}, (void *)&{name}, sizeof {name});\n"
    text += "  unsigned result = run_once();\n"
    for name in [*variables, "crc32_context"]:
        text += f"  memcpy((void *)&{name}, old_{name}, sizeof {name});\n"
    return text + "  return result;\n}\n" + Path(__file__).with_name("main.inc").read_text()


def mutate(rng, text):
    """Add branches and calls, and rename functions. Other edits could make it undefined."""
    edits = ["if (noise) noise++;", "make_noise();", "for (int n = 0; n < 3; n++) make_noise();"]
    text = re.sub(
        r"^ *\{ ?$",
        lambda brace: brace[0] + (f"\n{rng.choice(edits)}" if rng.random() < 0.3 else ""),
        text,
        flags=re.MULTILINE,
    )
    for name in sorted(set(re.findall(r"\bfunc_\d+\b", text))):
        if rng.random() < 0.25:
            text = re.sub(rf"\b{name}\b", f"old_{name}", text)
    return "static volatile unsigned noise;\nstatic void make_noise(void) { noise ^= 1; }\n" + text


def generate(seed):
    """Yield programs without end: the files of each, and those of an older version of it."""
    rng = random.Random(f"csmith {seed}")
    while True:
        text = repeatable(csmith(rng))
        new, old = (hot_loops.source(seed, is_old) for is_old in (False, True))
        yield {"a.c": new + text}, {"a.c": old + mutate(rng, text)}
