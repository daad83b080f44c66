"""Stands in for a kubelet and for cluster DNS, on loopback."""

import os
import re
import signal
import socket
import socketserver
import struct
import subprocess
import threading
import urllib.request
from pathlib import Path

from chart import NAMESPACE, Object, Release
from rig import BIN, ROOT, eventually


class Pod:
    """Runs a workload's container with its own command, volumes and user, on a read-only root."""

    def __init__(self, release: Release, workload: Object, home: Path, address: str = "") -> None:
        """With an `address` it listens only there, as pods share one network here."""
        self.release, self.home, self.address = release, home, address or "127.0.0.1"
        self.spec = workload["spec"]["template"]["spec"]
        [self.container] = self.spec["containers"]
        self.write_volumes()
        (home / "resolv.conf").write_text(f"nameserver {Dns.ADDRESS}\n")

        command: list[str | Path] = [
            "bwrap", "--die-with-parent", "--unshare-user", "--unshare-pid", "--as-pid-1",
            "--uid", str(self.spec["securityContext"]["runAsUser"]), "--dev", "/dev",
            "--proc", "/proc", "--ro-bind", home / "resolv.conf", "/etc/resolv.conf"]
        for mount in self.container["volumeMounts"]:
            (home / mount["name"]).mkdir(exist_ok=True)
            command += ["--ro-bind" if mount.get("readOnly") else "--bind", home / mount["name"],
                        mount["mountPath"]]
        for folder in "/usr", "/bin", "/lib", "/lib64", str(ROOT), str(BIN):
            command += ["--ro-bind-try", folder, folder]
        command += ["--remount-ro", "/", *self.container["command"]]
        if address and workload["kind"] == "StatefulSet":
            command += ["--listen", f"{address}:7461", "--http-listen", f"{address}:7462"]

        environment = {"PATH": f"{BIN}:{os.environ['PATH']}", "LISTEN_HOST": address}
        for source in self.container.get("envFrom", []):
            environment |= release.secret(source["secretRef"]["name"])
        with (home / "log").open("w") as log:
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        eventually(lambda: self.passes("readinessProbe") or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()

    def write_volumes(self) -> None:
        for volume in self.spec["volumes"]:
            files = {}
            if "configMap" in volume:
                files = self.release.get("ConfigMap", volume["configMap"]["name"])["data"]
            elif "secret" in volume:
                secret = self.release.secret(volume["secret"]["secretName"])
                files = {item["path"]: secret[item["key"]] for item in volume["secret"]["items"]}
            (self.home / volume["name"]).mkdir(parents=True, exist_ok=True)
            for name, text in files.items():
                (self.home / volume["name"] / name).write_text(text)

    def page(self, path: str, port: str = "http") -> str:
        """Empty if it cannot be had."""
        [number] = [p["containerPort"] for p in self.container["ports"] if p["name"] == port]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://{self.address}:{number}{path}") as reply:
                return str(reply.read().decode())
        except OSError:
            return ""

    def passes(self, probe: str) -> bool:
        return bool(self.page(**self.container[probe]["httpGet"]))

    def total(self, series: str) -> float:
        """The sum of the series that start like this."""
        pattern = rf"(?m)^{re.escape(series)}\S* (\S+)$"
        return sum(map(float, re.findall(pattern, self.page("/metrics"))))

    def log(self) -> str:
        return (self.home / "log").read_text()

    def signal(self, number: int) -> None:
        pid = self.process.pid
        os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), number)

    def kill(self) -> None:
        if self.process.poll() is None:
            self.signal(signal.SIGKILL)
            self.process.wait()


class Dns(socketserver.UDPServer):
    """Answers with the IPv4 addresses in `names`."""

    ADDRESS = "127.0.0.53"

    class Handler(socketserver.DatagramRequestHandler):
        server: "Dns"

        def handle(self) -> None:
            header, name = self.rfile.read(12), b""
            labels = []
            while length := self.rfile.read(1)[0]:
                labels.append(self.rfile.read(length))
                name += bytes([length]) + labels[-1]
            kind = self.rfile.read(4)
            address = self.server.names.get(b".".join(labels).decode(), "")
            found = bool(address) and kind == b"\0\1\0\1"  # A, IN.
            flags = 0x8180 if address else 0x8183  # NXDOMAIN.
            reply = header[:2] + struct.pack(">5H", flags, 1, found, 0, 0) + name + b"\0" + kind
            if found:
                reply += b"\xc0\x0c" + kind + struct.pack(">IH", 1, 4) + socket.inet_aton(address)
            self.wfile.write(reply)

    def __init__(self) -> None:
        super().__init__((self.ADDRESS, 53), self.Handler)
        self.names: dict[str, str] = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def name_replica(self, ordinal: int, address: str) -> None:
        name = f"typesight-{ordinal}.typesight-replicas.{NAMESPACE}.svc.cluster.local"
        self.names[name] = address
