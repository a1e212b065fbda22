"""Parts of a C++ program whose fate the linker decides: it folds them, drops them or picks one.

Each adds its definitions to the two files, and returns statements for each file to run often.
"""

import collections

# Two bodies with the same machine code. The argument of one is undefined for the other, so `test`
# changes if the compiler inlines one where the other is called. It is true for only the first.
Twins = collections.namedtuple("Twins", "bodies arguments test")
TWINS = [
    Twins(["r = a + 1;", "r = U(a) + 1;"], [5, 2**31 - 1], "r > a"),
    Twins(["r = a - 9;", "r = U(a) - 9;"], [5, -(2**31) + 1], "r < a"),
    Twins(["r = a * 3;", "r = U(a) * 3;"], [5, 2**30], "r % 3 == 0"),
    Twins(
        ["r = a ^ 3; __builtin_assume(r < 50);", "r = a ^ 3; __builtin_assume(r > 99);"],
        [5, 200],
        "r < 70",
    ),
]
TWIN_DECLARATIONS = """\
struct Twin {
  virtual int step(int) = 0;
  virtual ~Twin() {}
  static void *operator new(unsigned long, void *place) { return place; }
  static void operator delete(void *) {} // the library's would hide `mailbox` from the optimiser
};
extern Twin *volatile twins[2];
extern int (*volatile twin_functions[2])(int);
extern int (Twin::*volatile twin_method)(int);
extern volatile int twin_arguments[2], twin_turn;
extern int mailbox;
Twin *make_twin(U k);
"""
TWIN_CALLS = [
    "r = twins[k]->step(a);",
    "r = (twins[k]->*twin_method)(a);",
    "r = twin_functions[k](a);",
    "Twin *twin = make_twin(k); mailbox = a; delete twin; r = mailbox;",
]

# Each is the distance between x and y.
DISTANCES = [
    "return x > y ? x - y : y - x;",
    "if (x == y) return 0; if (x < y) return y - x; return x - y;",
    "while (x < y) { U z = x; x = y; y = z; } return x - y;",
    "U mask = -U(x < y); return (x - y ^ mask) - mask;",
]

RETIRED = """\
{linkage} __attribute__(({attribute})) U retired(U x, U y) {{
  for (U i = 0; i < y % 4 + 1; i++)
    try {{ Guard guard{{x}}; x += only_in_old(x); }} catch (Error &e) {{ x ^= only_in_old(0); }}
  return x;
}}
U enter_retired(U x, U y) {{ return retired(x, y) + 1; }}
"""
ONLY_IN_OLD = """\
__attribute__((noinline)) U only_in_old(U x) { if (x % 100003 == 2) throw Error{x}; return x / 3; }
"""


def twins(rng, files):
    """The second is called once in 16 times, or mostly never if TRAINING is defined.

    That leaves both cold once the first is inlined, and lld folds only within an output section.
    """
    pair, home = rng.choice(TWINS), rng.choice(list(files))
    text, linkage = "", rng.choice(["", "static"])
    for n in rng.sample(range(2), 2):  # a linker keeps the first
        body = pair.bodies[n]
        # Only in a final class does a destructor not store its own vtable.
        kind = f"struct Twin{n} final : Twin {{ int step(int); ~Twin{n}(); }};\n"
        text += f"namespace {{ {kind} }}\n" if linkage else kind
        text += f"int Twin{n}::step(int a) {{ int r; {body} return r; }}\n"
        text += f"Twin{n}::~Twin{n}() {{ int a = mailbox, r; {body} mailbox = r; }}\n"
        text += f"{linkage} int twin{n}(int a) {{ int r; {body} return r; }}\n"
    files[home] += f"""{text}\
__attribute__((noinline)) Twin *make_twin(U k) {{
  static void *places[4];
  return k % 2 ? (Twin *)new (places + k) Twin1 : new (places + k) Twin0;
}}
Twin *volatile twins[2] = {{make_twin(2), make_twin(3)}};
int (*volatile twin_functions[2])(int) = {{twin0, twin1}};
int (Twin::*volatile twin_method)(int) = &Twin::step;
volatile int twin_arguments[2] = {{{pair.arguments[0]}, {pair.arguments[1]}}};
int mailbox;
#ifdef TRAINING
volatile int twin_turn = {rng.choice([5, 16, 16, 16])};
#else
volatile int twin_turn = 5;
#endif
"""
    start = "U k = y % 16 == twin_turn; int a = twin_arguments[k], r;"
    calls = rng.sample(TWIN_CALLS, len(TWIN_CALLS))
    return [
        "".join(f"{{ {start} {call} note(({pair.test}) + k); }}\n" for call in some)
        for some in (calls[:2], calls[2:])
    ]


def overridden(rng, files):
    weak, strong = rng.sample(list(files), 2)
    default = rng.choice(["return x;", "return x % 5 ? y : 7;"])
    files[weak] += f"__attribute__((weak)) U hook(U x, U y) {{ {default} }}\n"
    files[strong] += "U hook(U x, U y) { if (x % 3) note(y); if (y % 7) x++; return x ^ y; }\n"
    return ["x += hook(x, y);"] * 2


def two_bodies(rng, files):
    """As when only one file has NDEBUG."""
    attribute = rng.choice(["", "noinline"])
    for file, body in zip(files, rng.sample(DISTANCES, 2)):
        files[file] += f"inline __attribute__(({attribute})) U distance(U x, U y) {{ {body} }}\n"
    return ["x += distance(x % 64, y % 64);"] * 2


def dead_code(rng, files, is_old, by_pointer):
    """`retired` is hot in the old version. The new one neither calls it nor has what it needs."""
    home, caller, other = (rng.choice(list(files)) for _ in range(3))
    linkage, attribute = rng.choice(["", "static", "inline"]), rng.choice(["", "noinline"])
    files[home] += "U only_in_old(U);\n" + RETIRED.format(linkage=linkage, attribute=attribute)
    files[other] += ONLY_IN_OLD * is_old
    target = "enter_retired" if is_old else "leaf"
    files[caller] += "U enter_retired(U, U);\n"
    if rng.random() < 0.5 and by_pointer:
        files[caller] += f"static volatile Function chosen = {target};\n"
        target = "chosen"
    files[caller] += f"__attribute__((noinline)) U serve(U x, U y) {{ return {target}(x, y); }}\n"
    return ["x += serve(x, y);", ""]


def add(rng, files, is_old, dead):
    """Define `hazards_0` and `hazards_1`, one in each file, and return what the header needs.

    `dead` says how the old version may reach code that is now dead: None, "call" or "pointer".
    """
    parts = [twins(rng, files), overridden(rng, files), two_bodies(rng, files)]
    if dead:
        parts.append(dead_code(rng, files, is_old, dead == "pointer"))
    for n, file in enumerate(files):
        statements = "\n".join(part[n] for part in parts)
        files[file] += f"U hazards_{n}(U x, U y) {{\n{statements}\nreturn x; }}\n"
    return TWIN_DECLARATIONS + "U hook(U, U), serve(U, U), hazards_0(U, U), hazards_1(U, U);\n"
