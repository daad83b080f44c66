"""What needs namespaces of its own: servers that bind every address, and a disk to fill."""

import unittest
from pathlib import Path

from rig import (Daemon, DaemonTest, binary_pb, eventually, isolate, run, state_of)


class FullDiskTest(DaemonTest):
    def mount_small_disk(self) -> Path:
        (disk := self.folder / "disk").mkdir()
        run("mount", "-t", "tmpfs", "-o", "size=1m", "small", disk)
        self.addCleanup(run, "umount", disk)
        return disk

    def test_it_is_an_error_that_passes_and_loses_nothing(self) -> None:
        disk = self.mount_small_disk()
        daemon = self.start("--cache-dir", disk / "cache", "--store", disk / "store")
        program = self.build("node")
        late = program.clone(self.folder / "late", 1)
        daemon.upload(program.id, program.path)
        with self.assertRaises(OSError):
            (disk / "filler").write_bytes(bytes(1 << 20))

        with self.refused("RESOURCE_EXHAUSTED", "no room"):
            daemon.upload(late.id, late.path)
        status = daemon.resolve(program).groups[0].status
        self.assertEqual(state_of(status), "unreachable")
        self.assertIn("No space left", status.message)
        (disk / "filler").unlink()
        eventually(lambda: daemon.answer(program) == self.KEY)
        self.assertTrue(daemon.upload(late.id, late.path).stored)

    def test_uploads_leave_the_cache_its_room_and_eviction_frees_some(self) -> None:
        disk = self.mount_small_disk()
        daemon = self.start("--cache-dir", disk / "cache", "--store", disk / "store")
        program = self.build("node")
        program.path.write_bytes(program.path.read_bytes() + bytes(64 << 10))
        clones = [program.clone(self.folder / str(n), n) for n in range(12)]
        with self.refused("RESOURCE_EXHAUSTED", "are for indexes"):
            for count, clone in enumerate(clones):
                daemon.upload(clone.id, clone.path)
        *warm, cold = clones[:count]
        self.assertGreater(len(warm), 3)
        self.assertEqual({daemon.answer(clone) for clone in warm}, {self.KEY})

        with self.assertRaises(OSError):
            (disk / "filler").write_bytes(bytes(1 << 20))
        eventually(lambda: daemon.answer(cold) == self.KEY)
        self.assertGreaterEqual(len(list(disk.glob("cache/indexes/*/*"))), len(warm) // 2)


class PeersTest(DaemonTest):
    def test_beyond_loopback_takes_tls_and_authentication_or_a_flag(self) -> None:
        certificate, key = self.certificate("server")
        (self.folder / "tokens").write_text("t0ken query\n")
        tls: list[str | Path] = ["--tls-cert", certificate, "--tls-key", key]
        tokens: list[str | Path] = ["--token-file", self.folder / "tokens"]
        for address, flags in [("0.0.0.0:0", tls), ("[::]:0", tokens), (":0", tls)]:
            with self.assertRaisesRegex(ChildProcessError, "--allow-insecure"):
                self.start("--listen", address, *flags, env={"TYPESIGHTD_ALLOW_INSECURE": "false"})
        self.start("--listen", "0.0.0.0:0", *tls, *tokens, name="secure")
        self.start("--listen", "0.0.0.0:0", "--allow-insecure", name="insecure")

    def test_a_real_debuginfod_gives_the_executable_the_debug_file_and_the_alt_file(self) -> None:
        program = self.build("published/node")
        program.share_with_dwz()
        program.split()
        program.path.unlink()
        peer = self.serve(8002, "/usr/bin/debuginfod", "-d", ":memory:", "-F", "published")
        eventually(lambda: 'scanned_files_total{source="file"} 3' in run(
            "curl", "-s", "--noproxy", "*", "http://127.0.0.1:8002/metrics"))
        daemon = self.start("--debuginfod", "http://user:s3cret@127.0.0.1:8002")
        self.assertEqual(daemon.answer(program), self.KEY)
        self.assertEqual(state_of(daemon.status(b"absent")), "missing")
        peer.kill()
        peer.wait()
        status = daemon.status(b"later")
        self.assertEqual(state_of(status), "unreachable")
        self.assertNotIn("s3cret", status.message + daemon.log())

    def start_replica(self, name: str, secret: str = "s3cret") -> Daemon:
        return self.start(
            "--store", "s3://fleet/some/prefix", "--s3-endpoint", "http://127.0.0.1:8333/",
            "--s3-part-size", "5MiB", "--recheck-interval", "0.2", name=name,
            env={"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": secret})

    def test_replicas_share_a_bucket(self) -> None:
        bucket = self.start_bucket()
        one, two = self.start_replica("one"), self.start_replica("two")
        program = self.build("node")
        stripped, debug = program.split()
        debug.write_bytes(debug.read_bytes() + bytes(11 << 20))  # Three parts.
        self.assertEqual(two.answer(program), "unknown_binary")
        one.upload(program.id, stripped)
        one.upload(program.id, debug)
        with self.refused("ALREADY_EXISTS", "conflict"):
            two.upload(program.id, program.with_other_code(self.folder / "other"))
        self.assertEqual(one.answer(program), self.KEY)
        eventually(lambda: one.metric("typesight_pending_binaries") == 0)  # It has been shared.
        eventually(lambda: two.answer(program) == self.KEY)
        self.assertEqual((one.builds(), two.builds()), (1, 0))

        kept = program.clone(self.folder / "kept", 1)
        two.upload(kept.id, kept.path)
        first = one.binaries.ListBinaries(binary_pb.ListBinariesRequest(page_size=1))
        second = one.binaries.ListBinaries(
            binary_pb.ListBinariesRequest(page_token=first.next_page_token))
        self.assertEqual([binary.build_id for binary in [*first.binaries, *second.binaries]],
                         sorted([program.id, kept.id]))
        self.assertTrue(two.delete(program.id))
        eventually(lambda: one.answer(program) == "unknown_binary")

        stranger = self.start_replica("stranger", secret="wrong")
        self.assertIn("HTTP 403", stranger.status(kept.id).message)

        self.assertEqual(one.answer(kept), self.KEY)
        one.stop()
        bucket.kill()
        bucket.wait()
        one = self.start_replica("one")
        self.assertEqual(one.answer(kept), self.KEY)
        self.assertEqual(state_of(one.status(program.id)), "unreachable")
        with self.refused("UNAVAILABLE", "bucket"):
            one.upload(program.id, stripped)
        self.assertNotIn("s3cret", one.log())


if __name__ == "__main__":
    isolate()
    unittest.main()
