"""Runs a program under qemu, to weigh its accesses and to pair each load with its store."""

import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import debian
import sites
from contestants import Answer
from corpus import Program
from debian import HOME, shell

HERE = Path(__file__).resolve().parent
# qemu reports these as several accesses.
VECTOR = re.compile(r"^(?!\w+s[sd] |mov[qd] |cvt).*%[xyz]mm")

# Bash, run in an empty folder. $RUN starts the program under the tracer.
WORKLOADS = {
    "lua": f"$RUN {HERE}/fixtures/work.lua",
    "sqlite": f"$RUN :memory: < {HERE}/fixtures/work.sql",
    "sqlite-clang": f"$RUN :memory: < {HERE}/fixtures/work.sql",
    "objdump": "$RUN -dxw /usr/bin/ls",
    "ninja": """(echo 'rule cc'; echo ' command = cc $flags $in -o $out'; for i in $(seq 4000); do
                   echo "build o/$i.o: cc o/$((i / 3)).o | o/$((i / 7)).o"; echo " flags = -DN=$i"
                 done; echo 'build o/0.o: phony') > build.ninja; $RUN -n""",
    "python": f"$RUN -B {HERE}/fixtures/work.py",
}


class Trace(NamedTuple):
    runs: Counter[sites.Site]
    pairs: Counter[tuple[sites.Site, sites.Site]]  # How often a load read a store's bytes.


def record(program: Program, path: Path) -> None:
    debian.install("qemu-user g++ llvm-19 python3.11")
    with tempfile.TemporaryDirectory(dir=HOME) as scratch:
        tracer = f"qemu-x86_64 -cpu Nehalem -plugin {scratch}/tracer.so,out={scratch}/trace"
        shell(f"g++ -std=c++20 -O2 -shared -fPIC {HERE}/qemu_tracer.cc -o tracer.so\n"
              f"{{ {WORKLOADS[program.name]}\n}} > /dev/null; mv trace {path}",
              Path(scratch), {"RUN": f"{tracer} {program.binary}", "PYTHONHASHSEED": "0"})


def compiled(program: Program, ran: list[sites.Site]) -> dict[int, sites.Site]:
    """Leaves out assembly sources, which have no types, and `rep`, which counts once a byte."""
    places = subprocess.run(
        ["llvm-addr2line-19", "-e", program.binary], check=True, text=True, capture_output=True,
        input="".join(f"{site.address:#x}\n" for site in ran),
        env=os.environ | {"DEBUGINFOD_URLS": ""}).stdout.splitlines()
    return {site.address: site for site, place in zip(ran, places, strict=True)
            if not re.search(r"\.[sS]:", place) and not site.text.startswith("rep")}


def trace(program: Program) -> Trace:
    """It is recorded on first use."""
    path = program.folder / "trace.txt"
    if not path.exists():
        record(program, path)
    headers = shell(f"readelf -lW {program.binary}")
    start = int(re.findall(r"LOAD +\S+ (\S+) .* R E ", headers)[0], 16)
    rows = [(tag, [start + int(each) for each in offsets], int(count))
            for tag, *offsets, count in map(str.split, path.read_text().splitlines())]
    runs = {addresses[0]: count for tag, addresses, count in rows if tag == "R"}
    ran = compiled(program, [site for site in sites.read(program.folder / "sites.tsv")
                             if site.address in runs])

    def is_paired(address: int) -> bool:
        return address in ran and not ran[address].stack and not VECTOR.search(ran[address].text)

    return Trace(Counter({site: runs[address] for address, site in ran.items()}),
                 Counter({(ran[pair[0]], ran[pair[1]]): count for tag, pair, count in rows
                          if tag == "P" and all(map(is_paired, pair))}))


def names_in(answer: Answer) -> set[str]:
    return set(re.findall(r"[A-Za-z_]\w*", " ".join((answer.member, *answer.others))))


def conflict(store: Answer, load: Answer) -> bool:
    """Whether two members are of different types or offsets, and their paths share no name."""
    return ((store.type, store.offset) != (load.type, load.offset)
            and not names_in(store) & names_in(load))
