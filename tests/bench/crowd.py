"""All of a fleet's nuisances at once, in 2 GiB of memory, beside one client that behaves."""

import multiprocessing
import os
import random
import re
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from mocks import MockBucket
from nuisances import Nuisance, large_batch, large_profile, unknown_ids
from rig import Daemon, Program, bearer, describe_rows, query_pb, state_of
from trials import text_addresses

MEMORY_LIMIT = 2 << 30
MOST_ADDRESSES = 4_000_000
MOST_SAMPLES = 11_000_000  # Inflated, that is just under the limit of 128 MiB.
GREEDY, MODEST = bearer("greedy"), bearer("modest")

# Shows the daemon a cgroup with that limit. A real one would take root, so the trial checks instead
# that the daemon's peak and all that its builds may take fit in it together.
WITH_LIMIT = ["/usr/bin/unshare", "-rm", "/bin/sh", "-c",
              "mount -t tmpfs none /sys/fs/cgroup && "
              f'echo {MEMORY_LIMIT} >/sys/fs/cgroup/memory.max && exec "$@"', "sh"]


def make_nuisance(address: str, program: Program, seconds: float, tally: Any) -> None:
    """Has a process of its own, so that the good client does not wait for Python's lock."""
    os.nice(10)  # In a fleet these callers have machines of their own.
    end = time.monotonic() + seconds
    outcomes: Counter[str] = Counter()
    batch = large_batch(program, MOST_ADDRESSES)
    profile = large_profile(program, MOST_SAMPLES).SerializeToString()
    floods = [unknown_ids(range(first, first + 5000)).SerializeToString()
              for first in range(0, 100_000, 5000)]

    def flood(caller: Nuisance) -> None:
        for request in floods:
            if not (call := caller.resolve(request)).exception():
                counts = query_pb.ResolveResponse.FromString(call.result()).counts
                assert counts.total == 5000 and not counts.kinds
            outcomes[f"5,000 unknown ids: {call.code().name}"] += 1
            time.sleep(0.25)

    def largest_batches(caller: Nuisance) -> None:
        for call in [caller.resolve(batch) for _ in range(3)]:
            if not call.exception():
                reply = query_pb.ResolveResponse.FromString(call.result())
                assert (reply.counts.total, len(reply.answers.outcome)) == (MOST_ADDRESSES, 1)
            outcomes[f"largest batch: {call.code().name}"] += 1

    def largest_profiles(caller: Nuisance) -> None:
        annotate = caller.channel.unary_unary("/typesight.v1.ProfileService/AnnotateProfile")
        for call in [annotate.future(profile, **GREEDY) for _ in range(2)]:
            outcomes[f"largest profile: {call.code().name}"] += 1

    def hold(caller: Nuisance, kind: str, start: Callable[[], Any], count: int) -> None:
        calls = []
        for _ in range(count):
            calls.append(start())
            time.sleep(20 / count)
        caller.closed.wait(min(25, end - time.monotonic()))
        outcomes.update(f"{kind}: {call.code().name if call.done() else 'held'}" for call in calls)

    def repeat(behave: Callable[[Nuisance], None]) -> None:
        while time.monotonic() < end:
            with Nuisance(address, **GREEDY) as caller:
                behave(caller)
            time.sleep(1)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(repeat, [
            flood, largest_batches, largest_profiles,
            lambda caller: hold(caller, "unread stream", partial(caller.open_stream, batch, batch),
                                40),
            lambda caller: hold(caller, "idle stream", caller.open_stream, 200),
            lambda caller: hold(caller, "stalled upload", caller.stall_upload, 80)]))
    tally.put(dict(sorted(outcomes.items())))


class GoodClient:
    """Raises an error if it loses a call or gets a wrong reply."""

    def __init__(self, daemon: Daemon, program: Program, folder: Path) -> None:
        self.daemon, self.program, self.folder = daemon, program, folder
        self.addresses = text_addresses(program.path, 10_000)
        self.resolve = daemon.channel.unary_unary("/typesight.v1.QueryService/Resolve")
        daemon.upload(program.id, program.path, **MODEST)
        self.request = self.request_for(program)
        self.expected = self.resolve(self.request, **MODEST)
        reply = query_pb.ResolveResponse.FromString(self.expected)
        assert state_of(reply.groups[0].status) == "ready"
        assert any("." in answer for answer in describe_rows(reply)[0])

    def request_for(self, program: Program) -> bytes:
        groups = [{"build_id": program.id, "addresses": self.addresses}]
        return bytes(query_pb.ResolveRequest(groups=groups, wait_ms=30_000).SerializeToString())

    def latencies(self, seconds: float) -> list[float]:
        """Sorted, in milliseconds."""
        times, end = [], time.monotonic() + seconds
        while (start := time.monotonic()) < end:
            assert self.resolve(self.request, timeout=60, **MODEST) == self.expected
            times.append(1000 * (time.monotonic() - start))
            time.sleep(0.01)
        return sorted(times)

    def slowest_upload(self, stop: threading.Event) -> float:
        """From the start of an upload to its first answers, in seconds."""
        times: list[float] = []
        while not stop.wait(10):
            clone = self.program.clone(self.folder / "fresh", len(times))
            request, start = self.request_for(clone), time.monotonic()
            self.daemon.upload(clone.id, clone.path, timeout=60, **MODEST)
            assert self.resolve(request, timeout=60, **MODEST) == self.expected
            times.append(time.monotonic() - start)
        return max(times)


def run_trial(folder: Path, program: Program, seconds: float) -> str:
    (tokens := folder / "tokens").write_text("greedy query,upload\nmodest query,upload\n")
    with MockBucket() as bucket:
        chance = random.Random(1)
        bucket.fault = lambda _: chance.choice([500, 503]) if chance.random() < 0.05 else None
        daemon = Daemon(folder / "daemon", *bucket.flags, "--token-file", tokens, env=bucket.KEYS,
                        launcher=WITH_LIMIT)
        spawn = multiprocessing.get_context("spawn")
        tally, stop = spawn.Queue(), threading.Event()
        crowd = spawn.Process(target=make_nuisance, args=(daemon.address, program, seconds, tally),
                              daemon=True)
        try:
            client = GoodClient(daemon, program, folder)
            idle = client.latencies(min(20, seconds / 4))
            crowd.start()
            with ThreadPoolExecutor() as pool:
                uploading = pool.submit(client.slowest_upload, stop)
                try:
                    busy = client.latencies(seconds)
                finally:
                    stop.set()
            outcomes = tally.get(timeout=120)
            peak = daemon.peak_memory()
        finally:
            daemon.stop()

    p99_idle, p99_busy = (times[len(times) * 99 // 100] for times in (idle, busy))
    summary = (f"{len(busy)} calls, none lost or wrong; p99 {p99_idle:.1f} ms idle and "
               f"{p99_busy:.1f} ms in the crowd, {p99_busy / p99_idle:.1f}x; slowest fresh upload "
               f"{uploading.result():.1f} s; most memory {peak / 2**20:.0f} MiB; "
               f"{len(bucket.asked)} requests to the bucket; "
               f"{len(daemon.log().splitlines())} lines of log; the crowd got {outcomes}")
    [(builds, each)] = re.findall(r"(\d+) builds of (\d+) MiB", daemon.log())
    assert peak + (int(builds) * int(each) << 20) < MEMORY_LIMIT, summary
    assert p99_busy <= 10 * p99_idle and uploading.result() <= 5, summary
    return summary
