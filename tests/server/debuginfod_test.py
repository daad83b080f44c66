"""Binaries from debuginfod, whose mock also makes a binary pending for as long as a test likes."""

import unittest

from mocks import MockDebuginfod
from nuisances import unknown_ids
from rig import DaemonTest, binary_pb, describe_rows, eventually, query_pb, state_of


class DebuginfodTest(DaemonTest):
    def setUp(self) -> None:
        super().setUp()
        self.mock = self.enterContext(MockDebuginfod())
        self.program = self.build("node")

    def test_it_is_off_unless_the_daemon_itself_is_told(self) -> None:
        daemon = self.start(env={"DEBUGINFOD_URLS": self.mock.url})
        self.assertEqual((daemon.answer(self.program), self.mock.asked), ("unknown_binary", []))

    def test_missing_unreachable_and_malformed_differ(self) -> None:
        other = self.enterContext(MockDebuginfod())
        daemon = self.start("--debuginfod", self.mock.url, "--debuginfod", other.url)
        (self.folder / "junk").write_text("<html>please log in</html>")
        self.mock.answer(b"busy", debuginfo=503)
        self.mock.answer(b"junk", debuginfo=self.folder / "junk")
        self.mock.answer(b"wrong", debuginfo=self.program.path)
        for build_id, state, message, lifetime in [
            (b"absent", "missing", "no debuginfod server has", range(30_000, 30_001)),
            (b"busy", "unreachable", "HTTP 503", range(2000, 2001)),
            (b"junk", "malformed", "not an ELF file", range(3_000_000, 3_600_001)),
            (b"wrong", "malformed", "another build", range(3_000_000, 3_600_001)),
            (b"stall", "unreachable", "stalled", range(2000, 2001)),
        ]:
            if build_id == b"stall":
                self.mock.gate.clear()
                daemon = self.start("--debuginfod", self.mock.url, "--debuginfod-timeout", "1",
                                    name="impatient")
            status = daemon.status(build_id)
            self.assertEqual(state_of(status), state, status.message)
            self.assertIn(message, status.message)
            self.assertIn(status.retry_after_ms, lifetime)

    def test_a_failure_is_tried_again_and_a_miss_is_not(self) -> None:
        daemon = self.start("--debuginfod", self.mock.url, "--recheck-interval", "0")
        self.mock.answer(self.program.id, debuginfo=503)
        self.assertEqual(daemon.answer(self.program), "unknown_binary")
        daemon.status(b"absent")
        stripped, debug = self.program.split()
        self.mock.answer(self.program.id, debuginfo=debug, executable=stripped)
        eventually(lambda: daemon.answer(self.program) == self.KEY)
        asked = len(self.mock.asked)
        self.assertEqual(state_of(daemon.status(b"absent")), "missing")
        self.assertEqual((daemon.answer(self.program), len(self.mock.asked)), (self.KEY, asked))

    def test_it_completes_an_upload(self) -> None:
        daemon = self.start("--debuginfod", self.mock.url)
        stripped, debug = self.program.split()
        self.mock.answer(self.program.id, debuginfo=debug)
        daemon.upload(self.program.id, stripped)
        self.assertEqual(daemon.answer(self.program), self.KEY)
        daemon.stop()
        daemon = self.start("--debuginfod", self.mock.url)
        self.assertEqual((daemon.answer(self.program), len(self.mock.asked)), (self.KEY, 1))

    def test_a_cold_binary_holds_up_nothing_and_its_fetch_outlives_its_callers(self) -> None:
        warm = self.program.clone(self.served / "warm", 1)
        daemon = self.start("--debuginfod", self.mock.url)
        self.mock.answer(self.program.id, debuginfo=self.program.path)
        self.mock.gate.clear()
        self.assertEqual(daemon.answer(self.program, timeout=0.5), "pending")
        daemon.queries.Resolve.future(daemon.request_for(self.program)).cancel()

        self.assertEqual(daemon.answer(warm), self.KEY)
        reply = daemon.resolve(self.program, warm, wait=0)
        self.assertEqual(describe_rows(reply), [["pending"], [self.KEY]])
        self.assertGreater(reply.groups[0].status.retry_after_ms, 0)
        with self.refused("UNAVAILABLE", "pending"):
            daemon.queries.GetStats(query_pb.GetStatsRequest(build_id=self.program.id))

        self.mock.gate.set()
        eventually(lambda: daemon.builds() == 2)
        self.assertEqual((daemon.answer(self.program), len(self.mock.asked)), (self.KEY, 1))

    def test_an_upload_overtakes_a_stalled_fetch(self) -> None:
        daemon = self.start("--debuginfod", self.mock.url, "--debuginfod-timeout", "1000")
        self.mock.gate.clear()
        waiting = daemon.queries.Resolve.future(daemon.request_for(self.program, wait=60))
        eventually(lambda: self.mock.asked)
        daemon.upload(self.program.id, self.program.path)
        self.assertEqual(describe_rows(waiting.result()), [[self.KEY]])

    def test_a_full_queue_refuses_at_once(self) -> None:
        daemon = self.start("--debuginfod", self.mock.url, "--max-queue", "1")
        self.mock.gate.clear()
        daemon.status(b"first", wait=0)
        eventually(lambda: self.mock.asked)
        with self.refused("RESOURCE_EXHAUSTED", "--max-queue"):
            daemon.binaries.Prefetch(binary_pb.PrefetchRequest(build_id=b"next", wait_ms=60_000))

    def test_unknown_ids_and_a_hung_server_hold_up_no_file_at_hand(self) -> None:
        daemon = self.start("--debuginfod", self.mock.url, "--debuginfod-timeout", "1000",
                            "--max-queue", "20")
        self.mock.gate.clear()
        daemon.queries.Resolve(unknown_ids(range(500)))
        eventually(lambda: daemon.metric("typesight_pending_binaries") <= 20)
        daemon.upload(self.program.id, self.program.path)
        self.assertEqual(daemon.answer(self.program), self.KEY)
        daemon.stop()
        self.assertRegex(daemon.log(), r"warning 4\d\d more like this: .*--max-queue")
        self.assertLess(daemon.log().count("--max-queue"), 20)

    def test_an_outage_is_named_as_the_cause_and_passes(self) -> None:
        daemon = self.start("--debuginfod", self.mock.url)
        stripped, debug = self.program.split()
        self.mock.answer(self.program.id, debuginfo=503)
        daemon.upload(self.program.id, stripped)
        status = daemon.status(self.program.id)
        self.assertEqual((state_of(status), status.message),
                         ("ready", "lacks its debug file for now: debuginfod says HTTP 503"))
        self.mock.answer(self.program.id, debuginfo=debug)
        eventually(lambda: daemon.answer(self.program) == self.KEY)
        self.assertEqual(daemon.status(self.program.id).message, "")

    def test_a_slow_download_has_not_stalled(self) -> None:
        daemon = self.start("--debuginfod", self.mock.url, "--debuginfod-timeout", "3")
        self.mock.answer(self.program.id, debuginfo=self.program.path)
        self.mock.seconds_to_send = 5
        self.assertEqual(daemon.answer(self.program), self.KEY)

    def test_calls_beyond_the_limit_are_refused_at_once(self) -> None:
        daemon = self.start("--debuginfod", self.mock.url, "--max-calls", "2")
        self.mock.gate.clear()
        waiting = []
        for number in (1, 2):
            request = binary_pb.PrefetchRequest(build_id=bytes([number]), wait_ms=60_000)
            waiting.append(daemon.binaries.Prefetch.future(request))
            eventually(lambda: len(self.mock.asked) == number)
        with self.refused("RESOURCE_EXHAUSTED"):
            daemon.status(b"third")
        self.assertEqual(
            daemon.metric('typesight_calls_total{code="RESOURCE_EXHAUSTED",method="Prefetch"}'), 1)
        self.mock.gate.set()
        self.assertEqual([state_of(call.result().status) for call in waiting], ["missing"] * 2)

    def test_sigterm_drains_calls_in_flight(self) -> None:
        daemon = self.start("--debuginfod", self.mock.url, "--drain-timeout", "100")
        self.mock.answer(self.program.id, debuginfo=self.program.path)
        self.mock.gate.clear()
        waiting = daemon.queries.Resolve.future(daemon.request_for(self.program))
        eventually(lambda: self.mock.asked)
        daemon.process.terminate()
        eventually(lambda: daemon.page("/readyz")[0] == 503)
        self.assertEqual(daemon.page("/healthz")[0], 200)
        with self.refused("UNAVAILABLE", "stopping"):
            daemon.status(b"late")
        self.mock.gate.set()
        self.assertEqual(describe_rows(waiting.result()), [[self.KEY]])
        self.assertEqual(daemon.process.wait(), 0, daemon.log())


if __name__ == "__main__":
    unittest.main()
