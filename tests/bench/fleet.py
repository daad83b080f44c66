"""Runs the daemon's long trials. Each fails if a call or an answer is wrong."""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import crowd
import trials
from rig import Daemon, Program, state_of
from subjects import Subject, load_command, serve


def real_program() -> Program:
    lua = Subject.named("lua")
    return Program(lua.path, lua.id, 0)


def soak(folder: Path) -> str:
    calls, memory = trials.soak(folder, real_program(), ids=200, seconds=600)
    tenths = [max(memory[len(memory) * n // 10:len(memory) * (n + 1) // 10]) for n in range(10)]
    return (f"{calls} calls, none failed; most MiB in each minute: "
            + ", ".join(f"{each / 2**20:.0f}" for each in tenths))


def latency_during(daemon: Daemon, warm: Subject, work: Callable[[], object]) -> list[float]:
    """The number of calls, and their median and 99th percentile in milliseconds."""
    with subprocess.Popen(load_command("latency", daemon, warm), stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as load:
        assert load.stdout and load.stdout.readline() == "warm\n"
        work()
        return [float(word) for word in load.communicate()[0].split()]


def latency(folder: Path) -> str:
    warm, cold = Subject.named("vmlinux"), Subject.named("ceph-osd")
    daemon = serve(folder, warm, cold)
    idle = latency_during(daemon, warm, lambda: time.sleep(10))
    busy = latency_during(daemon, warm, lambda: daemon.status(cold.id, wait=3600))
    assert state_of(daemon.status(cold.id)) == "ready"
    daemon.stop()
    return "; ".join(f"{label}: {calls:.0f} calls, median {median} ms, p99 {p99} ms"
                     for label, (calls, median, p99) in [("idle", idle), ("indexing", busy)]
                     ) + f"; {busy[2] / idle[2]:.2f}x"


def kills(folder: Path) -> str:
    return str(dict(trials.kill_rounds(folder, real_program(), rounds=100)))


def mutations(folder: Path) -> str:
    flags = ["-O2", "-O0", "-gdwarf-4", "-gz", "-flto", "-fdebug-types-section"]
    programs = [Program.build(folder / f"node{flag}", flag) for flag in flags]
    return str(dict(trials.mutations(folder, programs, count=2000)))


def crowded(folder: Path) -> str:
    return crowd.run_trial(folder, real_program(), float(os.environ.get("CROWD_SECONDS", 600)))


def main() -> None:
    known = {trial.__name__: trial for trial in (crowded, latency, kills, mutations, soak)}
    parser = argparse.ArgumentParser(prog="./dev trials", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names or list(known)
    if unknown := set(names) - set(known):
        parser.error(f"no such trial: {', '.join(unknown)}")
    for name in names:
        load = os.getloadavg()[0]
        with tempfile.TemporaryDirectory() as folder:
            print(f"{name} (load {load:.1f} at the start): {known[name](Path(folder))}", flush=True)


if __name__ == "__main__":
    main()
