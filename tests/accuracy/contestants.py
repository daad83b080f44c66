"""Asks typesight, or the newest perf that Debian ships, about a list of addresses."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import debian
import perf_data
from corpus import Program
from debian import HOME, shell


class Answer(NamedTuple):
    kind: str = ""  # "data", another word for memory that has no source type, or "" for no answer.
    type: str = ""
    offset: int = 0
    member: str = ""
    others: tuple[str, ...] = ()  # The members that it also covers, or that fit as well.
    evidence: str = ""
    rule: str = ""  # Only if it was explained.
    has_owner: bool = False

    def __str__(self) -> str:
        return f"{self.kind} {self.type} +{self.offset} {self.member} {self.rule or self.evidence}"


@dataclass
class Run:
    output: str
    answers: dict[int, Answer]
    wall_s: float
    cpu_s: float
    peak_mib: float


def timed(command: list[str], stdin: Path | None = None,
          env: dict[str, str] | None = None) -> Run:
    """Runs a command; CPU time and peak memory include the children that it waited for."""
    debian.install("time")
    with tempfile.NamedTemporaryFile("r") as usage, open(stdin or os.devnull) as feed:
        started = time.monotonic()
        done = subprocess.run(["/usr/bin/time", "-o", usage.name, "-f", "%U %S %M", *command],
                              stdin=feed, text=True, errors="replace", capture_output=True,
                              env={**os.environ, "DEBUGINFOD_URLS": "", **(env or {})})
        wall = time.monotonic() - started
        if done.returncode:
            raise SystemExit(f"{command[0]} ended with status {done.returncode}: "
                             f"{done.stderr[-300:].strip()}")
        user, system, peak = map(float, usage.read().split())
    return Run(done.stdout, {}, wall, user + system, peak / 1024)


def perf_command(program: Program | None, arguments: list[str]) -> list[str]:
    """Runs perf in a Debian 13 tree that sees /tmp, the cache and the current folder."""
    if os.geteuid():
        raise SystemExit("perf runs in a Debian 13 tree of its own, and that needs root")
    tree = HOME / "perf-tree"
    if not (tree / "usr/bin/perf").exists():
        debian.install("debootstrap")
        mirror = debian.mirror("Debian")
        shell(f"""rm -rf {tree}; debootstrap --variant=minbase trixie {tree} {mirror}
              echo 'deb {mirror} trixie-backports main' >> {tree}/etc/apt/sources.list
              chroot {tree} apt-get -o Acquire::Check-Valid-Until=false update
              chroot {tree} apt-get install -y --no-install-recommends \
                binutils-multiarch linux-perf/trixie-backports""")
    shared = [*map(Path, ("/proc", "/sys", "/dev", "/tmp")), Path.cwd(), HOME]
    binds = {path: path for path in shared if path != Path("/")}
    if program:
        binds[Path("/usr/lib/debug")] = program.debug_dir
    places = [(shlex.quote(str(what)), shlex.quote(f"{tree}{at}")) for at, what in binds.items()]
    mounts = "".join(f"mkdir -p {at}; mount --rbind {what} {at}; " for what, at in places)
    script = f'{mounts}exec unshare -R {tree} -w "$PWD" perf "$@"'
    return ["unshare", "-m", "sh", "-ec", script, "perf", *arguments]


def ask_perf(program: Program, addresses: list[int]) -> Run:
    with tempfile.NamedTemporaryFile(dir=HOME) as profile:
        perf_data.write(program, addresses, Path(profile.name))
        kernel = ["-k", str(program.binary)] if perf_data.is_kernel(program) else []
        run = timed(perf_command(program, [
            "report", "-i", profile.name, *kernel, "--stdio", "--no-demangle", "-t", "\t",
            "-w", "20,20,20,9000",
            "-F", "period,symoff,type,typeoff", "-s", "symoff,type,typeoff"]))
    for line in run.output.splitlines():
        cells = [cell.strip() for cell in line.split("\t")]
        if len(cells) != 4 or not cells[0].isdigit() or int(cells[0]) > len(addresses):
            continue
        address = addresses[int(cells[0]) - 1]
        if found := re.fullmatch(r"(.*) \+(\w+) \((.*)\)", cells[3]):
            member = "" if found[3] == "no field" else found[3]
            run.answers[address] = Answer("data", found[1], int(found[2], 0), member)
        if cells[2].startswith("("):
            run.answers[address] = Answer("canary" if cells[2] == "(stack canary)" else "")
    return run


def ask_product(cli: str, program: Program, addresses: list[int], command: str = "resolve") -> Run:
    """Runs `typesight resolve` or `explain` on an empty cache."""
    with tempfile.TemporaryDirectory(dir=HOME) as scratch:
        feed = Path(scratch) / "addresses"
        feed.write_text("".join(f"{address:#x}\n" for address in addresses))
        run = timed([cli, command, str(program.binary), "--format", "jsonl",
                     "--debug-dir", str(program.debug_dir)],
                    feed, {"XDG_CACHE_HOME": scratch})
    for row in map(json.loads, run.output.splitlines()):
        if row["status"] == "ok":
            kind = row["kind"] if row["kind"] != "data" or row.get("type") else ""
            run.answers[int(row["address"], 16)] = Answer(
                kind, row.get("type", ""), int(row.get("offset", 0)), row.get("member", ""),
                (*row.get("members", ()), *row.get("alternatives", ())),
                row.get("evidence", ""), row.get("rule", ""), "owner_type" in row)
    return run


def ask(tool: str, program: Program, addresses: list[int]) -> Run:
    """`tool` is "perf", or the path of a typesight."""
    return ask_perf(program, addresses) if tool == "perf" else ask_product(tool, program, addresses)
