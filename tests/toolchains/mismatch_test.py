"""Where a file is missing or another build's, or code is folded, no answer may be wrong."""

import unittest

from workbench import WorkbenchTest, chain

SOURCES = "-O2 -g tasks.c accounts.c"
OTHER_BUILD = "sed -i 's/int pid;/int pid; long extra[5];/' shapes.h"


class MismatchTest(WorkbenchTest):
    def assert_lacks_debug_info(self, *words: str) -> None:
        """Lines survive in what is left, but inlined calls and types do not."""
        self.assertEqual(self.ask("resolve a", ["add_child"])[0]["status"], "no_debug_info")
        for word in words:
            self.assertIn(word, self.messages)
        [row] = self.ask("symbolize a", ["add_child"])
        self.assertEqual((row["status"], chain(row)[0][2]), ("no_debug_info", 36))

    def assert_complete(self) -> None:
        self.assertEqual(self.ask("resolve a", ["add_child"])[0]["member"], "children.next")
        self.assertEqual(self.messages, "")

    def test_alt_file(self) -> None:
        self.shell(f"gcc {SOURCES} -o a; cp a b; dwz -m alt a b; mv alt right")
        self.assert_lacks_debug_info("lacks its dwz alt file")
        self.shell(f"{OTHER_BUILD}; gcc {SOURCES} -o c; cp c d; dwz -m alt c d")
        self.assert_lacks_debug_info("alt belongs to another build")
        self.shell("mv right alt")
        self.assert_complete()

    def test_dwp(self) -> None:
        build = f"clang-19 {SOURCES} -gsplit-dwarf -o $0; llvm-dwp-19 -e $0 -o $0.dwp; rm *.dwo"
        self.shell(f"bash -ec '{build}' a; mv a.dwp right")
        self.assert_lacks_debug_info("lacks 2 of its split units", "tasks.dwo")
        self.shell(f"{OTHER_BUILD}; bash -ec '{build}' b; mv b.dwp a.dwp")
        self.assert_lacks_debug_info("a.dwp belongs to another build")
        self.shell("mv right a.dwp")
        self.assert_complete()

    def test_one_dwo(self) -> None:
        self.shell(f"gcc {SOURCES} -gsplit-dwarf -o a; mv a-accounts.dwo right")
        rows = self.ask("resolve a", ["add_child", "apart"])
        self.assertEqual([row["status"] for row in rows], ["ok", "no_unit"])
        self.assertIn("a-accounts.dwo", self.messages)
        self.shell("mv right a-accounts.dwo")
        self.assert_complete()

    def test_stale_dwo(self) -> None:
        self.shell(f"gcc {SOURCES} -gsplit-dwarf -o a; cp a kept; {OTHER_BUILD};"
                   f"gcc {SOURCES} -gsplit-dwarf -o a; mv kept a")
        self.assert_lacks_debug_info("a-tasks.dwo belongs to another build")

    def test_debug_file_of_another_build(self) -> None:
        self.shell(f"gcc {SOURCES} -o a; {OTHER_BUILD}; gcc {SOURCES} -o a.debug;"
                   "objcopy --strip-debug --add-gnu-debuglink=a.debug a")
        self.assertEqual(self.ask("resolve a", ["add_child"])[0]["status"], "no_debug_info")
        self.assertIn("a.debug belongs to another build", self.messages)

    def test_debug_file_alone(self) -> None:
        self.shell(f"gcc {SOURCES} -o a; objcopy --only-keep-debug a a.debug")
        commands = ("symbolize", "variables")
        alone = [self.ask(f"{command} a.debug", ["add_child"]) for command in commands]
        self.assertEqual(self.ask("resolve a.debug", ["add_child"])[0]["status"], "no_code")
        self.assertEqual(self.ask("symbolize a.debug --file-offsets", [0x1100])[0]["status"],
                         "no_code")
        self.assertEqual(alone, [self.ask(f"{command} a", ["add_child"]) for command in commands])

    def test_folded_functions(self) -> None:
        for compiler in ("gcc -B/usr/lib/llvm-19/bin", "clang-19"):
            for linker in ("gold", "lld", "mold"):
                with self.subTest(compiler=compiler, linker=linker):
                    self.shell(f"{compiler} -O1 -g -ffunction-sections folded.c -o a "
                               f"-fuse-ld={linker} -Wl,--icf=all")
                    self.check_folds()

    def check_folds(self) -> None:
        weight, amount, paint, renumber = self.ask(
            "resolve a --frames", ["weight_of", "amount_of", "repaint", "renumber_too"])
        self.assertEqual(weight, amount)
        self.assertEqual((weight["status"], sorted(weight["candidates"])),
                         ("ambiguous", ["struct apple", "struct invoice"]))
        self.assertIn(chain(weight)[0][0], ["weight_of", "amount_of"])
        self.assertEqual((paint["member"], renumber["member"]), ("colour", "number"))

    def test_folded_static_functions_of_one_name(self) -> None:
        for name in ("left", "right"):
            (self.folder / f"{name}.c").write_text(
                f"struct {name} {{ long a, b; }};\n"
                f"static long get(struct {name} *p) {{ return p->b; }}\n"
                f"void *{name}_getter = get;\n")
        for linker in ("gold", "lld"):
            self.shell("clang-19 -O1 -g -fPIC -shared -ffunction-sections left.c right.c -o a "
                       f"-fuse-ld={linker} -Wl,--icf=all")
            self.assertEqual(sorted(self.ask("resolve a", ["get"])[0]["candidates"]),
                             ["struct left", "struct right"])


if __name__ == "__main__":
    unittest.main()
