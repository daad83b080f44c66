"""The queries, over gRPC."""

import shutil
import unittest
from typing import Any

from rig import DaemonTest, answer_pb, describe_rows, eventually, query_pb, run, state_of


class QueriesTest(DaemonTest):
    def setUp(self) -> None:
        super().setUp()
        self.program = self.build("served/node")
        self.daemon = self.start()
        self.assertEqual(state_of(self.daemon.status(self.program.id)), "ready")

    def ask(self, method: str, **fields: Any) -> Any:
        request = getattr(query_pb, f"{method}Request")(**{"build_id": self.program.id} | fields)
        return getattr(self.daemon.queries, method)(request)

    def test_a_batch_is_answered_in_order_with_each_answer_once(self) -> None:
        key = self.program.get_key
        weight = self.ask("FindSymbols", names=[b"get_weight"]).symbols[0].addresses[0]
        reply = self.daemon.queries.Resolve(query_pb.ResolveRequest(groups=[
            {"build_id": self.program.id, "addresses": [weight, key, key + 1, 2**64 - 1, key]},
            {"build_id": b"unknown", "addresses": [key]},
            {"build_id": b"\0" * 20, "addresses": [key]},
            {"build_id": self.program.id + b"\0\0", "addresses": [key]},
            {"build_id": self.program.id}], wait_ms=60_000))
        self.assertEqual(describe_rows(reply), [
            ["struct node.cells[2].weight", self.KEY, "not_instruction", "no_symbol", self.KEY],
            ["unknown_binary"], ["unknown_binary"], [self.KEY], []])
        self.assertEqual(len(reply.answers.outcome), 5)
        self.assertEqual([state_of(group.status) for group in reply.groups],
                         ["ready", "missing", "missing", "ready", "ready"])
        self.assertEqual(reply.counts.total, 8)
        self.assertEqual({entry.outcome: entry.count for entry in reply.counts.outcomes}, {
            answer_pb.OUTCOME_OK: 4, answer_pb.OUTCOME_NO_SYMBOL: 1,
            answer_pb.OUTCOME_NOT_INSTRUCTION: 1, answer_pb.OUTCOME_UNKNOWN_BINARY: 2})

    def test_frames_come_alone_or_with_the_answers(self) -> None:
        key = self.program.get_key
        groups = [{"build_id": self.program.id, "addresses": [key + 0x7000, 0x7000, key + 0x7000],
                   "form": {"load_bias": 0x7000}}, {"build_id": b"unknown", "addresses": [key]}]
        alone = self.daemon.queries.Symbolize(query_pb.SymbolizeRequest(groups=groups))
        self.assertEqual([list(group.rows) for group in alone.groups], [[1, 0, 1], [2]])
        self.assertEqual(list(alone.frames.outcome), [
            answer_pb.OUTCOME_NO_SYMBOL, answer_pb.OUTCOME_OK, answer_pb.OUTCOME_UNKNOWN_BINARY])
        self.assertEqual((alone.frames.depth, alone.frames.functions), ([0, 1, 0], ["get_key"]))

        both = self.daemon.queries.Resolve(query_pb.ResolveRequest(groups=groups, frames=True))
        self.assertEqual(describe_rows(both)[0], [self.KEY, "no_symbol", self.KEY])
        self.assertEqual((both.frames, both.groups[0].frame_rows), (alone.frames, [1, 0, 1]))

    def test_one_member_of_every_element_of_a_global_array_has_one_row(self) -> None:
        (source := self.folder / "table.c").write_text("struct { long a, b; } table[3];\n")
        program = self.build("served/table", str(source))
        self.daemon = self.start(name="second")
        [table] = self.ask("FindSymbols", build_id=program.id, names=[b"table"],
                           wait_ms=60_000).symbols[0].addresses
        reply = self.daemon.queries.Resolve(query_pb.ResolveRequest(frames=True, groups=[
            {"build_id": program.id, "addresses": [table + n for n in (0, 8, 16, 40)]}]))
        self.assertEqual((reply.groups[0].rows, reply.groups[0].frame_rows), ([0, 1, 0, 1],) * 2)
        self.assertEqual(sorted(reply.answers.strings), ["", "a", "b", "long int", "table"])
        self.assertEqual([reply.answers.strings[n] for n in reply.answers.member], ["a", "b"])
        self.assertEqual([reply.frames.data[row].member for row in (0, 1)], ["a", "b"])

    def test_split_dwarf_is_read_from_a_folder_and_from_an_uploaded_package(self) -> None:
        served = self.build("served/split", "-gsplit-dwarf")
        uploaded = self.build("packed", "-gsplit-dwarf", "-gdwarf-4")
        daemon = self.start(name="second")
        self.assertEqual(daemon.answer(served), self.KEY)
        daemon.upload(uploaded.id, uploaded.path)
        self.assertEqual(daemon.answer(uploaded), "no_debug_info")
        self.assertIn("lacks 1 of its split units", daemon.status(uploaded.id).message)
        run("dwp", "-e", uploaded.path, "-o", "package", cwd=self.folder)
        daemon.upload(uploaded.id, self.folder / "package")
        eventually(lambda: daemon.answer(uploaded) == self.KEY)

    def test_a_stream_has_a_reply_for_each_batch(self) -> None:
        batches = [query_pb.ResolveStreamRequest(batch={"groups": [
            {"build_id": self.program.id, "addresses": [self.program.get_key] * count}]})
            for count in (2, 0, 1)]
        replies = self.daemon.queries.ResolveStream(iter(batches))
        self.assertEqual([describe_rows(reply.batch) for reply in replies],
                         [[[self.KEY] * 2], [[]], [[self.KEY]]])

    def test_every_query_works_after_a_restart_without_the_files(self) -> None:
        self.daemon.stop()
        self.program.path.unlink()
        self.daemon = self.start()
        self.assertEqual(self.daemon.answer(self.program), self.KEY)

        why = self.ask("Explain", address=self.program.get_key)
        self.assertEqual((why.place.symbol, why.place.offset, why.candidates[0].variable),
                         ("get_key", 0, "node"))
        self.assertEqual((why.answer.offset, why.answer.member_type, why.answer.width,
                          why.answer.access, why.answer.type.size),
                         (16, "long int", 8, answer_pb.ACCESS_LOAD, 40))
        self.assertTrue(why.unit.endswith("node.c"))
        self.assertIn(why.memory_operand, why.instruction)

        [variable] = self.ask("ListVariables", address=self.program.get_key).variables
        self.assertEqual((variable.name, variable.type, variable.is_parameter, variable.scope,
                          len(variable.locations)), ("node", "struct node *", True, "get_key", 1))

        [layout] = self.ask("GetType", name=" node").layouts
        self.assertEqual(layout.type, why.answer.type)
        self.assertEqual([(field.name, field.offset, field.size) for field in layout.fields], [
            ("next", 0, 8), ("tag", 8, 1), ("", 9, 7), ("key", 16, 8), ("cells", 24, 16)])

        listing = self.ask("AnnotateFunction", address=self.program.get_key + 1)
        load, leave = listing.instructions
        self.assertEqual((listing.function, load.text, leave.text),
                         ("get_key", why.instruction, "ret"))
        self.assertEqual(listing.answers.strings[listing.answers.member[load.row]], "key")
        self.assertEqual(self.daemon.builds(), 0)

    def test_counts_add_up(self) -> None:
        whole = self.ask("GetStats")
        self.assertGreater(whole.instructions, whole.counts.total)
        self.assertGreaterEqual(whole.counts.total, 4)
        self.assertEqual(sum(entry.count for entry in whole.counts.outcomes), whole.counts.total)
        self.assertEqual(sum(entry.count for entry in whole.counts.kinds),
                         whole.counts.outcomes[0].count)
        some = self.ask("GetStats", addresses=[self.program.get_key, 1]).counts
        self.assertEqual((some.total, some.evidence[0].evidence, some.evidence[0].count),
                         (2, answer_pb.EVIDENCE_VARIABLE, 1))

    def test_what_is_not_there_is_named(self) -> None:
        with self.refused("NOT_FOUND", "no type named 'struct nod'"):
            self.ask("GetType", name="struct nod")
        with self.refused("NOT_FOUND", "0x1 is in no function"):
            self.ask("AnnotateFunction", address=1)
        with self.refused("NOT_FOUND", "no file has the build-id 2e2e2f78"):
            self.ask("Explain", build_id=b"../x", wait_ms=60_000)
        self.assertEqual(self.ask("ListVariables", address=1).outcome, answer_pb.OUTCOME_NO_SYMBOL)
        self.assertFalse(self.ask("FindSymbols", names=[b"\xff"]).symbols[0].addresses)

    def test_a_million_addresses_are_answered_and_too_much_is_refused(self) -> None:
        def resolve(count: int, groups: int = 1, build_id: bytes = self.program.id) -> Any:
            group = query_pb.AddressGroup(build_id=build_id, addresses=[self.program.get_key])
            request = query_pb.ResolveRequest(groups=[group] * groups)
            request.groups[0].addresses.extend([1] * (count - 1))
            return self.daemon.queries.Resolve(request)

        self.assertEqual(resolve(1_000_000).counts.total, 1_000_000)
        with self.refused("INVALID_ARGUMENT", "4000001 addresses, and the limit is 4000000"):
            resolve(4_000_001)
        with self.refused("INVALID_ARGUMENT", "10001 groups"):
            resolve(1, groups=10_001)
        with self.refused("INVALID_ARGUMENT", "65 bytes"):
            resolve(1, build_id=b"x" * 65)
        with self.refused("RESOURCE_EXHAUSTED"):
            resolve(1, build_id=b"x" * (65 << 20))
        self.assertEqual(self.daemon.metric(
            'typesight_calls_total{code="RESOURCE_EXHAUSTED",method="Resolve"}'), 1)

    def test_names_that_are_not_utf8_are_escaped(self) -> None:
        odd = self.program.clone(self.folder / "odd", 1)
        odd.path.write_bytes(odd.path.read_bytes().replace(b"weight", b"w\xffight"))
        shutil.move(odd.path, self.served)
        odd.get_key = int(run("sh", "-c", f"nm {self.program.path} | grep get_weight")[:16], 16)
        self.assertEqual(self.daemon.answer(odd), r"struct node.cells[2].w\xffight")


if __name__ == "__main__":
    unittest.main()
