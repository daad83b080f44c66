"""Reports on what callgrind and gperftools write."""

import collections
import re
import subprocess
import unittest
from pathlib import Path

from rig import run
from shop import CommandTest, member_weights


class ProfilersTest(CommandTest):
    def callgrind(self, *flags: str) -> Path:
        program = self.compile("walk.c", "walk", "-DSTEPS=1000", "-static")
        run("valgrind", "-q", "--tool=callgrind", "--LL=8388608,16,64", "--callgrind-out-file=out",
            *flags, program, cwd=self.folder)
        return self.folder / "out"

    def test_callgrind_gives_exact_figures(self) -> None:
        profile = self.callgrind("--dump-instr=yes", "--cache-sim=yes", "--collect-jumps=yes")
        events = self.report(profile, "--type", "node")["events"]
        self.assertEqual((events[0]["event"], events[0]["approximate"]), ("Dr + Dw", False))
        self.assertEqual(member_weights(events[0]), {
            "struct node.next": 1000, "struct node.value": 1000, "struct node.visit": 1})

        for event in "Ir", "Dr", "Dw", "D1mr":
            theirs: collections.Counter[str] = collections.Counter()
            listing = run("callgrind_annotate", f"--show={event}", "--threshold=100", "--auto=no",
                          "--show-percs=no", profile)
            for count, name in re.findall(r"(?m)^ *([\d,]+) +\S+:([^'[\n]*[^'[\n ])", listing):
                theirs[name] += int(count.replace(",", ""))
            rows = self.report(profile, "--event", event, "--sort", "function")["events"][0]["rows"]
            self.assertIn("walk", theirs)
            self.assertEqual({row["function"]: row["weight"] for row in rows
                              if row["function"] in theirs},
                             {name: count for name, count in theirs.items()
                              if count and not name.startswith("0x")})
            self.assertEqual(sum(row["weight"] for row in rows), theirs.total())

        self.compile("chase.c", "walk")
        self.assertIn("newer than the profile", self.report(profile)["missing"][0]["reason"])
        self.assertIn("not at its instructions", self.report(
            profile, "--binary-file", f"walk={self.compile('chase.c', 'other', '-static')}")
            ["missing"][0]["reason"])

    def test_callgrind_without_instructions_is_told_what_to_add(self) -> None:
        self.call("report", self.callgrind(), status=1)
        self.assertIn("--dump-instr=yes", self.messages)

    def test_gperftools(self) -> None:
        program = self.compile("walk.c", "walk", "-DSTEPS=100000000", "-Wl,--no-as-needed",
                               "-lprofiler")
        subprocess.run([program], cwd=self.folder, check=True, capture_output=True,
                       env=self.environment | {"CPUPROFILE": "cpu.out"})
        [event] = self.report("cpu.out", "--sort", "function")["events"]
        self.assertEqual((event["event"], event["approximate"], event["rows"][0]["function"]),
                         ("cpu", True, "walk"))
        self.assertEqual(event["weight"], event["samples"] * 10_000_000)


if __name__ == "__main__":
    unittest.main()
