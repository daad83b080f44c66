"""What the toolchain tests share: a folder to build in, and ways to ask about the result."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any, Iterable

Row = dict[str, Any]

FIXTURES = Path(__file__).resolve().parent / "fixtures"
TYPESIGHT = os.path.abspath(os.environ["TYPESIGHT"])
UNREMARKABLE = ("ok", "not_instruction", "no_memory_operand", "no_variable")


def expected_members(*sources: str) -> dict[str, set[str]]:
    """The members that each function's comment lists."""
    text = "".join((FIXTURES / source).read_text() for source in sources)
    return {name: set(members.split())
            for name, members in re.findall(r"(\w+)\([^()]*\) \{  // (.*)", text)}


def chain(row: Row) -> list[tuple[str, str, int, int]]:
    return [(each["raw"], each["file"], each["line"], each["column"]) for each in row["frames"]]


class WorkbenchTest(unittest.TestCase):
    """Each test runs in a new folder that holds the fixtures and the cache."""

    maxDiff = None

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        shutil.copytree(FIXTURES, self.folder, dirs_exist_ok=True)
        self.messages = ""

    def start(self, command: list[str], text: str = "") -> subprocess.CompletedProcess[str]:
        environment = {**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache")}
        return subprocess.run(command, cwd=self.folder, env=environment, input=text, text=True,
                              capture_output=True, check=False, timeout=300)

    def shell(self, commands: str, text: str = "") -> str:
        result = self.start(["bash", "-ec", commands], text)
        self.assertEqual(result.returncode, 0, f"{commands}\n{result.stderr}")
        return result.stdout

    def ask(self, command: str, addresses: Iterable[int | str]) -> list[Row]:
        """Runs typesight, and leaves its warnings in `messages`."""
        lines = "".join(f"{hex(each) if isinstance(each, int) else each}\n" for each in addresses)
        result = self.start([TYPESIGHT, *command.split(), "--format", "jsonl"], lines)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.messages = result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    def answers(self, command: str, addresses: Iterable[int | str]) -> list[Row]:
        """The rows without their addresses."""
        return [{key: value for key, value in row.items() if key != "address"}
                for row in self.ask(command, addresses)]

    def refusal(self, command: str) -> str:
        result = self.start([TYPESIGHT, *command.split()])
        self.assertNotEqual(result.returncode, 0, result.stdout)
        return result.stderr

    def symbols(self, binary: str) -> dict[str, range]:
        listing = self.shell(f"llvm-nm-19 --defined-only --print-size {binary}")
        return {name: range(int(start, 16), int(start, 16) + int(size, 16))
                for start, size, name in re.findall(r"^(\w+) (\w+) \w (\S+)$", listing, re.M)}

    def code_of(self, binary: str, functions: Iterable[str]) -> dict[str, list[int]]:
        """Every byte of each function, with its cold and split parts."""
        symbols = self.symbols(binary)
        return {function: [address for name, extent in symbols.items() for address in extent
                           if name.split(".")[0] == function]
                for function in functions}

    def members(self, target: str, code: dict[str, Any]) -> dict[str, set[str]]:
        """What each function touches: members, and the statuses of accesses without an answer."""
        rows = iter(self.ask(f"resolve {target}", (each for one in code.values() for each in one)))
        found: dict[str, set[str]] = {function: set() for function in code}
        for function, addresses in code.items():
            for row in (next(rows) for _ in addresses):
                if row.get("member"):
                    found[function].add(f"{row['type'].removeprefix('struct ')}.{row['member']}")
                elif row["status"] not in UNREMARKABLE:
                    found[function].add(row["status"])
        return found

    def assert_frames_equal_llvms(self, binary: str, addresses: list[int]) -> None:
        replies = self.shell(f"llvm-symbolizer-19 --no-demangle --output-style=JSON --obj={binary}",
                             "".join(f"{address:#x}\n" for address in addresses))
        # Without a row in the line table, LLVM gives the name of the object's source file.
        theirs = [[(each["FunctionName"], each["FileName"] if "/" in each["FileName"] else "",
                    each["Line"], each["Column"])
                   for each in json.loads(reply)["Symbol"]] for reply in replies.splitlines()]
        ours = self.ask(f"symbolize {binary}", addresses)
        self.assertEqual(len(ours), len(addresses))
        for row, expected in zip(ours, theirs, strict=True):
            self.assertEqual((row["status"], chain(row)), ("ok", expected), row["address"])
