"""The binaries that the benchmarks run on."""

from dataclasses import dataclass
from pathlib import Path

from rig import BIN, ROOT, Daemon, build_id_of, run, state_of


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

    @property
    def id(self) -> bytes:
        return build_id_of(self.path)

    @property
    def debug_file(self) -> Path:
        digits = self.id.hex()
        separate = self.debug_dir / ".build-id" / digits[:2] / f"{digits[2:]}.debug"
        return separate if separate.exists() else self.path


def serve(folder: Path, *subjects: Subject) -> Daemon:
    """A daemon that has all of them, and has indexed the first."""
    (served := folder / "served").mkdir()
    flags: list[str | Path] = ["--binary-dir", served]
    for number, subject in enumerate(subjects):
        (served / str(number)).symlink_to(subject.path)
        flags += ["--debug-dir", subject.debug_dir]
    daemon = Daemon(folder / "daemon", *flags)
    status = daemon.status(subjects[0].id, wait=3600)
    assert state_of(status) == "ready", status.message
    return daemon


def load_command(mode: str, daemon: Daemon, subject: Subject) -> list[str | Path]:
    [index] = daemon.home.glob(f"cache/indexes/{subject.id.hex()[:16]}*/*")
    return [BIN / "../tests/resolve_benchmark", mode, daemon.address, subject.id.hex(), index]
