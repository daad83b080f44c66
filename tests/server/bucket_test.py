"""A bucket that fails, is shared, is asked about unknown ids, and wants keys that expire."""

import re
import threading
import unittest
from collections import Counter

from mocks import MockBucket, MockIssuer, Request
from nuisances import unknown_ids
from rig import PATIENCE, Daemon, DaemonTest, eventually, state_of, upload_parts


class BucketTest(DaemonTest):
    def setUp(self) -> None:
        super().setUp()
        self.bucket = self.enterContext(MockBucket())
        self.program = self.build("node")

    def start_replica(self, name: str, *flags: str, env: dict[str, str] | None = None) -> Daemon:
        return self.start(*self.bucket.flags, *flags, name=name, env=env or MockBucket.KEYS)

    def test_each_request_is_tried_again_after_500_and_503(self) -> None:
        attempts: Counter[tuple[str, str]] = Counter()

        def fail_twice(request: Request) -> int | None:
            attempts[request.command, request.path] += 1
            return {1: 500, 2: 503}.get(attempts[request.command, request.path])

        self.bucket.fault = fail_twice
        data = self.program.path.read_bytes() + bytes(6 << 20)  # Two parts.
        self.program.path.write_bytes(data)
        daemon = self.start_replica("one", "--s3-part-size", "5MiB")
        self.assertTrue(daemon.upload(self.program.id, self.program.path).stored)
        self.assertEqual(daemon.answer(self.program), self.KEY)
        self.assertEqual((len(self.bucket.parts), data in self.bucket.objects.values()), (2, True))

    def test_unknown_ids_cost_few_requests_and_hide_no_upload(self) -> None:
        one, two = (self.start_replica(name, "--recheck-interval", "1") for name in ("one", "two"))
        flood = unknown_ids(range(2000))
        eventually(lambda: {state_of(group.status) for group in two.queries.Resolve(flood).groups}
                   == {"missing"})
        self.assertEqual(two.answer(self.program), "unknown_binary")
        one.upload(self.program.id, self.program.path)
        eventually(lambda: two.queries.Resolve(flood) and two.answer(self.program) == self.KEY)
        self.assertLess(len(self.bucket.asked), 1000)
        eventually(lambda: two.metric("typesight_store_bytes") >= self.program.path.stat().st_size)

    def test_of_conflicting_files_sent_to_two_replicas_at_once_one_is_refused(self) -> None:
        replicas = [self.start_replica(name) for name in ("one", "two")]
        files = [self.program.path, self.program.with_other_code(self.folder / "other")]
        together = threading.Barrier(2)
        writes: list[str] = []

        def hold_first_writes(request: Request) -> None:
            if request.command == "PUT" and len(writes) < 2:
                writes.append(request.path)
                together.wait(PATIENCE)

        self.bucket.fault = hold_first_writes
        calls = [
            daemon.binaries.Upload.future(iter(upload_parts(self.program.id, path.read_bytes())))
            for daemon, path in zip(replicas, files)]
        self.assertEqual(sorted(call.code().name for call in calls), ["ALREADY_EXISTS", "OK"])
        self.assertEqual(sorted(key.split("/")[1] for key in self.bucket.objects),
                         ["binaries", "usage"])

    def test_the_lock_of_a_killed_replica_passes(self) -> None:
        self.bucket.objects[f"v1/locks/{self.program.id.hex()}/lock"] = b"0123 1500000000"
        self.assertTrue(self.start_replica("one").upload(self.program.id, self.program.path).stored)

    def test_keys_are_renewed_from_each_source(self) -> None:
        issuer, file = self.enterContext(MockIssuer()), self.folder / "secret"
        keys = ("[other]\r\naws_access_key_id = no\r\n[default]\r\nAWS_Access_Key_Id={0}\r\n"
                "aws_secret_access_key = s3cret-{0}\r\naws_session_token = session-{0}\r\n")
        valid = ""

        def check_keys(request: Request) -> int | None:
            shown = re.findall(r"Credential=(\w+)", request.headers["Authorization"])
            session = request.headers["x-amz-security-token"]
            return None if (shown, session) == ([valid], f"session-{valid}") else 403

        self.bucket.fault = check_keys
        for number, (form, environment) in enumerate([
            (keys, {"AWS_SHARED_CREDENTIALS_FILE": str(file)}),
            ("{0}\n", {"AWS_WEB_IDENTITY_TOKEN_FILE": str(file), "AWS_ROLE_ARN": "arn:role/a+b",
                       "AWS_ENDPOINT_URL_STS": issuer.url}),
            ("{0}\n", {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(file),
                       "AWS_CONTAINER_CREDENTIALS_FULL_URI": issuer.url + "/v1/credentials"}),
        ]):
            file.write_text(form.format(valid := "first"))
            daemon = self.start_replica(str(number), env=environment)
            self.assertEqual(daemon.missing(b"absent"), ["executable", "debug"])
            file.write_text(form.format(valid := "second"))
            self.assertEqual(daemon.missing(b"absent"), ["executable", "debug"])
            daemon.stop()
            self.assertNotIn("s3cret", daemon.log())
        self.assertLess(len(issuer.asked), 10)

    def test_without_a_source_of_keys_it_does_not_start(self) -> None:
        with self.assertRaisesRegex(ChildProcessError, "AWS_WEB_IDENTITY_TOKEN_FILE or"):
            self.start_replica("one", env={"AWS_REGION": "eu-west-1"})


if __name__ == "__main__":
    unittest.main()
