"""Cycles, absurd sizes, deep nesting and compression bombs, given to the command line."""

import functools
import gzip
import json
import lzma
import os
import resource
import struct
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path

from dwarf_writer import CODE, FUNCTION_SIZE, IN_RDI, PROBE, SOUND, To, Unit, leb128

TYPESIGHT = Path(os.environ["TYPESIGHT_BIN"]).resolve() / "typesight"
MEMORY_CAP = 400 << 20
CPU_SECONDS = 15  # Only a test that fails takes this long.
BUILD_ID = "ab" * 20
DEEP = 1_000_000
LONG = 20_000
MIB = 1 << 20


def confine() -> None:
    # Each thread's stack counts against the cap.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    if "TYPESIGHT_SANITIZED" not in os.environ:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


class LimitsTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def shell(self, commands: str) -> None:
        subprocess.run(commands, shell=True, cwd=self.folder, check=True)

    def call(self, command: str) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            [TYPESIGHT, *command.split()], cwd=self.folder, capture_output=True, text=True,
            env=os.environ | {"XDG_CACHE_HOME": str(self.folder / "cache")}, preexec_fn=confine)
        self.assertIn(result.returncode, (0, 1), f"{command}: {result.stderr[:1000]}")
        self.assertNotIn("bad_alloc", result.stderr, command)
        return result

    def assert_refused(self, command: str, cause: str) -> None:
        result = self.call(command)
        self.assertEqual(result.returncode, 1, command)
        self.assertIn(cause, result.stderr)

    def link(self, sections: dict[str, bytes], assembly: str = "", flags: str = "") -> None:
        """Makes the program `a`."""
        for name, contents in sections.items():
            (self.folder / name).write_bytes(contents)
            assembly += f'\n.section {name}, "", @progbits\n.incbin "{name}"'
        (self.folder / "a.s").write_text(f"{CODE}{assembly}\n")
        self.shell(f"as a.s -o a.o && ld -e sound -Ttext={SOUND:x} --build-id=0x{BUILD_ID} {flags} "
                   "a.o -o a")

    def ask_everything(self) -> str:
        """Returns the probe's member, or else its status. The sound function must not suffer."""
        (self.folder / "a.csv").write_text(f"{BUILD_ID},{PROBE:#x},1\n")
        rows = self.call(f"resolve a {SOUND:x} {PROBE:x} --frames --format jsonl").stdout
        sound, probe = map(json.loads, rows.splitlines())
        self.assertEqual((sound["type"], sound["member"]), ("pair", "second"))
        for command in (f"explain a {PROBE:x}", f"variables a {PROBE:x}", f"annotate a {PROBE:x}",
                        "type a odd", "report a.csv", "report a.csv --format html"):
            self.call(command)
        return str(probe.get("member") or probe["status"])

    def answer_for(self, unit: Unit, target: object = "odd") -> str:
        unit.open_function("probe", PROBE, target)
        unit.close()
        self.link(unit.sections())
        return self.ask_everything()


class CyclesTest(LimitsTest):
    def test_a_type_that_is_made_of_itself(self) -> None:
        for tag in ("typedef", "const", "pointer", "array", "prototype"):
            with self.subTest(tag):
                unit = Unit()
                unit.add(tag, "odd", name="odd", type=To("odd"))
                self.assertNotEqual(self.answer_for(unit), "second")

    def test_a_record_that_contains_itself(self) -> None:
        for tag, inner in (("member", "odd"), ("member", "declared"), ("inheritance", "declared")):
            with self.subTest(f"{tag} {inner}"):
                unit = Unit()
                unit.add("struct", "declared", name="odd", declaration=1)
                unit.open("struct", "odd", name="odd", size=16)
                unit.add(tag, type=To(inner), offset=0)
                unit.add("member", name="beside", type=To("long"), offset=8)
                unit.close()
                self.assertEqual(self.answer_for(unit), "beside")

    def test_entries_that_refer_to_themselves(self) -> None:
        unit = Unit()
        unit.record("odd", [("x", "long", 8)], name="odd", size=16, specification=To("odd"))
        unit.open("partial", "partial")
        unit.add("import", unit=To("partial"))
        unit.close()
        unit.add("import", unit=To("partial"))
        unit.open_function("probe", PROBE, "odd")
        unit.add("variable", "variable", origin=To("variable"), location=b"\x54")
        unit.open("inlined", "call", origin=To("call"), low_pc=PROBE, length=4, sibling=To("call"))
        unit.close(2)
        self.link(unit.sections())
        self.assertEqual(self.ask_everything(), "x")


class SizesTest(LimitsTest):
    def test_records_and_arrays(self) -> None:
        for size in (1 << 31, 1 << 47, 1 << 63, (1 << 64) - 1):
            with self.subTest(size):
                unit = Unit()
                unit.open("array", "array", type=To("long"))
                unit.add("subrange", count=size // 16)
                unit.close()
                unit.open("struct", "odd", name="odd", size=size, alignment=size)
                unit.add("member", name="near", type=To("long"), offset=8)
                unit.add("member", name="wide", type=To("array"), offset=16)
                unit.add("member", name="far", type=To("long"), offset=size - 8, bits=size)
                unit.close()
                self.assertIn(self.answer_for(unit), ("near", "no_size"))

    def test_code_that_the_file_does_not_hold(self) -> None:
        unit = Unit()
        unit.add("function", name="vast", low_pc=1 << 32, length=1 << 44)
        self.link(unit.sections(), flags=f"--section-start=vast={1 << 32:x}",
                  assembly='.section vast, "ax", @nobits\n.type vast_code, @function\n'
                           f"vast_code: .skip {1 << 45}")
        self.assertEqual(self.ask_everything(), "no_unit")

    def test_types_that_double_at_each_level(self) -> None:
        unit = Unit()
        unit.record(0, [("leaf", "long", 8)], size=16)
        unit.add("typedef", ("call", 0), name="call", type=To("long"))
        for level in range(1, 60):
            unit.record(level, [("", level - 1, 0)] * 2, "union", size=16)
            unit.open("prototype", ("call", level))
            for _ in range(2):
                unit.add("parameter", type=To(("call", level - 1)))
            unit.close()
        unit.add("pointer", "callback", type=To(("call", 59)))
        unit.record("odd", [("", 59, 0), ("callback", "callback", 16)], name="odd", size=24)
        self.assertEqual(self.answer_for(unit), "ambiguous")  # Too many arms to tell between.
        self.assert_refused("type a odd", "limit")

    def test_one_long_name_that_thousands_share(self) -> None:
        unit = Unit()
        unit.add("typedef", "wordy", name="w" * MIB, type=To("long"))
        unit.add("pointer", "wordy pointer", type=To("wordy"))
        unit.record("odd", [(f"m{n}", "wordy", 8 * n) for n in range(5000)], name="odd", size=40000)
        unit.open_function("probe", PROBE, "odd")
        for _ in range(5000):
            unit.add("variable", type=To("wordy pointer"), location=IN_RDI)
        unit.close()
        self.link(unit.sections())
        self.assertEqual(self.ask_everything(), "m1")
        self.assert_refused("type a odd", "limit")
        self.assert_refused(f"variables a {PROBE:x}", "limit")


class NestingTest(LimitsTest):
    def test_scopes(self) -> None:
        for tag in ("block", "inlined", "struct", "function", "namespace"):
            with self.subTest(tag):
                unit = Unit()
                unit.open_function("probe", PROBE, "odd")
                unit.nest(tag, DEEP)
                unit.record("odd", [("x", "long", 8)], name="odd", size=16)
                unit.close(DEEP + 1)
                self.link(unit.sections())
                self.assertEqual(self.ask_everything(), "x")

    def test_calls_that_all_have_code(self) -> None:
        unit = Unit()
        unit.open_function("probe", PROBE, "pair")
        unit.nest("inlined", LONG, name="again", low_pc=PROBE, length=FUNCTION_SIZE)
        unit.close(LONG + 1)
        self.link(unit.sections())
        self.assertEqual(self.ask_everything(), "second")

    def test_chains_of_types(self) -> None:
        for tag in ("typedef", "const", "pointer", "array", "struct"):
            with self.subTest(tag):
                unit = Unit()
                unit.add("typedef", 0, name="first", type=To("long"))
                for n in range(1, LONG):
                    if tag == "struct":
                        unit.record(n, [("inner", n - 1, 0)], name=f"s{n}", size=8)
                    else:
                        unit.add(tag, n, type=To(n - 1))
                # Variables along the way let it be read a few links at a time.
                for n in range(0, LONG, 50):
                    unit.add("variable", type=To(n), location=b"\x03" + bytes(8))
                unit.record("odd", [("chain", LONG - 1, 0), ("x", "long", 8)], name="odd", size=16)
                self.assertEqual(self.answer_for(unit), "x")

    def test_a_location_and_a_mangled_name(self) -> None:
        expression = IN_RDI
        for _ in range(LONG):
            expression = b"\xf3" + leb128(len(expression)) + expression  # DW_OP_GNU_entry_value
        unit = Unit()
        unit.open_function("probe", PROBE, "pair")
        unit.add("variable", name="v", type=To("long"), location=expression)
        unit.close()
        name = "_Z1f" + "P" * DEEP + "i"
        self.link(unit.sections(), f".type {name}, @function\n{name}: ret")
        self.assertEqual(self.ask_everything(), "second")
        self.assertIn(name[:50], self.call(f"symbolize a {PROBE + FUNCTION_SIZE:x}").stdout)

    def test_profiles(self) -> None:
        (self.folder / "rows").write_text('{"a":' + "[" * (DEEP // 2) + "]" * (DEEP // 2) + "}")
        self.assert_refused("report rows", "line 1")
        (self.folder / "groups").write_bytes(b"\x7b\x13" * DEEP)
        self.assert_refused("report groups", "nor a whole pprof profile")


def deflated(mebibyte: bytes, count: int) -> bytes:
    packer = zlib.compressobj(wbits=-15)
    return (packer.compress(mebibyte) + packer.flush(zlib.Z_FULL_FLUSH)) * count + packer.flush()


def gzip_bomb(mebibyte: bytes, count: int) -> bytes:
    checksum = functools.reduce(lambda so_far, _: zlib.crc32(mebibyte, so_far), range(count), 0)
    return (gzip.compress(b"")[:10] + deflated(mebibyte, count) +
            struct.pack("<II", checksum, count * MIB))


def zstd_bomb(byte: int, mebibytes: int) -> bytes:
    """Each block repeats the byte 128 Ki times."""
    block, last = (struct.pack("<HBB", 2 + is_last, 0x10, byte) for is_last in (0, 1))
    return b"\x28\xb5\x2f\xfd\x00\x38" + block * (8 * mebibytes - 1) + last


class BombsTest(LimitsTest):
    def add_compressed(self, file: str, name: str, contents: bytes) -> None:
        """Tools inflate what is marked as compressed, so the mark is made last."""
        (self.folder / "section").write_bytes(contents)
        self.shell(f"objcopy -R {name} {file} && objcopy --add-section {name}=section {file}")
        elf = bytearray((self.folder / file).read_bytes())
        header = elf.rindex(struct.pack("<QQ", elf.index(contents), len(contents))) - 24
        struct.pack_into("<Q", elf, header + 8, 0x800)  # SHF_COMPRESSED
        (self.folder / file).write_bytes(elf)

    def test_debug_sections(self) -> None:
        streams = {1: b"\x78\x9c" + deflated(bytes(MIB), 1000), 2: zstd_bomb(0, 1000)}
        for stated, cause in ((1000 * MIB, "not credible"), (MIB, "is damaged")):
            for method, stream in streams.items():
                self.link(Unit().sections())
                header = struct.pack("<QQQ", method, stated, 1)
                self.add_compressed("a", ".debug_str", header + stream)
                self.assert_refused("resolve a sound", cause)
            self.link(Unit().sections())
            (self.folder / "old").write_bytes(b"ZLIB" + struct.pack(">Q", stated) + streams[1])
            self.shell("objcopy --add-section .zdebug_str=old a")
            self.assert_refused("resolve a sound", cause)

    def test_a_package_of_split_units(self) -> None:
        self.shell("echo 'int main() {}' >a.c; gcc -gdwarf-4 -gsplit-dwarf a.c -o a; dwp -e a")
        self.add_compressed("a.dwp", ".debug_str.dwo", struct.pack("<QQQ", 1, 900 * MIB, 1) +
                            b"\x78\x9c" + deflated(bytes(MIB), 900))
        self.assert_refused("resolve a main", "not credible")

    def test_modules_and_mini_debug_info(self) -> None:
        xz = lzma.compress(bytes(70 * MIB), preset=0)
        for name, contents in (("a.ko.xz", xz), ("a.ko.zst", zstd_bomb(0, 1000))):
            (self.folder / name).write_bytes(contents)
            self.assert_refused(f"resolve {name} 0", "inflates too far")
        self.link({".gnu_debugdata": xz}, flags="--strip-all")
        self.assertIn("no_", self.call(f"resolve a {SOUND:x} --format jsonl").stdout)

    def test_gzip(self) -> None:
        (self.folder / "rows").write_bytes(gzip_bomb(b"\n" * MIB, 500))
        self.assert_refused("report rows", "not credible")

    def test_pprof_of_empty_records(self) -> None:
        empty_labels = b"\x12" + leb128(MIB - 4) + b"\x1a\0" * (MIB // 2 - 2)
        for records in (*(bytes([field << 3 | 2, 0]) * (MIB // 2) for field in range(1, 7)),
                        empty_labels):
            (self.folder / "pprof").write_bytes(gzip_bomb(records, 48))
            self.assert_refused("report pprof", "so many records")
        self.assert_refused("annotate-profile pprof -o out", "so many records")

    def test_compressed_perf_data(self) -> None:
        for byte in (1, 255):  # Records of 257 and of 65,535 bytes.
            stream = zstd_bomb(byte, 2000)
            record = struct.pack("<IHH", 81, 0, len(stream) + 8) + stream
            header = b"PERFILE2" + struct.pack("<Q", 16)
            (self.folder / "perf.data").write_bytes(header + record * 999)
            self.assert_refused("report perf.data", "more records than is credible")


if __name__ == "__main__":
    unittest.main()
