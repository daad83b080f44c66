"""Every form of an address gives the same answer, and a sample's meaning picks the instruction."""

import unittest

from workbench import WorkbenchTest, chain

BUILD = "gcc -O2 -g samples.c -o a -B/usr/lib/llvm-19/bin"


class AddressFormsTest(WorkbenchTest):
    def test_a_running_process(self) -> None:
        for flags in ("", "-no-pie", "-static", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold"):
            with self.subTest(flags):
                self.check_process(flags)

    def check_process(self, flags: str) -> None:
        place, *maps = self.shell(f"{BUILD} {flags}; ./a").splitlines()
        own = [line.split() for line in maps if line.endswith("/a")]
        mappings = [(*(int(end, 16) for end in line[0].split("-")), int(line[2], 16))
                    for line in own]
        code = self.symbols("a")["sampled"]
        running = range(int(place, 16), int(place, 16) + len(code))
        start, limit, offset = next(each for each in mappings if each[0] <= running[0] < each[1])
        middle = running[5]

        expected = self.answers("resolve a --frames", code)
        self.assertEqual(expected[0]["member"], "second")
        for form, addresses in (
                (f"--load-bias {running[0] - code[0]:x}", running),
                (f"--symbol-at sampled={place}", running),
                ("--file-offsets", [address - start + offset for address in running]),
                (" ".join(f"--mapping {a:x}-{b:x}@{c:x}" for a, b, c in mappings), running),
                (f"--mapping {middle:x}-{limit:x}@{offset + middle - start:x} "
                 f"--mapping {start:x}-{middle:x}@{offset:x}", running)):
            self.assertEqual(self.answers(f"resolve a --frames {form}", addresses), expected, form)
            self.assertEqual(self.ask(f"resolve a {form}", ["sampled"])[0]["address"],
                             hex(addresses[0]))

    def test_every_command_takes_a_form(self) -> None:
        self.shell(BUILD)
        address = self.symbols("a")["sampled"].start
        for command in ("symbolize", "explain", "variables", "annotate"):
            self.assertEqual(self.answers(f"{command} a --load-bias=-0x10", [address - 16]),
                             self.answers(f"{command} a", [address]))
        self.assertEqual(self.ask("stats a - --load-bias 0x7000", [address + 0x7000]),
                         self.ask("stats a -", [address]))

    def test_a_kernel_moved_by_kaslr(self) -> None:
        self.shell("gcc -O2 -g -mcmodel=kernel -fno-pic -static -nostdlib driver.c -o a "
                   "-Wl,-Ttext-segment=0xffffffff81000000,-e0,--defsym=_text=poll_parent "
                   "-Wl,--unresolved-symbols=ignore-all")
        [row] = self.ask("resolve a --symbol-at _text=ffffffff9a200000", [0xffffffff9a200000])
        self.assertEqual(row["member"], "parent")

    def test_forms_that_do_not_fit(self) -> None:
        self.shell(BUILD)
        rows = self.ask("resolve a --mapping 5000-6000@1000", [0x4fff, 0x6000])
        self.assertEqual([row["status"] for row in rows], ["bad_address"] * 2)
        for flags, cause in (("--mapping 5000-4000@0", "does not end after its start"),
                             ("--mapping 5000", "cannot read --mapping 5000"),
                             ("--mapping 0-9000@0 --mapping 0-9000@1000", "two parts"),
                             ("--symbol-at _text=5000", "no one symbol named _text"),
                             ("--section .text=5000", "are for kernel modules"),
                             ("--file-offsets --load-bias 5", "excludes"),
                             ("--samples return", "a return address has frames but no data type")):
            self.assertIn(cause, self.refusal(f"resolve a 0x10 {flags}"))

    def blamed(self, flags: str, labels: list[str]) -> list[str]:
        return [row.get("member", row["status"]) for row in self.ask(f"resolve a {flags}", labels)]

    def test_a_fused_jump_stands_for_its_compare(self) -> None:
        self.shell(BUILD)
        self.assertEqual(self.blamed("", ["compare", "fused", "unfused"]),
                         ["first", "first", "no_memory_operand"])

    def test_a_skidded_sample_blames_the_instruction_before(self) -> None:
        self.shell(BUILD)
        self.assertEqual(
            self.blamed("--samples skidded",
                        ["after_load", "compare", "fused", "after_fused", "joined", "load+1"]),
            ["second", "no_memory_operand", "first", "first", "ambiguous", "not_instruction"])

    def test_a_return_address_stands_for_the_call(self) -> None:
        self.shell(BUILD)
        [row] = self.ask("symbolize a --samples return", [self.symbols("a")["stop"].stop])
        self.assertEqual([frame[::2] for frame in chain(row)], [("stop", 25)])


if __name__ == "__main__":
    unittest.main()
