"""Writes a perf.data file with one sample at each of the given addresses of one binary."""

import re
import struct
from pathlib import Path

from corpus import Program
from debian import shell

MMAP, COMM, SAMPLE = 1, 3, 9
KERNEL, USER = 1, 2
SAMPLE_IP_TID_PERIOD = 0x1 | 0x2 | 0x100
FEATURE_BUILD_ID, FEATURE_ARCH = 2, 6
MACHINES = {"amd64": "x86_64", "arm64": "aarch64", "ppc64el": "ppc64le"}
PID, LOAD_BASE = 1000, 0x7F0000000000


def padded(text: str, unit: int = 8) -> bytes:
    raw = text.encode() + b"\0"
    return raw + b"\0" * (-len(raw) % unit)


def record(kind: int, mode: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, mode, 8 + len(body)) + body


def is_kernel(program: Program) -> bool:
    return program.binary.name.startswith("vmlinux")


def write(program: Program, addresses: list[int], path: Path) -> None:
    """The sample for addresses[i] has the period i + 1, which identifies it in a report."""
    headers = shell(f"readelf -lnW {program.binary} 2>/dev/null")
    build_id = bytes.fromhex(re.findall(r"Build ID: (\w+)", headers)[0])
    if is_kernel(program):
        symbols = {name: int(value, 16) for value, name in
                   re.findall(r"(\w+) \w (_e?text)\n", shell(f"nm {program.binary} | grep text"))}
        mode, pid, name, bias = KERNEL, -1, "[kernel.kallsyms]", 0
        start, size = symbols["_text"], symbols["_etext"] - symbols["_text"]
        mapping = struct.pack("<iiQQQ", pid, 0, start, size, start) + padded(name + "_text")
    else:
        segment = re.findall(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E", headers)[0]
        offset, start, size = (int(number, 16) for number in segment)
        mode, pid, name = USER, PID, str(program.binary)
        bias = 0 if "type is EXEC" in headers else LOAD_BASE
        mapping = struct.pack("<iiQQQ", pid, pid, bias + start, size, offset) + padded(name)
    events = [record(MMAP, mode, mapping),
              record(COMM, 0, struct.pack("<ii", PID, PID) + padded(program.name))]
    events += (record(SAMPLE, mode, struct.pack("<QiiQ", bias + address, PID, PID, index + 1))
               for index, address in enumerate(addresses))
    data = b"".join(events)

    # A software clock event, followed by an empty list of ids.
    attr = struct.pack("<IIQQQ", 1, 128, 0, 1, SAMPLE_IP_TID_PERIOD).ljust(128 + 16, b"\0")
    machine = padded(MACHINES[program.arch], 64)
    features = [record(0, mode, struct.pack("<i24s", -1, build_id) + padded(name, 64)),
                struct.pack("<I", len(machine)) + machine]
    data_at = 104 + len(attr)
    features_at = data_at + len(data) + 16 * len(features)
    table = struct.pack("<4Q", features_at, len(features[0]),
                        features_at + len(features[0]), len(features[1]))
    header = struct.pack("<8s12Q", b"PERFILE2", 104, len(attr), 104, len(attr), data_at, len(data),
                         0, 0, 1 << FEATURE_BUILD_ID | 1 << FEATURE_ARCH, 0, 0, 0)
    path.write_bytes(header + attr + data + table + b"".join(features))
