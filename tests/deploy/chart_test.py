"""What the chart renders, and the mistakes in it that an API server would accept."""

import json
import tempfile
import tomllib
import unittest
from pathlib import Path

from chart import SCALED_OUT, Object, Release, output_of, require
from rig import ROOT

DAEMON, PROXY = ["StatefulSet"], ["Deployment"]


class ChartTest(unittest.TestCase):
    default: Release
    scaled: Release

    @classmethod
    def setUpClass(cls) -> None:
        cls.default, cls.scaled = Release({}), Release(SCALED_OUT)

    def test_each_selector_picks_the_pods_that_it_is_for(self) -> None:
        unproxied = Release(SCALED_OUT | {"proxy": {"enabled": False}})
        for release, front in (self.default, DAEMON), (self.scaled, PROXY), (unproxied, DAEMON):
            services = {"typesight": front, "typesight-replicas": DAEMON,
                        "typesight-proxies": PROXY}
            for service in release.all("Service"):
                self.assertEqual(release.selected_by(service["spec"]["selector"]),
                                 services[service["metadata"]["name"]])
            for found in release.all("PodDisruptionBudget", "NetworkPolicy"):
                selector = found["spec"].get("selector") or found["spec"]["podSelector"]
                self.assertEqual(release.selected_by(selector["matchLabels"]),
                                 PROXY if found["metadata"]["name"].endswith("proxy") else DAEMON)
            for workload in release.all(*DAEMON, *PROXY):
                for spread in workload["spec"]["template"]["spec"]["topologySpreadConstraints"]:
                    self.assertEqual(release.selected_by(spread["labelSelector"]["matchLabels"]),
                                     [workload["kind"]])

    def test_only_the_proxy_may_call_a_replica(self) -> None:
        daemon, proxy = (self.scaled.get("NetworkPolicy", f"typesight-{name}")["spec"]
                         for name in ("daemon", "proxy"))
        for rules, side, peer in [(daemon["ingress"], "from", PROXY),
                                  (proxy["egress"], "to", DAEMON)]:
            [[only]] = [rule[side] for rule in rules if {"port": 7461} in rule["ports"]]
            self.assertEqual(self.scaled.selected_by(only["podSelector"]["matchLabels"]), peer)

    def test_the_daemon_may_call_out_only_if_it_has_a_server_to_ask(self) -> None:
        secret = {"secretKeyRef": {"name": "debuginfod", "key": "url"}}
        for name, may_call in ("TYPESIGHTD_DEBUGINFOD", True), ("OTHER", False):
            release = Release({"extraEnv": [{"name": name, "valueFrom": secret}]})
            policy = release.get("NetworkPolicy", "typesight-daemon")["spec"]
            self.assertEqual({} in policy.get("egress", []), may_call)

    def test_the_autoscaler_scales_the_daemons_and_the_proxy_knows_them_all(self) -> None:
        scaler = self.scaled.get("HorizontalPodAutoscaler")["spec"]
        target = self.scaled.get(scaler["scaleTargetRef"]["kind"], scaler["scaleTargetRef"]["name"])
        self.assertEqual([target["kind"]], DAEMON)
        self.assertEqual(target["apiVersion"], scaler["scaleTargetRef"]["apiVersion"])
        self.assertNotIn("replicas", target["spec"])
        config = self.scaled.get("ConfigMap", "typesight-proxy")["data"]["haproxy.cfg"]
        self.assertEqual(config.count(f".{target['spec']['serviceName']}."), scaler["maxReplicas"])

    def test_prometheus_finds_the_job_that_the_queries_name(self) -> None:
        monitor = self.scaled.get("ServiceMonitor")["spec"]
        labels, [endpoint] = monitor["selector"]["matchLabels"], monitor["endpoints"]
        jobs = [service["metadata"]["name"] for service in self.scaled.all("Service")
                if labels.items() <= service["metadata"]["labels"].items()
                and endpoint["port"] in [port["name"] for port in service["spec"]["ports"]]]
        self.assertCountEqual(jobs, ["typesight-replicas", "typesight-proxies"])
        for query in self.scaled.queries():
            self.assertIn('job="typesight-replicas"', query)

    def test_queries_parse_and_alerts_are_explained(self) -> None:
        rules = self.scaled.get("PrometheusRule")["spec"]["groups"][0]["rules"]
        for rule in rules:
            self.assertIn(f"`{rule['alert']}`", (ROOT / "docs/operations.md").read_text())
        records = [{"record": f"query{n}", "expr": query}
                   for n, query in enumerate(self.scaled.queries())]
        file = Path(self.enterContext(tempfile.TemporaryDirectory())) / "rules.yaml"
        file.write_text(json.dumps({"groups": [{"name": "all", "rules": rules + records}]}))
        self.assertIn("SUCCESS", output_of("promtool", "check", "rules", file))

    def test_the_cache_follows_the_volume_and_options_come_first(self) -> None:
        release = Release({"persistence": {"size": "10Gi"},
                           "config": {"drain-delay": 0, "max-queue": 1_000_000}})
        [config] = map(tomllib.loads, release.get("ConfigMap", "typesight-daemon")["data"].values())
        self.assertEqual([repr(config[key]) for key in ("max-cache", "drain-delay", "max-queue")],
                         ["'4096MiB'", "0", "1000000"])

    def test_with_existing_secrets_it_always_renders_the_same(self) -> None:
        values = SCALED_OUT | {"tls": {"existingSecret": "a"}, "tokens": {"existingSecret": "b"}}
        self.assertEqual(Release(values).text, Release(values).text)

    def test_a_service_account_can_stand_in_for_the_keys_of_the_bucket(self) -> None:
        s3 = SCALED_OUT["s3"] | {"existingSecret": "", "serviceAccount": "reader"}
        pod = Release({"s3": s3}).get("StatefulSet", "typesight")["spec"]["template"]["spec"]
        self.assertEqual(pod["serviceAccountName"], "reader")
        self.assertNotIn("envFrom", pod["containers"][0])

    def test_bad_values_are_refused_by_name(self) -> None:
        cases: list[tuple[Object, str]] = [
            ({"replicas": 2}, "shared storage"),
            ({"replicas": 2, "proxy": {"enabled": False}}, "shared storage"),
            ({"autoscaling": {"enabled": True}}, "shared storage"),
            ({"s3": {"bucket": "b"}}, "s3.endpoint"),
            ({"s3": SCALED_OUT["s3"] | {"existingSecret": ""}}, "s3.existingSecret"),
            ({"replicaCount": 2}, "replicaCount"),
            ({"networkPolicy": {"clients": []}}, "clients"),  # Kubernetes would admit everyone.
            ({"persistence": {"size": "10 GB"}}, "size")]
        for values, message in cases:
            with self.assertRaisesRegex(ChildProcessError, message):
                Release(values)


if __name__ == "__main__":
    require("helm")
    unittest.main()
