"""report, diff and the Aggregate call, on profiles whose every weight is known."""

import csv
import json
import re
import struct
import subprocess
import unittest

from rig import build_id_of, profile_pb, profile_rpc, run
from shop import FIXTURES, CommandTest, address_of, member_weights


class ReportsTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.shop = self.compile("shop.c", "shop")
        self.profile = self.write_rows(self.shop, price=50, add=30, restock=15, twice=5)
        self.call("prefetch", self.shop)

    def test_the_default_view_says_what_it_lacks_and_then_has_the_data(self) -> None:
        self.assertEqual(self.call("report", self.profile.name), """\
shop.csv
weight: 4 samples
5.0% has no type.
   5.0%  the instruction touches no memory: it computes or branches
         try: perf mem record, which samples only accesses, where the CPU allows it

 SHARE  DATA  IS        WHERE
 95.0%  item  96 bytes  shop.c:11 price
          price 50.0%, views 30.0%, stock[] 15.0%
""")

    def test_one_type_shows_its_layout_and_source_lines(self) -> None:
        self.assertRegex(self.call("report", self.profile, "--type", "item"),
                         r"(?s)\(hole\).*8 +8 +price +long( int)? +50.0%.*cache line 1"
                         r".*price +50.0% +shop.c:11 +price"
                         r".*line 0 mixes written \(stock\) with read-mostly \(price\)")
        self.call("report", self.profile, "--type", "absent", status=1)
        self.assertIn("no sample touches a type named absent", self.messages)

    def test_advice_keeps_a_nested_flexible_array_last_with_its_room(self) -> None:
        source = self.folder / "open.c"
        for room in "", "char room[100];":
            source.write_text(f"""
                typedef struct {{ int n; char d[]; }} header;
                struct m {{ long a; char pad[200]; long b; char gap[200]; header h; {room} }};
                long a(struct m* m) {{ return *(volatile long*)&m->a + m->b + m->h.n; }}
                int main() {{}}""")
            program = self.compile(source, f"open{len(room)}")
            self.call("prefetch", program)
            feed = "".join(f"{build_id_of(program).hex()},{address_of(program, 'a') + n:#x}\n"
                           for n in range(16))
            advice = self.report("-", feed=feed.encode())["events"][0]["types"][0]["advice"]
            self.assertEqual([each["name"] for each in advice["proposal"]["fields"]
                              if each.get("name")],
                             ["a", "b", "pad", "gap", "h"] + (["room"] if room else []))

    def test_an_input_is_not_overwritten(self) -> None:
        before = self.profile.read_bytes()
        for command in "report", "diff other.csv", "annotate-profile":
            self.call(*command.split(), self.profile, "-o", self.profile.name, status=1)
            self.assertIn("is also an input", self.messages)
        self.assertEqual(self.profile.read_bytes(), before)

    def test_merged_weights_do_not_wrap(self) -> None:
        heavy = self.write_rows(self.shop, price=2**63)
        self.call("report", heavy, heavy, status=1)
        self.assertIn("the weights add up", self.messages)

    def test_a_stub_is_named_after_what_it_calls(self) -> None:
        source = self.folder / "stubs.c"
        source.write_text("""
            int puts(const char*), rand(void), getchar(void);
            int (*volatile taken)(void);
            int main() { taken = rand; return puts("") + rand() + getchar(); }""")
        for n, flag in enumerate(["-Wl,-z,lazy", "-Wl,-z,ibtplt"]):
            program = self.compile(source, f"stubs{n}", flag)
            self.call("prefetch", program)
            stubs = re.findall(r"(?ms)^\w+ <(\w+@plt)>:$(.*?)\n\n", run("objdump", "-d", program))
            self.assertIn("puts@plt", dict(stubs))
            for name, code in stubs:
                feed = "".join(f"{build_id_of(program).hex()},{address}\n"
                               for address in re.findall(r"(?m)^ +(\w+):", code))
                event = self.report("-", "--sort", "symoff", feed=feed.encode())["events"][0]
                self.assertEqual([row["symoff"] for row in event["rows"]], [name])

    def test_sort_keys(self) -> None:
        def table(keys: str, *columns: str) -> list[tuple[str, ...]]:
            output = self.call("report", "--sort", keys, self.profile, "--format", "csv")
            return [tuple(row[column] for column in (*columns, "weight"))
                    for row in csv.DictReader(output.splitlines())]

        self.assertEqual(table("typecln", "type", "cache_line"), [
            ("struct item", "0", "65"), ("struct item", "1", "30"),
            ("(no_memory_operand)", "", "5")])
        self.assertEqual(table("type,typeoff,symoff", "offset", "member", "symoff")[0],
                         ("8", "price", "price+0x0", "50"))
        self.assertEqual(table("function,binary", "function")[1], ("add", "30"))

    def test_rows_name_their_processes(self) -> None:
        row = f"{build_id_of(self.shop).hex()},{address_of(self.shop, 'price'):x}"
        feed = f"build_id,ip,pid,comm\n{row},7,till\n{row},8,till\n{row},9,\n".encode()
        for flags, expected in ("", {"till": 2, "9": 1}), ("--process 8", {"till": 1}):
            event = self.report("-", "--sort", "process", *flags.split(), feed=feed)["events"][0]
            self.assertEqual({each["process"]: each["weight"] for each in event["rows"]}, expected)
        self.call("report", self.profile, "--process", "7", status=1)
        self.assertIn("no column 'pid' or 'comm'", self.messages)

    def test_a_wide_access_is_shared_and_every_cell_equals_its_row(self) -> None:
        (source := self.folder / "wide.c").write_text("""
            struct object { long count; int kind, flags; long rest; };
            long count(struct object *o) { return o->count; }
            int kind(struct object *o) { return o->kind; }
            void head(struct object *o) { __asm__("movups %%xmm0, (%0)" : : "r"(o) : "memory"); }
            int main(void) {}""")
        program = self.compile(source, "wide")
        self.call("prefetch", program)
        profile = self.write_rows(program, count=50, kind=10, head=40)
        expected = {"count": 70, "kind": 20, "flags": 10}
        self.assertEqual(member_weights(self.report(profile)["events"][0]),
                         {f"struct object.{name}": weight for name, weight in expected.items()})
        page = self.call("report", profile, "--format", "html")
        shares = {name: f"{weight}.0%" for name, weight in expected.items()}
        self.assertEqual(dict(re.findall(r"(\w+)</bdi></b><span>(.*?)<", page)), shares)
        self.assertEqual(dict(re.findall(r"(\w+)</code></td><td[^>]*>\+\d+.*?</i>(.*?)<", page)),
                         shares)

        addresses = [address_of(program, name) for name in ("count", "kind", "head")]
        reply = profile_rpc.ProfileServiceStub(self.start().channel).Aggregate(
            profile_pb.AggregateRequest(wait_ms=60_000, groups=[{
                "addresses": {"build_id": build_id_of(program), "addresses": addresses},
                "weights": [50, 10, 40]}]))
        self.assertEqual({each.member: each.totals.weight for each in reply.types[0].members},
                         expected)

    def test_builds_merge_by_layout_and_differ_by_name(self) -> None:
        source = self.folder / "wider.c"
        source.write_text((FIXTURES / "shop.c").read_text().replace("[56]", "[64]"))
        same = self.compile("shop.c", "same", "-O3", "-Wl,--build-id=0x0123456789abcdef")
        wider = self.compile(source, "wider")
        self.call("prefetch", same, wider)
        after = self.write_rows(wider, price=50, add=10)
        merged = self.report(self.profile, self.write_rows(same, price=100), after)
        self.assertEqual(merged["samples"], 7)
        self.assertEqual([(each["size"], each["weight"]) for each in merged["events"][0]["types"]],
                         [(96, 195), (104, 60)])
        rows = json.loads(self.call("diff", self.profile, after, "--format", "json"))
        self.assertEqual(rows["events"][0]["rows"][0], {
            "type": "struct item", "member": "views", "before": 30, "after": 10, "change": -0.2})
        self.assertRegex(self.call("diff", self.profile, after), r"-40.0% +100.0% +60.0% +\(all\)")

    def test_a_missing_binary_stays_in_the_totals_and_is_named(self) -> None:
        feed = self.profile.read_bytes() + b"feed,10,100\n"
        report = self.report("-", feed=feed)
        self.assertEqual(report["events"][0]["weight"], 200)
        self.assertEqual(report["events"][0]["untyped"][0]["status"], "unknown_binary")
        self.assertEqual([(gap["build_id"], gap["share"]) for gap in report["missing"]],
                         [("feed", 0.5)])
        self.assertRegex(self.call("report", "-", feed=feed), r"(?s)cost 50.0%.*feed.*try: --debug")
        only = self.report("-", "--binary", build_id_of(self.shop).hex(), feed=feed)
        self.assertEqual((only["samples"], only["events"][0]["weight"]), (5, 100))

    def test_a_daemon_gives_the_same_report_and_the_same_sums(self) -> None:
        daemon = self.start()
        for view in "--format=text", "--format=html", "--type=item", "--sort=symoff":
            self.assertEqual(self.call("report", self.profile, view, "--server", daemon.address),
                             self.call("report", self.profile, view))
        addresses = {"build_id": build_id_of(self.shop), "addresses": [
            address_of(self.shop, name) for name in ("price", "add", "restock", "twice", "price")]}
        aggregate = profile_rpc.ProfileServiceStub(daemon.channel).Aggregate
        reply = aggregate(profile_pb.AggregateRequest(
            groups=[{"addresses": addresses, "weights": [20, 30, 15, 5, 30]}]))
        self.assertEqual({f"{each.type.name}.{member.member}": member.totals.weight
                          for each in reply.types for member in each.members},
                         member_weights(self.report(self.profile)["events"][0]))
        self.assertEqual((reply.total.samples, reply.untyped[0].totals.weight), (5, 5))
        with self.refused("INVALID_ARGUMENT", "one weight"):
            aggregate(profile_pb.AggregateRequest(
                groups=[{"addresses": addresses, "weights": [1]}]))
        with self.refused("INVALID_ARGUMENT", "add up"):
            aggregate(profile_pb.AggregateRequest(
                groups=[{"addresses": addresses, "weights": [2**62] * 5}]))

    def test_an_array_of_one_stays_last_also_behind_a_typedef(self) -> None:
        (source := self.folder / "tail.c").write_text(
            "typedef long slots[1];"
            "struct bag { long hot; char cold[200]; long warm; char more[200]; slots rest; };"
            "long sum(struct bag *b) { return b->hot + b->warm; }"
            "long first(struct bag *b) { return b->rest[0]; } int main(void) {}")
        program = self.compile(source, "tail")
        listing = self.call("annotate", program, "sum", "first")
        (rows := self.folder / "tail.csv").write_text("".join(
            f"{build_id_of(program).hex()},{line.split()[0]},1\n" * 1000
            for line in listing.splitlines() if "struct bag" in line))
        proposal = self.report(rows)["events"][0]["types"][0]["advice"]["proposal"]
        self.assertEqual([field["name"] for field in proposal["fields"] if field.get("name")][-1],
                         "rest")

    def test_pprof_itself_reads_the_labels_and_frames(self) -> None:
        # gperftools' format, which pprof converts: a header, a sample, a trailer and the mappings.
        words = [0, 3, 0, 1000, 0, 7, 1, 0x10000 + address_of(self.shop, "price"), 0, 1, 0]
        (self.folder / "legacy").write_bytes(
            struct.pack("11Q", *words) + f"10000-20000 r-xp 0 00:00 0 {self.shop}\n".encode())

        def pprof(*arguments: str) -> str:
            return subprocess.run(
                ["go", "tool", "pprof", "-symbolize=none", *arguments], cwd=self.folder, check=True,
                env=self.environment, capture_output=True, text=True).stdout

        pprof("-proto", "-output=plain.pb.gz", "legacy")
        for place in [], ["--server", self.start().address]:
            self.call("annotate-profile", "plain.pb.gz", "-o", "typed.pb.gz", "--skid", "off",
                      "--trust-paths", *place)
            traces = pprof("-traces", "-lines", "-tagroot=data_type,data_member", "typed.pb.gz")
            self.assertRegex(traces, r"7ms +price \S+shop.c:11\n +price.*\n +struct item")
        event = self.report("typed.pb.gz", "--skid", "off", "--event", "samples")["events"][0]
        self.assertEqual(member_weights(event), {"struct item.price": 7})


if __name__ == "__main__":
    unittest.main()
