# mypy: disable-error-code=import
"""Renders the Helm chart."""

import base64
import json
import shutil
import subprocess
import sys
from typing import Any

import yaml
from rig import ROOT

CHART = ROOT / "deploy/helm/typesight"
SCALED_OUT = yaml.safe_load((ROOT / "deploy/helm/scaled-out.yaml").read_text())
NAMESPACE = "profiling"
Object = dict[str, Any]


def require(program: str) -> str:
    """Its path. Without it, all the tests are skipped."""
    if not (path := shutil.which(program)):
        print(f"skipped: {program} is not installed")
        sys.exit(77)
    return path


def output_of(*command: Any, text: str = "") -> str:
    result = subprocess.run(command, input=text, capture_output=True, text=True)
    if result.returncode != 0:
        raise ChildProcessError(result.stdout + result.stderr)
    return result.stdout


def helm(*arguments: str, values: Object) -> str:
    return output_of("helm", *arguments, "typesight", CHART, "-n", NAMESPACE, "-f", "-",
                     text=json.dumps(values))


class Release:
    """The objects that the chart makes from some values."""

    def __init__(self, values: Object) -> None:
        self.text = helm("template", values=values)
        self.objects: list[Object] = list(filter(None, yaml.safe_load_all(self.text)))

    def all(self, *kinds: str) -> list[Object]:
        return [found for found in self.objects if found["kind"] in kinds]

    def get(self, kind: str, name: str = "typesight") -> Object:
        [found] = [found for found in self.all(kind) if found["metadata"]["name"] == name]
        return found

    def secret(self, name: str) -> dict[str, str]:
        return {key: base64.b64decode(text).decode()
                for key, text in self.get("Secret", name)["data"].items()}

    def add_secret(self, name: str, data: dict[str, str]) -> None:
        """In place of any other of that name."""
        self.objects = [other for other in self.objects if other["metadata"]["name"] != name]
        self.objects.append({"kind": "Secret", "metadata": {"name": name}, "data": {
            key: base64.b64encode(text.encode()) for key, text in data.items()}})

    def selected_by(self, labels: Object) -> list[str]:
        """The kinds of the workloads whose pods have these labels."""
        return [workload["kind"] for workload in self.all("StatefulSet", "Deployment")
                if labels.items() <= workload["spec"]["template"]["metadata"]["labels"].items()]

    def queries(self) -> list[str]:
        """Those of the alerts and of the dashboard."""
        [dashboard] = self.get("ConfigMap", "typesight-dashboard")["data"].values()
        return [rule["expr"] for rule in self.get("PrometheusRule")["spec"]["groups"][0]["rules"]
                ] + [panel["targets"][0]["expr"] for panel in json.loads(dashboard)["panels"]]
