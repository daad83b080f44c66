"""Writes perf.data and pprof files by hand, for what this machine cannot record."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rig import build_id_of

PID = 9
KERNEL, USER, EXACT = 1, 2, 1 << 14
IP, TID, CPU, BRANCH_STACK, WEIGHT = 1, 2, 1 << 7, 1 << 11, 1 << 14
CALL_CHAIN, REGISTERS, STACK = 1 << 5, 1 << 12, 1 << 13
DATA_SOURCE, IDENTIFIER = 1 << 15, 1 << 16
ALL_BRANCHES, CALL_BRANCHES = 1 << 3, 1 << 11
HOST_NAME, RELEASE, MACHINE, CPU_ID = 3, 4, 6, 9


def words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def padded(text: str | Path) -> bytes:
    raw = str(text).encode()
    return raw + bytes(8 - len(raw) % 8)


def record(kind: int, misc: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def sized(text: str) -> bytes:
    return struct.pack("<I", len(padded(text))) + padded(text)


@dataclass
class PerfData:
    """Event n has the id n + 1. Each event is its name, its type and its configuration."""

    events: Sequence[tuple[str, int, int]] = (("cpu-clock", 1, 0),)
    fields: int = 0  # Besides the id, the address and the thread.
    texts: dict[int, str] = field(default_factory=dict)  # By feature.
    records: bytes = b""
    build_ids: bytes = b""
    branches: int = ALL_BRANCHES
    registers: int = 0  # A bit for each that samples have.

    def add(self, kind: int, misc: int, body: bytes) -> None:
        sample_id = struct.pack("<II", PID, PID) + (words(0) if self.fields & CPU else b"")
        self.records += record(kind, misc, body + sample_id + words(1))

    def map(self, path: str | Path, start: int, size: int = 0x1000, offset: int = 0x1000, *,
            file: tuple[int, int, int, int] | None = None, mode: int = USER) -> None:
        """`file` is the device's two numbers, the inode and its generation."""
        place = struct.pack("<II", PID, PID) + words(start, size, offset)
        identity = struct.pack("<IIQQII", *file, 5, 2) if file else b""
        self.add(10 if file else 1, mode, place + identity + padded(path))

    def name(self, name: str, pid: int = PID) -> None:
        self.add(3, 0, struct.pack("<II", pid, pid) + padded(name))

    def list_id(self, path: str | Path, build_id: bytes, mode: int = USER) -> None:
        self.build_ids += record(0, mode, struct.pack("<i24s", -1, build_id[:20]) + padded(path))

    def run(self, program: Path, start: int = 0x401000, offset: int = 0x1000) -> "PerfData":
        self.map(program, start, offset=offset)
        self.list_id(program, build_id_of(program))
        return self

    def sample(self, address: int, *rest: int, event: int = 0, mode: int = USER,
               pid: int = PID) -> None:
        self.records += record(9, mode, words(event + 1, address, pid << 32 | pid, *rest))

    def write(self, path: Path) -> Path:
        sample_id_all = 1 << 18
        fields = IDENTIFIER | IP | TID | self.fields
        attributes = [struct.pack("<II8Q", kind, 128, config, 1, fields, 4, sample_id_all, 0, 0, 0)
                      + words(self.branches if self.fields & BRANCH_STACK else 0,
                              self.registers).ljust(56, b"\0")
                      for _, kind, config in self.events]
        ids = words(*range(1, len(attributes) + 1))
        table = b"".join(each + words(104 + 8 * n, 8) for n, each in enumerate(attributes))
        features = {2: self.build_ids, 12: struct.pack("<II", len(attributes), 128) + b"".join(
            each + struct.pack("<I", 1) + sized(self.events[n][0]) + words(n + 1)
            for n, each in enumerate(attributes))}
        features |= {feature: sized(text) for feature, text in self.texts.items()}
        start = 104 + len(ids) + len(table)
        sections = contents = b""
        for _, body in sorted(features.items()):
            sections += words(start + len(self.records) + 16 * len(features) + len(contents),
                              len(body))
            contents += body
        path.write_bytes(
            b"PERFILE2" + words(104, 144, 104 + len(ids), len(table), start, len(self.records), 0,
                                0, sum(1 << feature for feature in features), 0, 0, 0)
            + ids + table + self.records + sections + contents)
        return path


def message(*fields: tuple[int, int | bytes]) -> bytes:
    def varint(n: int) -> bytes:
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int)
                    else varint(number << 3 | 2) + varint(len(value)) + value
                    for number, value in fields)


def pprof(types: Sequence[str], binary: str | Path, build_id: bytes, start: int, offset: int,
          samples: dict[int, Sequence[int]], function: str = "",
          callers: Sequence[int] = ()) -> bytes:
    """One mapping, and the values of one sample record at each address. All have one stack."""
    strings = ["", str(binary), build_id.hex(), function, "count", *types]
    line = [(4, message((1, 1)))] if function else []
    stack = [(1, len(samples) + n + 1) for n in range(len(callers))]
    return message(
        *((1, message((1, n), (2, 4))) for n in range(5, len(strings))),
        *((2, message((1, n), *stack, *((2, value) for value in values)))
          for n, values in enumerate(samples.values(), 1)),
        (3, message((1, 1), (2, start), (3, start + 0x1000), (4, offset), (5, 1), (6, 2))),
        *((4, message((1, n), (2, 1), (3, address), *line))
          for n, address in enumerate([*samples, *callers], 1)),
        (5, message((1, 1), (2, 3))), *((6, text.encode()) for text in strings))
