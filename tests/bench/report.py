"""Times `typesight report` beside the newest perf, and the walk-through's program."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from rig import BIN, ROOT, run
from subjects import Subject

YARDSTICK = ROOT / "tests/accuracy/yardstick"
WORKLOAD = """
create table t(a integer primary key, b text, c real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 500000)
  insert into t select i, hex(randomblob(12)), abs(random() % 100000) from n;
create index by_b on t(b);
create index by_c on t(c, b);
select count(*), avg(x.c) from t x join t y on x.b = y.b where y.c > 10;
update t set c = c + 1 where a % 3 = 0;
"""


def seconds(*command: str | Path) -> tuple[float, float]:
    """Its wall time, and the CPU time of it and its children."""
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"{command[0]} failed")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime


def median(runs: list[tuple[float, float]]) -> tuple[float, float]:
    return statistics.median(each[0] for each in runs), statistics.median(each[1] for each in runs)


def compare(label: str, profile: str) -> None:
    report: list[str | Path] = [BIN / "typesight", "report", profile, "--sort", "type,typeoff"]
    cold = []
    for _ in range(5):
        shutil.rmtree("cache", ignore_errors=True)
        cold.append(seconds(*report))
    warm = median([seconds(*report) for _ in range(5)])
    samples = json.loads(run(*report, "--format", "json"))["samples"]
    perf = seconds(YARDSTICK, "perf", "report", "-s", "type,typeoff", "-i", profile, "--stdio")
    print(f"{label}, {samples:,} samples, at a load of {os.getloadavg()[0]:.1f}")
    for clock, theirs, ours, again in zip(("wall", "CPU"), perf, median(cold), warm):
        print(f"  {clock}: perf {theirs:.2f} s; cold {ours:.3f} s ({theirs / ours:.0f}x); "
              f"warm {again:.3f} s ({samples / again / 1e6:.1f} M samples/s)", flush=True)


def time_walkthrough() -> None:
    for name in "DECLARED", "REORDERED":
        run("g++", "-O2", f"-D{name}", "-o", name, ROOT / "docs/walkthrough/gateway.cc")
        wall, cpu = median([seconds(f"./{name}") for _ in range(5)])
        print(f"The walk-through, {name.lower()}: wall {wall:.2f} s, CPU {cpu:.2f} s", flush=True)


def main() -> None:
    sqlite = Subject.named("sqlite").path
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        time_walkthrough()
        # perf ends the workload at a million samples, and then exits as the workload did.
        subprocess.run(
            ["perf", "record", "--quiet", "--no-buildid-cache", "-e", "cpu-clock:u", "-F", "50000",
             "-m", "2048", "--max-size", "40M", "-o", "real.data", "--", "sh", "-c",
             'while "$0" :memory: "$1"; do :; done', sqlite, WORKLOAD], stdout=subprocess.DEVNULL)
        compare("A recording of sqlite", "real.data")
        run(YARDSTICK, "profile", "sqlite")
        compare("One sample on each memory instruction of sqlite", "sqlite.perf.data")


if __name__ == "__main__":
    main()
