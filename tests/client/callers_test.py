"""A sample in a shared function belongs to what its caller passed, whatever the stack's format."""

import re
import unittest
from pathlib import Path
from typing import Any

from forgery import (BRANCH_STACK, CALL_BRANCHES, CALL_CHAIN, EXACT, REGISTERS, STACK, USER,
                     PerfData, pprof, words)
from rig import build_id_of, profile_pb, profile_rpc, query_pb, query_rpc, run
from shop import CommandTest

HOT, COLD, NONE = "struct index.hot[]", "struct index.cold[]", "(none)"
USER_CONTEXT = 2**64 - 512
LIBRARY = 0x7f0000000000


class CallersTest(CommandTest):
    def build_both(self, cpu: str = "x86_64") -> None:
        self.cpu = cpu
        self.library = self.compile("probe.c", f"libprobe-{cpu}.so", "-shared", "-fPIC", cpu=cpu)
        self.program = self.compile("callers.c", cpu, "-no-pie", self.library, cpu=cpu)
        self.load = self.access_in(self.library, "probe")
        self.hot_call, self.cold_call = self.returns_in(self.program, "query")
        self.query_call, self.tail_call = self.returns_in(self.program, "outer")

    def access_in(self, binary: Path, function: str, access: str = "load") -> int:
        return next(int(row["address"], 16) for row in self.rows("annotate", binary, function)
                    if row.get("access") == access and row["kind"] == "data")

    def returns_in(self, binary: Path, function: str) -> list[int]:
        code = run(f"{self.cpu}-linux-gnu-objdump", "--no-show-raw-insn",
                   f"--disassemble={function}", binary)
        return [int(each, 16) for each in re.findall(r"\t(?:call|bl)\s.*\n +(\w+):", code)]

    def recording(self, **options: Any) -> PerfData:
        perf = PerfData(**options)
        start, offset = {"x86_64": (0x401000, 0x1000), "aarch64": (0x400000, 0),
                         "powerpc64le": (0x10000000, 0)}[self.cpu]
        return perf.run(self.program, start, offset).run(self.library, LIBRARY + offset, offset)

    def blamed(self, perf: PerfData, keys: str = "owner") -> list[tuple[Any, ...]]:
        [event] = self.report(perf.write(self.folder / "perf.data"), "--sort", keys)["events"]
        return [(*(row[key] for key in keys.split(",")), row["samples"]) for row in event["rows"]]

    def chain(self, perf: PerfData, leaf: int, *callers: int, count: int = 1) -> None:
        for _ in range(count):
            perf.sample(leaf, len(callers) + 2, USER_CONTEXT, leaf, *callers, mode=USER | EXACT)

    def test_a_frame_counts_only_if_its_call_leads_to_the_sample(self) -> None:
        self.build_both()
        perf, leaf = self.recording(fields=CALL_CHAIN), LIBRARY + self.load
        self.chain(perf, leaf, self.hot_call, self.query_call, count=4)
        self.chain(perf, leaf, self.cold_call, self.query_call, count=3)
        self.chain(perf, leaf, self.tail_call, count=2)
        self.chain(perf, leaf, self.query_call)  # A walk along frame pointers has skipped `query`.
        self.assertEqual(self.blamed(perf, "owner,caller"), [
            (HOT, "query", 4), (COLD, "query", 3), (COLD, "outer", 2), (NONE, "(unknown)", 1)])
        self.assertRegex(self.call("report", "perf.data", "--owner", "hot"),
                         r"\n 40.0% +index.hot\[\] +long( int)? \* +probe.c:6 probe\n")
        self.call("report", "perf.data", "--owner", "index.hit", status=1)
        self.assertIn("did you mean: struct index.hot[]", self.messages)

    def test_a_call_that_may_have_come_another_way_gives_no_owner(self) -> None:
        self.cpu = "x86_64"
        (source := self.folder / "ways.c").write_text("""
            struct g { long *hot, *cold; long (*hook)(long *, long); };
            #define KEEP __attribute__((noipa))
            KEEP long leaf(long *p, long n) { return p[n]; }
            KEEP long inner(struct g *g, long n) { return leaf(g->hot, n) + 1; }
            KEEP long framed(struct g *g, long n) { return n ? 1 + inner(g, n) : leaf(g->cold, n); }
            KEEP long hooked(struct g *g, long n) { return n ? g->hook(g->hot, n)
                                                            : leaf(g->cold, n); }
            KEEP long top(struct g *g, long n) { long a = framed(g, n); return a + hooked(g, a); }
            int main(void) {}""")
        program = self.compile(source, "ways", "-no-pie", "-rdynamic", "-fno-omit-frame-pointer")
        perf = PerfData(fields=CALL_CHAIN).run(program)
        for call in self.returns_in(program, "top"):
            self.chain(perf, self.access_in(program, "leaf"), call)
        self.assertEqual(self.blamed(perf), [(NONE, 2)])

    def test_the_call_stack_of_a_branch_record(self) -> None:
        self.build_both()
        perf = self.recording(fields=BRANCH_STACK, branches=CALL_BRANCHES)
        perf.sample(LIBRARY + self.load, 1, self.cold_call - 5, 0, 0, mode=USER | EXACT)
        self.assertEqual(self.blamed(perf), [(COLD, 1)])

    def test_a_copy_of_the_stack_is_unwound_on_each_cpu(self) -> None:
        bottom = 0x7ffc0000
        for cpu, stack_pointer, link in (("x86_64", 7, None), ("aarch64", 31, 30),
                                         ("powerpc64le", 1, 36)):
            with self.subTest(cpu):
                self.build_both(cpu)
                registers = {stack_pointer: bottom} | ({link: self.hot_call} if link else {})
                # What the hot call does not fill is a stale return address.
                memory = [self.cold_call if link else self.hot_call] + [self.cold_call] * 15
                perf = self.recording(fields=REGISTERS | STACK,
                                      registers=sum(1 << number for number in registers))
                perf.sample(LIBRARY + self.load, 2, *dict(sorted(registers.items())).values(),
                            128, *memory, 128, mode=USER | EXACT)
                self.assertEqual(self.blamed(perf), [(HOT, 1)])
        self.call("report", "-", feed=(self.folder / "perf.data").read_bytes())
        self.assertIn("left out of a pipe", self.messages)

    def test_a_routine_in_assembly_reads_one_argument_and_writes_the_other(self) -> None:
        self.build_both()
        (source := self.folder / "memmove.S").write_text("""
            .type __memmove_erms, @function
            __memmove_erms: sub %rdi, %rsi
            1: mov (%rsi,%rdi), %al; mov %al, -1(%rdi,%rdx); inc %rdi; dec %rdx; jnz 1b; ret
            .size __memmove_erms, . - __memmove_erms""")
        self.library = self.compile(source, "libc.so", "-shared", "-nostdlib")
        [call] = self.returns_in(self.program, "copy")
        perf = self.recording(fields=CALL_CHAIN)
        self.chain(perf, LIBRARY + 0x1003, call, count=2)
        self.chain(perf, LIBRARY + 0x1006, call)
        self.assertEqual(self.blamed(perf), [("struct index.from[]", 2), ("struct index.to[]", 1)])

    def test_pprof_and_gperftools_have_stacks_too(self) -> None:
        self.cpu = "x86_64"
        program = self.compile("callers.c", "whole", "-no-pie", "-rdynamic",
                               Path(__file__).parent / "fixtures/probe.c")
        load = self.access_in(program, "probe")
        call = self.returns_in(program, "query")[1]
        for caller in call, call - 1:
            feed = pprof(["cycles:pp"], program, build_id_of(program), 0x401000, 0x1000,
                         {load: [7]}, callers=[caller])
            [row] = self.report("-", "--sort", "owner", feed=feed)["events"][0]["rows"]
            self.assertEqual(row["owner"], COLD)
            self.call("annotate-profile", "-", "-o", "typed.pb", feed=feed)
            self.assertRegex((self.folder / "typed.pb").read_bytes(),
                             rb"(?s)struct index\.cold\[\].*data_owner")
        (self.folder / "cpu.prof").write_bytes(
            words(0, 3, 0, 1000, 0, 5, 2, load, call, 0, 1, 0)
            + f"401000-402000 r-xp 00001000 00:00 0 {program}\n".encode())
        report = self.report("cpu.prof", "--skid", "off", "--trust-paths", "--sort", "owner")
        self.assertEqual(report["events"][0]["rows"][0]["owner"], COLD)

    def test_the_api_takes_callers_in_other_binaries(self) -> None:
        self.build_both()
        channel = self.start().channel
        group = {"build_id": build_id_of(self.library), "addresses": [self.load] * 4,
                 "caller": [1, 2, 0, 3]}
        callers = [{"build_id": build_id_of(self.program),
                    "addresses": [self.hot_call, self.cold_call, self.query_call]}]
        resolve = query_rpc.QueryServiceStub(channel).Resolve
        reply = resolve(query_pb.ResolveRequest(groups=[group], callers=callers, wait_ms=60_000))
        table = reply.answers
        self.assertEqual([table.strings[table.owner[row]] for row in reply.groups[0].rows],
                         [HOT, COLD, "", ""])
        self.assertEqual((list(reply.groups[0].lacks_caller), reply.counts.total), ([3], 4))

        sums = profile_rpc.ProfileServiceStub(channel).Aggregate(profile_pb.AggregateRequest(
            groups=[{"addresses": group, "weights": [2, 5, 9, 9]}], callers=callers))
        self.assertEqual([(list(each.owners), each.totals.weight) for each in sums.owners],
                         [([COLD], 5), ([HOT], 2)])

        plain = resolve(query_pb.ResolveRequest(groups=[group | {"caller": []}]))
        self.assertEqual(list(plain.answers.owner), [])
        for column, cause in ([1], "one caller for each"), ([1, 2, 0, 4], "beyond"):
            with self.refused("INVALID_ARGUMENT", cause):
                resolve(query_pb.ResolveRequest(groups=[group | {"caller": column}],
                                                callers=callers))

    def test_a_join_keeps_the_owner_that_all_paths_agree_on(self) -> None:
        (source := self.folder / "join.c").write_text(r"""
            struct s { long *a, *b; };
            void f(struct s *s, long flag) {
              __asm__ volatile(
                  "test %2, %2; je 1f; mov (%0), %%rax; jmp same; 1: mov 8(%0), %%rax; same: nop;"
                  "test %2, %2; je 1f; mov (%0), %%rax; jmp other; 1: mov (%1), %%rax; other: nop"
                  : : "r"(s->a), "r"(s->b), "r"(flag) : "rax", "memory");
            }
            int main(void) {}""")
        rows = self.rows("resolve", self.compile(source, "join"), "same", "other",
                         "--samples", "skidded")
        self.assertEqual([row.get("owner") for row in rows], ["struct s.a[]", None])


if __name__ == "__main__":
    unittest.main()
