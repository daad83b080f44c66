"""The binaries that the benchmarks run on."""

import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rig import BIN, ROOT, Daemon, Program, build_id_of, run, state_of


def readelf(*arguments: str | Path) -> str:
    """Without its complaints of what a debug file lacks."""
    return subprocess.check_output(["readelf", "-W", *arguments], text=True,
                                   stderr=subprocess.DEVNULL)


@dataclass
class Subject:
    path: Path
    debug_dir: Path

    @staticmethod
    def named(name: str, debug_dir: Path = Path("/usr/lib/debug")) -> "Subject":
        """A file, or else one of the real programs of tests/accuracy."""
        if Path(name).is_file():
            return Subject(Path(name).resolve(), debug_dir)
        return Subject(*map(Path, run(ROOT / "tests/accuracy/yardstick", "get", name).split()))

    @cached_property
    def id(self) -> bytes:
        return build_id_of(self.path)

    @property
    def target(self) -> list[str | Path]:
        """As the command line names it."""
        return [self.path, "--debug-dir", self.debug_dir]

    @property
    def debug_file(self) -> Path:
        digits = self.id.hex()
        separate = self.debug_dir / ".build-id" / digits[:2] / f"{digits[2:]}.debug"
        return separate if separate.exists() else self.path

    @property
    def dwarf_bytes(self) -> int:
        """Of the .debug_* sections in the debug file and its dwz alt file, inflated."""
        sections = readelf("-t", self.debug_file)
        if ".gnu_debugaltlink" in sections:
            link = readelf("-p", ".gnu_debugaltlink", self.debug_file)
            alt = re.findall(r"\[ +0\] +(?:/usr/lib/debug/)?(\S+)", link)[0]
            base = self.debug_file.resolve().parent if alt.startswith("..") else self.debug_dir
            sections += readelf("-t", base / alt)
        sizes = re.findall(r"\] \.debug_.*\n *\w+ +\w+ \w+ (\w+).*\n.*\n(?: *Z\w+, (\w+))?",
                           sections)
        return sum(int(inflated or stored, 16) for stored, inflated in sizes)


def serve(folder: Path, *subjects: Subject) -> Daemon:
    """A daemon that has all of them, and has indexed the first."""
    (served := folder / "served").mkdir(exist_ok=True)
    flags: list[str | Path] = ["--binary-dir", served]
    for number, subject in enumerate(subjects):
        (served / str(number)).symlink_to(subject.path)
        flags += ["--debug-dir", subject.debug_dir]
    daemon = Daemon(folder / "daemon", *flags)
    status = daemon.status(subjects[0].id, wait=3600)
    assert state_of(status) == "ready", status.message
    return daemon


def small_programs(folder: Path, count: int) -> list[Program]:
    """Copies of one small program, each under a build-id of its own."""
    first = Program.build(folder / "small")
    return [first] + [first.clone(folder / f"small{number}", number) for number in range(1, count)]


def index_all(daemon: Daemon, programs: list[Program]) -> None:
    for group in daemon.resolve(*programs, wait=3600).groups:
        assert state_of(group.status) == "ready", group.status.message


def load_command(mode: str, daemon: Daemon, subject: Subject) -> list[str | Path]:
    [index] = daemon.home.glob(f"cache/indexes/{subject.id.hex()[:16]}*/*")
    return [BIN / "../tests/resolve_benchmark", mode, daemon.address, subject.id.hex(), index]
