"""What a fleet's callers do every day, and the daemon must bear."""

import gzip
import hashlib
import select
import socket
import struct
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import grpc

from rig import CHANNEL_OPTIONS, Program, binary_pb, profile_pb, query_pb


def field(number: int, value: int | bytes) -> bytes:
    """In Protobuf's wire format, which Python's library takes seconds to write megabytes of."""
    def varint(rest: int) -> bytes:
        return bytes([rest]) if rest < 128 else bytes([rest & 127 | 128]) + varint(rest >> 7)

    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def large_batch(program: Program, addresses: int) -> bytes:
    """A ResolveRequest."""
    return field(1, field(1, program.id) + field(2, struct.pack("<Q", program.get_key) * addresses))


def large_profile(program: Program, samples: int) -> Any:
    strings = [b"", b"cycles:pp", b"count", b"/node", program.id.hex().encode()]
    tables = (field(1, field(1, 1) + field(2, 2)) +
              field(3, field(1, 1) + field(5, 3) + field(6, 4)) +
              field(4, field(1, 1) + field(2, 1) + field(3, program.get_key)) +
              b"".join(field(6, text) for text in strings))
    block = b"".join(field(2, field(1, b"\1" * 4) + field(2, n * n % 4999)) for n in range(10_000))
    return profile_pb.AnnotateProfileRequest(
        profile=gzip.compress(tables + block * (samples // 10_000), 1), wait_ms=60_000)


def unknown_ids(numbers: Iterable[int]) -> Any:
    return query_pb.ResolveRequest(groups=[
        {"build_id": hashlib.sha1(b"%d" % n).digest(), "addresses": [1]} for n in numbers])


@contextmanager
def failing_link(address: str, limit: int) -> Iterator[str]:
    """Another address for `address`. It takes one connection, and sends on only `limit` bytes."""
    def relay(sent: int = 0) -> None:
        host, port = address.split(":")
        with (suppress(OSError), listener.accept()[0] as client,
              socket.create_connection((host, int(port))) as server):
            while True:
                [source, *_], _, _ = select.select([server, client], [], [])
                if not (data := source.recv(1 << 20)):
                    return
                if source is server:
                    client.sendall(data)
                elif (sent := sent + len(data)) < limit:
                    server.sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"


class Nuisance:
    """A caller with a connection of its own, whose streams stay open until it is closed."""

    def __init__(self, address: str, **call: Any) -> None:
        # Without probes the window stays small, so replies that are not read stay in the daemon.
        self.channel = grpc.insecure_channel(
            address, [*CHANNEL_OPTIONS, ("grpc.http2.bdp_probe", 0)])
        self.call, self.closed = call, threading.Event()

    def __enter__(self) -> "Nuisance":
        return self

    def __exit__(self, *_: Any) -> None:
        self.channel.close()
        self.closed.set()

    def then_nothing(self, *messages: bytes) -> Iterator[bytes]:
        yield from messages
        self.closed.wait()

    def open_stream(self, *batches: bytes) -> Any:
        return self.channel.stream_stream("/typesight.v1.QueryService/ResolveStream")(
            self.then_nothing(*(field(1, batch) for batch in batches)), **self.call)

    def stall_upload(self) -> Any:
        header = binary_pb.UploadRequest(
            header={"build_id": b"slow", "size": 99, "sha256": bytes(32)})
        return self.channel.stream_unary("/typesight.v1.BinaryService/Upload").future(
            self.then_nothing(header.SerializeToString()), **self.call)

    def resolve(self, batch: bytes) -> Any:
        return self.channel.unary_unary("/typesight.v1.QueryService/Resolve").future(
            batch, **self.call)
