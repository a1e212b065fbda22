"""Write perf.data files that are laid out as perf lays out recordings of hardware events.

A machine without branch records cannot make such files. The addresses here are random. Each
NAME.data comes with NAME.branches, which has what perf_dump should print. The layouts are those of
perf_event_open(2), and of perf.data-file-format.txt in Linux.
"""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from struct import pack

IP, TID, TIME, CALLCHAIN, ID, CPU, PERIOD = 1, 2, 4, 32, 64, 128, 256
RAW, BRANCH_STACK, IDENTIFIER = 1 << 10, 1 << 11, 1 << 16
BRANCH_ANY, BRANCH_HW_INDEX = 1 << 3, 1 << 17
MMAP, COMM, EXIT, FORK, SAMPLE, MMAP2 = 1, 3, 4, 7, 9, 10
HEADER_ATTR, HEADER_EVENT_TYPE, FINISHED_ROUND = 64, 65, 68
KERNEL, USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
SAMPLE_ID_ALL = 1 << 18

PID, CORES, CODE_BYTES = 300, 4, 1 << 24
TEXT = {USER: 0x55D0_0000_0000, KERNEL: 0xFFFF_FFC0_1000_0000}
COMMON = IP | TID | TIME | CPU
RANDOM = Random(1)


def words(*values):
    return pack(f"<{len(values)}Q", *values)


def string(text):
    return text.encode() + bytes(8 - len(text) % 8)


def record(kind, mode, body):
    return pack("<IHH", kind, mode, 8 + len(body)) + body


def address(mode):
    return TEXT[mode] + RANDOM.randrange(CODE_BYTES)


@dataclass
class Event:
    size: int  # of perf_event_attr, which has grown with Linux
    fields: int
    config: int = 0
    branch_kinds: int = BRANCH_ANY

    def ids(self):
        return [1000 + CORES * self.config + core for core in range(CORES)]

    def attributes(self):
        kinds = self.branch_kinds if self.fields & BRANCH_STACK else 0
        rest = words(self.config, 4000, self.fields, 0, SAMPLE_ID_ALL, 0, 0, 0, kinds)
        return (pack("<II", 0, self.size) + rest).ljust(self.size, b"\0")

    def select(self, *parts):
        return b"".join(part for field, part in parts if self.fields & field)


class Recording:
    def __init__(self, *events):
        self.events, self.records, self.branches = events, [], []

    def identity(self, event):
        core = RANDOM.randrange(CORES)
        own_id, time = words(event.ids()[core]), words(1000 * (1 + len(self.records)))
        parts = [(TID, pack("<II", PID, PID)), (TIME, time), (ID, own_id), (CPU, words(core))]
        return event.select(*parts), event.select((IDENTIFIER, own_id))

    def add(self, kind, mode, body):
        self.records.append(record(kind, mode, body + b"".join(self.identity(self.events[0]))))

    def start_processes(self, mapping_kind):
        kernel = pack("<iI3Q", -1, 0, TEXT[KERNEL], CODE_BYTES, TEXT[KERNEL])
        self.add(MMAP, KERNEL, kernel + string("[kernel.kallsyms]_text"))
        for pid in range(PID - 20, PID + 1):
            name = "browser" if pid == PID else f"daemon{pid}"
            self.add(FORK, USER, pack("<4IQ", pid, 1, pid, 1, 0))
            self.add(COMM, USER, pack("<II", pid, pid) + string(name))
            place = pack("<II3Q", pid, pid, TEXT[USER], CODE_BYTES, 0)
            inode = pack("<IIQQII", 8, 1, pid, 0, 5, 2) if mapping_kind == MMAP2 else b""
            self.add(mapping_kind, USER, place + inode + string(f"/opt/vendor/{name}"))
        self.add(EXIT, USER, pack("<4IQ", PID - 1, 1, PID - 1, 1, 0))

    def add_sample(self, event, mode, depth):
        """The hardware's stack is not always full, and its unused entries may be there as zeros."""
        used = RANDOM.choice([depth, depth, RANDOM.randint(0, depth)])
        branches = [(address(mode), address(mode)) for _ in range(used)]
        branches += [(0, 0)] * RANDOM.choice([0, depth - used])
        index = words(RANDOM.randrange(32)) if event.branch_kinds & BRANCH_HW_INDEX else b""
        entries = b"".join(words(*branch, RANDOM.getrandbits(20)) for branch in branches)
        chain = [CONTEXT_KERNEL, address(KERNEL)] if mode == KERNEL else []
        chain += [CONTEXT_USER, *(address(USER) for _ in range(RANDOM.randint(1, 30)))]
        raw = RANDOM.randbytes(4 + 8 * RANDOM.randrange(4))
        identity, identifier = self.identity(event)
        rest = event.select(
            (PERIOD, words(4000)),
            (CALLCHAIN, words(len(chain), *chain)),
            (RAW, pack("<I", len(raw)) + raw),
            (BRANCH_STACK, words(len(branches)) + index + entries),
        )
        body = identifier + words(address(mode)) + identity + rest
        self.records.append(record(SAMPLE, mode, body))
        self.branches.append("".join(f"{source:#x}/{to:#x} " for source, to in branches) + "\n")

    def run(self, mapping_kind, sampled, modes, depth):
        self.start_processes(mapping_kind)
        for number in range(1, 501):
            self.add_sample(RANDOM.choice(sampled), RANDOM.choice(modes), depth)
            if number % 150 == 0:
                self.records.append(record(FINISHED_ROUND, 0, b""))
        return self

    def as_file(self):
        ids = b"".join(words(*event.ids()) for event in self.events)
        table = b"".join(
            event.attributes() + words(104 + 8 * CORES * number, 8 * CORES)
            for number, event in enumerate(self.events)
        )
        data, start = b"".join(self.records), 104 + len(ids)
        sections = words(start, len(table), start + len(table), len(data), 0, 0)
        header = b"PERFILE2" + words(104, self.events[0].size + 16) + sections + bytes(32)
        return header + ids + table + data

    def as_pipe(self):
        header = [record(HEADER_ATTR, 0, e.attributes() + words(*e.ids())) for e in self.events]
        header += [record(HEADER_EVENT_TYPE, 0, words(e.config) + string("e")) for e in self.events]
        return b"PERFILE2" + words(16) + b"".join(header + self.records)

    def save(self, name, container=as_file):
        Path(f"{name}.data").write_bytes(container(self))
        Path(f"{name}.branches").write_text("".join(self.branches))


def main():
    lbr = COMMON | PERIOD | BRANCH_STACK
    for name, event, mapping_kind, depth in [
        ("callchain", Event(96, lbr | CALLCHAIN), MMAP, 16),
        ("raw", Event(80, lbr | CALLCHAIN | RAW), MMAP, 16),
        ("indexed", Event(128, lbr, branch_kinds=BRANCH_ANY | BRANCH_HW_INDEX), MMAP2, 32),
        ("newer", Event(136, lbr), MMAP2, 32),
    ]:
        Recording(event).run(mapping_kind, [event], [USER, USER, KERNEL], depth).save(name)

    # `perf inject` adds an event with branches to those of an Arm trace.
    events = [Event(112, fields | IDENTIFIER, n) for n, fields in enumerate([COMMON, COMMON, lbr])]
    Recording(*events).run(MMAP2, events[2:], [KERNEL], 64).save("injected")

    events = [Event(80, COMMON | ID | PERIOD, n) for n in range(6)]
    Recording(*events).run(MMAP, events, [USER, KERNEL], 0).save("piped", Recording.as_pipe)


if __name__ == "__main__":
    main()
