"""Lists a binary's memory instructions with objdump, so that no contestant picks its own cases."""

import random
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Site(NamedTuple):
    address: int
    end: int
    stack: bool
    text: str


INSTRUCTION = re.compile(r"\s*([0-9a-f]+):\t([0-9a-f ]+)\t(.*?)(?:\s+(?:# |<|//).*)?$")
X86_PREFIXES = re.compile(r"^((lock|rep[a-z]*|notrack|bnd|data16|addr32|rex\S*|[cdes]s) +)+")
X86_NO_ACCESS = ("lea", "nop", "prefetch", "clflush", "clwb", "invlpg", "ud1",
                 "in ", "out ", "(bad)")
ARM_ACCESS = re.compile(r"(ld|st|cas|swp)\S*\s.*\[(\w+)")
PPC_ACCESS = re.compile(r"(l[bhwdqfxv]|st)\S*\s+\w+,(?:-?\w+\((\w+)\)|(\w+),\w+)")


def x86_base(text: str) -> str | None:
    text = re.sub(r"%st\(\d\)", "", X86_PREFIXES.sub("", text))
    mnemonic, _, operands = text.partition(" ")
    if text.startswith(X86_NO_ACCESS):
        return None
    if found := re.search(r"\((%\w+)?", operands):
        return found[1] or ""
    is_branch = mnemonic.startswith(("j", "call", "loop", "xbegin")) and "*" not in operands
    return "" if not is_branch and re.search(r"(^|[ ,*:])-?0x[0-9a-f]+", operands) else None


def arm_base(text: str) -> str | None:
    found = ARM_ACCESS.match(text)
    return found[2] if found else None


def ppc_base(text: str) -> str | None:
    found = PPC_ACCESS.match(text)
    return found[2] or found[3] if found else None


# How to read the base register; the stack pointer; the frame pointer; and what sets that up.
ARCHES = {
    "amd64": (x86_base, "%rsp", "%rbp", re.compile(r"mov +%rsp,%rbp")),
    "arm64": (arm_base, "sp", "x29", re.compile(r"(mov\sx29, sp|add\sx29, sp)")),
    "ppc64el": (ppc_base, "r1", "r31", re.compile(r"mr +r31,r1$")),
}


def scan(binary: Path, arch: str) -> Iterator[Site]:
    """Yields the memory accesses in .text. An access counts as stack if its base is the stack
    pointer, or the frame pointer between its set-up and the next other write to it."""
    base_of, stack_pointer, frame_pointer, sets_frame = ARCHES[arch]
    with subprocess.Popen(["objdump", "-d", "-j", ".text", "--insn-width=16", binary],
                          stdout=subprocess.PIPE, text=True, errors="replace") as dump:
        assert dump.stdout
        framed = False
        for line in dump.stdout:
            if not (found := INSTRUCTION.match(line)):
                continue
            text = found[3].strip()
            if (base := base_of(text)) is not None:
                address = int(found[1], 16)
                stack = base == stack_pointer or (framed and base == frame_pointer)
                end = address + len(found[2].replace(" ", "")) // 2
                yield Site(address, end, stack, " ".join(text.split()))
            if sets_frame.match(text):
                framed = True
            elif arch != "arm64" and re.search(r",%[re]bp$|^(?!st)\S+ +r31,(?!.*\(r1\))", text):
                framed = False


def write(found: Iterator[Site], path: Path) -> None:
    with path.open("w") as out:
        for address, end, stack, text in found:
            print(hex(address), hex(end), "stack" if stack else "data", text, sep="\t", file=out)


def read(path: Path, sample: int = 0, seed: int = 1) -> list[Site]:
    """Reads all sites, or a seeded random `sample` of them, in address order."""
    lines = path.read_text().splitlines()
    if 0 < sample < len(lines):
        lines = random.Random(seed).sample(lines, sample)
    rows = (line.split("\t") for line in lines)
    return sorted(Site(int(a, 16), int(e, 16), kind == "stack", text) for a, e, kind, text in rows)
