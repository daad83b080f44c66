"""The daemon's peers, on loopback, for what the real ones cannot be made to do."""

import json
import re
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from rig import PATIENCE


class Request(BaseHTTPRequestHandler):
    server: "Mock"
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    body: bytes

    def do_GET(self) -> None:
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append(self.path)
        self.server.gate.wait(PATIENCE)
        status, body = self.server.reply_to(self)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"tag"')
        self.end_headers()
        step = len(body) // 25 + 1 if self.server.seconds_to_send else len(body) + 1
        for at in range(0, len(body), step):
            self.wfile.write(body[at:at + step])
            time.sleep(self.server.seconds_to_send / 25)

    do_PUT = do_POST = do_DELETE = do_GET

    def log_message(self, *_: Any) -> None:
        pass


class Mock(ThreadingHTTPServer):
    """Replies once `gate` is set."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Request)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked: list[str] = []
        self.seconds_to_send = 0.0
        self.gate = threading.Event()
        self.gate.set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def reply_to(self, request: Request) -> tuple[int, bytes]:
        raise NotImplementedError

    def handle_error(self, *_: Any) -> None:
        """The daemon hangs up on a server that stalls."""

    def __exit__(self, *_: Any) -> None:
        self.gate.set()
        self.shutdown()
        self.server_close()


class MockDebuginfod(Mock):
    """Answers each path with a file or a status, 404 by default."""

    def __init__(self) -> None:
        self.replies: dict[str, Path | int] = {}
        super().__init__()

    def answer(self, build_id: bytes, **replies: Path | int) -> None:
        for kind, reply in replies.items():
            self.replies[f"/buildid/{build_id.hex()}/{kind}"] = reply

    def reply_to(self, request: Request) -> tuple[int, bytes]:
        reply = self.replies.get(request.path, 404)
        return (200, reply.read_bytes()) if isinstance(reply, Path) else (reply, b"")


class MockBucket(Mock):
    """As much of S3 as the daemon uses. `fault` sees each request first, and may give a status."""

    KEYS = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "s3cret"}

    def __init__(self) -> None:
        self.objects: dict[str, bytes] = {}
        self.parts: dict[tuple[str, int], bytes] = {}
        self.fault: Callable[[Request], int | None] = lambda _: None
        self.lock = threading.Lock()
        super().__init__()
        self.flags = ["--store", "s3://fleet", "--s3-endpoint", self.url]

    def reply_to(self, request: Request) -> tuple[int, bytes]:
        if status := self.fault(request):
            return status, b"<Error><Code>Injected</Code></Error>"
        url = urlsplit(request.path)
        key = url.path.removeprefix("/fleet/")
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        with self.lock:
            if "list-type" in query:
                return 200, self.listing(query["prefix"], query.get("start-after", ""))
            if query:
                return 200, self.in_parts(request, key, query)
            if request.command == "GET":
                return (200, self.objects[key]) if key in self.objects else (404, b"")
            if request.command == "DELETE":
                self.objects.pop(key, None)
            elif key in self.objects and request.headers["If-None-Match"] == "*":
                return 412, b"<Error><Code>PreconditionFailed</Code></Error>"
            else:
                self.objects[key] = request.body
            return 200, b""

    def listing(self, prefix: str, after: str) -> bytes:
        rows = "".join(f"<Contents><Key>{key}</Key><Size>{len(data)}</Size></Contents>"
                       for key, data in sorted(self.objects.items())
                       if key.startswith(prefix) and key > after)
        return f"<ListBucketResult>{rows}</ListBucketResult>".encode()

    def in_parts(self, request: Request, key: str, query: dict[str, str]) -> bytes:
        if "uploads" in query:
            return (b"<InitiateMultipartUploadResult><UploadId>1</UploadId>"
                    b"</InitiateMultipartUploadResult>")
        if "partNumber" in query:
            self.parts[key, int(query["partNumber"])] = request.body
        elif request.command == "POST":
            numbers = re.findall(rb"<PartNumber>(\d+)", request.body)
            self.objects[key] = b"".join(self.parts[key, int(number)] for number in numbers)
        return b"<CompleteMultipartUploadResult/>"


class MockIssuer(Mock):
    """AWS's security token service at /, and the agent of EKS Pod Identity at /v1/credentials. Each
    gives keys for an hour, which are named after the token that it was shown."""

    def reply_to(self, request: Request) -> tuple[int, bytes]:
        form = dict(parse_qsl(request.body.decode()))
        token = form.get("WebIdentityToken") or request.headers["Authorization"]
        expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3600))
        keys = {"AccessKeyId": token, "SecretAccessKey": f"s3cret-{token}", "Expiration": expiry}
        if request.path == "/v1/credentials":
            return 200, json.dumps(keys | {"Token": f"session-{token}"}).encode()
        if (form["Action"], form["RoleArn"]) != ("AssumeRoleWithWebIdentity", "arn:role/a+b"):
            return 400, b""
        text = "".join(f"<{name}>{value}</{name}>"
                       for name, value in (keys | {"SessionToken": f"session-{token}"}).items())
        for name in ("Credentials", form["Action"] + "Result", form["Action"] + "Response"):
            text = f"<{name}>{text}</{name}>"
        return 200, text.encode()
