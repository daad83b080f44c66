"""Times every command and call on large and untuned input, to show where one falls behind."""

import functools
import os
import random
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rig import BIN, ROOT, Daemon, Program, Value, binary_pb, profile_pb, query_pb, run, state_of
from subjects import Subject, index_all, load_command, readelf, serve, small_programs

MANY = 1_000_000
BINARIES = 500
BIAS = 0x55d0c8a00000
Cases = Iterator[tuple[str, Callable[[], object]]]


def draw(items: Sequence[Value], count: int = MANY) -> list[Value]:
    return random.Random(1).choices(items, k=count)


class Inputs:
    """What is asked of one binary."""

    def __init__(self, subject: Subject, daemon: Daemon) -> None:
        self.subject = subject
        sites = [int(word, 16) for word in run(*load_command("sites", daemon, subject)).split()]
        self.random = draw(sites)
        self.orders = {
            "random": self.random, "sorted": sorted(self.random),
            "repeated": draw(sites[:100]), "data": draw(self.section(r"\.bss")),
            "PLT": draw(self.section(r"\.plt(?:\.got)?")),
            "outside": draw(range(1 << 40, 1 << 41))}
        self.symbols = re.findall(r"(?m) [Tt] (\S+)$", run("nm", subject.debug_file))
        hot = self.save(self.random[:100])
        self.type = re.findall(r'"type":"([^"]+)"[^\n]*"member":"\w', run(
            "sh", "-c", f'"$@" <{hot}', "sh", BIN / "typesight", "resolve", *subject.target,
            "--format=jsonl"))[0]

    def section(self, name: str) -> range:
        found = re.search(rf"\] {name} +\w+ +(\w+) \w+ (\w+)", readelf("-S", self.subject.path))
        start, size = (int(found[1], 16), int(found[2], 16)) if found else (0, 1)
        return range(start, start + size)

    @staticmethod
    def save(items: list[Any], line: str = "{:#x}") -> Path:
        path = Path(f"input{len(os.listdir())}")
        path.write_text("".join(line.format(item) + "\n" for item in items))
        return path

    def pprof(self, count: int) -> bytes:
        text = (f'string_table: ["", "cycles:pp", "{self.subject.id.hex()}", "{self.subject.path}"]'
                "sample_type {type: 1} mapping {id: 1 memory_limit: 0xffffffff build_id: 2 "
                "filename: 3}") + "".join(
            f"sample {{location_id: {n} value: 1}} location {{id: {n} mapping_id: 1 address: {at}}}"
            for n, at in enumerate(self.random[:count], 1))
        return subprocess.check_output(
            ["protoc", "--encode=typesight.pprof.Profile", f"-I{ROOT}/core/profile", "pprof.proto"],
            input=text.encode())


def typesight(*arguments: str | Path, stdin: Path = Path(os.devnull)) -> None:
    with stdin.open() as file:
        subprocess.run([BIN / "typesight", *arguments], stdin=file, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL, check=True)


def commands(inputs: Inputs, others: list[Program]) -> Iterator[tuple[str, Callable[..., None]]]:
    """Each takes further flags."""
    def case(label: str, *files: Path, stdin: Path = Path(os.devnull)) -> tuple[str, Any]:
        name, *flags = re.findall("`(.*)`", label)[0].split()
        return label, functools.partial(
            typesight, name, *(files or [inputs.subject.path]), *flags,
            f"--debug-dir={inputs.subject.debug_dir}", stdin=stdin)

    many, few = inputs.save(inputs.random), inputs.save(inputs.random[:1000])
    for command in ("resolve", "resolve --format=jsonl", "resolve --frames", "symbolize",
                    "symbolize --format=jsonl", "stats -"):
        yield case(f"`{command}`, 1 M", stdin=many)
    yield case("`resolve`, 1 M repeated", stdin=inputs.save(inputs.orders["repeated"]))
    yield case("`resolve`, 1 M of symbol+offset",
               stdin=inputs.save(draw(inputs.symbols), "{}+0x4"))
    for command in "explain", "variables", "annotate":
        yield case(f"`{command}`, 1,000", stdin=few)
    yield "`type`", functools.partial(typesight, "type", *inputs.subject.target, inputs.type)
    yield case("`stats`")
    yield case("`prefetch`")
    rows = inputs.save(inputs.random, inputs.subject.id.hex() + ",{:#x}")
    for flag in "--format=text", "--format=json", "--format=csv", "--format=html", "--sort=symoff":
        yield case(f"`report {flag}`, 1 M", rows)
    yield case("`diff`, 1 M each", rows, rows)
    yield case(f"`report`, {BINARIES} binaries", inputs.save(
        [f"{each.id.hex()},{each.get_key:#x}" for each in others], "{}"))
    Path("pprof").write_bytes(inputs.pprof(MANY // 10))
    yield case("`annotate-profile --output=/dev/null`, 100,000", Path("pprof"))


def calls(inputs: Inputs, others: list[Program], daemon: Daemon) -> Cases:
    def case(method: str, label: str, times: int = 1, **fields: Any) -> tuple[str, Any]:
        module = next(each for each in (query_pb, profile_pb, binary_pb)
                      if hasattr(each, f"{method}Request"))
        [service] = module.DESCRIPTOR.services_by_name.values()
        request = getattr(module, f"{method}Request")(**fields).SerializeToString()
        send = daemon.channel.unary_unary(f"/{service.full_name}/{method}")  # Bytes both ways.
        if method in ("Resolve", "Symbolize"):  # The others fail if a binary is not ready.
            reply = getattr(module, f"{method}Response").FromString(send(request))
            assert all(state_of(group.status) == "ready" for group in reply.groups)
        return f"`{method}`, {label}", lambda: [send(request) for _ in range(times)]

    def group(addresses: list[int], **form: Any) -> dict[str, Any]:
        return {"build_id": inputs.subject.id, "addresses": addresses, "form": form}

    batches = {f"1 M {order}": [group(addresses)] for order, addresses in inputs.orders.items()} | {
        "4 M random": [group(4 * inputs.random)],
        "1 M with a load bias": [group([at + BIAS for at in inputs.random], load_bias=BIAS)],
        "1 M skidded": [group(inputs.random, meaning="SAMPLE_MEANING_SKIDDED")],
        "1 M in 10,000 groups": [group(inputs.random[at:at + 100]) for at in range(0, MANY, 100)],
        f"1 M in {BINARIES} binaries": [
            {"build_id": each.id, "addresses": [each.get_key + n % 64 for n in range(2000)]}
            for each in others]}
    for method in "Resolve", "Symbolize":
        for label, groups in batches.items():
            yield case(method, label, groups=groups)
    yield case("Aggregate", "1 M", groups=[{"addresses": group(inputs.random)}])
    yield case("AnnotateProfile", "100,000", profile=inputs.pprof(MANY // 10))
    yield case("GetStats", "1 M", **group(inputs.random))
    one: dict[str, Any] = {"build_id": inputs.subject.id}
    yield case("FindSymbols", "100,000", **one,
               names=[name.encode() for name in draw(inputs.symbols, MANY // 10)])
    for method in "Explain", "ListVariables", "AnnotateFunction":
        yield case(method, "100 calls", 100, **one, address=inputs.random[0])
    yield case("GetType", "100 calls", 100, **one, name=inputs.type)
    yield case("GetStats", "100 calls of one address", 100, **group(inputs.random[:1]))
    yield case("Prefetch", "100 calls", 100, **one)
    yield case("FindMissing", f"{BINARIES} binaries", build_ids=[each.id for each in others])
    yield case("ListBinaries", f"{BINARIES} binaries")


def milliseconds(work: Callable[[], object], runs: int = 5) -> str:
    """The least of some runs. What takes seconds runs only once."""
    times: list[float] = []
    while len(times) < runs and sum(times) < 1:
        start = time.monotonic()
        work()
        times.append(time.monotonic() - start)
    return f"{min(times) * 1e3:,.0f}"


def column(subject: Subject, others: list[Program], daemon: Daemon) -> Iterator[tuple[str, str]]:
    inputs, server = Inputs(subject, daemon), f"--server={daemon.address}"
    for label, command in commands(inputs, others):
        yield label, f"{milliseconds(command)}; {milliseconds(lambda: command(server))}"
    for label, call in calls(inputs, others, daemon):
        yield label, milliseconds(call)
    yield "`binaries`", milliseconds(lambda: typesight("binaries", server))
    yield "`upload`", milliseconds(lambda: typesight("upload", *subject.target, server), runs=1)


def sweep(subjects: list[Subject]) -> list[dict[str, str]]:
    """A column for a small program, and one for each subject."""
    subjects = [Subject(Program.build(Path("tiny").resolve()).path, Path.cwd()), *subjects]
    others = small_programs(Path("served"), BINARIES)
    daemon = serve(Path.cwd(), *subjects)
    index_all(daemon, others + [Program(subject.path, subject.id, 0) for subject in subjects])
    typesight("prefetch", *(each.path for each in others))
    columns = [dict(column(subject, others, daemon)) for subject in subjects]
    daemon.stop()
    return columns
