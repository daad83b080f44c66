"""Measures what docs/operations.md sizes a service from. Times are CPU time."""

import os
import random
import re
import sys
import tempfile
from pathlib import Path

import grpc
from chart import SCALED_OUT, Release
from pods import Dns, Pod
from rig import BIN, eventually, isolate, query_pb, run
from subjects import Subject


def index(subject: Subject, cache: Path) -> None:
    command = ["typesight", "prefetch", str(subject.path), "--debug-dir", str(subject.debug_dir)]
    pid = os.posix_spawn(BIN / "typesight", command, {"XDG_CACHE_HOME": str(cache)})
    _, status, usage = os.wait4(pid, 0)
    assert status == 0
    [made] = cache.glob("**/*.index")
    files = sum(path.stat().st_size for path in {subject.path, subject.debug_file})
    print(f"{subject.path.name}: files {files >> 20} MiB, index {made.stat().st_size >> 20} MiB, "
          f"{usage.ru_utime + usage.ru_stime:.1f} s, peak {usage.ru_maxrss >> 10} MiB", flush=True)


def cpu_seconds(pid: int) -> float:
    """Of a process and its live descendants."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK") + sum(
        cpu_seconds(int(child)) for child in children if Path(f"/proc/{child}").exists())


def query(subject: Subject, folder: Path) -> None:
    """Through the chart's proxy, with TLS on both sides."""
    alone = Release({})
    sharded = Release(SCALED_OUT)  # Only its proxy runs.
    sharded.get("Secret", "typesight-tls")["data"] = alone.get("Secret", "typesight-tls")["data"]
    Dns().name_replica(0, "127.0.1.1")
    pods = {"daemon": Pod(alone, alone.get("StatefulSet"), folder / "daemon", "127.0.1.1"),
            "proxy": Pod(sharded, sharded.all("Deployment")[0], folder / "proxy", "127.0.0.1")}
    eventually(lambda: pods["proxy"].total("haproxy_backend_active_servers") == 1)
    authority = folder / "proxy/tls/ca.crt"
    os.environ["TYPESIGHT_TOKEN"] = token = alone.secret("typesight-tokens")["upload"]
    for command in "upload", "prefetch":
        run(BIN / "typesight", command, subject.path, "--debug-dir", subject.debug_dir,
            "--server", "localhost:7461", "--tls-ca", authority)

    listing = run("objdump", "-d", "--no-show-raw-insn", subject.path)
    addresses = [int(text, 16) for text in re.findall(r"(?m)^ *(\w+):\t(?!lea|nop).*\(", listing)]
    credentials = grpc.ssl_channel_credentials(authority.read_bytes())
    channel = grpc.secure_channel("localhost:7461", credentials)
    call = channel.unary_unary("/typesight.v1.QueryService/Resolve")
    for size, calls in (100, 5000), (10_000, 500):
        requests = [query_pb.ResolveRequest(groups=[{
            "build_id": subject.id, "addresses": random.Random(seed).sample(addresses, size)
        }]).SerializeToString() for seed in range(20)]
        before = {name: cpu_seconds(pod.process.pid) for name, pod in pods.items()}
        replied = sum(len(call(requests[n % 20], metadata=[("authorization", f"Bearer {token}")]))
                      for n in range(calls))
        millions = size * calls / 1e6
        costs = [f"{name} {(cpu_seconds(pod.process.pid) - before[name]) / millions:.2f} s"
                 for name, pod in pods.items()]
        print(f"A million addresses in batches of {size}: {', '.join(costs)}, "
              f"{replied / size / calls:.0f} MB of replies", flush=True)
    assert pods["daemon"].total('typesight_addresses_total{outcome="ok"}') > 0


if __name__ == "__main__":
    subjects = [Subject.named(name, Path("/usr/lib/debug")) for name in sys.argv[1:]]
    isolate()
    print(f"Load at the start: {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as scratch:
        for number, each in enumerate(subjects):
            index(each, Path(scratch) / str(number))
        query(subjects[0], Path(scratch))
