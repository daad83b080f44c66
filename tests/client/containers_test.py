"""C++ containers, as the programmer sees them."""

import unittest
from pathlib import Path
from typing import Any

from rig import build_id_of, run
from shop import FIXTURES, CommandTest

FUNCTIONS = "risk fee hashed sorted flat queued wrapped shared alone".split()


class ContainersTest(CommandTest):
    def profile_with(self, *compiler: str) -> Path:
        """One sample on each instruction that has a type."""
        library, profile = self.served / "exchange.so", self.folder / "exchange.csv"
        run(*compiler, "-std=c++20", "-O2", "-DNDEBUG", "-g", "-shared", "-fPIC", "-o", library,
            FIXTURES / "exchange.cc")
        profile.write_text("".join(f"{build_id_of(library).hex()},{row['address']}\n"
                                   for row in self.rows("annotate", library, *FUNCTIONS)
                                   if "type" in row))
        return profile

    def check_rows(self, profile: Path, parts: dict[str, set[str]]) -> Any:
        [event] = self.report(profile)["events"]
        found = {row["name"].removeprefix("trade::"): {part["name"] for part in row["parts"]}
                 for row in event["data"]}
        for name, expected in parts.items():
            self.assertLessEqual(expected, found[name], name)
        text = self.call("report", profile, "--limit", "99")
        self.assertNotRegex(text, "_M_|__1::|__cxx11|allocator|stl_|hashtable")
        self.assertLessEqual(max(map(len, text.splitlines())), 100)
        self.assertNotIn("_M_", self.call("report", profile, "--format", "html"))
        return event

    def test_libstdcxx_and_abseil(self) -> None:
        profile = self.profile_with("g++")
        event = self.check_rows(profile, {
            "Exchange.risk[]": {"double"}, "Exchange.fees[]": {"double"},
            "Exchange.orders": {"buckets", "links", "keys", "trade::Order"},
            "Exchange.bids": {"links", "keys"}, "Exchange.queue": {"links"},
            "Exchange.flat": {"control bytes", "keys"}, "Exchange.last": {"reference counts"}})

        # A struct adds up from wherever it lives: alone, embedded, in a node or in a wrapper.
        structs = {each["type"]: {member["member"]: {line["function"] for line in member["sources"]}
                                  for member in each["members"]} for each in event["structs"]}
        self.assertEqual(structs["trade::Price"], {"units": {"hashed", "alone"},
                                                   "scale": {"wrapped"}})
        self.assertEqual(structs["trade::Order"]["id"], {"sorted", "flat", "wrapped", "shared"})
        self.assertEqual(structs["trade::Order"]["tag"], {"queued"})

        self.assertRegex(self.call("report", profile, "--type", "Price"),
                         r"(?s)trade::Price: 16 bytes.*units.*exchange.cc:\d+ +hashed")
        self.call("report", profile, "--type", "Oder", status=1)
        self.assertIn("did you mean: trade::Order", self.messages)
        lines = ["report", str(profile), "--owner", "bids", "--sort", "srcline"]
        self.assertNotIn("stl_tree.h", self.call(*lines))
        self.assertIn("stl_tree.h", self.call(*lines, "--library-lines"))

    def test_libcxx(self) -> None:
        self.check_rows(self.profile_with("clang++-19", "-stdlib=libc++"), {
            "Exchange.risk[]": {"double"}, "Exchange.fees[]": {"double"},
            "Exchange.orders": {"buckets", "links", "hashes"}, "Exchange.bids": {"links", "keys"},
            "Exchange.queue": {"links"}, "Exchange.flat": {"control bytes"}})


if __name__ == "__main__":
    unittest.main()
