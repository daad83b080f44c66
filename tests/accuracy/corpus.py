"""The measured programs: Debian's own builds, and ours, which keep the compiler's truth."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import debian
import sites
from debian import HOME, shell

TRIPLETS = {"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu",
            "ppc64el": "powerpc64le-linux-gnu"}


def gcc_plugin(triplet: str) -> Path:
    """Builds the plugin for one target's GCC."""
    built = HOME / f"truth-{triplet}.so"
    target = "" if triplet.startswith("x86_64") else f"-{triplet}"
    debian.install(f"g++{target} gcc-12-plugin-dev{target}")
    shell(f"g++ -std=c++17 -O1 -shared -fPIC -fno-rtti {Path(__file__).with_name('gcc_plugin.cc')} "
          f"-I$({triplet}-gcc -print-file-name=plugin)/include -o {built}.$$; "
          f"mv {built}.$$ {built}")
    return built


@dataclass(frozen=True)
class Shipped:
    """A binary as Debian ships it, with its separate debug files."""

    package: str  # The source package.
    binaries: str
    file: str
    arch: str = "amd64"

    def make(self, folder: Path) -> Path:
        debian.unpack(self.binaries, self.arch, folder / "root")
        return next((folder / "root").glob(self.file)).resolve()


@dataclass(frozen=True)
class Built:
    """A program built from a Debian source package by `script`, with $CC and $CXX."""

    package: str
    script: str
    file: str
    arch: str = "amd64"
    clang: bool = False
    needs: str = "make"

    def make(self, folder: Path) -> Path:
        debian.install(self.needs)
        debian.source(self.package, folder / "src")
        triplet = TRIPLETS[self.arch]
        if self.clang:
            debian.install("clang-19 llvm-19")
            compilers = {"CC": str(Path(__file__).with_name("clang_truth.py")), "CXX": "clang++-19"}
        else:
            flag = f"-fplugin={gcc_plugin(triplet)}"
            compilers = {"CC": f"{triplet}-gcc {flag}", "CXX": f"{triplet}-g++ {flag}"}
        shell(self.script, cwd=folder / "src",
              env={**compilers, "MAKEFLAGS": f"-j{os.cpu_count()}"})
        binary = folder / "root" / Path(self.file).name
        binary.parent.mkdir(exist_ok=True)
        if ".yardstick" in shell(f"readelf -S {folder}/src/{self.file}"):
            shell(f"{triplet}-objcopy --dump-section .yardstick={folder}/truth.bin "
                  f"{folder}/src/{self.file} /dev/null")
        shell(f"{triplet}-objcopy --remove-section .yardstick {folder}/src/{self.file} {binary}")
        shutil.rmtree(folder / "src")
        return binary


def lua(arch: str = "amd64", clang: bool = False) -> Built:
    return Built("lua5.4",
                 """echo '#define DEB_HOST_MULTIARCH ""' > src/lua5.4-deb-multiarch.h; """
                 "$CC -O2 -g -DLUA_USE_POSIX $(ls src/*.c | grep -v luac.c) -o lua -lm",
                 "lua", arch, clang)


def sqlite(arch: str = "amd64", clang: bool = False) -> Built:
    return Built("sqlite3", "CC=gcc ./configure; make sqlite3.c shell.c; "
                 "$CC -O2 -g sqlite3.c shell.c -o sqlite3 -lm",
                 "sqlite3", arch, clang, needs="make tcl")


def re2(arch: str = "amd64", clang: bool = False) -> Built:
    return Built("re2", "ls re2/*.cc util/rune.cc util/strutil.cc | "
                 "xargs -n1 -P$(nproc) $CXX -O2 -g -fPIC -I. -c; "
                 "$CXX -shared *.o -o libre2.so", "libre2.so", arch, clang)


def kernel(options: str) -> Built:
    enable = " ".join(f"-e {name}" for name in (
        "64BIT SMP CC_OPTIMIZE_FOR_PERFORMANCE DEBUG_KERNEL DEBUG_INFO_DWARF5 STACKPROTECTOR "
        f"UNWINDER_FRAME_POINTER {options}").split())
    return Built("linux", "make tinyconfig; scripts/config -d CC_OPTIMIZE_FOR_SIZE "
                 f"-d DEBUG_INFO_NONE -d SLOB -e SLUB -d UNWINDER_GUESS {enable}; "
                 "make olddefconfig; make CFLAGS_KERNEL=${CC#* } vmlinux",
                 "vmlinux", needs="make flex bison bc libelf-dev")


PROGRAMS: dict[str, Shipped | Built] = {
    "lua": lua(),
    "sqlite": sqlite(),
    "objdump": Built("binutils", "mkdir b; cd b; ../configure --disable-nls --disable-werror "
                     "--disable-gprofng --without-debuginfod CFLAGS='-O2 -g'; "
                     "make all-binutils MAKEINFO=true",
                     "b/binutils/objdump", needs="make flex bison"),
    "re2": re2(),
    "kernel": kernel("MULTIUSER FUTEX EPOLL SHMEM PROC_FS SYSFS NET INET UNIX"),
    "tmux": Built("tmux", "test -x configure || sh autogen.sh; ./configure CFLAGS='-O2 -g'; make",
                  "tmux", needs="make automake bison pkg-config libevent-dev libncurses-dev"),
    "ninja": Built("ninja-build", "cmake -B b -DCMAKE_BUILD_TYPE=RelWithDebInfo "
                   "-DBUILD_SHARED_LIBS=ON -DBUILD_TESTING=OFF; make -C b ninja", "b/ninja",
                   needs="make cmake"),
    "sqlite-arm64": sqlite("arm64"),
    "re2-arm64": re2("arm64"),
    "sqlite-ppc64le": sqlite("ppc64el"),
    "lua-clang": lua(clang=True),
    "sqlite-clang": sqlite(clang=True),
    "re2-clang": re2(clang=True),
    "ld": Shipped("binutils", "binutils-x86-64-linux-gnu binutils-x86-64-linux-gnu-dbg",
                  "usr/bin/x86_64-linux-gnu-ld.bfd"),
    "libc": Shipped("glibc", "libc6 libc6-dbg", "lib/x86_64-linux-gnu/libc.so.6"),
    "python": Shipped("python3.11", "python3.11-minimal python3.11-dbg", "usr/bin/python3.11"),
    "vmlinux": Shipped("linux-6.12", "linux-image-6.12-cloud-amd64-dbg!",
                       "usr/lib/debug/boot/vmlinux-*"),
    "vmlinux-arm64": Shipped("linux", "linux-image-cloud-arm64-dbg!",
                             "usr/lib/debug/boot/vmlinux-*", "arm64"),
    "libjvm": Shipped("openjdk-17", "openjdk-17-jre-headless openjdk-17-dbg",
                      "usr/lib/jvm/java-17-openjdk-amd64/lib/server/libjvm.so"),
    "ceph-osd": Shipped("ceph", "ceph-osd ceph-osd-dbg", "usr/bin/ceph-osd"),
}


@dataclass(frozen=True)
class Program:
    """A program that is ready on disk."""

    name: str
    arch: str
    folder: Path

    @property
    def binary(self) -> Path:
        return (self.folder / "binary").resolve()

    @property
    def debug_dir(self) -> Path:
        return self.folder / "root/usr/lib/debug"


def get(name: str, recipe: Shipped | Built | None = None) -> Program:
    """Returns the named program, and fetches or builds it first where it is not in the cache."""
    recipe = recipe or PROGRAMS[name]
    program = Program(name, recipe.arch, HOME / name)
    if not (program.folder / "binary").exists():
        debian.install("binutils-multiarch")
        shutil.rmtree(program.folder, ignore_errors=True)
        program.folder.mkdir(parents=True)
        binary = recipe.make(program.folder)
        program.debug_dir.mkdir(parents=True, exist_ok=True)
        sites.write(sites.scan(binary, recipe.arch), program.folder / "sites.tsv")
        (program.folder / "binary").symlink_to(binary)
    return program
