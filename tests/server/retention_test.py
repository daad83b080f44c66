"""The record of use, and deleting by it."""

import datetime
import re
import shutil
import time
import unittest

from rig import Daemon, DaemonTest, Program, binary_pb, build_id_of, eventually


class RetentionTest(DaemonTest):
    def setUp(self) -> None:
        super().setUp()
        self.program, self.daemon = self.build("node"), self.start()
        self.usage = self.daemon.home / "store/v1/usage"

    def upload_clone(self, number: int) -> Program:
        clone = self.program.clone(self.folder / str(number), number)
        self.daemon.upload(clone.id, clone.path)
        return clone

    def set_record(self, build_id: bytes, **days_ago: int) -> None:
        shutil.rmtree(folder := self.usage / build_id.rstrip(b"\0").hex())
        for event, days in days_ago.items():
            folder.mkdir(exist_ok=True)
            day = datetime.datetime.utcnow().date() - datetime.timedelta(days)
            (folder / f"{event}-{day}").touch()

    def sweep(self, *flags: str) -> set[bytes]:
        output = self.typesight(self.daemon, "delete", "--unused-for", "90D", *flags)
        return {bytes.fromhex(found) for found in re.findall(r"deleted?: (\w+)", output)}

    def test_use_is_known_to_every_replica_and_outlives_the_cache(self) -> None:
        def days(daemon: Daemon) -> tuple[int, int]:
            [binary] = daemon.binaries.ListBinaries(binary_pb.ListBinariesRequest()).binaries
            return binary.last_upload, binary.last_use

        clone = self.upload_clone(1)
        self.assertEqual(days(self.daemon)[1], 0)
        self.set_record(clone.id, uploaded=200, used=100)
        self.daemon.answer(clone)
        other = self.start("--store", self.daemon.home / "store", name="other")
        eventually(lambda: days(other) == days(self.daemon))
        uploaded, used = days(other)
        self.assertAlmostEqual(used, time.time(), delta=86400 + 60)
        self.assertAlmostEqual(used - uploaded, 200 * 86400, delta=86400)
        eventually(lambda: len(list(self.usage.glob("*/used-*"))) == 1)

    def test_only_what_is_on_record_as_unused_is_deleted(self) -> None:
        idle, never_used, used, again, unrecorded, borderline = map(self.upload_clone, range(6))
        self.set_record(idle.id, uploaded=300, used=91)
        self.set_record(never_used.id, uploaded=91)
        self.set_record(borderline.id, uploaded=89)
        self.set_record(unrecorded.id)
        for clone in (used, again):
            self.set_record(clone.id, uploaded=300)
        self.daemon.answer(used)
        self.assertFalse(self.daemon.upload(again.id, again.path).stored)

        self.assertEqual(self.sweep("--dry-run"), {idle.id, never_used.id})
        self.assertEqual(self.sweep(), {idle.id, never_used.id})
        self.assertEqual([self.daemon.answer(clone) for clone in (idle, used, unrecorded)],
                         ["unknown_binary", self.KEY, self.KEY])

    def test_what_an_uploader_was_told_is_here_stays(self) -> None:
        clone = self.upload_clone(1)
        self.set_record(clone.id, uploaded=300)
        self.assertEqual(self.sweep("--dry-run"), {clone.id})
        self.assertEqual(self.daemon.missing(clone.id), [])
        self.assertEqual(self.sweep(), set())

    def test_a_use_that_only_the_cache_knows_of_counts(self) -> None:
        clone = self.upload_clone(1)
        self.daemon.answer(clone)
        eventually(lambda: list(self.usage.glob("*/used-*")))
        self.daemon.stop()
        self.set_record(clone.id, uploaded=300)
        self.daemon = self.start()
        self.assertEqual(self.sweep(), set())

    def test_an_alt_file_goes_with_its_last_user(self) -> None:
        alt = self.program.share_with_dwz()
        self.daemon.upload(alt_id := build_id_of(alt), alt)
        first, second = map(self.upload_clone, range(2))
        self.set_record(alt_id)
        self.set_record(first.id, uploaded=100)
        self.assertEqual(self.sweep(), {first.id})
        self.set_record(second.id, uploaded=100)
        self.assertEqual(self.sweep("--dry-run"), {second.id, alt_id})
        self.assertEqual(self.sweep(), {second.id, alt_id})
        self.assertEqual(list(self.daemon.home.glob("store/v1/*/*")), [])

    def test_a_time_that_is_unclear_or_under_a_day_is_refused(self) -> None:
        for text in ("90", "0d", "12h", "3m", "1.5d"):
            self.assertIn("such as 90d",
                          self.typesight(self.daemon, "delete", "--unused-for", text, status=1))
        for arguments in ("", "abcd --dry-run", "abcd --unused-for 90d"):
            self.typesight(self.daemon, "delete", *arguments.split(), status=2)


if __name__ == "__main__":
    unittest.main()
