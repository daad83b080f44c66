"""Times indexing and look-ups beside their peers, and prints a Markdown table."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rig import BIN, Daemon, Program, run, state_of
from subjects import Subject, index_all, load_command, serve, small_programs
from sweep import sweep

RUNS = 3
CACHED_INDEXES = 1000
GSYMUTIL = "llvm-gsymutil-19"
Rows = Iterator[tuple[str, list[str]]]  # A label, and our figure, the peer's and their ratio.


def measure(*command: str | Path) -> tuple[float, float]:
    """Its wall time in seconds, and its peak resident memory in MiB."""
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"{command[0]} failed")
    return time.monotonic() - start, usage.ru_maxrss / 1024


def race(turns: int, *runners: Callable[[], tuple[float, ...]]) -> list[list[float]]:
    """The medians of each runner's figures. Taking turns lets other load fall on all alike."""
    rounds = [[runner() for runner in runners] for _ in range(turns)]
    return [[statistics.median(figure) for figure in zip(*runs)] for runs in zip(*rounds)]


def beside(ours: float, theirs: float, form: str, ratio: float | None = None) -> list[str]:
    ratio = ratio or ours / theirs
    return [form.format(ours), form.format(theirs), f"**{ratio:.{1 if ratio >= 3 else 2}f}×**"]


def indexing(subject: Subject) -> Rows:
    def index() -> tuple[float, float]:
        shutil.rmtree("cache", ignore_errors=True)
        return measure(BIN / "typesight", "prefetch", *subject.target)

    ours, theirs = race(RUNS, index, lambda: measure(
        GSYMUTIL, "--quiet", "--convert", subject.debug_file, "--out-file", "gsym"))
    yield "Cold index, to `gsymutil --convert`", beside(ours[0], theirs[0], "{:.2f} s")
    yield "Its peak memory, to gsymutil's", beside(ours[1], theirs[1], "{:,.0f} MiB")
    [size] = (file.stat().st_size / 2**20 for file in Path("cache").glob("**/*.index"))
    yield "Index size, to the DWARF", beside(size, subject.dwarf_bytes / 2**20, "{:.0f} MiB")


def resolving(subject: Subject, daemon: Daemon) -> Rows:
    *batches, single = ([float(seconds) for seconds in line.split()]
                        for line in run(*load_command("rates", daemon, subject)).splitlines())
    for drawn, (ours, theirs) in zip(("20,000", "100,000"), batches):
        yield (f"`Resolve` from {drawn}, to ready-made",
               beside(0.1 / ours, 0.1 / theirs, "{:.1f} M/s"))
    yield "One address, to an empty call", beside(single[0] * 1e6, single[1] * 1e6, "{:.0f} µs")


def symbolizing(subject: Subject, daemon: Daemon) -> Rows:
    demangled, mangled, *addresses = run(*load_command("frames", daemon, subject)).split()
    Path("ours").write_text("".join(f"{address}\n" for address in addresses))
    Path("theirs").write_text("".join(f"{address} gsym\n" for address in addresses))
    (command, _), (theirs, _) = race(
        2 * RUNS + 1,
        lambda: measure("sh", "-c", '"$@" <ours', "sh", BIN / "typesight", "symbolize",
                        *subject.target),
        lambda: measure("sh", "-c", f"{GSYMUTIL} --addresses-from-stdin <theirs"))
    for label, ours in [("`Symbolize`", float(demangled)),
                        ("The same with `skip_demangling`", float(mangled)),
                        ("`typesight symbolize`", command)]:
        yield (f"{label}, times as fast as gsymutil",
               beside(ours * 1e3, theirs * 1e3, "{:,.0f} ms", theirs / ours))


def one_process(subject: Subject, address: str) -> Rows:
    (ours, _), (theirs, _) = race(
        51, lambda: measure(BIN / "typesight", "resolve", *subject.target, address),
        lambda: measure(GSYMUTIL, "gsym", "--address", address))
    yield ("`typesight resolve` of one address, to `gsymutil --address`",
           beside(ours * 1e3, theirs * 1e3, "{:.1f} ms"))


def restart(stopped: Daemon, program: Program) -> tuple[float]:
    """Seconds from the start of the process to the reply of its first Resolve."""
    start = time.monotonic()
    daemon = Daemon(stopped.home, *stopped.flags)  # It connects only once the daemon listens.
    reply = daemon.resolve(program)
    seconds = time.monotonic() - start
    assert state_of(reply.groups[0].status) == "ready" and daemon.builds() == 0
    daemon.stop()
    return (seconds,)


def column(subject: Subject, stopped: Daemon) -> Rows:
    yield from indexing(subject)
    daemon = Daemon(stopped.home, *stopped.flags)
    index_all(daemon, [Program(subject.path, subject.id, 0)])
    yield from resolving(subject, daemon)
    yield from symbolizing(subject, daemon)
    daemon.stop()
    address = Path("ours").read_text().split()[0]
    yield from one_process(subject, address)
    [[seconds]] = race(11, lambda: restart(
        stopped, Program(subject.path, subject.id, int(address, 16))))
    yield (f"Restart to first answer, {CACHED_INDEXES:,} cached indexes",
           [f"**{seconds:.3f} s**", "", ""])


def compare(subjects: list[Subject]) -> list[dict[str, list[str]]]:
    others = small_programs(Path("served"), CACHED_INDEXES - len(subjects))
    daemon = serve(Path.cwd(), *subjects)
    index_all(daemon, others + [Program(subject.path, subject.id, 0) for subject in subjects])
    daemon.stop()
    return [dict(column(subject, daemon)) for subject in subjects]


def print_table(corner: str, names: list[str], columns: list[dict[str, str]]) -> None:
    print(f"| {corner} | {' | '.join(f'`{name}`' for name in names)} |")
    print("|---|" + "--:|" * len(names))
    for label in columns[0]:
        print(f"| {label} | {' | '.join(each[label] for each in columns)} |")


def print_comparison(names: list[str], columns: list[dict[str, list[str]]]) -> None:
    print("| Measure | Program | Ours | Peer | Ratio |\n|---|---|--:|--:|--:|")
    for label in columns[0]:
        for name, each in zip(names, columns):
            print(f"| {label if name == names[0] else ''} | `{name}` | {' | '.join(each[label])} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM",
                        help="an ELF file, or one that docs/accuracy.md names")
    parser.add_argument("--debug-dir", type=Path, default=Path("/usr/lib/debug"))
    parser.add_argument("--sweep", action="store_true",
                        help="time every command and call instead, on large and untuned input")
    options = parser.parse_args()
    programs = options.programs or (
        ["ceph-osd"] if options.sweep else ["vmlinux", "libjvm", "ceph-osd"])
    names = [Path(program).name for program in programs]
    subjects = [Subject.named(name, options.debug_dir.resolve()) for name in programs]
    print(f"On {len(os.sched_getaffinity(0))} cores, with a load of {os.getloadavg()[0]:.1f} "
          "at the start", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        if options.sweep:
            print_table("Milliseconds, locally; with `--server`", ["tiny", *names], sweep(subjects))
        else:
            print_comparison(names, compare(subjects))


if __name__ == "__main__":
    main()
