#!/usr/bin/env python3
"""Stands in for clang in a command that compiles and links a C program, and adds the truth to it.

The program itself is clang's ordinary output. A twin of it is stopped after the last machine pass,
where each memory operand still points to its alias tag. The twin's instructions are labelled, and
it is finished and linked. The labels give the addresses for the section .yardstick, which has the
format that gcc_plugin.cc describes.

The twin is built without -g, with which printing the machine IR takes quadratic time. That changes
a few functions' code, and those get no truth."""

import re
import shlex
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from debian import shell
from llvm_types import AliasTags, DebugTypes
from truth import Access, encode

LAST_PASS = "unpack-mi-bundles"
FUNCTION = re.compile(r"^  define [^@]*@([\w.$]+)\(.*?^  }", re.MULTILINE | re.DOTALL)
POINTER = r"%[\w.]+|@[\w.$]+|getelementptr [^()]*\([^()]*\)"
IR_ACCESS = re.compile(rf"\b(load|store) .*, ptr ({POINTER}), align \d+(?:.*!tbaa (!\d+))?")
OPERAND = re.compile(rf"(load|store) \(\w+\) (?:from|into) (?:`ptr )?({POINTER})`?(?: \+ (\d+))?"
                     r"(?:.*!tbaa (!\d+))?")

# The tags of a function's IR loads and stores, by direction and pointer. "" stands for no tag.
PointerTags = dict[tuple[str, str], set[str]]


def pointer_tags(function: str) -> PointerTags:
    tags: PointerTags = defaultdict(set)
    for direction, pointer, tag in IR_ACCESS.findall(function):
        tags[direction, pointer].add(tag)
    for arguments in re.findall(r"@llvm\.mem\w+.*", function):
        for pointer in re.findall(POINTER, arguments):
            tags["load", pointer].add("")
            tags["store", pointer].add("")
    return tags


def operand_access(operand: str, by_pointer: PointerTags, tags: AliasTags) -> Access | None:
    if not (found := OPERAND.search(operand)):
        return None
    direction, pointer, within, tag = found.groups()
    # Sharing stack slots strips the tags from a whole function's operands, but not from its IR.
    candidates = {tag} if tag else by_pointer[direction, pointer.replace("%ir.", "%")]
    tag = min(candidates) if len(candidates) == 1 else ""
    return tags.access(tag, int(within or 0)) if tag else None


def label(mir: str, types: DebugTypes, accesses: list[Access]) -> str:
    """Puts the label truth.N after each instruction whose member is known, as accesses[N]."""
    tags = AliasTags(mir, types)
    functions = {found[1]: found[0] for found in FUNCTION.finditer(mir)}
    by_pointer = pointer_tags("")
    lines = mir.split("\n")
    for number, line in enumerate(lines):
        if line.startswith("name:"):
            by_pointer = pointer_tags(functions[line.split()[1].strip("'")])
        # Instructions that were merged into one keep all their operands, which must agree.
        first, *others = (operand_access(operand, by_pointer, tags)
                          for operand in line.partition(" :: ")[2].split("), ("))
        if first and all(other == first for other in others):
            symbol = f"post-instr-symbol <mcsymbol truth.{len(accesses)}>"
            lines[number] = line.replace(" :: ", f", {symbol} :: ")
            accesses.append(first)
    return "\n".join(lines)


def make_readable(mir: str) -> str:
    """Rewrites what clang prints and llc cannot read: zero vectors, and x87 comparisons."""
    def zeros(found: re.Match[str]) -> str:
        zero = found[3] + (" 0" if found[3].startswith("i") else " 0.0")
        return f"{found[1]}<{', '.join([zero] * int(found[2]))}>"
    mir = re.sub(r"COM_FI\w*r .*implicit \$fpcw", r"\g<0>, implicit $st0", mir)
    return re.sub(r"('<(\d+) x (\w+)> )zeroinitializer", zeros, mir)


def disassemble(binary: Path) -> list[tuple[list[int], str]]:
    """The instructions' addresses and the text of each function, with addresses as symbols."""
    found = []
    for listing in shell(f"objdump -d -j .text --no-show-raw-insn {binary}").split(">:\n")[1:]:
        rows = re.findall(r"^ *(\w+):\t(.*)", listing, re.MULTILINE)
        text = re.sub(r"\w+(?= <|\(%rip)|#.*", "", "\n".join(row[1] for row in rows))
        found.append(([int(row[0], 16) for row in rows], text))
    return found


def match_instructions(twin: Path, program: Path) -> dict[int, int]:
    """Maps the twin's addresses to the program's, in the functions whose code is the same."""
    pairs = list(zip(disassemble(twin), disassemble(program), strict=True))
    same = [(ours[0], theirs[0]) for ours, theirs in pairs if ours[1] == theirs[1]]
    summary = f"{program}: {len(same)} of {len(pairs)} functions are the same in the twin"
    if len(same) < 0.98 * len(pairs):
        raise SystemExit(summary)
    print(summary)
    return {old: new for ours, theirs in same for old, new in zip(ours, theirs)}


def build(arguments: list[str], scratch: Path) -> None:
    program = Path(arguments[arguments.index("-o") + 1])
    sources = [word for word in arguments if word.endswith(".c")]
    flags = shlex.join(word for word in arguments if word.startswith(("-O", "-D", "-I")))
    libraries = shlex.join(word for word in arguments if word.startswith("-l"))
    shell(f"clang-19 {shlex.join(arguments)}")

    accesses: list[Access] = []
    holdings: set[tuple[str, str, str]] = set()
    objects = [scratch / f"{number}.o" for number in range(len(sources))]
    for source, target in zip(sources, objects):
        compile_source = f"clang-19 {flags} -S {source} -o -"
        types = DebugTypes(shell(f"{compile_source} -emit-llvm -Xclang -disable-llvm-passes "
                                 "-g -fno-eliminate-unused-debug-types"))
        holdings.update(types.holdings())
        mir = shell(f"{compile_source} -mllvm -stop-after={LAST_PASS}")
        (scratch / "unit.mir").write_text(label(make_readable(mir), types, accesses))
        shell(f"llc-19 -relocation-model=pic -start-after={LAST_PASS} -filetype=obj "
              f"{scratch}/unit.mir -o {target}")
    twin = scratch / "twin"
    shell(f"clang-19 {' '.join(map(str, objects))} {libraries} -o {twin}")
    labels = re.findall(r"(\w+) t truth\.(\d+)", shell(f"nm {twin}"))
    shell(f"objcopy --wildcard --strip-symbol 'truth.*' {twin}")
    in_program = match_instructions(twin, program)

    records = [encode(0, "H", *holding) for holding in sorted(holdings)]
    for address, number in labels:
        if end := in_program.get(int(address, 16)):
            record, written, *names = accesses[int(number)]
            records.append(encode(end, "A", record, written, *map(",".join, names)))
    (scratch / "records").write_bytes(b"".join(records))
    shell(f"objcopy --add-section .yardstick={scratch}/records {program}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        build(sys.argv[1:], Path(folder))
