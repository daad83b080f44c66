"""Reports on what this machine's perf records, of programs whose hot members are known."""

import os
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from rig import ROOT, run
from shop import CommandTest, member_weights

RECORD = ["perf", "record", "--quiet", "--no-buildid-cache", "--no-bpf-event"]


class RecordingsTest(CommandTest):
    def record(self, program: Path, *flags: str, output: str = "perf.data") -> bytes:
        return subprocess.run([*RECORD, *flags, "-o", output, program], cwd=self.folder,
                              env=self.environment, check=True, stdout=subprocess.PIPE).stdout

    def test_the_load_is_blamed_and_not_the_instruction_after_it(self) -> None:
        chase = self.compile("chase.c", "chase")
        self.record(chase, "-e", "cpu-clock:u", "-g", "-z")
        event = self.report("--binary", "chase")["events"][0]
        self.assertTrue(event["approximate"])
        self.assertGreater(member_weights(event)["struct link.next"], 0.7 * event["weight"])
        event = self.report("--binary", "chase", "--skid", "off")["events"][0]
        self.assertLess(member_weights(event).get("struct link.next", 0), 0.3 * event["weight"])

        theirs = subprocess.run(
            ["perf", "report", "--stdio", "-n", "--no-children", "-g", "none", "-s", "dso,sym"],
            cwd=self.folder, env=self.environment, capture_output=True, text=True).stdout
        rows = self.report("--binary", "chase", "--sort", "function")["events"][0]["rows"]
        self.assertEqual(
            {row["function"]: row["samples"] for row in rows
             if row["function"].isidentifier() and row["function"] != "_init"},
            {name: int(count)
             for count, name in re.findall(r"(\d+) +chase +\[\.\] ([a-z_]\w*)\s", theirs)
             if name != "_init"})  # perf counts the first stub of the PLT as that.

    def test_a_pipe_without_build_ids_trusts_only_the_very_same_file(self) -> None:
        chase = self.compile("chase.c", "chase")
        (self.folder / "piped").write_bytes(self.record(chase, "-e", "cpu-clock:u", output="-"))
        event = self.report("-", feed=(self.folder / "piped").read_bytes())["events"][0]
        self.assertEqual(event["types"][0]["type"], "struct link")
        self.compile("shop.c", "chase")
        self.assertIn("no build-id", self.report("piped")["missing"][0]["reason"])

    def test_a_rebuilt_program_is_refused(self) -> None:
        self.record(self.compile("chase.c", "chase"), "-e", "cpu-clock:u")
        self.compile("shop.c", "chase")
        self.assertIn("another build", self.report()["missing"][0]["reason"])

    def test_a_folder_of_threads(self) -> None:
        self.record(self.compile("chase.c", "chase"), "-e", "cpu-clock:u", "--threads", "-z")
        report = self.report("--sort", "process,type")
        script = run("perf", "script", "-F", "ip", cwd=self.folder)
        self.assertEqual(report["samples"], len(script.splitlines()))
        top = report["events"][0]["rows"][0]
        self.assertEqual((top["process"], top["type"]), ("chase", "struct link"))

    def test_code_made_at_run_time_has_names_and_a_reason(self) -> None:
        output = self.record(self.compile("jit.c", "jit"), "-e", "cpu-clock:u")
        self.addCleanup(os.remove, output.strip())
        report = self.report("--sort", "function")
        self.assertEqual(report["events"][0]["rows"][0]["function"], "LazyCompile: spin")
        self.assertIn("made at run time", report["missing"][0]["reason"])
        os.utime(output.strip(), (0, 0))  # As if an earlier process with that id had left it.
        self.assertEqual(self.report("--sort", "function")["events"][0]["rows"][0]["function"],
                         "(unknown)")

    def test_a_program_that_is_replaced_meanwhile_is_not_read_as_the_new_one(self) -> None:
        old = self.compile("walk.c", "old", "-DSTEPS=20000000")
        new = self.compile("walk.c", "new", "-DSTEPS=1", "-Dnode=item")
        script = self.folder / "deploy"
        for removal in "rm app", "true":
            shutil.copy(old, self.folder / "app")
            # What happens in a recording's last moments cannot be told from what came before it.
            script.write_text(f"#!/bin/sh\n./app; sleep 1; {removal}; cp {new} app; ./app\n")
            script.chmod(0o755)
            self.record(script, "-e", "cpu-clock:u")
            gap = self.report("--binary", "app")["missing"][0]
            self.assertGreater(gap["share"], 0.9)
            self.assertIn("--buildid-mmap", gap["reason"])

    def test_a_named_file_takes_the_place_of_one_that_lent_its_build_id(self) -> None:
        old = self.compile("walk.c", "old", "-DSTEPS=20000000")
        new = self.compile("walk.c", "new", "-DSTEPS=20000000", "-Dnode=item")
        shutil.copy(old, self.folder / "app")
        script = self.folder / "deploy"
        script.write_text(f"#!/bin/sh\n./app; cp {new} next; mv next app\n")
        script.chmod(0o755)
        self.record(script, "-e", "cpu-clock:u")
        (self.folder / "app").chmod(0o750)
        self.assertEqual(self.report("--binary", "app")["events"][0]["types"], [])
        [event] = self.report("--binary", "app", "--binary-file", f"app={old}")["events"]
        self.assertEqual(event["types"][0]["type"], "struct node")

    def test_the_walkthrough_gets_its_members_into_one_line(self) -> None:
        source = ROOT / "docs/walkthrough/gateway.cc"
        self.record(self.compile(source, "gateway", "-DPACKETS=1000000", "-lstdc++"),
                    "-e", "cpu-clock:u")
        event = self.report("--binary", "gateway")["events"][0]
        self.assertLess({"Session", "Gateway.slots_"}, {row["name"] for row in event["data"]})
        [advice] = [each["advice"] for each in event["structs"] if each["type"] == "Session"]
        # Which of the later accesses are sampled depends on the CPU.
        self.assertGreater(advice["proposal"]["cache_lines_before"], 1.5)
        self.assertLess(advice["proposal"]["cache_lines_after"], 1.3)

    def test_unwound_stacks_name_the_data_in_a_library(self) -> None:
        library = self.compile("probe.c", "libprobe.so", "-shared", "-fPIC")
        program = self.compile("callers.c", "callers", library)
        self.record(program, "-e", "cpu-clock:u", "--call-graph", "dwarf")
        rows = self.report("--sort", "owner,caller")["events"][0]["rows"]
        self.assertEqual([(row["owner"], row["caller"]) for row in rows if row["loads"]][0],
                         ("struct index.hot[]", "query"))

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "it takes two CPUs")
    def test_data_addresses_name_the_members_in_false_sharing(self) -> None:
        self.record(self.compile("neighbours.c", "neighbours", "-pthread"),
                    "-e", "page-faults:u", "-c", "1", "-d", "--sample-cpu")
        event = self.report("--binary", "neighbours")["events"][0]
        self.assertFalse(event["approximate"])
        self.assertEqual([(pair["written"]["member"], pair["other"]["member"], pair["cache_lines"])
                          for pair in event["false_sharing"]], [("ticks", "limit", 10)])
        self.assertIn("Put ticks last, with alignas(64)",
                      self.call("report", "--binary", "neighbours"))


if __name__ == "__main__":
    trial = subprocess.run([*RECORD, "-e", "cpu-clock:u", "-o", "-", "true"], capture_output=True)
    if trial.returncode != 0:
        print("skipped: perf may not record here")
        sys.exit(77)
    unittest.main()
