"""The compiler's record of which member each instruction accesses, and the verdict on an answer.

gcc_plugin.cc describes the records' format."""

import functools
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from debian import shell


class Access(NamedTuple):
    record: str  # The outermost struct or union that the expression names.
    written: str  # The path from there, as in the source.
    exact: list[str]  # The scalar members at the end of that path.
    same_bytes: list[str]  # All scalar members on those bytes, by any path.
    outer: list[str]  # All aggregate members around those bytes.


def encode(end: int, *fields: str) -> bytes:
    return end.to_bytes(8, "little") + "\t".join(fields).encode() + b"\0"


def record_key(type_name: str) -> str:
    """A type's name as in the records: no keyword, qualifier, namespace, argument or bound."""
    while (shorter := re.sub(r"<[^<>]*>|\[[^\]]*\]", "", type_name)) != type_name:
        type_name = shorter
    return re.split(r"::| ", type_name.strip())[-1]


class Truth:
    def __init__(self, records: bytes, strings: str) -> None:
        """`strings` are those of the binary's DWARF, one a line."""
        self.by_end: dict[int, Access] = {}
        # What each field of each record holds.
        self._held: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        described = functools.cache(lambda name: len(name) < 6 or name + "\n" in strings)
        for found in re.finditer(rb"(.{8})([AH])\t([^\0]*)\0", records, re.DOTALL):
            record, name, *rest = found[3].decode().split("\t")
            if found[2] == b"H":
                self._held[record][name].add(rest[0])
                continue
            access = Access(record, name, *(names.split(",") for names in rest))
            # Left out: the kernel's wrapper for unaligned accesses, and what the DWARF never names.
            if record != "{x;}" and any(map(described, access.exact)):
                self.by_end[int.from_bytes(found[1], "little")] = access

    @staticmethod
    def read(path: Path, binary: Path) -> "Truth":
        """A program without such a file has an empty truth."""
        if not path.exists():
            return Truth(b"", "")
        return Truth(path.read_bytes(), shell(f"readelf -p .debug_str {binary}"))

    def _reach(self, records: set[str], unnamed_only: bool) -> set[str]:
        """The records and those in them; with `unnamed_only`, just bases and unnamed members."""
        seen, todo = set(), list(records)
        while todo:
            if (record := todo.pop()) not in seen:
                seen.add(record)
                for field, held in self._held[record].items():
                    todo += () if field and unnamed_only else held
        return seen

    def _may_surround(self, access: Access, type_name: str, path: list[str]) -> bool:
        """Whether the answer ends at raw storage or at something that holds the true record, or
        passes through a union that holds it."""
        records = {record_key(type_name)}
        for name in path:
            records = self._reach(records, unnamed_only=True)
            unions = {record for record in records if "|" + name in self._held[record]}
            if access.record in self._reach(unions, unnamed_only=False):
                return True
            records = {held for record in records for held in self._held[record].get(name, ())}
        return "bytes" in records or access.record in self._reach(records, unnamed_only=False)

    def _compare_parents(self, access: Access, path: list[str]) -> str:
        written = access.written.split(".")
        # The root is a union, such as a cast's target.
        if "|" + written[0] in self._held[access.record]:
            written = written[1:]
        # The expression stops at an aggregate that the answer skips.
        while written and written[-1] not in path:
            written.pop()
        if not written:
            return "right" if access.written.split(".")[-1] in access.exact else "inner"
        end = len(path) - path[::-1].index(written[-1])
        for ours, theirs in zip(reversed(path[:end]), reversed(written)):
            if ours != theirs:
                return "arm" if ours in access.outer else "wrong"
        return "right" if end >= len(written) else "inner"

    def verdict(self, access: Access, kind: str, type_name: str, member: str) -> str:
        """One of right, arm, inner, vague, wrong and none; docs/accuracy.md defines them."""
        if kind != "data":
            return "wrong" if kind else "none"
        if not member:
            return "vague"
        # Without indexes and bit widths.
        path = re.sub(r"\[[^\]]*\]|:\d+$|(?<=_vptr).*", "", member).split(".")
        if path[-1] in access.exact:
            verdict = self._compare_parents(access, path)
        elif path[-1] in access.same_bytes:
            verdict = "arm"
        else:
            verdict = "vague" if path[-1] in access.outer else "wrong"
        if verdict == "wrong" and self._may_surround(access, type_name, path):
            return "vague"
        return verdict
