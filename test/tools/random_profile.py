"""random_profile.py SEED CONTEXTS: print a probe-based context profile of one made-up program."""

import random
import sys

FUNCTIONS = 300


def name(function):
    return f"function_{function}_{'x' * (function % 40)}"


def callee(function, site):
    return (function * 7 + site * site) % FUNCTIONS


seed, count = map(int, sys.argv[1:])
rng = random.Random(seed)
contexts = [((root, 0),) for root in range(0, FUNCTIONS, 50)]
seen = set(contexts)
while len(contexts) < count:
    *above, (leaf, _) = rng.choice(contexts)
    site = rng.randint(2, 6)
    context = (*above, (leaf, site), (callee(leaf, site), 0))
    if context not in seen:
        seen.add(context)
        contexts.append(context)

for rank, context in enumerate(contexts, 1):
    if rank > 6 and rng.random() < 0.1:  # a frame without samples
        continue
    leaf, head = context[-1][0], 10**7 // rank**2 + 1
    calls = {site: rng.randint(1, head) for site in range(2, 7) if rng.random() < 0.7}
    frames = " @ ".join(name(f) + (f":{site}" if site else "") for f, site in context)
    print(f"[{frames}]:{head + sum(calls.values())}:{head}\n 1: {head}")
    for site, taken in calls.items():
        print(f" {site}: {taken} {name(callee(leaf, site))}:{taken}")
    print(f" !CFGChecksum: {(leaf + 1) * 4 << 32}")
