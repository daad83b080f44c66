"""DWARF that a tool wrote wrongly, or that was damaged since."""

import json
import re
import unittest

from workbench import TYPESIGHT, WorkbenchTest

UNITS = range(4)
# Bytes to write at an offset in a unit: over its length, version, kind, abbreviations and DIEs.
DAMAGE = ((0, b"\xf5\xff\xff\xff"), (0, b"\x20\0\0\0"), (0, bytes(12)), (4, b"\x63"),
          (6, b"\x02\x08\0\0\x01"), (11, b"\x7f\x7f"), (30, bytes(30)))


class FaultyDwarfTest(WorkbenchTest):
    def build_units(self, flags: str = "") -> bytearray:
        """Returns the .debug_info of a library in which unit N has fN, which reads sN.b."""
        for n in UNITS:
            (self.folder / f"u{n}.c").write_text(
                f"struct s{n} {{ long a, *b; }}; long f{n}(struct s{n} *p) {{ return *p->b; }}")
        self.shell(f"gcc -O2 -g {flags} -shared -fPIC u?.c -o whole; "
                   "objcopy --dump-section .debug_info=info whole")
        return bytearray((self.folder / "info").read_bytes())

    def answered(self, info: bytes) -> list[int]:
        (self.folder / "info").write_bytes(info)
        self.shell("objcopy --update-section .debug_info=info whole a")
        rows = self.ask("resolve a", (f"f{n}" for n in UNITS))
        self.assertEqual({row.get("member", "b") for row in rows}, {"b"})
        return [n for n in UNITS if "member" in rows[n]]

    def test_a_damaged_unit_costs_only_itself_and_is_reported(self) -> None:
        for flags in ("-gdwarf-4", "-gdwarf-5"):
            info = self.build_units(flags)
            self.assertEqual((self.answered(info), self.messages), ([0, 1, 2, 3], ""))
            second = 4 + int.from_bytes(info[:4], "little")
            for place, damage in DAMAGE:
                with self.subTest(flags=flags, place=place, damage=damage):
                    damaged = info.copy()
                    damaged[second + place:second + place + len(damage)] = damage
                    self.assertEqual(self.answered(damaged), [0, 2, 3])
                    self.assertRegex(self.messages, f"damaged DWARF: .* offset {second:#x} ")

    def test_pointers_of_no_bytes_as_bolt_writes_them(self) -> None:
        self.build_units()
        self.shell("objcopy --dump-section .debug_abbrev=abbrev whole")
        # A pointer type without children, whose byte size is an implicit constant.
        abbrev, count = re.subn(b"\x0f\x00\x0b\x21\x08", b"\x0f\x00\x0b\x21\x00",
                                (self.folder / "abbrev").read_bytes())
        self.assertEqual(count, len(UNITS))
        (self.folder / "abbrev").write_bytes(abbrev)
        self.shell("objcopy --update-section .debug_abbrev=abbrev whole a")
        [row] = self.ask("resolve a", ["f0"])
        self.assertEqual((row["member"], row["member_type"]), ("b", "long int *"))

    def test_thread_locals_in_split_units(self) -> None:
        (self.folder / "t.c").write_text("""
            struct link { int state; long sent; };
            __thread struct link first = {1}; __thread char room[1 << 16];
            __thread struct link last;
            long one(void) { return first.sent; } long two(void) { return last.state; }
            int main() {}""")
        for compiler in ("gcc", "gcc -gdwarf-4", "clang-19"):
            with self.subTest(compiler):
                self.shell(f"{compiler} -O2 -g -gsplit-dwarf -c t.c; gcc t.o -o a")
                self.assertEqual(self.members("a", self.code_of("a", ["one", "two"])),
                                 {"one": {"link.sent"}, "two": {"link.state"}})

    def test_each_piece_of_a_variable_is_listed_once(self) -> None:
        (self.folder / "p.c").write_text(
            "struct pair { long a, b; }; long sum(struct pair p) { return p.a + p.b; }")
        self.shell("gcc -O2 -g -shared p.c -o a")
        self.assertRegex(self.shell(f"{TYPESIGHT} variables ./a sum"),
                         r"struct pair +bytes 0-7 in rdi; bytes 8-15 in rsi\n")

    def test_stats_count_where_a_limit_was_reached(self) -> None:
        arms = "".join(f"long a{n};" for n in range(100))
        (self.folder / "m.c").write_text(
            f"union u {{ {arms} }}; long f(union u *p) {{ return p->a99; }}")
        self.shell("gcc -O2 -g -shared -nostdlib m.c -o a")
        stats = json.loads(self.shell(f"{TYPESIGHT} stats ./a --format jsonl"))
        self.assertEqual(stats["capped"], 1)


if __name__ == "__main__":
    unittest.main()
