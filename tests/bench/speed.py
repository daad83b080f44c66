"""Times cold indexing beside llvm-gsymutil, and warm Resolve and Symbolize over loopback."""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from rig import BIN, Daemon, run
from subjects import Subject, load_command, serve

RUNS = 3


def measure(*command: str | Path, **variables: str) -> tuple[float, float]:
    """Its wall time in seconds, and its peak resident memory in MiB."""
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | variables) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"{command[0]} failed")
    return time.monotonic() - start, usage.ru_maxrss / 1024


def time_indexing(subject: Subject, folder: Path) -> None:
    cache = folder / "cache"
    ours, theirs = [], []
    for _ in range(RUNS):
        shutil.rmtree(cache, ignore_errors=True)
        ours.append(measure(BIN / "typesight", "prefetch", subject.path,
                            "--debug-dir", subject.debug_dir, XDG_CACHE_HOME=str(cache)))
        theirs.append(measure("llvm-gsymutil-19", "--quiet", "--convert", subject.debug_file,
                              "--out-file", folder / "gsym"))
    for column, label, unit in [(0, "wall time", "s"), (1, "peak memory", "MiB")]:
        mine, peer = (statistics.median(each[column] for each in runs) for runs in (ours, theirs))
        print(f"Cold index, {label}: {mine:.2f} {unit}; llvm-gsymutil-19 --convert {peer:.2f} "
              f"{unit}; {mine / peer:.2f}x", flush=True)
    [index] = cache.glob("**/*.index")
    print(f"Index size: {index.stat().st_size / 2**20:.1f} MiB", flush=True)


def time_symbolizing(subject: Subject, daemon: Daemon, folder: Path) -> None:
    call, *addresses = run(*load_command("frames", daemon, subject)).split()
    gsym = folder / "gsym"
    if not gsym.exists():
        run("llvm-gsymutil-19", "--quiet", "--convert", subject.debug_file, "--out-file", gsym)
    (folder / "ours").write_text("".join(f"{address}\n" for address in addresses))
    (folder / "theirs").write_text("".join(f"{address} {gsym}\n" for address in addresses))
    command = (f"{BIN}/typesight symbolize {subject.path} --debug-dir {subject.debug_dir} "
               f"<{folder}/ours", f"llvm-gsymutil-19 --addresses-from-stdin <{folder}/theirs")
    runs = [[measure("sh", "-c", each, XDG_CACHE_HOME=str(folder / "cache"))[0] for each in command]
            for _ in range(2 * RUNS + 1)]
    ours, theirs = (statistics.median(times) for times in zip(*runs))
    print(f"Symbolize {len(addresses)} addresses: typesight symbolize {ours:.3f} s; over gRPC "
          f"{float(call):.3f} s; llvm-gsymutil-19 --addresses-from-stdin {theirs:.3f} s; "
          f"{theirs / ours:.1f}x and {theirs / float(call):.1f}x as fast")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("program", nargs="?", default="vmlinux",
                        help="an ELF file, or a program that docs/accuracy.md names")
    parser.add_argument("--debug-dir", type=Path, default=Path("/usr/lib/debug"))
    parser.add_argument("--warm-only", action="store_true", help="leave out the cold indexing")
    options = parser.parse_args()
    subject = Subject.named(options.program, options.debug_dir)
    print(f"{subject.path.name} on {len(os.sched_getaffinity(0))} cores, "
          f"with a load of {os.getloadavg()[0]:.1f} at the start", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        if not options.warm_only:
            time_indexing(subject, Path(folder))
        daemon = serve(Path(folder), subject)
        print(run(*load_command("rates", daemon, subject)), end="")
        time_symbolizing(subject, daemon, Path(folder))
        daemon.stop()


if __name__ == "__main__":
    main()
