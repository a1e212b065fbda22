"""Loops for the transformations that shorten a hot path, in what C and C++ have in common.

Each mostly does one thing, and now and then another: memory operations of nearly the usual size, a
handler that runs once, a cold call. An older version has other habits, so its profile misleads.
"""

import random

PRELUDE = """\
#define APART static __attribute__((noinline))
static unsigned char area[512], sides[2][160];
static unsigned spare;
APART unsigned stir(unsigned x) { return spare = spare * 33 + x; }
"""

# Of `n` bytes at `to`. The first half of `area` is written, and the second is read.
MEMORY_OPERATIONS = [
    "__builtin_memcpy(to, area + 256 + x % 64, n);",
    "__builtin_memmove(to, area + x / 64 % 64, n);",
    "__builtin_memset(to, (int)x, n);",
    "{ int order = __builtin_memcmp(sides[0], sides[1], n); x += (order > 0) - (order < 0); }",
    "x += !__builtin_memcmp(sides[0], sides[1], n);",
]

HANDLERS = [
    "a += b * {n};",
    "b ^= a >> {n};",
    "a = a << {n} | a >> (32 - {n});",
    "if (a >> {n} & 1) b += a;",
    "if (b % 7 == 3) pc++;",
    "if (a % 97 == {n}) goto next; b--;",
    "real = (double)(a % 4); if (real == (double)(b % 3)) a += {n};",  # two jumps on x86-64
    "a += stir(b);",
    "while (b % 4) b += 5, a++;",
    "spare += a;",
    "",
]
DISPATCH_WORK = ["", "a = a * 3 + pc;", "if (a & 64) b++; else spare ^= b;"]
CODE_LENGTH = 32

RESULTS = ["void", "unsigned char", "unsigned", "unsigned long"]


def initialiser(numbers):
    return "{" + ", ".join(map(str, numbers)) + "}"


def sizes(habits):
    """One usual size, two, or a range; and some on either side."""
    least = habits.choice([0, 1, 2, 3, 4, 8, 16, 24, 32, 100])
    usual = habits.choice([[least], [least, least + 5], range(least, min(2 * least, 128) + 1)])
    odd = [0, max(least - 1, 0), usual[-1] + 1, 150]
    return odd + [habits.choice(usual) for _ in range(28)]


def memory(rng, habits):
    text, statements = "", ""
    for k, operation in enumerate(rng.sample(MEMORY_OPERATIONS, 3)):
        text += f"unsigned char sizes{k}[] = {initialiser(sizes(habits))};\n"
        guard = rng.choice(["", "", "x += stir(x);", "if (x % 8)"])
        statements += f"n = sizes{k}[i % 32]; to = area + x % 64 + 1;\n{guard} {operation}\n"
        statements += "x = x * 31 + to[-1] + to[0] + to[n / 2] + (to - 1)[n] + to[n];\n"
    return f"""{text}{rng.choice(["static", "APART"])} unsigned shuffle(unsigned i, unsigned x) {{
unsigned long n;
unsigned char *to, *differs = &sides[x % 2][x / 2 % 40];
*differs = area[256 + x % 200] = (unsigned char)(x >> 8);
{statements}*differs = 0;
return x; }}
"""


def interpreter(rng, habits):
    """Its last handler runs once."""
    count = rng.randint(9, 12)
    works = [rng.choice(HANDLERS).format(n=rng.randint(1, 30)) for _ in range(count)]
    if rng.random() < 0.15:  # one edge for two ways
        works[0] += ' __asm__ goto("" :::: next);'
    code = [habits.randrange(count - 1) for _ in range(CODE_LENGTH)]
    fetch = f"steps == 9 ? {count - 1} : code[pc++ % {CODE_LENGTH}]"
    if rng.random() < 0.5:
        labels = initialiser(f"&&do{n}" for n in range(count))
        dispatch = f"{{ static void *const labels[] = {labels}; goto *labels[{fetch}]; }}\n"
        dispatch += "".join(f"do{n}: {work} goto next;\n" for n, work in enumerate(works))
    else:
        cases = "".join(f"case {n}: {work} break;\n" for n, work in enumerate(works))
        dispatch = f"switch ({fetch}) {{\n{cases}}}\ngoto next;\n"
    return f"""unsigned char code[] = {initialiser(code)};
static unsigned interpret(unsigned a) {{
unsigned b = 1, pc = 0, steps = 600;
double real;
next: if (!--steps) return a + b;
{rng.choice(DISPATCH_WORK)}
{dispatch}}}
"""


def cold_call(rng, habits):
    """Values live across it, and the C library overwrites the registers that it may."""
    result = rng.choice(RESULTS)
    values = [f"v{n}" for n in range(rng.randint(2, 8))]
    passed = rng.sample(values, rng.randint(1, len(values)))
    ending = "" if result == "void" else f"return ({result})~(unsigned long)spare;"
    keep = "" if result == "void" else rng.choice(["", "x += (unsigned)"])
    return f"""APART {result} seldom({", ".join(f"unsigned {v}" for v in passed)}) {{
__builtin_memmove(area + 1, area, 130 + stir({" ^ ".join(passed)}) % 64); {ending} }}
APART unsigned mostly(unsigned i, unsigned x) {{
unsigned {", ".join(f"{v} = x * {2 * n + 3} ^ area[{n}]" for n, v in enumerate(values))};
if (i == {habits.choice([77, 77, 1000])}) {keep}seldom({", ".join(passed)});
return x + {" * ".join(f"({v} | 1)" for v in values)}; }}
"""


def source(seed, is_old):
    """Define `unsigned hot_loops(void)`, which returns the same each time."""
    rng, habits = random.Random(f"loops {seed}"), random.Random(f"habits {seed} {is_old}")
    parts = [part(rng, habits) for part in (memory, interpreter, cold_call)]
    return PRELUDE + "".join(parts) + """static unsigned hot_loops(void) {
unsigned x = 1;
__builtin_memset(area, spare = 0, sizeof area);
for (unsigned i = 0; i < 256; i++) x = mostly(i, shuffle(i, x));
return interpret(x) + spare; }
"""
