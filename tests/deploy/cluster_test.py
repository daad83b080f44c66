"""Installs and upgrades the chart on a real API server, which has no nodes to run pods on."""

import base64
import json
import os
import subprocess
import unittest
from typing import Any

from chart import NAMESPACE, SCALED_OUT, Object, Release, helm, output_of, require
from rig import DaemonTest, eventually, isolate


def kubectl(*arguments: str, text: str = "") -> str:
    return output_of("kubectl", "-n", NAMESPACE, "--warnings-as-errors", *arguments, text=text)


def live(kind: str, name: str) -> Any:
    return json.loads(kubectl("get", kind, name, "-o", "json"))


def stand_in_definition(kind: str) -> Object:
    """For a kind of the Prometheus operator. It accepts any fields."""
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{kind.lower()}s.monitoring.coreos.com"},
            "spec": {"group": "monitoring.coreos.com", "scope": "Namespaced",
                     "names": {"kind": kind, "plural": f"{kind.lower()}s"},
                     "versions": [{"name": "v1", "served": True, "storage": True,
                                   "schema": {"openAPIV3Schema": schema}}]}}


class ClusterTest(DaemonTest):
    def setUp(self) -> None:
        super().setUp()
        certificate, key = self.certificate("api")
        (self.folder / "users").write_text("t0ken,admin,admin,system:masters\n")
        self.serve(2379, require("etcd"), "--unsafe-no-fsync")
        self.serve(6443, require("kube-apiserver"), "--etcd-servers=http://127.0.0.1:2379",
                   "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
                   "--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.99.0.0/24",
                   f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}",
                   f"--service-account-key-file={certificate}",
                   f"--service-account-signing-key-file={key}",
                   "--service-account-issuer=test", "--token-auth-file=users")
        os.environ.update(HOME=str(self.folder), KUBECONFIG=str(self.folder / "kubeconfig"))
        (self.folder / "kubeconfig").write_text(json.dumps({
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "users": [{"name": "test", "user": {"token": "t0ken"}}],
            "clusters": [{"name": "test", "cluster": {
                "server": "https://127.0.0.1:6443", "certificate-authority": str(certificate)}}]}))
        eventually(lambda: subprocess.run(["kubectl", "get", "--raw", "/readyz"],
                                          capture_output=True).returncode == 0)
        labels = {f"pod-security.kubernetes.io/{how}": "restricted" for how in ("enforce", "warn")}
        kubectl("create", "-f", "-", text="".join(map(json.dumps, [
            stand_in_definition("ServiceMonitor"), stand_in_definition("PrometheusRule"),
            {"apiVersion": "v1", "kind": "Namespace",
             "metadata": {"name": NAMESPACE, "labels": labels}}])))
        kubectl("wait", "--for=condition=Established", "crd", "--all")

    def check_dry_runs(self) -> None:
        extras = {"tls": {"clientCASecret": "clients"}, "podLabels": {"team": "perf"},
                  "nodeSelector": {"pool": "large"}, "tolerations": [{"operator": "Exists"}],
                  "extraEnv": [{"name": "A", "value": "b"}],
                  "extraVolumes": [{"name": "more", "emptyDir": {}}],
                  "extraVolumeMounts": [{"name": "more", "mountPath": "/more"}]}
        dry_run = "apply", "--dry-run=server", "-f", "-"
        for values in {}, SCALED_OUT, SCALED_OUT | extras:
            text = Release(values).text
            kubectl(*dry_run, text=text)
        # The dry run can fail.
        for right, wrong, message in [("NonRoot: true", "NonRoot: false", "PodSecurity"),
                                      ("readOnlyRoot", "readonlyRoot", "unknown field")]:
            with self.assertRaisesRegex(ChildProcessError, message):
                kubectl(*dry_run, text=text.replace(right, wrong))

    def test_it_installs_scales_out_and_keeps_its_secrets(self) -> None:
        self.check_dry_runs()

        def secrets() -> list[Object]:
            return [live("secret", f"typesight-{name}")["data"] for name in ("tls", "tokens")]

        def front() -> str:
            selector = live("service", "typesight")["spec"]["selector"]
            return str(selector["app.kubernetes.io/component"])

        helm("install", values={})
        tls, tokens = secrets()
        helm("upgrade", values={"image": {"tag": "next"}})
        self.assertEqual(front(), "daemon")
        helm("upgrade", values=SCALED_OUT)
        self.assertEqual(front(), "proxy")
        self.assertEqual(secrets(), [tls, tokens])

        helm("upgrade", values=SCALED_OUT | {"tls": {"extraNames": ["types.example"]}})
        renamed = secrets()[0]
        self.assertEqual(renamed["ca.crt"], tls["ca.crt"])
        (self.folder / "ca.crt").write_bytes(base64.b64decode(tls["ca.crt"]))
        output_of("openssl", "verify", "-CAfile", self.folder / "ca.crt", "-verify_hostname",
                  "types.example", text=base64.b64decode(renamed["tls.crt"]).decode())

        output_of("helm", "uninstall", "typesight", "-n", NAMESPACE)
        helm("install", values=SCALED_OUT)
        helm("upgrade", values=SCALED_OUT | {"image": {"tag": "next"}})
        self.assertNotEqual(secrets()[1], tokens)


if __name__ == "__main__":
    require("helm")
    isolate()
    unittest.main()
