"""Long trials of the daemon. The tests run them briefly, and tests/bench/fleet.py in full."""

import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc

from rig import PATIENCE, Daemon, Program, describe_rows, query_pb, run, state_of, upload_parts


def section_spans(path: Path) -> dict[str, tuple[int, int, int]]:
    """The address, file offset and size of each section with contents."""
    rows = re.findall(r"\] (\S+) +(\S+) +(\w{16}) (\w+) (\w+)", run("readelf", "-SW", path))
    return {name: (int(address, 16), int(offset, 16), int(size, 16))
            for name, kind, address, offset, size in rows if kind != "NOBITS" and int(size, 16)}


def text_addresses(path: Path, limit: int) -> range:
    start, _, size = section_spans(path)[".text"]
    return range(start, start + size, size // limit + 1)


def resolve_all(daemon: Daemon, build_id: bytes, addresses: range) -> Any:
    return daemon.queries.Resolve(query_pb.ResolveRequest(
        groups=[{"build_id": build_id, "addresses": addresses}], wait_ms=PATIENCE * 1000))


def soak(folder: Path, program: Program, ids: int, seconds: float) -> tuple[int, list[float]]:
    """Cycles `ids` binaries through a tenth of their size. Returns the number of calls, all of
    which were right, and the daemon's memory in bytes from time to time."""
    (served := folder / "soak").mkdir()
    clones = [program.clone(served / str(number), number) for number in range(ids)]
    addresses = text_addresses(program.path, 5000)
    daemon = Daemon(folder / "soak-daemon", "--binary-dir", served)
    expected = resolve_all(daemon, clones[0].id, addresses)
    budget = int(daemon.metric("typesight_mapped_bytes")) * ids // 10
    daemon.stop()
    daemon = Daemon(daemon.home, "--binary-dir", served, "--max-mapped", str(budget))
    for clone in clones:
        assert state_of(daemon.status(clone.id)) == "ready"
    end = time.monotonic() + seconds

    def cycle(first: int) -> int:
        calls = 0
        while time.monotonic() < end or calls < ids:
            assert resolve_all(daemon, clones[(first + calls) % ids].id, addresses) == expected
            calls += 1
        return calls

    memory = []
    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(cycle, ids * number // 4) for number in range(4)]
        while not all(caller.done() for caller in callers):
            time.sleep(seconds / 60)
            assert daemon.metric("typesight_mapped_bytes") <= budget
            memory.append(daemon.metric("process_resident_memory_bytes"))
    assert daemon.metric("typesight_evictions_total") >= ids and daemon.builds() == ids - 1
    daemon.stop()
    return sum(caller.result() for caller in callers), memory


def kill_rounds(folder: Path, program: Program, rounds: int) -> Counter[str]:
    """Kills the daemon while it takes and indexes uploads. Counts what each kill interrupted."""
    addresses = text_addresses(program.path, 20_000)
    fresh = Daemon(folder / "fresh")
    start = time.monotonic()
    fresh.upload(program.id, program.path)
    expected = resolve_all(fresh, program.id, addresses)
    one_binary = time.monotonic() - start
    fresh.stop()
    assert any("." in answer for answer in describe_rows(expected)[0])

    chance = random.Random(1)
    acknowledged: list[bytes] = []
    interrupted: Counter[str] = Counter()

    def feed(daemon: Daemon, first: int) -> tuple[str, bytes]:
        while True:
            clone = program.clone(folder / "clone", first := first + 1)
            phase = "an upload"
            try:
                daemon.upload(clone.id, clone.path)
                acknowledged.append(clone.id)
                phase = "a build"
                daemon.status(clone.id)
            except grpc.RpcError:
                return phase, clone.id

    daemon = Daemon(folder / "killed")
    for number in range(rounds):
        checked = len(acknowledged)
        with ThreadPoolExecutor() as pool:
            feeding = pool.submit(feed, daemon, 1000 * number)
            time.sleep(chance.uniform(0, 1.5 * one_binary))
            daemon.kill()
        phase, last = feeding.result()
        interrupted[phase] += 1
        daemon.stop()
        daemon = Daemon(daemon.home)
        for build_id in [*acknowledged[checked:], last]:
            reply = resolve_all(daemon, build_id, addresses)
            is_missing = state_of(reply.groups[0].status) == "missing"
            assert reply == expected or (is_missing and build_id not in acknowledged)
    assert all(resolve_all(daemon, each, addresses) == expected for each in acknowledged)
    daemon.stop()
    Daemon(daemon.home).stop()
    assert not list(daemon.home.glob("*/tmp/*"))
    interrupted["acknowledged"] = len(acknowledged)
    return interrupted


def mutate(original: bytes, spans: list[tuple[int, int]], chance: random.Random) -> bytes:
    data = bytearray(original)
    start, size = chance.choice(spans)
    for _ in range(chance.choice([1, 2, 8, 32])):
        at, width = start + chance.randrange(size), chance.choice([1, 1, 2, 4, 8])
        filling = chance.choice([b"\0" * width, b"\xff" * width, chance.randbytes(width)])
        data[at:at + width] = filling
    return bytes(data[:chance.randrange(len(data))] if chance.random() < 0.02 else data)


def mutations(folder: Path, programs: list[Program], count: int) -> Counter[str]:
    """Uploads damaged binaries and asks every query about them. Counts how they fared."""
    daemon = Daemon(folder / "mutated", "--build-timeout", "20", "--build-memory", "2GiB")
    spans = []
    for program in programs:
        sections = section_spans(program.path)
        headers = [(0, 64), (program.path.stat().st_size - 64 * len(sections), 64 * len(sections))]
        spans.append(headers + [span[1:] for span in sections.values()] +
                     5 * [span[1:] for name, span in sections.items() if "debug" in name])
    fates: Counter[str] = Counter()
    for seed in range(count):
        program = programs[seed % len(programs)]
        mutant = program.clone(folder / "mutant", seed)
        data = mutate(mutant.path.read_bytes(), spans[seed % len(programs)], random.Random(seed))
        mutant.path.write_bytes(data)
        try:
            fate = interrogate(daemon, mutant, text_addresses(program.path, 2000))
        except grpc.RpcError as error:
            raise AssertionError(f"seed {seed}: {error}\n{daemon.log()[-3000:]}") from None
        fates[fate] += 1
        if fate == "crashed the indexer":
            print(f"seed {seed} of {program.path.name}: {daemon.status(mutant.id).message}")
        daemon.delete(mutant.id)
    daemon.stop()
    return fates


def interrogate(daemon: Daemon, mutant: Program, addresses: range) -> str:
    def is_refused(call: Any, *codes: str) -> bool:
        if (error := call.exception()) and (error.code().name not in codes or not error.details()):
            raise error
        return error is not None

    parts = iter(upload_parts(mutant.id, mutant.path.read_bytes()))
    if is_refused(daemon.binaries.Upload.future(parts), "INVALID_ARGUMENT"):
        return "refused at upload"
    group = resolve_all(daemon, mutant.id, addresses).groups[0]
    assert len(group.rows) == len(addresses)
    if state_of(group.status) != "ready":
        assert group.status.message and state_of(group.status) in ("malformed", "missing")
        return "crashed the indexer" if "crashed" in group.status.message else "named as malformed"
    questions: list[tuple[str, dict[str, Any]]] = [("GetType", {"name": "node"}), ("GetStats", {})]
    for method in ("Explain", "ListVariables", "AnnotateFunction"):
        questions += [(method, {"address": at}) for at in (mutant.get_key, *addresses[::97])]
    for method, fields in questions:
        request = getattr(query_pb, f"{method}Request")(build_id=mutant.id, **fields)
        is_refused(getattr(daemon.queries, method).future(request, timeout=PATIENCE),
                   "NOT_FOUND", "FAILED_PRECONDITION")
    return "answered"
