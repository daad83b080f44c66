"""Which instruction a sample is blamed on, for every format and CPU."""

import struct
import unittest
from pathlib import Path

from forgery import (BRANCH_STACK, CPU, CPU_ID, DATA_SOURCE, EXACT, MACHINE, PID, USER, WEIGHT,
                     PerfData, pprof, record, words)
from rig import build_id_of, run
from shop import CommandTest, address_of, member_weights

HOT, COLD = {"struct s.hot"}, {"struct s.cold"}


class SkidTest(CommandTest):
    def adjacent(self, cpu: str = "x86_64") -> tuple[Path, int, int, int]:
        """The program, the start and offset of its code's mapping, and the load of `hot`."""
        program = self.compile("adjacent.c", cpu, "-no-pie", cpu=cpu)
        start, offset = {"x86_64": (0x401000, 0x1000), "aarch64": (0x400000, 0),
                         "powerpc64le": (0x10000000, 0)}[cpu]
        [hot] = [row["address"] for row in self.rows("annotate", program, "both")
                 if row.get("member") == "hot"]
        return program, start, offset, int(hot, 16)

    def blamed(self, *arguments: str | Path, feed: bytes = b"") -> set[str]:
        return set(member_weights(self.report(*arguments, feed=feed)["events"][0]))

    def test_pprof_goes_by_the_name_of_the_event_and_the_cpu(self) -> None:
        for cpu, events, expected in (("x86_64", ["cycles:P"], HOT),
                                      ("aarch64", ["cycles:P"], COLD),
                                      ("x86_64", ["cpu-clock:ppp"], COLD),
                                      ("x86_64", ["cycles:pp", "dummy:HG"], HOT)):
            with self.subTest(f"{events} on {cpu}"):
                program, start, offset, hot = self.adjacent(cpu)
                types = [event + part for event in events for part in ("_sample", "_event")]
                feed = pprof(types, program, build_id_of(program), start, offset,
                             {hot: [3, 3000] + [0] * (len(types) - 2)})
                [event] = self.report("-", feed=feed)["events"]
                self.assertEqual(set(member_weights(event)), expected)
                self.assertEqual((event["approximate"], event["samples"], event["weight"]),
                                 (expected == COLD, 3, 3000))
                self.assertEqual("x86-64" in event.get("assumed", ""), events == ["cycles:P"])
                self.call("annotate-profile", "-", "-o", "typed.pb", feed=feed)
                typed = (self.folder / "typed.pb").read_bytes()
                self.assertEqual(b"\x03hot" in typed, expected == HOT)

    def test_power_is_exact_only_for_marked_events(self) -> None:
        program, start, offset, hot = self.adjacent("powerpc64le")
        for config, expected in (0x401e0, HOT), (0x1001e, COLD):
            perf = PerfData([(f"r{config:x}", 4, config)], texts={MACHINE: "ppc64le"})
            perf.run(program, start, offset).sample(hot)
            self.assertEqual(self.blamed(perf.write(self.folder / "power.data")), expected)

    def test_rows_may_say_that_they_skid(self) -> None:
        program, _, _, hot = self.adjacent()
        row = f"{build_id_of(program).hex()},{hot:x}"
        event = self.report("-", feed=f"build_id,ip,weight,Exact\n{row},5,TRUE\n{row},2,no\n"
                            .encode())["events"][0]
        self.assertEqual(member_weights(event), {"struct s.hot": 5, "struct s.cold": 2})

    def test_arm_spe_is_read_as_perf_inject_reads_it(self) -> None:
        program, start, offset, hot = self.adjacent("aarch64")
        perf = PerfData([("arm_spe_0//", 8, 0)], CPU | DATA_SOURCE,
                        {MACHINE: "aarch64", CPU_ID: "0x00000000410fd0c0"})
        perf.records += record(70, 0, words(4, 8, 0))
        perf.name("adjacent")
        perf.run(program, start, offset)
        # Loads of either member, of which every third misses the first cache. No time is given.
        trace = b"".join(
            b"\xb0" + words(1 << 63 | hot - 4 * (n % 4 == 0)) + b"\x99\x07\x00\x98"
            + struct.pack("<HBH", 20 + n, 0x52, 0x16 if n % 3 else 0x1e) + b"\x49\x00\xb2"
            + words(0x420080) + b"\x43\x08\x00\x00\x01" for n in range(4000))
        perf.records += record(71, 0, words(len(trace), 0, 1, PID << 32, 2**32 - 1)) + trace
        perf.add(4, 0, struct.pack("<IIIIQ", PID, 1, PID, 1, 0))
        perf.write(self.folder / "spe.data")
        run("perf", "inject", "--itrace=Mf", "--strip", "-i", "spe.data", "-o", "injected.data",
            cwd=self.folder)

        def figures(*arguments: str) -> dict[str, tuple[int, int]]:
            [event] = self.report(*arguments)["events"]
            self.assertFalse(event["approximate"])
            return {member["member"]: (member["samples"], member["latency"])
                    for member in event["types"][0]["members"]}

        self.assertEqual(figures("spe.data"), {"hot": (3000, 6060000), "cold": (1000, 2018000)})
        self.assertEqual(figures("spe.data"), figures("injected.data", "--event", "memory"))
        self.assertEqual(figures("spe.data", "--event", "l1d-miss"),
                         figures("injected.data", "--event", "l1d-miss"))

    def test_the_mean_latency_is_over_the_samples_that_have_one(self) -> None:
        program, _, _, hot = self.adjacent()
        perf = PerfData([("cpu/mem-loads/P", 4, 0x1cd), ("cpu/mem-stores/P", 4, 0x82d0)], WEIGHT)
        perf.run(program)
        for event, latency in [(0, 200), (0, 400)] + [(1, 0)] * 8:
            perf.sample(hot, latency, event=event, mode=USER | EXACT)
        profile = perf.write(self.folder / "mem.data")
        self.assertRegex(self.call("report", profile),
                         r"100.0% +300 +s .*\n +hot 100.0% at latency 300\n")
        self.assertRegex(self.call("report", profile, "--type", "s"),
                         r" 10 +100.0% +300 +\+128 +hot")
        self.assertIn("data-key=300>300<", self.call("report", profile, "--format", "html"))

    def test_a_join_has_what_its_predecessors_agree_on(self) -> None:
        program = self.compile("joins.c", "joins", "-no-pie")
        rows = self.rows("resolve", program, "--samples", "skidded", "member", "type", "none",
                         "skipped", "taken", "plain")
        self.assertEqual(
            [(row["status"], row.get("type"), row.get("offset"), row.get("member"))
             for row in rows],
            [("ok", "struct pair", 8, "second"), ("ok", "struct pair", None, None),
             ("ambiguous", None, None, None), ("ambiguous", None, None, None),
             ("ok", "struct pair", 8, "second"), ("no_memory_operand", None, None, None)])
        self.assertCountEqual(rows[1]["alternatives"], ["first", "second"])

        perf = PerfData().run(program)
        for label in "member", "type", "type":
            perf.sample(address_of(program, label))
        profile = perf.write(self.folder / "joins.data")
        self.assertEqual(member_weights(self.report(profile)["events"][0]),
                         {"struct pair.second": 1, "struct pair.": 2})
        self.assertRegex(self.call("report", profile, "--type", "pair"),
                         r"first +long( int)?\n(.|\n)*one of several members")

    def test_a_branch_stack_tells_which_predecessor_ran(self) -> None:
        program = self.compile("joins.c", "joins", "-no-pie")
        entry = address_of(program, "joins")
        for label, jump, expected in (("type", "to_type", {"struct pair.first"}),
                                      ("type", None, {"struct pair.second"}),
                                      ("none", "to_none", {"struct pair.first"}),
                                      ("none", None, {"struct other.only"}),
                                      ("skipped", "to_skipped", set())):
            sampled = address_of(program, label)
            last = (address_of(program, jump), sampled) if jump else (0x401000, entry)
            perf = PerfData([("cycles", 0, 0)], BRANCH_STACK).run(program)
            perf.sample(sampled, 1, *last, 0)
            self.assertEqual(self.blamed(perf.write(self.folder / "stack.data")), expected, label)


if __name__ == "__main__":
    unittest.main()
