"""Kernel modules: relocatable files whose sections the kernel places one by one."""

import unittest

from workbench import WorkbenchTest, chain, expected_members

EXPECTED = expected_members("driver.c")
GCC = "gcc -O2 -g -fno-pic -c driver.c -o a.ko"
X86 = f"{GCC} -mcmodel=kernel"


class ModulesTest(WorkbenchTest):
    def places(self) -> dict[str, list[str]]:
        symbols = self.symbols("a.ko")
        return {name: [f"{name}+{offset:#x}" for offset in range(len(symbols[name]))]
                for name in EXPECTED}

    def test_every_cpu(self) -> None:
        for commands in (X86, f"{X86} -gz", X86.replace("gcc", "clang-19"),
                         f"aarch64-linux-gnu-{GCC}", f"powerpc64le-linux-gnu-{GCC}"):
            with self.subTest(commands):
                self.shell(commands)
                # Clang does not describe variables that are only declared.
                expected = EXPECTED | {"burst": set()} if "clang" in commands else EXPECTED
                self.assertEqual(self.members("a.ko", self.places()), expected)
                [row] = self.ask("symbolize a.ko", ["start"])
                self.assertEqual(chain(row)[0][0], "start")
                self.assertIn(chain(row)[0][2], (29, 30))

    def test_stripped_and_compressed(self) -> None:
        self.shell(f"{X86}; ld -r --build-id a.ko -o b.ko; objcopy --only-keep-debug b.ko b.debug;"
                   "objcopy --strip-debug --add-gnu-debuglink=b.debug b.ko; xz -k b.ko; zstd b.ko")
        for name in ("b.ko", "b.ko.xz", "b.ko.zst"):
            self.shell("rm -rf cache")
            self.assertEqual(self.members(name, self.places()), EXPECTED)

    def test_address_forms(self) -> None:
        self.shell(f"{X86}; mkdir sections; echo 0xffffffffc0a41000 >sections/.text;"
                   "echo 0xffffffffc0112000 >sections/.init.text; echo 0x0 >sections/.absent")
        burst = self.symbols("a.ko")["burst"].start
        expected = self.answers("resolve a.ko --frames", ["burst", ".init.text"])
        self.assertEqual([row["member"] for row in expected], ["burst", "packets"])
        self.assertEqual(self.answers("resolve a.ko --frames", [burst]), expected[:1])
        for flags in ("--section sections",
                      "--section .text=ffffffffc0a41000 --section .init.text=ffffffffc0112000"):
            rows = self.answers(f"resolve a.ko --frames {flags}",
                                [0xffffffffc0a41000 + burst, 0xffffffffc0112000, 0x10])
            self.assertEqual(rows, [*expected, {"status": "bad_address", "frames": []}])

    def test_an_ordinary_object_file_is_refused(self) -> None:
        self.shell("gcc -O2 -g -fPIC -c driver.c")
        self.assertIn("link it first", self.refusal("resolve driver.o burst"))


if __name__ == "__main__":
    unittest.main()
