"""usage: pipeline.py HOST:PORT [CA_FILE] <SAMPLES

Reads lines of "BUILD-ID ADDRESS WEIGHT", the first two in hex, and sums the weights by member.
docs/operations.md says how to generate the package typesight.v1.
"""

import os
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import grpc
from typesight.v1 import answer_pb2, binary_service_pb2, query_service_pb2, query_service_pb2_grpc

TRANSIENT = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.UNKNOWN)


def resolve(stub: Any, build_id: bytes, addresses: list[int]) -> Any:
    request = query_service_pb2.ResolveRequest(
        groups=[{"build_id": build_id, "addresses": addresses}], wait_ms=30_000)
    # The header keeps each binary on one replica, so a call is about one binary.
    headers = [("typesight-build-id", build_id.rstrip(b"\0").hex()),
               ("authorization", "Bearer " + os.environ.get("TYPESIGHT_TOKEN", ""))]
    pause = 0.1
    while True:
        try:
            reply = stub.Resolve(request, metadata=headers, timeout=60)
            if reply.groups[0].status.state != binary_service_pb2.BINARY_STATE_PENDING:
                return reply
        except grpc.RpcError as error:
            if error.code() not in TRANSIENT or pause > 10:
                sys.exit(error.details())
            pause *= 2
        time.sleep(pause)


def main(server: str = "localhost:7461", ca_file: str = "") -> None:
    options = [("grpc.max_receive_message_length", -1)]
    if ca_file:
        credentials = grpc.ssl_channel_credentials(Path(ca_file).read_bytes())
        channel = grpc.secure_channel(server, credentials, options)
    else:
        channel = grpc.insecure_channel(server, options)
    stub = query_service_pb2_grpc.QueryServiceStub(channel)

    binaries: defaultdict[bytes, Counter[int]] = defaultdict(Counter)
    for hex_id, address, count in filter(None, map(str.split, sys.stdin)):
        binaries[bytes.fromhex(hex_id)][int(address, 16)] += int(count)

    by_member: Counter[str] = Counter()
    for build_id, weights in binaries.items():
        reply = resolve(stub, build_id, list(weights))
        table = reply.answers
        for row, weight in zip(reply.groups[0].rows, weights.values()):
            member = f"{table.types[table.type[row]].name}\t{table.strings[table.member[row]]}"
            is_data = table.kind[row] == answer_pb2.MEMORY_KIND_DATA
            by_member[member if is_data else "other"] += weight
    for member, total in sorted(by_member.items()):
        print(total, member, sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
