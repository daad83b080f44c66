"""What the command line's tests share: one small program, and ways to run typesight on it."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

from rig import BIN, DaemonTest, build_id_of, run

FIXTURES = Path(__file__).resolve().parent / "fixtures"


class CommandTest(DaemonTest):
    maxDiff = None

    def setUp(self) -> None:
        super().setUp()
        self.environment = os.environ | {"HOME": str(self.folder), "no_grpc_proxy": "127.0.0.1",
                                         "XDG_CACHE_HOME": str(self.folder / "cache")}

    def compile(self, source: str | Path, name: str, *flags: str | Path,
                cpu: str = "x86_64") -> Path:
        path = self.served / name
        run(f"{cpu}-linux-gnu-gcc", "-O2", "-g", "-fcf-protection=none", "-o", path,
            FIXTURES / source, *flags)
        return path

    def call(self, *arguments: str | Path, feed: bytes = b"", status: int = 0) -> str:
        """Returns the output, and leaves the messages in `self.messages`."""
        result = subprocess.run([BIN / "typesight", *arguments], input=feed, capture_output=True,
                                env=self.environment, cwd=self.folder)
        self.messages = result.stderr.decode()
        self.assertEqual(result.returncode, status, self.messages)
        return result.stdout.decode()

    def rows(self, *arguments: str | Path, feed: bytes = b"") -> list[Any]:
        output = self.call(*arguments, "--format", "jsonl", feed=feed)
        return [json.loads(line) for line in output.splitlines()]

    def report(self, *arguments: str | Path, feed: bytes = b"") -> Any:
        return json.loads(self.call("report", *arguments, "--format", "json", feed=feed))

    def write_rows(self, program: Path, **weights: int) -> Path:
        """A profile with this weight on the first instruction of each function."""
        path, build_id = self.folder / f"{program.name}.csv", build_id_of(program).hex()
        path.write_text("".join(f"{build_id},{address_of(program, name):#x},{weight}\n"
                                for name, weight in weights.items()))
        return path


def address_of(program: Path, symbol: str) -> int:
    return int(re.findall(rf"(?m)^(\w+) [Tt] {symbol}$", run("nm", program))[0], 16)


def member_weights(event: Any) -> dict[str, int]:
    return {f"{each['type']}.{member['member']}": member["weight"]
            for each in event["types"] for member in each["members"]}
