"""Runs the real daemon, and talks to it through a Python client generated from proto/."""

import fcntl
import hashlib
import importlib
import json
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import grpc

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("TYPESIGHT_BIN", ROOT / "build/release/bin"))
# A build that only tests the daemon borrows the command line.
CLI = (BIN if (BIN / "typesight").exists() else ROOT / "build/release/bin") / "typesight"
IS_SANITIZED = os.environ.get("TYPESIGHT_SANITIZED") == "1"
PATIENCE = 60  # Seconds. Only a test that fails waits this long.
Value = TypeVar("Value")
CHANNEL_OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0),
                   ("grpc.use_local_subchannel_pool", 1)]


def generate_client() -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["protoc", f"-I{ROOT}/proto", f"--python_out={folder}", f"--grpc_out={folder}",
             "--plugin=protoc-gen-grpc=/usr/bin/grpc_python_plugin",
             *ROOT.glob("proto/typesight/v1/*.proto")], check=True)
        sys.path.insert(0, folder)
        return [importlib.import_module(f"typesight.v1.{name}") for name in (
            "answer_pb2", "binary_service_pb2", "profile_service_pb2", "query_service_pb2",
            "binary_service_pb2_grpc", "profile_service_pb2_grpc", "query_service_pb2_grpc")]


answer_pb, binary_pb, profile_pb, query_pb, binary_rpc, profile_rpc, query_rpc = generate_client()


def run(*command: str | Path, cwd: Path | None = None, **variables: Path) -> str:
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(command, cwd=cwd, env=environment, check=True, stdout=subprocess.PIPE,
                          text=True, timeout=3600).stdout


def eventually(attempt: Callable[[], Value | None], patience: float = PATIENCE,
               pause: float = 0.01) -> Value:
    """The first result that is true."""
    end = time.monotonic() + patience
    while not (result := attempt()):
        if time.monotonic() > end:
            raise AssertionError(f"it did not happen in {patience} s")
        time.sleep(pause)
    return result


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def isolate() -> None:
    """Starts this program again with only loopback, and with mounts of its own."""
    if "TYPESIGHT_ISOLATED" not in os.environ:
        if subprocess.run(["unshare", "-rnm", "true"], stderr=subprocess.DEVNULL).returncode != 0:
            print("skipped: this user cannot make a network namespace")
            sys.exit(77)
        os.environ["TYPESIGHT_ISOLATED"] = "1"
        os.execvp("unshare", ["unshare", "-rnm", sys.executable, *sys.argv])
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_interface_flags, struct.pack("16sH22x", b"lo", up))


def build_id_of(path: Path) -> bytes:
    return bytes.fromhex(re.findall(r"Build ID: (\w+)", run("readelf", "-n", path))[0])


@dataclass
class Program:
    """A build of fixtures/node.c."""

    path: Path
    id: bytes
    get_key: int

    @staticmethod
    def build(path: Path, *flags: str, compiler: str = "gcc") -> "Program":
        path.parent.mkdir(parents=True, exist_ok=True)
        build_id = hashlib.sha1(path.name.encode()).digest()[:19] + b"\x01"
        run(compiler, "-w", "-O2", "-g", "-fcf-protection=none", "-DSCALE=3", "-o", path.name,
            f"-Wl,--build-id=0x{build_id.hex()}", *flags, Path(__file__).parent / "fixtures/node.c",
            cwd=path.parent)
        address = re.findall(r"(\w+) [Tt] get_key", run("nm", path))[0]
        return Program(path, build_id, int(address, 16))

    def clone(self, path: Path, number: int) -> "Program":
        """The same program under another build-id."""
        build_id = hashlib.sha1(self.id + str(number).encode()).digest()[:19] + b"\x01"
        path.write_bytes(self.path.read_bytes().replace(self.id, build_id))
        return Program(path, build_id, self.get_key)

    def with_other_code(self, folder: Path) -> Path:
        return Program.build(folder / self.path.name, "-O0").path

    def split(self) -> tuple[Path, Path]:
        """A stripped executable and a debug-only file."""
        stripped, debug = self.path.with_suffix(".stripped"), self.path.with_suffix(".dbg")
        run("objcopy", "--strip-all", self.path, stripped)
        run("objcopy", "--only-keep-debug", self.path, debug)
        return stripped, debug

    def share_with_dwz(self) -> Path:
        """Moves the types to an alt file, which it names by its absolute path."""
        twin, alt = self.clone(self.path.with_suffix(".twin"), 0), self.path.with_suffix(".alt")
        run("dwz", "-m", alt, "-M", alt, self.path, twin.path)
        twin.path.unlink()
        return alt


def upload_parts(build_id: bytes, data: bytes, **header: Any) -> list[Any]:
    fields = {"build_id": build_id, "size": len(data), "sha256": hashlib.sha256(data).digest()}
    step = max(4096, len(data) // 8)
    return [binary_pb.UploadRequest(header=fields | header)] + [
        binary_pb.UploadRequest(chunk=data[at:at + step]) for at in range(0, len(data), step)]


def bearer(token: str) -> dict[str, Any]:
    """The arguments of a call that has this token."""
    return {"metadata": [("authorization", f"Bearer {token}")]}


def describe_rows(reply: Any) -> list[list[str]]:
    """For each address of each group, "TYPE.MEMBER" or else its outcome."""
    table = reply.answers

    def describe(row: int) -> str:
        if table.type[row]:
            return f"{table.types[table.type[row]].name}.{table.strings[table.member[row]]}"
        return str(answer_pb.Outcome.Name(table.outcome[row])).removeprefix("OUTCOME_").lower()

    return [[describe(row) for row in group.rows] for group in reply.groups]


def state_of(status: Any) -> str:
    return str(binary_pb.BinaryState.Name(status.state)).removeprefix("BINARY_STATE_").lower()


class Daemon:
    """A typesightd on loopback whose cache, store and log are under `home`."""

    def __init__(self, home: Path, *flags: str | Path, env: dict[str, str] | None = None,
                 launcher: Sequence[str] = ()) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.home, self.flags, self.log_path = home, flags, home / "log"
        settings = {"TYPESIGHTD_LISTEN": "127.0.0.1:0", "TYPESIGHTD_HTTP_LISTEN": "127.0.0.1:0",
                    "TYPESIGHTD_CACHE_DIR": str(home / "cache"),
                    "TYPESIGHTD_STORE": str(home / "store"), "TYPESIGHTD_DEBUG_DIR": str(home)}
        settings |= {name: value for name, value in os.environ.items() if "SAN_" in name}
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                ["/usr/bin/setpriv", "--pdeathsig=KILL", *launcher, BIN / "typesightd", *flags],
                stderr=log, env=settings | (env or {}))
        eventually(lambda: "listening on" in self.log() or self.process.poll() is not None,
                   pause=0.001)
        if self.process.poll() is not None:
            raise ChildProcessError(self.log())
        self.address, self.http_address = (
            re.findall(rf"{before} ([\d.]+:\d+)", self.log())[0]
            for before in ("listening on", "/readyz on"))
        self.channel: Any = None
        self.connect()

    def connect(self, credentials: Any = None) -> None:
        if self.channel:
            self.channel.close()
        self.channel = (grpc.secure_channel(self.address, credentials, CHANNEL_OPTIONS)
                        if credentials else grpc.insecure_channel(self.address, CHANNEL_OPTIONS))
        self.queries = query_rpc.QueryServiceStub(self.channel)
        self.profiles = profile_rpc.ProfileServiceStub(self.channel)
        self.binaries = binary_rpc.BinaryServiceStub(self.channel)

    def log(self) -> str:
        return self.log_path.read_text()

    def stop(self) -> None:
        """Fails unless it stops cleanly, which it does not if a sanitizer found something."""
        self.channel.close()
        if self.process.returncode is None:
            self.process.terminate()
            if self.process.wait(PATIENCE) != 0:
                raise AssertionError(f"exit status {self.process.returncode}\n{self.log()}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    @staticmethod
    def request_for(*programs: Program, wait: float = PATIENCE) -> Any:
        groups = [{"build_id": program.id, "addresses": [program.get_key]} for program in programs]
        return query_pb.ResolveRequest(groups=groups, wait_ms=int(wait * 1000))

    def resolve(self, *programs: Program, wait: float = PATIENCE, **call: Any) -> Any:
        return self.queries.Resolve(self.request_for(*programs, wait=wait), **call)

    def answer(self, program: Program, **call: Any) -> str:
        return describe_rows(self.resolve(program, **call))[0][0]

    def status(self, build_id: bytes, wait: float = PATIENCE) -> Any:
        request = binary_pb.PrefetchRequest(build_id=build_id, wait_ms=int(wait * 1000))
        return self.binaries.Prefetch(request).status

    def upload(self, build_id: bytes, path: Path, **call: Any) -> Any:
        return self.binaries.Upload(iter(upload_parts(build_id, path.read_bytes())), **call)

    def delete(self, build_id: bytes, **call: Any) -> bool:
        return bool(self.binaries.Delete(binary_pb.DeleteRequest(build_id=build_id), **call).found)

    def missing(self, build_id: bytes) -> list[str]:
        reply = self.binaries.FindMissing(binary_pb.FindMissingRequest(build_ids=[build_id]))
        return [binary_pb.Piece.Name(piece)[6:].lower() for piece in reply.binaries[0].pieces]

    def page(self, path: str) -> tuple[int, str]:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://{self.http_address}{path}") as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, ""

    def metric(self, name: str) -> float:
        return float(re.findall(rf"(?m)^{re.escape(name)} (\S+)$", self.page("/metrics")[1])[0])

    def peak_memory(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) << 10

    def builds(self) -> float:
        return self.metric("typesight_build_duration_seconds_count")


class DaemonTest(unittest.TestCase):
    KEY = "struct node.key"  # What get_key touches.

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.served = self.folder / "served"
        self.served.mkdir()

    def start(self, *flags: str | Path, name: str = "daemon", **options: Any) -> Daemon:
        daemon = Daemon(self.folder / name, "--binary-dir", self.served, *flags, **options)
        self.addCleanup(daemon.stop)
        return daemon

    def build(self, name: str, *flags: str) -> Program:
        return Program.build(self.folder / name, *flags)

    def serve(self, port: int, *command: str | Path) -> "subprocess.Popen[bytes]":
        peer = subprocess.Popen(["/usr/bin/setpriv", "--pdeathsig=KILL", *command], cwd=self.folder,
                                env={"HOME": str(self.folder)},
                                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(peer.wait)
        self.addCleanup(peer.kill)
        eventually(lambda: is_listening(port))
        return peer

    def start_bucket(self) -> "subprocess.Popen[bytes]":
        if not (weed := shutil.which("weed")):
            self.skipTest("SeaweedFS is not installed")
        (self.folder / "s3.json").write_text(json.dumps({"identities": [{
            "name": "tester", "actions": ["Admin", "Read", "Write", "List"],
            "credentials": [{"accessKey": "tester", "secretKey": "s3cret"}]}]}))
        peer = self.serve(8333, weed, "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=.",
                          "-master.telemetry=false", "-master.peers=none", "-filer", "-s3",
                          "-master.volumeSizeLimitMB=64", "-s3.config=s3.json")
        eventually(lambda: run(
            "curl", "-s", "--noproxy", "*", "-o", os.devnull, "-w", "%{http_code}", "-X", "PUT",
            "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", "tester:s3cret",
            "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "http://127.0.0.1:8333/fleet") == "200")
        return peer

    def certificate(self, name: str) -> tuple[Path, Path]:
        certificate, key = self.folder / f"{name}.crt", self.folder / f"{name}.key"
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1",
             "-out", certificate, "-keyout", key], check=True, capture_output=True)
        return certificate, key

    def typesight(self, daemon: Daemon, *arguments: str | Path, status: int = 0) -> str:
        """What the command line prints on both of its outputs."""
        result = subprocess.run(
            [CLI, *arguments, "--server", daemon.address], text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            env=os.environ | {"HOME": str(self.folder), "no_grpc_proxy": "127.0.0.1"})
        self.assertEqual(result.returncode, status, result.stdout)
        return result.stdout

    @contextmanager
    def refused(self, code: str, message: str = "") -> Iterator[None]:
        with self.assertRaises(grpc.RpcError) as caught:
            yield
        self.assertEqual(caught.exception.code().name, code, caught.exception.details())
        self.assertIn(message, caught.exception.details())
