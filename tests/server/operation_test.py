"""Security, settings, metrics and logs."""

import json
import re
import shutil
import subprocess
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grpc

from rig import Daemon, DaemonTest, bearer, binary_pb, eventually, query_pb, state_of


def succeeds(call: Callable[[], Any]) -> bool:
    try:
        call()
    except grpc.RpcError:
        return False
    return True


class SecurityTest(DaemonTest):
    def admits(self, daemon: Daemon, *pem_files: Path) -> bool:
        daemon.connect(grpc.ssl_channel_credentials(*(path.read_bytes() for path in pem_files)))
        return succeeds(lambda: daemon.status(b"any"))

    def test_rights_are_separate_and_tokens_are_reloaded(self) -> None:
        tokens, program = self.folder / "tokens", self.build("node")
        tokens.write_text("\ufeff# Who may\r\n\r\n# do what\rt0ken-q query\r\nt0ken-u\tUpload\r\n"
                          "t0ken-qd query, delete  # operators\r\n")
        daemon = self.start("--token-file", tokens, "--log-level", "debug")

        batch = query_pb.ResolveStreamRequest(batch=daemon.request_for(program))
        first_page = binary_pb.ListBinariesRequest()
        long_unused = binary_pb.DeleteUnusedRequest(unused_for_days=90)
        strangers: list[dict[str, Any]] = [{}, bearer("t0ken-x")]
        calls: dict[str, list[Callable[[dict[str, Any]], Any]]] = {
            "t0ken-u": [lambda c: daemon.upload(program.id, program.path, **c),
                        lambda c: daemon.binaries.FindMissing(binary_pb.FindMissingRequest(), **c)],
            "t0ken-q": [lambda c: daemon.resolve(program, **c),
                        lambda c: list(daemon.queries.ResolveStream(iter([batch]), **c)),
                        lambda c: daemon.binaries.ListBinaries(first_page, **c)],
            "t0ken-qd": [lambda c: daemon.delete(program.id, **c),
                         lambda c: daemon.binaries.DeleteUnused(long_unused, **c)]}
        for token, its_calls in calls.items():
            for call in its_calls:
                for stranger in strangers:
                    with self.refused("UNAUTHENTICATED"):
                        call(stranger)
                with self.refused("PERMISSION_DENIED", "lacks the right"):
                    call(bearer("t0ken-u" if token == "t0ken-q" else "t0ken-q"))
                call(bearer(token))

        tokens.write_text("t0ken-new query\n")
        eventually(lambda: succeeds(lambda: daemon.resolve(program, **bearer("t0ken-new"))))
        self.assertFalse(succeeds(lambda: daemon.resolve(program, **bearer("t0ken-q"))))
        (self.folder / "mine").write_text("t0ken-new\n")
        self.typesight(daemon, "binaries", "--token-file", self.folder / "mine")
        tokens.write_text("query t0ken-backwards\n")
        eventually(lambda: "line 1" in daemon.log())
        self.assertNotIn("t0ken", daemon.log())

    def test_mutual_tls_with_a_renewed_certificate(self) -> None:
        (server, key), (client, client_key) = self.certificate("server"), self.certificate("client")
        stranger, stranger_key = self.certificate("stranger")
        daemon = self.start("--tls-cert", server, "--tls-key", key, "--tls-client-ca", client)
        self.assertFalse(succeeds(lambda: daemon.status(b"any")))
        self.assertFalse(self.admits(daemon, server))
        self.assertFalse(self.admits(daemon, server, stranger_key, stranger))
        self.assertTrue(self.admits(daemon, server, client_key, client))
        self.typesight(daemon, "upload", self.build("node").path, "--tls-ca", server,
                       "--tls-cert", client, "--tls-key", client_key)

        old = Path(shutil.copy(server, self.folder / "old.crt"))
        renewed, renewed_key = self.certificate("renewed")
        shutil.copy(renewed, server)
        eventually(lambda: "keeping the certificate from before" in daemon.log())
        self.assertTrue(self.admits(daemon, old, client_key, client))
        self.assertAlmostEqual(daemon.metric("typesight_certificate_expiry_timestamp_seconds"),
                               time.time() + 30 * 86400, delta=3600)
        shutil.copy(renewed_key, key)
        eventually(lambda: self.admits(daemon, server, client_key, client))
        self.assertFalse(self.admits(daemon, old, client_key, client))

    def test_broken_settings_stop_the_start(self) -> None:
        certificate, _ = self.certificate("server")
        (tokens := self.folder / "tokens").write_text("t0ken query\n")
        (wide := self.folder / "wide").write_text("t0ken query\n", encoding="utf-16")
        (quoted := self.folder / "quoted").write_text('"t0ken" query\n')
        taken = self.start(name="first").address
        cases: list[tuple[list[str | Path], str]] = [
            (["--tls-client-ca", certificate], "needs both --tls-cert and --tls-key"),
            (["--tls-cert", certificate, "--tls-key", self.certificate("other")[1]], "--tls-key"),
            (["--token-file", self.folder / "absent"], "No such file"),
            (["--token-file", wide], "line 1"),
            (["--token-file", quoted], "without quotes"),
            (["--binary-dir", self.folder / "absent"], "cannot read --binary-dir"),
            (["--cache-dir", tokens / "cache"], "cannot create"),
            (["--store", "s3://bucket"], "--s3-endpoint"),
            (["--listen", "7461"], "expected HOST:PORT"),
            (["--listen", taken], "another program"),
            (["--max-cache", "lots"], "--max-cache")]
        for flags, message in cases:
            with self.subTest(message), self.assertRaisesRegex(ChildProcessError, message):
                self.start(*flags)


class OperationTest(DaemonTest):
    def test_flags_come_before_the_file_and_the_file_before_the_environment(self) -> None:
        config = self.folder / "typesightd.toml"
        config.write_text('# Budgets\r\nmax-mapped = "2 MiB"\r\n\r\nmax-cache = "3MiB"\r\n')
        environment = {"TYPESIGHTD_CONFIG": str(config), "TYPESIGHTD_MAX_CACHE": "1g",
                       "TYPESIGHTD_MAX_BUILDS": "5"}
        daemon = self.start("--max-mapped", "7MB", env=environment)
        self.assertIn("7 MiB mapped, 3 MiB on disk, 5 builds", daemon.log())
        with self.assertRaisesRegex(ChildProcessError, "--max-builds"):
            self.start(name="bad-variable", env={"TYPESIGHTD_MAX_BUILDS": "many"})
        config.write_text("max-cash = 1\n")
        with self.assertRaisesRegex(ChildProcessError, "max-cash"):
            self.start(name="misspelt", env=environment)

    def test_a_config_file_is_read_as_written_or_refused(self) -> None:
        config = self.folder / "typesightd.toml"
        (odd := self.folder / "a #1, b").mkdir()
        config.write_text(f'\ufeffdebug-dir = [\n  "{odd}",\n]\ncache-dir = "{odd}"  # Here.\n')
        self.start("--config", config)
        self.assertTrue((odd / "tmp").exists())
        for text in (b'max-builds = 1\rmax-cache = "2GiB"\r', b'max-cache = "2GiB\n',
                     b"max-builds = 1\nmax-queue = 1\nmax-builds = 2\n",
                     b"[budgets]\nmax-builds = 1", "max-builds = 1\n".encode("utf-16")):
            config.write_bytes(text)
            with self.subTest(text), self.assertRaisesRegex(ChildProcessError, "--config, line"):
                self.start("--config", config, name="refused")

    def test_the_budgets_of_memory_leave_room(self) -> None:
        [line] = re.findall("budgets: .*", self.start("--max-mapped", "1MiB").log())
        mapped, _, builds, each, _, in_flight = map(int, re.findall(r"\d+", line))
        self.assertAlmostEqual((mapped + builds * each + in_flight) / in_flight, 85 / 20, places=1)

    def test_metrics_count_and_name_no_binary(self) -> None:
        program, daemon = self.build("served/node"), self.start()
        daemon.resolve(program, program)
        with self.refused("INVALID_ARGUMENT"):
            daemon.delete(b"")
        self.assertEqual(daemon.metric('typesight_addresses_total{outcome="ok"}'), 2)
        self.assertEqual(
            daemon.metric('typesight_calls_total{code="INVALID_ARGUMENT",method="Delete"}'), 1)
        metrics = daemon.page("/metrics")[1]
        self.assertNotIn(program.id.hex(), metrics)
        self.assertEqual([daemon.page(path)[0] for path in ("/healthz", "/readyz?x", "/")],
                         [200, 200, 404])
        if not shutil.which("promtool"):
            self.skipTest("promtool is not installed")
        subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)

    def test_a_watch_of_the_health_hears_of_the_stop(self) -> None:
        daemon = self.start()
        check = daemon.channel.unary_unary("/grpc.health.v1.Health/Check")
        watch = daemon.channel.unary_stream("/grpc.health.v1.Health/Watch")
        self.assertEqual(check(b"\n\x19typesight.v1.QueryService"), b"\x08\x01")
        with self.refused("NOT_FOUND", "no service"):
            check(b"\n\x01x")
        kept, unknown, dropped = watch(b""), watch(b"\n\x01x"), watch(b"")
        self.assertEqual([next(each) for each in (kept, unknown, dropped)],
                         [b"\x08\x01", b"\x08\x03", b"\x08\x01"])
        dropped.cancel()
        daemon.process.terminate()
        self.assertEqual(list(kept), [b"\x08\x02"])
        self.assertEqual(daemon.process.wait(), 0)

    def test_health_and_reflection_are_on(self) -> None:
        channel = self.start().channel
        self.assertEqual(channel.unary_unary("/grpc.health.v1.Health/Check")(b""), b"\x08\x01")
        list_services = b"\x3a\x00"
        [reply] = channel.stream_stream(
            "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")(iter([list_services]))
        self.assertIn(b"typesight.v1.QueryService", reply)

    def test_a_log_entry_is_one_line_whatever_it_quotes(self) -> None:
        program = self.build("served/node")
        program.with_other_code(self.served / 'a"b\n\x1b[31m')
        for style in ("text", "json"):
            daemon = self.start("--log-format", style, name=style)
            self.assertEqual(state_of(daemon.status(program.id)), "malformed")
            daemon.stop()
            self.assertIn("conflict", daemon.log())
            for line in daemon.log().splitlines():
                self.assertRegex(line if style == "text" else json.loads(line)["time"],
                                 r"^\d{4}-\d\d-\d\dT[ -~]+$")


if __name__ == "__main__":
    unittest.main()
