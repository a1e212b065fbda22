"""Check the unwind tables of a linked AArch64 program against its code, without running it.

An exception finds a wrong rule only if it passes that very call. But right tables have these
properties everywhere:

- at a call, the return address is saved;
- the rules are the same on both ends of a branch;
- at a return, they are those of a function's entry.

A function whose tables only serve exceptions does not describe its epilogues. There, only a branch
that can lead to a call counts.
"""

import bisect
import collections
import os
import re
import subprocess
import sys

Instruction = collections.namedtuple("Instruction", "function mnemonic target callee")
Entry = collections.namedtuple("Entry", "start end marks starts rules has_epilogue")

FIRST_RULES = ("CFA=WSP",)
IDLE_RULE = re.compile(r".*=same|reg34=0|RA_SIGN_STATE=0")
BRANCH = re.compile(r"b|b\..*|[ct]bn?z")
STOP = re.compile(r"b|br|brk|ret(a[ab])?")
# The outliner's callers keep the return address in a register, and nothing there throws.
OUTLINED = "OUTLINED_FUNCTION"


def read_entries(binary):
    text = subprocess.check_output(["llvm-dwarfdump", "--eh-frame", binary], text=True)
    marks, entries = {}, []
    for record in re.split(r"\n(?=\w{8} \w{8} \w{8} (?:CIE|FDE))", text):
        if common := re.match(r'(?s)(\w+) \w+ \w+ CIE.*Augmentation: +"(\w*)"', record):
            marks[common[1]] = "".join(mark for mark in common[2] if mark in "BG")
        elif head := re.match(r".* FDE cie=(\w+) pc=(\w+)\.\.\.(\w+)", record):
            rows = re.findall(r"(?m)^  (0x\w+): (.*)", record)
            starts = [int(address, 16) for address, _ in rows]
            parts = (re.split(r"[:,] (?=\w+=)", row.replace("WSP+0", "WSP")) for _, row in rows)
            rules = [tuple(rule for rule in row if not IDLE_RULE.fullmatch(rule)) for row in parts]
            span = int(head[2], 16), int(head[3], 16)
            entries.append(Entry(*span, marks[head[1]], starts, rules, "DW_CFA_restore:" in record))
    return entries


def read_code(binary):
    command = ["llvm-objdump", "-d", "--no-show-raw-insn", "--section=.text", binary]
    command += [f"--section=.text.{group}" for group in ("hot", "split", "unlikely", "startup")]
    code, function = {}, None
    for line in subprocess.run(command, capture_output=True, text=True).stdout.splitlines():
        if label := re.fullmatch(r"\w+ <(.*?)(\.cold|\.eh|\.__part\.\d+)?>:", line):
            function = label[1]
        elif found := re.match(r" *(\w+):\s+(\S+)(?:.*0x(\w+) <(.*)>)?", line):
            target = found[3] and int(found[3], 16)
            code[int(found[1], 16)] = Instruction(function, found[2], target, found[4] or "")
    return code


def agree(source, target):
    """An epilogue begins by counting from the stack pointer again."""
    opens_epilogue = source[0].startswith("CFA=W29") and target[0].startswith("CFA=WSP+")
    return source[opens_epilogue:] == target[opens_epilogue:]


class Program:
    def __init__(self, binary):
        self.code, self.rules, self.entries, self.has_epilogue = read_code(binary), {}, {}, set()
        for entry in read_entries(binary):
            for address in filter(self.code.__contains__, range(entry.start, entry.end, 4)):
                self.rules[address] = entry.rules[bisect.bisect(entry.starts, address) - 1]
                self.entries[address] = entry
                if entry.has_epilogue:
                    self.has_epilogue.add(self.code[address].function)

    def is_call(self, address):
        instruction = self.code[address]
        return instruction.mnemonic in ("bl", "blr") and OUTLINED not in instruction.callee

    def inner_target(self, address):
        """A branch that is never reached may go to its function's end, where another begins."""
        instruction = self.code[address]
        if instruction.target == self.entries[address].end:
            return None
        if BRANCH.fullmatch(instruction.mnemonic) and instruction.target in self.rules:
            if self.code[instruction.target].function == instruction.function:
                return instruction.target
        return None

    def leads_to_call(self, start):
        seen, waiting = set(), [start]
        while waiting:
            address = waiting.pop()
            if address in self.rules and address not in seen:
                if self.is_call(address):
                    return True
                seen.add(address)
                waiting.append(self.inner_target(address))
                if not STOP.fullmatch(self.code[address].mnemonic):
                    waiting.append(address + 4)
        return False

    def fault_at(self, address):
        rules, instruction = self.rules[address], self.code[address]
        is_whole = instruction.function in self.has_epilogue
        if self.is_call(address) and not any(rule.startswith("W30=") for rule in rules):
            return "a call without a saved return address"
        if instruction.mnemonic == "ret" and is_whole and rules != FIRST_RULES:
            return f"a return with {rules}"
        if (target := self.inner_target(address)) is None:
            return None
        if self.entries[address].marks != self.entries[target].marks:
            return f"a branch to {target:#x}, whose entry has other marks"
        if not agree(rules, self.rules[target]):
            is_tail_call = instruction.callee == instruction.function
            if is_whole or not is_tail_call and self.leads_to_call(target):
                return f"a branch with {rules} to {target:#x} with {self.rules[target]}"
        return None


def faults(binary):
    program = Program(os.path.abspath(binary))
    if not program.rules:
        return [f"{binary}: no code with unwind rules"]
    found = ((address, program.fault_at(address)) for address in program.rules)
    return [f"{binary}: {program.code[a].function}: {a:#x}: {fault}" for a, fault in found if fault]


if __name__ == "__main__":
    sys.exit("\n".join(fault for binary in sys.argv[1:] for fault in faults(binary)) or None)
