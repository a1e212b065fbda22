"""Turns a true context profile into one that is well formed, has the right checksums, and lies."""

import re
from dataclasses import dataclass, field, replace

MOST = 2**64 - 1
EXTREMES = [0, 1, 2**31, 2**32 - 1, 2**32, 2**53, 2**63 - 1, 2**63, MOST - 1, MOST]


@dataclass
class Entry:
    records: dict = field(default_factory=dict)  # location: (count, [target])
    checksum: str = ""
    sites: list = field(default_factory=list)  # (the line up to its values, [value])


def parse(text):
    """Return the comments, and the entries by context."""
    comments, entries = [], {}
    for line in text.splitlines():
        if line.startswith("#"):
            comments.append(line)
        elif line.startswith("["):
            entry = entries[line[1:].rpartition("]")[0]] = Entry()
        elif "!CFGChecksum" in line:
            entry.checksum = line
        elif match := re.fullmatch(r"( # afdo values 1: \w+ [\d.]+)(.*)", line):
            values = [int(word.partition(":")[0]) for word in match[2].split()]
            entry.sites.append((match[1], values))
        elif match := re.fullmatch(r" ([\d.]+): (\d+)(.*)", line):
            targets = [word.rpartition(":")[0] for word in match[3].split()]
            entry.records[match[1]] = int(match[2]), targets
    return comments, entries


def leaf(context):
    return context.rpartition(" ")[2]


def add_wrong_calls(rng, entries, symbols):
    """Give calls other targets, with contexts so that they can be inlined, and so on below."""
    models = {leaf(context): entry for context, entry in entries.items()}
    functions, contexts = sorted(models), list(entries)
    for _ in range(2 * len(entries) + 50):
        context = rng.choice(contexts[-20:] if rng.random() < 0.3 else contexts)
        records = entries[context].records
        calls = [at for at in records if records[at][1]]
        at = rng.choice(calls if calls and rng.random() < 0.9 else [*records, "999"])
        target = rng.choice(rng.choice([functions, functions, symbols]))
        count, targets = records.get(at, (1, []))
        records[at] = count, [target, *(t for t in targets if t != target and rng.random() < 0.8)]
        below = f"{context}:{at} @ {target}"
        if target in models and below not in entries:
            entries[below] = replace(models[target], records=dict(models[target].records))
            contexts.append(below)


def scramble(rng, text, symbols):
    """`symbols` are names to call besides the profile's own, such as those of variables."""
    comments, entries = parse(text)
    add_wrong_calls(rng, entries, [*symbols, "defined_nowhere"])
    true_counts = [count for entry in entries.values() for count, _ in entry.records.values()]
    count = rng.choice([
        lambda: rng.choice(true_counts),
        lambda: rng.choice([0, 1000]),
        lambda: rng.randrange(10**6),
        lambda: rng.randrange(2**40),
        lambda: rng.getrandbits(rng.randint(1, 64)),
        lambda: rng.choice(EXTREMES),
        lambda: MOST,
    ])
    attributes = rng.choice([[0, 1, 1], [0, 1, 1], [0, 1, 2, 3, 3]])
    lines = comments
    for context, entry in entries.items():
        lines.append(f"[{context}]:{count()}:{count()}")
        for at, (_, targets) in entry.records.items():
            if rng.random() < 0.9:
                lines.append(f" {at}: {count()}" + "".join(f" {t}:{count()}" for t in targets))
        for start, values in entry.sites:
            values = {rng.choice([v, v, rng.randrange(40), rng.choice(EXTREMES)]) for v in values}
            lines.append(start + "".join(f" {value}:{count()}" for value in sorted(values)))
        lines += [entry.checksum, f" !Attributes: {rng.choice(attributes)}"]
    return "".join(f"{line}\n" for line in lines if line)
