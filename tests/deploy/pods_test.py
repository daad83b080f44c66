"""Runs what the chart renders: one daemon, and three behind HAProxy with a bucket."""

import os
import re
import signal
import subprocess
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from chart import SCALED_OUT, Object, Release, output_of, require
from pods import Dns, Pod
from rig import BIN, ROOT, DaemonTest, Program, eventually, isolate, is_listening, run

SERVICE = "localhost:7461"
QUICK_DRAIN = {"drain": {"delaySeconds": 1}}
SHARDED = QUICK_DRAIN | {
    "replicas": 3,
    "s3": {"bucket": "fleet/a", "endpoint": "http://127.0.0.1:8333", "existingSecret": "s3"}}


class PodsTest(DaemonTest):
    def install(self, values: Object) -> None:
        self.release = Release(values)
        self.release.add_secret(
            "s3", {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "s3cret"})
        self.authority = self.folder / "ca.crt"
        self.authority.write_text(self.release.secret("typesight-tls")["ca.crt"])
        self.use_token("upload")
        self.identity: list[str | Path] = []

    def use_token(self, role: str) -> None:
        os.environ["TYPESIGHT_TOKEN"] = self.release.secret("typesight-tokens")[role]

    def add_client_certificate(self) -> None:
        certificate, key = self.certificate("client")
        self.release.add_secret("clients", {"ca.crt": certificate.read_text()})
        self.identity = ["--tls-cert", certificate, "--tls-key", key]

    def start_pod(self, kind: str, home: str, address: str = "") -> Pod:
        pod = Pod(self.release, self.release.all(kind)[0], self.folder / home, address)
        self.addCleanup(pod.kill)
        return pod

    def call(self, *arguments: str | Path) -> str:
        return output_of(BIN / "typesight", *arguments, "--server", SERVICE,
                         "--tls-ca", self.authority, *self.identity)

    def assert_resolves(self, program: Program) -> None:
        self.assertIn('"member":"key"', self.call(
            "resolve", program.id.hex(), hex(program.get_key), "--format", "jsonl"))

    def admits(self, *identity: str | Path) -> bool:
        """Whether a TLS client that trusts our authority gets any reply."""
        return subprocess.run(
            ["curl", "-s", "--noproxy", "*", "--http2", "--cacert", self.authority, *identity,
             f"https://{SERVICE}/"], capture_output=True).returncode == 0

    def assert_needs_certificate(self) -> None:
        self.assertTrue(self.admits("--cert", self.identity[1], "--key", self.identity[3]))
        self.assertFalse(self.admits())


class OneReplicaTest(PodsTest):
    def test_it_serves_with_tls_and_tokens_and_keeps_uploads(self) -> None:
        self.install({})
        pod = self.start_pod("StatefulSet", "pod")
        self.assertTrue(pod.passes("startupProbe") and pod.passes("livenessProbe"))
        program = self.build("node")
        self.call("upload", program.path)
        with self.assertRaisesRegex(ChildProcessError, "right to delete"):
            self.call("delete", program.path)
        pod.kill()
        pod = self.start_pod("StatefulSet", "pod")
        self.use_token("query")
        self.assert_resolves(program)

        for name in set(re.findall(r"typesight_\w+", " ".join(Release(SCALED_OUT).queries()))):
            self.assertRegex(pod.page("/metrics"), rf"(?m)^{name}[ {{]")

        pod.signal(signal.SIGTERM)
        eventually(lambda: not pod.passes("readinessProbe"))
        self.assert_resolves(program)

    def test_it_can_ask_for_client_certificates(self) -> None:
        self.install({"tls": {"clientCASecret": "clients"}})
        self.add_client_certificate()
        self.start_pod("StatefulSet", "pod")
        self.call("binaries")
        self.assert_needs_certificate()

    def test_the_examples_sum_weights_by_member(self) -> None:
        self.install({})
        self.start_pod("StatefulSet", "pod")
        one = self.build("node")
        two = one.clone(self.folder / "two", 2)
        self.call("upload", one.path, two.path)
        samples = "".join(f"{build_id.hex()} {one.get_key:x} {weight}\n" for build_id, weight in [
            (one.id, 1), (two.id, 20), (b"unknown", 7), (one.id, 300)])
        run("protoc", f"-I{ROOT}/proto", "--python_out=.", "--grpc_out=.",
            "--plugin=protoc-gen-grpc=/usr/bin/grpc_python_plugin",
            *ROOT.glob("proto/typesight/v1/*.proto"), cwd=self.folder)
        python = ["env", f"PYTHONPATH={self.folder}", sys.executable]
        for example in [f"{BIN}/../tests/pipeline"], [*python, f"{ROOT}/docs/examples/pipeline.py"]:
            self.assertEqual(output_of(*example, SERVICE, self.authority, text=samples),
                             "7\tother\n321\tstruct node\tkey\n")


class ThreeReplicasTest(PodsTest):
    def start_replica(self, ordinal: int, address: str) -> Pod:
        self.dns.name_replica(ordinal, address)
        return self.start_pod("StatefulSet", address, address)

    def await_replicas(self, count: int) -> None:
        eventually(lambda: self.proxy.total("haproxy_backend_active_servers") == count)

    def test_it_loses_no_call_and_builds_nothing_twice(self) -> None:
        self.start_bucket()
        self.dns = self.enterContext(Dns())
        self.install(SHARDED | {"tls": {"clientCASecret": "clients"}})
        self.add_client_certificate()
        replicas = [self.start_replica(n, f"127.0.1.{n + 1}") for n in range(3)]
        self.proxy = self.start_pod("Deployment", "proxy", "127.0.0.1")
        self.await_replicas(3)
        self.assert_needs_certificate()

        original = self.build("original")
        self.programs = [original.clone(self.folder / f"node{n}", n) for n in range(12)]
        with self.programs[0].path.open("ab") as large:
            large.write(bytes(20 << 20))
        for _ in range(2):  # The second time, a daemon replies before the file has been sent.
            self.call("upload", *[program.path for program in self.programs])
        on_first: list[Program] = []
        for program in self.programs:
            self.assert_resolves(program)
            if replicas[0].total("typesight_mapped_indexes") > len(on_first):
                on_first.append(program)
        warm = [replica.total("typesight_mapped_indexes") for replica in replicas]
        self.assertEqual(sum(warm), len(self.programs), "each binary is warm on one replica")
        self.assertNotIn(0, warm)
        eventually(lambda: not any(pod.total("typesight_pending_binaries") for pod in replicas))
        builds = replicas[0].total("typesight_builds_total")

        self.replace_under_load(replicas, on_first)
        builds += sum(replica.total("typesight_builds_total") for replica in replicas)
        self.assertEqual(builds, len(self.programs))
        self.check_that_any_replica_answers(replicas)
        self.check_renewal_and_drain()

    def replace_under_load(self, replicas: list[Pod], on_first: list[Program]) -> None:
        done = threading.Event()

        def load(programs: list[Program]) -> int:
            calls = 0
            while not done.is_set():
                self.assert_resolves(programs[calls % len(programs)])
                calls += 1
            return calls

        with ThreadPoolExecutor(4) as pool:
            clients = [pool.submit(load, programs) for programs in [self.programs, on_first] * 2]
            try:
                # Frozen first, so that it surely dies with calls in flight.
                replicas[0].signal(signal.SIGSTOP)
                eventually(lambda: self.proxy.total(
                    'haproxy_server_current_sessions{proxy="replicas",server="typesight-0"}'))
                replicas[0].kill()
                self.await_replicas(2)
                replicas[0] = self.start_replica(0, "127.0.1.9")  # With an empty volume.
                eventually(lambda: replicas[0].total("typesight_mapped_indexes") > 0)
            finally:
                done.set()
            print(sum(client.result() for client in clients), "commands, and none failed")

    def check_that_any_replica_answers(self, replicas: list[Pod]) -> None:
        """Leaves the proxy one replica at a time, by rewriting its configuration."""
        config = self.release.get("ConfigMap", "typesight-proxy")["data"]["haproxy.cfg"]
        for ordinal, replica in enumerate(replicas):
            (self.proxy.home / "config/haproxy.cfg").write_text(
                re.sub(rf"(?m)^  server typesight-[^{ordinal}] .*\n", "", config))
            eventually(lambda: {str(ordinal)} == set(
                re.findall(r'server="typesight-(\d)', self.proxy.page("/metrics"))))
            self.await_replicas(1)
            for program in self.programs:
                self.assert_resolves(program)
            self.assertEqual(replica.total("typesight_mapped_indexes"), len(self.programs))

    def check_renewal_and_drain(self) -> None:
        self.add_client_certificate()
        self.proxy.write_volumes()
        eventually(lambda: self.admits("--cert", self.identity[1], "--key", self.identity[3]))
        self.proxy.signal(signal.SIGUSR1)
        self.assertEqual(self.proxy.process.wait(), 0, self.proxy.log())
        self.assertFalse(is_listening(7461))


if __name__ == "__main__":
    require("helm")
    isolate()
    unittest.main()
