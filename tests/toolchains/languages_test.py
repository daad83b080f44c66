"""C++, Rust and Go: names, frames and members."""

import unittest

from workbench import WorkbenchTest, chain


class LanguagesTest(WorkbenchTest):
    def test_cxx(self) -> None:
        total, pack = "_ZNK4shop5Order5TotalEv", "_ZN4shop5Order4PackEl"
        for compiler in ("g++", "clang++-19"):
            for flags in ("", "-fdebug-types-section", "-fdebug-types-section -gdwarf-4",
                          "-fdebug-types-section -gsplit-dwarf", "-flto"):
                with self.subTest(compiler=compiler, flags=flags):
                    self.shell(f"{compiler} -O2 -g {flags} -fPIC -shared shop.cc -o a")
                    if "split" in flags and compiler == "g++":
                        self.ask("resolve a", [total])
                        self.assertIn("must be packed into a dwp", self.messages)
                        self.shell("llvm-dwp-19 a-shop.dwo -o a.dwp")
                    code = self.code_of("a", [total, pack])
                    self.assertEqual(self.members("a", code), {
                        total: {"shop::Order.price", "shop::Order.count_"},
                        pack: {"shop::Order.box_.content.price"}})
                    self.assert_frames_equal_llvms("a", code[total] + code[pack])
        [frame] = self.ask("symbolize a", [total])[0]["frames"]
        self.assertEqual((frame["function"], frame["raw"]), ("shop::Order::Total() const", total))

    def test_rust(self) -> None:
        expected = {
            "garden::first_age": {"garden::Bed.first.age"},
            "garden::second_height": {"garden::Plant.height"},
            "garden::count": {"garden::Bed.plants.len"},
            "garden::size": {"garden::Shape._tag", "garden::Shape.Circle.radius",
                             "garden::Shape.Label.__0"},
            "garden::slice_length": {"&[garden::Plant].length"},
        }
        for flags in ("", "-C symbol-mangling-version=v0"):
            self.shell(f"rustc -g -O --edition 2021 -C prefer-dynamic {flags} garden.rs -o a")
            symbols = [extent for name, extent in self.symbols("a").items() if "garden" in name]
            rows = self.ask("symbolize a", (extent.start for extent in symbols))
            code = {row["frames"][-1]["function"]: extent for row, extent in zip(rows, symbols)}
            found = self.members("a", {name: code[name] for name in expected})
            self.assertEqual(found, expected)
            self.assert_frames_equal_llvms("a", [each for name in expected for each in code[name]])

    def test_fortran_has_frames_but_no_members(self) -> None:
        self.shell("gfortran -O2 -g matrix.f90 -shared -nostdlib -fPIC -o a")
        code = self.code_of("a", ["__matrices_MOD_corner"])
        self.assertEqual(self.members("a", code), {name: {"unsupported_language"} for name in code})
        self.assertEqual(self.ask("symbolize a", code)[0]["frames"][0]["line"], 9)
        self.assertNotIn("member", self.ask("resolve a", ["__matrices_MOD_shared+0x8"])[0])

    def test_go(self) -> None:
        self.shell("go build -o a counter.go")
        addresses = list(self.symbols("a")["main.visit"])
        self.assert_frames_equal_llvms("a", addresses)
        self.assertIn([("main.(*counter).bump", 8), ("main.visit", 11)],
                      [[frame[::2] for frame in chain(row)]
                       for row in self.ask("symbolize a", addresses)])


if __name__ == "__main__":
    unittest.main()
