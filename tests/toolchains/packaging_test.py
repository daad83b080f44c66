"""The support table of docs/toolchains.md: however a program is built, its answers are the same."""

import unittest
from typing import Callable

from workbench import WorkbenchTest, chain, expected_members

SOURCES = "tasks.c accounts.c"
EXPECTED = expected_members(*SOURCES.split())
GCC = f"gcc -O2 -g {SOURCES} -o a"
CLANG = f"clang-19 -O2 -g {SOURCES} -o a"
LLD = "-fuse-ld=lld -B/usr/lib/llvm-19/bin"
DISCARD = "-ffunction-sections -Wl,--gc-sections"
BY_ID = "id=$(readelf -n a | sed -n 's/.*Build ID: //p'); place=.build-id/${id:0:2}/${id:2}"

# Each leaves the program `a`.
BUILDS = {
    **{f"gcc_dwarf{version}": f"{GCC} -gdwarf-{version}" for version in (2, 3, 4, 5)},
    **{f"clang_dwarf{version}": f"{CLANG} -gdwarf-{version}" for version in (2, 3, 4, 5)},
    "gcc_dwarf64": f"{GCC} -gdwarf64",
    "clang_dwarf64": f"{CLANG} -gdwarf64",
    **{f"{name}_{kind}_dwarf{version}": f"{compiler} -gdwarf-{version} {flag}"
       for name, compiler in (("gcc", GCC), ("clang", CLANG))
       for kind, flag in (("dwo", "-gsplit-dwarf"), ("type_units", "-fdebug-types-section"))
       for version in (4, 5)},
    "gcc_dwp_dwarf4": f"{GCC} -gdwarf-4 -gsplit-dwarf; dwp -e a; rm *.dwo",
    "clang_dwp_dwarf5": f"{CLANG} -gsplit-dwarf; llvm-dwp-19 -e a -o a.dwp; rm *.dwo",
    "gcc_lto": f"{GCC} -flto",
    "clang_thin_lto": f"{CLANG} -flto=thin {LLD}",
    "gcc_and_clang": "gcc -O2 -g -c tasks.c; clang-19 -O2 -g tasks.o accounts.c -o a",
    "not_pie": f"{GCC} -fno-pie -no-pie",
    "static": f"{GCC} -static",
    "static_pie": f"{GCC} -static-pie",
    "shared": f"{GCC} -fPIC -shared",
    "no_build_id": f"{GCC} -Wl,--build-id=none",
    "several_code_segments": f"{GCC} -no-pie -Wl,--section-start=other_code=0x9000000",
    "basic_block_sections": f"{CLANG} -fbasic-block-sections=all {LLD}",
    "debug_frame": f"{GCC} -fno-asynchronous-unwind-tables",
    **{f"{linker}_discards_dwarf{version}": f"{GCC} -gdwarf-{version} {DISCARD} {flags}"
       for linker, flags in (("ld", ""), ("gold", "-fuse-ld=gold"), ("lld", LLD),
                             ("mold", "-fuse-ld=mold"))
       for version in (4, 5)},
    "clang_discards": f"{CLANG} {DISCARD}",
    "arm64": f"aarch64-linux-gnu-{GCC}",
    "ppc64le": f"powerpc64le-linux-gnu-{GCC}",
}

# Each changes only how the debug information of `a` is stored.
SEPARATE = "objcopy --only-keep-debug --compress-debug-sections a a.debug; strip a"
REPACKINGS = {
    **{method.replace("-", "_"): f"objcopy --compress-debug-sections={method} a"
       for method in ("zlib", "zlib-gnu", "zstd")},
    "debug_link": f"{SEPARATE}; objcopy --add-gnu-debuglink=a.debug a",
    "by_build_id": f"{SEPARATE}; {BY_ID}; install -D a.debug dir/$place.debug; rm a.debug",
    "dwz": "dwz a",
    "dwz_alt_file": "cp a b; dwz -m alt a b",
    "dwz_supplementary_file": "cp a b; dwz --dwarf-5 -m alt a b",
    "as_debian_does": "cp a b; mkdir -p dir/.dwz; dwz -m dir/.dwz/x -M /usr/lib/debug/.dwz/x a b;"
                      "objcopy --compress-debug-sections dir/.dwz/x;"
                      f"{SEPARATE}; {BY_ID}; install -D a.debug dir/$place.debug; rm a.debug",
}


class PackagingTest(WorkbenchTest):
    def build(self, commands: str) -> tuple[dict[str, list[int]], list[int]]:
        self.shell(commands)
        code = self.code_of("a", EXPECTED)
        return code, [address for addresses in code.values() for address in addresses]

    def check_build(self, commands: str) -> None:
        code, addresses = self.build(commands)
        self.assertEqual(self.members("a", code), EXPECTED)
        self.assertEqual(self.messages, "")
        self.check_inlined_calls(code)
        self.check_location_lists(code)
        if "--gc-sections" not in commands:  # LLVM may take the discarded function's frames.
            self.assert_frames_equal_llvms("a", addresses)

    def check_inlined_calls(self, code: dict[str, list[int]]) -> None:
        [row] = self.ask("symbolize a", code["add_child"][:1])
        self.assertEqual([(name, file.split("/")[-1], line) for name, file, line, _ in chain(row)],
                         [("attach", "shapes.h", 36), ("adopt", "shapes.h", 37),
                          ("add_child", "tasks.c", 10)])

    def check_location_lists(self, code: dict[str, list[int]]) -> None:
        """A prototype could give the same members, so this looks at a variable that moves."""
        places = {location["location"] for row in self.ask("variables a", code["total"])
                  for variable in row["variables"] if variable["name"] == "account"
                  for location in variable["locations"]}
        self.assertGreater(len(places), 1)

    def check_repacking(self, commands: str) -> None:
        _, addresses = self.build(GCC)
        plain = self.ask("resolve a --frames", addresses)
        self.shell(f"{commands}; rm -r cache; mkdir -p dir")
        self.assertEqual(self.ask("resolve a --frames --debug-dir dir", addresses), plain)

    def test_dwp_beside_a_stripped_program(self) -> None:
        code, _ = self.build(BUILDS["clang_dwp_dwarf5"])
        self.shell(REPACKINGS["by_build_id"])
        self.assertEqual(self.members("a --debug-dir dir", code), EXPECTED)

    def test_lines_only(self) -> None:
        for commands in (f"{GCC.replace('-g ', '-g1 ')}", f"{CLANG} -gline-tables-only"):
            code, addresses = self.build(commands)
            self.assertEqual(self.members("a", code), {name: {"no_debug_info"} for name in code})
            self.assert_frames_equal_llvms("a", addresses)

    def test_symbols_only(self) -> None:
        code, _ = self.build(f"{GCC} -g0 -rdynamic")
        self.shell("strip a -o dynamic")
        for binary in ("a", "dynamic"):
            [row] = self.ask(f"symbolize {binary}", code["total"][-1:])
            self.assertEqual((row["status"], chain(row)), ("ok", [("total", "", 0, 0)]))
            self.assertIn("has no debug information", self.messages)

    def test_assembly_and_padding(self) -> None:
        self.shell(f"{GCC} by_hand.S")
        rows = self.ask("resolve a --frames", ["sized", "bare+4", "sized+5"])
        self.assertEqual([(row["status"], [each[::2] for each in chain(row)]) for row in rows],
                         [("no_unit", [("sized", 5)]), ("no_memory_operand", [("bare", 13)]),
                          ("no_symbol", [])])

    def test_data_addresses(self) -> None:
        self.shell(GCC)
        for command in ("resolve", "symbolize"):
            rows = self.ask(f"{command} a", ["first_task+0x41", "first_task+4", "entry_points+8"])
            self.assertEqual(
                [[row[key] for key in ("variable", "type", "offset", "member")] for row in rows],
                [["first_task", "struct task", 0x41, "slots[2].weight"],
                 ["first_task", "struct task", 4, ""], ["entry_points", "void *", 0, ""]])


def add_tests(cells: dict[str, str], check: Callable[[PackagingTest, str], None]) -> None:
    for name, commands in cells.items():
        setattr(PackagingTest, f"test_{name}", lambda self, each=commands: check(self, each))


add_tests(BUILDS, PackagingTest.check_build)
add_tests(REPACKINGS, PackagingTest.check_repacking)

if __name__ == "__main__":
    unittest.main()
