"""Random C++ programs in two files, made of the calls that a profile changes.

They are well defined by construction: arithmetic is unsigned, and a statement has at most one call.
They end because every function that calls spends fuel. `note` hashes the order of all effects.
"""

import random
from pathlib import Path

import hot_loops
import link_hazards

FILES = ["a.cpp", "b.cpp"]
# The second base needs thunks, and the virtual one needs offsets from the vtable.
CLASSES = {"A": "Base", "B": "Other, Base", "C": "virtual Base", "D": "A"}

PRELUDE = """\
typedef unsigned U;
typedef U (*Function)(U, U);
extern U trace;
extern int fuel;
inline void note(U x) { trace = trace * 31 + x; }
struct Guard { U x; ~Guard() { note(x); } };
struct Error { U x; };
struct Worse : Error { Guard guard; };
struct Big { U x[6]; };
struct Other { U pad = 5; virtual U other(U x) { return x + pad; } };
struct Base {
  U field = 3;
  virtual U f(U x, U y) { return x + y + field; }
  virtual U g(U x, U y) = 0;
  virtual Base *self() { return this; }
  virtual ~Base() { note(field); }
};
template <class F> U twice(F f, U x) { x = f(x); return f(x); }
extern Function table[4];
extern Big (*by_value[2])(Big, double);
extern U (*variadic[2])(int, ...);
extern Base *objects[4];
extern U (Base::*methods[2])(U, U);
Base *make(U x);
"""

OTHER_SIGNATURES = """\
static Big grow(Big b, double d) { b.x[1] += b.x[0] + (d > 9); b.x[0]++; return b; }
static Big turn(Big b, double) { if (b.x[0] % 61 == 1) throw Error{1}; return {{b.x[1], b.x[0]}}; }
static U count(int n, ...) { return n; }
static U first(int n, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, n);
  U x = __builtin_va_arg(list, U);
  __builtin_va_end(list);
  return x;
}
Big (*by_value[2])(Big, double) = {grow, turn};
U (*variadic[2])(int, ...) = {count, first};
U (Base::*methods[2])(U, U) = {&Base::f, &Base::g};
"""

RUN = """\
U trace;
int fuel;
static U run() {
  trace = 0;
  for (U i = 0; i < 48; i++) {
    fuel = 40;
    try { note(roots[i % (sizeof roots / sizeof *roots)](i * 2654435761u >> 7, i)); }
    catch (Error &e) { note(e.x); }
    catch (U x) { note(~x); }
  }
  for (U i = 0; i < 128; i++) {
    note(hazards_0(trace, i));
    note(hazards_1(trace, i));
  }
  return trace;
}
"""


class Body:
    """Writes the statements of one function, whose variables are `x` and `y`."""

    def __init__(self, rng, callees):
        self.rng, self.callees, self.labels = rng, callees, 0

    def value(self):
        n = self.rng.randint(1, 30)
        return self.rng.choice([f"x + {n}", f"y * {2 * n + 1} + x", f"x ^ y >> {n % 8}", "trace"])

    def condition(self):
        modulus = self.rng.choice([2, 3, 7, 50, 100003])
        return f"({self.value()}) % {modulus} {self.rng.choice(['==', '!='])} 1"

    def index(self, size):
        """Mostly skewed, since only frequent targets are promoted."""
        even = f"({self.value()}) % {size}"
        usual = self.rng.randrange(size)
        return self.rng.choice([even, f"x % 8 ? {usual} : {even}", f"y % 3 ? {usual} : {even}"])

    def call(self):
        callee, arguments = self.rng.choice(self.callees), f"({self.value()}, y + 1)"
        return self.rng.choice([
            f"x += {callee}{arguments};",
            f"y ^= {callee}{arguments};",
            f"x += leaf{arguments};",
            f"x += table[{self.index(4)}]{arguments};",
            f"y += operations[{self.index(3)}]{arguments};",
            f"x ^= objects[{self.index(4)}]->{self.rng.choice('fg')}{arguments};",
            f"y += objects[{self.index(4)}]->{self.rng.choice('fg')}{arguments};",
            f"x += objects[{self.index(4)}]->self()->field;",
            f"x += (objects[{self.index(4)}]->*methods[{self.index(2)}]){arguments};",
            f"x += by_value[{self.index(2)}](Big{{{{x, y}}}}, y % 16).x[1];",
            f"y += variadic[{self.index(2)}](2, x, 1.5);",
            f"x = twice([&](U z) {{ return {callee}(z, y++); }}, x);",
            f"delete make({self.index(4)});",
        ])

    def simple(self):
        thrown = self.rng.choice(["Error{x}", "Worse{{x}, {y}}", "y"])
        return self.rng.choice([
            *(self.call() for _ in range(6)),
            f"note({self.value()});",
            f"if (({self.value()}) % {self.rng.choice([13, 41, 100003])} == 2) throw {thrown};",
            f"if (({self.value()}) % 5 == 2) return {self.value()};",
        ])

    def statement(self, depth):
        if not depth or self.rng.random() < 0.4:
            return self.simple()
        a, b = self.block(depth - 1), self.block(depth - 1)
        self.labels += 1
        n = self.labels
        caught = self.rng.choice(["Error &", "Worse &", "U", "..."])
        rethrow = self.rng.choice(["", f"if ({self.condition()}) throw;"])
        return self.rng.choice([
            f"if ({self.condition()}) {a} else {b}",
            f"if (__builtin_expect({self.condition()}, {self.rng.randrange(2)})) {a}",
            f"for (U i = 0, n = y % {self.rng.randint(2, 6)}; i < n; i++) {a}",
            f"switch (({self.value()}) % 7) {{ case 0: x++; case 1: {a} break; case 2: y--; break;"
            f" case 3: x *= 3; break; case 5: {b} default: y += 2; }}",
            f"{{ Guard guard{{{self.value()}}}; {a} }}",
            f"try {a} catch ({caught}) {{ {b} {rethrow} }}",
            f"try {{ Guard guard{{x}}; {a} }} catch ({caught}) {{ note({n}); {rethrow} }}",
            # An irreducible loop.
            f"{{ U i = 0; if (x & 1) goto in{n}; top{n}: {a} in{n}: y += x;"
            f" if (++i < 3) goto top{n}; }}",
        ])

    def block(self, depth):
        return "{\n" + "\n".join(self.statement(depth) for _ in range(self.rng.randint(1, 2))) + "}"

    def ending(self, is_method):
        endings = ["return x + y;", f"return {self.rng.choice(self.callees)}(y, x);"]
        if not is_method:
            endings += [
                f"[[clang::musttail]] return table[{self.index(4)}](y, x);",
                "static void *const to[] = {&&even, &&odd}; goto *to[x & 1];"
                " even: return x / 2; odd: return x * 3 + y;",
            ]
        return self.rng.choice(endings + endings[:2])


def function_body(key, callees, edits, is_method=False):
    """With `edits`, a source of random numbers, an older version of the same body."""
    body = Body(random.Random(key), callees)
    statements = [body.statement(1 if is_method else 2) for _ in range(1 if is_method else 2)]
    statements += ["x += field;" if is_method else body.call()]
    ending = body.ending(is_method)
    if edits and edits.random() < 0.6:
        body.rng = edits
        place = edits.randrange(len(statements))
        end = place + edits.randrange(2)
        statements[place:end] = [body.statement(1)]
    return "\n".join(["{ if (--fuel < 0) return x;", *statements, ending, "}\n"])


def program(seed, edits, dead):
    rng = random.Random(f"c++ {seed}")
    count = 3 if seed < 100 else 5  # the seeds that lit runs must be quick
    names = [f"{'old' if edits and edits.random() < 0.15 else 'f'}{n}" for n in range(count)]
    header, shared, files = PRELUDE, "", dict.fromkeys(FILES, "")
    for n, name in enumerate(names):
        attribute = rng.choice([""] * 8 + ["noinline", "weak", "cold", "hot", "minsize"])
        head = f"__attribute__(({attribute})) U {name}(U x, U y)"
        body = function_body(f"{seed} {n}", names, edits)
        if rng.random() < 0.2:
            header += f"inline {head};\n"
            shared += f"inline {head} {body}"
        else:
            header += f"U {name}(U, U);\n"
            files[rng.choice(FILES)] += f"{head} {body}"
    header += "inline U leaf(U x, U y) { return x % 3 ? x + y : x * y; }\n"
    header += f"inline const Function operations[] = {{leaf, {', '.join(rng.sample(names, 2))}}};\n"
    for name, bases in CLASSES.items():
        method = "f" if name == "D" else "g"
        header += f"struct {name} : {bases} {{ U {method}(U, U) override;"
        header += f" {name} *self() override {{ return this; }} }};\n"
        body = function_body(f"{seed} {name}", names, edits, is_method=True)
        files[rng.choice(FILES)] += f"U {name}::{method}(U x, U y) {body}"
    for file in FILES:  # static functions of one name
        files[file] += f"static U local(U x, U y) {function_body(f'{seed} {file}', names, edits)}"
    objects = rng.sample(list(CLASSES), len(CLASSES))
    cases = "".join(f"case {n}: return new {name}; " for n, name in enumerate(objects))
    files[rng.choice(FILES)] += OTHER_SIGNATURES
    files["b.cpp"] += f"Base *make(U x) {{ switch (x) {{ {cases}}} return nullptr; }}\n"
    files["b.cpp"] += "Base *objects[4] = {make(0), make(1), make(2), make(3)};\n"
    files["b.cpp"] += f"Function table[4] = {{local, {', '.join(rng.sample(names, 3))}}};\n"
    header += link_hazards.add(random.Random(f"hazards {seed}"), files, bool(edits), dead)
    files["a.cpp"] += f"static const Function roots[] = {{local, {', '.join(names)}}};\n" + RUN
    files["a.cpp"] += hot_loops.source(seed, bool(edits))
    files["a.cpp"] += Path(__file__).with_name("main.inc").read_text()
    return {"shared.h": header + shared} | {
        file: '#include "shared.h"\n' + text for file, text in files.items()
    }


def generate(seed, dead):
    """Yield one program: its files, and those of an older version of it.

    `dead` is for link_hazards.add.
    """
    yield program(seed, None, dead), program(seed, random.Random(f"edits {seed}"), dead)
