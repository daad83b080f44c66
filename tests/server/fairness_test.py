"""Callers that take too much, or never finish."""

import unittest
from contextlib import ExitStack
from pathlib import Path

from nuisances import Nuisance, failing_link, field, large_batch, large_profile
from rig import IS_SANITIZED, Daemon, DaemonTest, bearer, eventually

MIB = 1 << 20


class FairnessTest(DaemonTest):
    def serve_two_tokens(self, *flags: str) -> Daemon:
        (tokens := self.folder / "tokens").write_text("greedy query,upload\nmodest query,upload\n")
        self.program = self.build("served/node")
        daemon = self.start("--token-file", tokens, *flags)
        self.assertEqual(daemon.answer(self.program, **bearer("modest")), self.KEY)
        self.greedy = self.enterContext(Nuisance(daemon.address, **bearer("greedy")))
        return daemon

    def test_unread_replies_stay_within_the_budget_and_leave_room_for_others(self) -> None:
        daemon = self.serve_two_tokens("--max-in-flight", "5MiB")
        batch = large_batch(self.program, 100_000)
        streams = [self.greedy.open_stream(batch) for _ in range(20)]
        refused, *_ = eventually(lambda: [stream for stream in streams if stream.done()])
        self.assertEqual(refused.code().name, "RESOURCE_EXHAUSTED")
        self.assertRegex(refused.details(), "--max-in-flight.*try again")
        self.assertIn(("grpc-retry-pushback-ms", "1000"), refused.trailing_metadata())
        eventually(lambda: 100_000 <= daemon.metric("typesight_in_flight_bytes") <= 4 * MIB)
        self.assertEqual(daemon.answer(self.program, **bearer("modest")), self.KEY)
        self.greedy.channel.close()
        eventually(lambda: daemon.metric("typesight_in_flight_bytes") == 0)

    def test_idle_streams_have_no_thread_and_keep_out_no_call(self) -> None:
        daemon = self.serve_two_tokens("--max-calls", "100")
        streams = [self.greedy.open_stream() for _ in range(100)]
        eventually(lambda: len([stream for stream in streams if stream.done()]) == 20)
        self.assertEqual(daemon.metric("typesight_open_streams"), 80)
        self.assertLess(len(list(Path(f"/proc/{daemon.process.pid}/task").iterdir())), 80)
        for token in ("greedy", "modest"):
            self.assertEqual(daemon.answer(self.program, **bearer(token)), self.KEY)

    def test_one_tokens_stalled_uploads_do_not_block_another_tokens(self) -> None:
        daemon = self.serve_two_tokens("--max-uploads", "4")
        stalled = [self.greedy.stall_upload() for _ in range(4)]
        [refused] = eventually(lambda: [upload for upload in stalled if upload.done()])
        self.assertRegex(refused.details(), "--max-uploads.*try again")
        reply = daemon.upload(self.program.id, self.program.path, **bearer("modest"))
        self.assertTrue(reply.stored)

    def test_whoever_stalls_is_told_which_timeout_ended_the_call(self) -> None:
        daemon = self.serve_two_tokens("--idle-timeout", "0.2", "--read-timeout", "1",
                                       "--write-timeout", "0.2")
        idle, upload = self.greedy.open_stream(), self.greedy.stall_upload()
        self.assertEqual((idle.code().name, upload.code().name),
                         ("UNAVAILABLE", "DEADLINE_EXCEEDED"))
        self.assertIn("--idle-timeout", idle.details())
        self.assertIn("--read-timeout", upload.details())
        eventually(lambda: not list(daemon.home.glob("store/tmp/*")))
        unread = self.greedy.open_stream(large_batch(self.program, 100_000))
        eventually(lambda: 'code="DEADLINE_EXCEEDED",method="ResolveStream"'
                   in daemon.page("/metrics")[1])
        eventually(lambda: daemon.metric("typesight_in_flight_bytes") == 0)
        unread.cancel()

    def test_a_request_that_could_never_fit_is_refused_before_it_is_parsed(self) -> None:
        self.serve_two_tokens("--max-in-flight", "32MiB")
        call = self.greedy.resolve(field(1, b"") * 500_000)
        self.assertEqual(call.code().name, "RESOURCE_EXHAUSTED")
        self.assertRegex(call.details(), "--max-in-flight.*send less")

    @unittest.skipIf(IS_SANITIZED, "a sanitizer's memory cannot be limited")
    def test_profiles_stay_within_the_budget(self) -> None:
        daemon = self.serve_two_tokens("--max-in-flight", "40MiB")
        request = large_profile(self.program, 1_000_000)  # 11 MiB, inflated.
        before = daemon.metric("process_resident_memory_bytes")
        calls = [daemon.profiles.AnnotateProfile.future(request, **bearer("greedy"))
                 for _ in range(3)]
        outcomes = {call.code().name if call.exception() else call.result().labelled_samples
                    for call in calls}
        self.assertEqual(outcomes - {"RESOURCE_EXHAUSTED"}, {1_000_000})
        self.assertLess(daemon.peak_memory(), before + 40 * MIB)

    @unittest.skipIf(IS_SANITIZED, "a sanitizer's memory cannot be limited")
    def test_requests_that_stop_halfway_are_ended_and_their_memory_goes_back(self) -> None:
        daemon = self.start("--max-in-flight", "1MiB", "--read-timeout", "1000")
        before = daemon.metric("process_resident_memory_bytes")
        with ExitStack() as stack:
            links = [stack.enter_context(failing_link(daemon.address, 50 * MIB)) for _ in range(3)]
            calls = [stack.enter_context(Nuisance(link)).resolve(bytes(60 * MIB)) for link in links]
            ended, *_ = eventually(lambda: [call for call in calls if call.done()])
            self.assertRegex(ended.details(), "on their way at once.*try again")
        eventually(lambda: daemon.metric("process_resident_memory_bytes") < before + 70 * MIB)


if __name__ == "__main__":
    unittest.main()
