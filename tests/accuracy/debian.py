"""Fetches Debian's sources, and its packages for any CPU, through an apt state of its own."""

import functools
import os
import re
import subprocess
import tempfile
from pathlib import Path

HOME = Path(os.environ.get("YARDSTICK_HOME", Path.home() / ".cache/yardstick"))
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
SUDO = "sudo" if os.geteuid() else ""


def shell(script: str, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    """Runs a bash script and returns its output. A failure ends the program with its last words."""
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=cwd,
                          env={**os.environ, "DEBUGINFOD_URLS": "", "LC_ALL": "C", **(env or {})},
                          text=True, errors="replace", capture_output=True)
    if done.returncode:
        raise SystemExit(f"failed: {script}\n{done.stdout[-1500:]}{done.stderr[-1500:]}")
    return done.stdout


@functools.cache
def update() -> None:
    shell(f"{SUDO} apt-get update || true")


def install(packages: str) -> None:
    states = shell(f"dpkg-query -W -f='${{Status}}\\n' {packages} 2>&1 || true").splitlines()
    if any(state != "install ok installed" for state in states):
        update()
        shell(f"{SUDO} env DEBIAN_FRONTEND=noninteractive "
              f"apt-get install -y --no-install-recommends {packages}")


def mirror(label: str) -> str:
    update()
    return shell(f"apt-get indextargets --format '$(REPO_URI)' 'Label: {label}'").split()[0]


@functools.cache
def apt_options(arch: str) -> str:
    state = HOME / "apt" / arch
    (state / "lists/partial").mkdir(parents=True, exist_ok=True)
    (state / "status").touch()
    (state / "sources.list").write_text("".join(
        f"{kind} [signed-by={KEYRING}] {mirror(label)} {suite} main\n"
        for label, suite in (("Debian", "bookworm"), ("Debian-Security", "bookworm-security"))
        for kind in ("deb", "deb-src")))
    options = (f"-o APT::Architecture={arch} -o APT::Architectures={arch} -o Dir::Cache={state} "
               f"-o Dir::Etc::SourceList={state}/sources.list -o Dir::Etc::SourceParts=/dev/null "
               f"-o Dir::State::Lists={state}/lists -o Dir::State::status={state}/status")
    shell(f"apt-get {options} update")
    return options


def unpack(packages: str, arch: str, root: Path) -> None:
    """Unpacks binary packages under `root`. NAME! stands for the package that NAME depends on."""
    options = apt_options(arch)
    names = [re.findall(r"Depends: (\S+)", shell(f"apt-cache {options} depends {name[:-1]}"))[0]
             if name.endswith("!") else name for name in packages.split()]
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=HOME) as scratch:
        shell(f"apt-get {options} download {' '.join(names)}; "
              f"for d in *.deb; do dpkg-deb -x $d {root}; done", cwd=Path(scratch))


def source(package: str, tree: Path) -> None:
    """Unpacks a source package as the folder `tree`."""
    install("dpkg-dev")
    with tempfile.TemporaryDirectory(dir=HOME) as scratch:
        shell(f"apt-get {apt_options('amd64')} source --download-only --only-source {package}; "
              f"rm -rf {tree}; dpkg-source --no-copy -x *.dsc {tree}", cwd=Path(scratch))
