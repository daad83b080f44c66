"""Budgets, and things going wrong."""

import ctypes
import os
import queue
import shutil
import socket
import struct
import time
import unittest
from pathlib import Path

import trials
from rig import (BIN, IS_SANITIZED, DaemonTest, build_id_of, describe_rows, eventually, query_pb,
                 run, state_of, upload_parts)


def with_answers_out_of_range(sound: bytes) -> bytes:
    """Fills a small index's AnswerTable::by_access, and repairs the checksum."""
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = (ctypes.c_char_p, ctypes.c_size_t), ctypes.c_uint64
    index, hashes = bytearray(sound), b""
    [count] = struct.unpack_from("<I", index, 12)
    at = 24 + 8 * count
    for position, size in enumerate(struct.unpack_from(f"<{count}Q", index, 24)):
        at += -at % 64
        if position == count - 15:
            index[at:at + size] = b"\x7f" * size
        hashes += struct.pack("<Q", xxh3(bytes(index[at:at + size]), size))
        at += size
    struct.pack_into("<Q", index, 16, xxh3(hashes, len(hashes)))
    return bytes(index)


class BudgetsTest(DaemonTest):
    def test_binaries_cycle_through_a_tenth_of_their_size(self) -> None:
        trials.soak(self.folder, self.build("node"), ids=20, seconds=0.5)

    def test_the_least_recently_used_index_leaves_the_disk_and_no_upload_does(self) -> None:
        program = self.build("node")
        daemon = self.start()
        first, second, third = (program.clone(self.folder / str(n), n) for n in range(3))
        for clone in (first, second, third):
            daemon.upload(clone.id, clone.path)
        daemon.answer(first)
        size = daemon.metric("typesight_cache_bytes")
        daemon.stop()
        daemon = self.start("--max-cache", str(int(2.5 * size)), "--max-mapped", "1")
        for clone in (second, first, third):
            self.assertEqual(daemon.answer(clone), self.KEY)
        self.assertEqual({path.name for path in daemon.home.glob("cache/indexes/*")},
                         {first.id.hex(), third.id.hex()})
        self.assertEqual(daemon.answer(second), self.KEY)

    def test_many_callers_cause_one_build(self) -> None:
        program, daemon = self.build("served/node"), self.start()
        request = daemon.request_for(program)
        count = 100 if IS_SANITIZED else 1000
        calls = [daemon.queries.Resolve.future(request) for _ in range(count)]
        self.assertEqual({describe_rows(call.result())[0][0] for call in calls}, {self.KEY})
        self.assertEqual(daemon.builds(), 1)

    def test_a_build_that_takes_too_long_is_tried_again_and_displaces_nothing(self) -> None:
        program, daemon = self.build("node"), self.start()
        run("objcopy", "-R", ".debug_line", program.path, thin := self.folder / "thin")
        daemon.upload(program.id, program.path)
        daemon.stop()
        daemon = self.start("--build-timeout", "0.001")
        status = daemon.status(program.id)
        self.assertEqual(state_of(status), "unreachable")
        self.assertIn("--build-timeout", status.message)
        self.assertEqual(daemon.missing(program.id), [])
        with self.refused("UNAVAILABLE", "--build-timeout"):
            daemon.upload(program.id, thin)
        eventually(lambda: daemon.status(program.id) and daemon.builds() == 2)

    @unittest.skipIf(IS_SANITIZED, "a sanitizer's memory cannot be limited")
    def test_a_build_that_takes_too_much_memory_is_malformed(self) -> None:
        large = Path(shutil.copy(BIN / "typesightd", self.served))
        status = self.start("--build-memory", "1MiB").status(build_id_of(large))
        self.assertEqual(state_of(status), "malformed")
        self.assertIn("--build-memory", status.message)

    def test_uploads_beyond_the_limit_are_refused_and_a_cut_one_leaves_nothing(self) -> None:
        program, daemon = self.build("node"), self.start("--max-uploads", "1")
        parts: queue.Queue[object] = queue.Queue()
        self.addCleanup(parts.put, None)
        for part in upload_parts(program.id, program.path.read_bytes())[:-1]:
            parts.put(part)
        stalled = daemon.binaries.Upload.future(iter(parts.get, None))
        eventually(lambda: list(daemon.home.glob("store/tmp/*/*")))
        with self.refused("RESOURCE_EXHAUSTED", "--max-uploads"):
            daemon.upload(program.id, program.path)
        stalled.cancel()
        eventually(lambda: 'code="CANCELLED"' in daemon.page("/metrics")[1])
        self.assertEqual(list(daemon.home.glob("store/*/*")), [])
        self.assertTrue(daemon.upload(program.id, program.path).stored)


class FaultsTest(DaemonTest):
    @unittest.skipIf(os.geteuid() != 0, "only root has privileges to drop")
    def test_the_sandbox_needs_no_privilege(self) -> None:
        program = self.build("node")
        daemon = self.start(launcher=["/usr/bin/setpriv", "--bounding-set=-all", "--inh-caps=-all"])
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
        self.assertRegex(status, r"CapEff:\s0+\n")
        daemon.upload(program.id, program.path)
        self.assertEqual(daemon.answer(program), self.KEY)

    def test_kills_lose_nothing(self) -> None:
        trials.kill_rounds(self.folder, self.build("node"), rounds=6)

    def test_mutated_binaries_get_an_answer_or_an_error(self) -> None:
        fates = trials.mutations(self.folder, [self.build("node")], count=25)
        self.assertGreater(fates["answered"], 0)

    def test_a_damaged_index_is_rebuilt_whether_or_not_it_is_mapped(self) -> None:
        program, daemon = self.build("served/node"), self.start()
        daemon.answer(program)
        [index] = daemon.home.glob("cache/indexes/*/*")
        sound = index.read_bytes()
        for damaged in (b"", sound[:len(sound) // 2], sound.replace(b"key", b"kez")):
            index.write_bytes(damaged)
            self.assertEqual(daemon.answer(program), self.KEY)
            daemon.stop()
            index.write_bytes(damaged)
            daemon = self.start()
            self.assertEqual((daemon.answer(program), daemon.builds()), (self.KEY, 1))

    def test_an_index_that_is_cut_during_a_call_fails_at_most_that_call(self) -> None:
        program, daemon = self.build("served/node"), self.start()
        request = query_pb.ResolveRequest(wait_ms=60_000, groups=[
            {"build_id": program.id, "addresses": [program.get_key] * 500_000}])
        daemon.answer(program)
        start = time.monotonic()
        expected = daemon.queries.Resolve(request)
        one_call = time.monotonic() - start
        for fifths in range(1, 5):
            [index] = daemon.home.glob("cache/indexes/*/*")
            call = daemon.queries.Resolve.future(request)
            time.sleep(one_call * fifths / 5)
            os.truncate(index, 0)
            self.assertTrue(call.code().name == "UNAVAILABLE" or call.result() == expected)
            self.assertEqual(daemon.answer(program), self.KEY)

    def test_files_that_are_written_over_during_scans_do_no_harm(self) -> None:
        program, daemon = self.build("node"), self.start("--recheck-interval", "0")
        # Without a build-id, all of a file is read to identify it.
        run("objcopy", "-R", ".note.gnu.build-id", program.path, bare := self.folder / "bare")
        padded = bare.read_bytes() + bytes(4 << 20)
        for _ in range(30):
            (self.served / "bare").write_bytes(padded)
            daemon.status(b"absent", wait=0)
        shutil.copy(program.path, self.served)
        eventually(lambda: daemon.answer(program) == self.KEY)

    def test_an_unsound_index_fails_the_call_with_its_cause(self) -> None:
        program, daemon = self.build("served/node"), self.start()
        daemon.answer(program)
        daemon.stop()
        [index] = daemon.home.glob("cache/indexes/*/*")
        index.write_bytes(with_answers_out_of_range(index.read_bytes()))
        daemon = self.start("--drain-timeout", "3600")
        with self.refused("INTERNAL", "delete it from the cache"):
            daemon.answer(program)
        self.assertIn("contradicts itself", daemon.log())
        daemon.stop()  # No call is left under way.

    def test_cached_indexes_are_served_while_the_bucket_stalls(self) -> None:
        program, daemon = self.build("node"), self.start()
        clones = [program.clone(self.served / str(n), n) for n in range(10)]
        eventually(lambda: describe_rows(daemon.resolve(*clones)) == [[self.KEY]] * 10)
        daemon.stop()
        with socket.create_server(("127.0.0.1", 0)) as silent:
            daemon = self.start("--store", "s3://fleet", "--s3-endpoint",
                                f"http://127.0.0.1:{silent.getsockname()[1]}",
                                env={"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"})
            self.assertEqual(describe_rows(daemon.resolve(*clones, wait=20)), [[self.KEY]] * 10)
            self.assertIn("the bucket is slow", daemon.log())


if __name__ == "__main__":
    unittest.main()
