"""A report reads the binary that ran, or none, and says what it lacks."""

import os
import shutil
import unittest
from pathlib import Path
from typing import Any

from forgery import EXACT, HOST_NAME, KERNEL, RELEASE, USER, PerfData, pprof
from mocks import MockDebuginfod
from rig import build_id_of, run
from shop import CommandTest, address_of, member_weights

PRICE = {"struct item.price": 1}
BASE = 0x55550000_0000
KERNEL_TEXT, MODULE = 0xffffffff9a000000, 0xffffffffc0400000


def file_of(path: Path, step: int = 0) -> tuple[int, int, int, int]:
    status = path.stat()
    return os.major(status.st_dev), os.minor(status.st_dev), status.st_ino + step, 0


class BinariesTest(CommandTest):
    def recording(self, program: Path, path: Path | None = None, *, has_id: bool = True,
                  base: int = BASE, offset: int = 0x1000, size: int = 0x1000,
                  file: tuple[int, int, int, int] = (8, 1, 77, 1), host: str = "far") -> Path:
        """One sample on `price`, in a copy of `program` that was at `path`."""
        perf = PerfData(texts={HOST_NAME: host})
        address = address_of(program, "price")
        perf.map(path or program, base + (address & ~0xfff), size, offset, file=file)
        if has_id:
            perf.list_id(path or program, build_id_of(program))
        perf.sample(base + address, mode=USER | EXACT)
        return perf.write(self.folder / "perf.data")

    def members(self, *arguments: str | Path) -> dict[str, int]:
        return member_weights(self.report(*arguments)["events"][0])

    def gap(self, *arguments: str | Path) -> Any:
        report = self.report(*arguments)
        self.assertEqual(report["events"][0]["types"], [])
        return report["missing"][0]

    def stripped(self, program: Path) -> Path:
        run("strip", "-o", self.folder / "shipped", program)
        return self.folder / "shipped"

    def test_a_stripped_copy_hides_no_fuller_one(self) -> None:
        built = self.compile("shop.c", "shop")
        self.recording(built, self.stripped(built))
        self.assertEqual(self.gap()["reason"], "no debug information")
        run("objcopy", "--only-keep-debug", built, self.folder / "shop.debug")
        self.call("prefetch", "shop.debug")
        self.assertEqual(self.members(), PRICE)
        self.call("prefetch", built)
        built.unlink()
        (self.folder / "shop.debug").unlink()
        self.assertEqual(self.members(), PRICE)

    def test_an_id_that_perf_cut_still_matches(self) -> None:
        whole = "ab" * 20 + "cd" * 12
        program = self.compile("shop.c", "shop", f"-Wl,--build-id=0x{whole}")
        self.recording(program, Path("/absent"))
        self.assertEqual(self.gap()["reason"], "not found")
        (folder := self.folder / "debug/.build-id/ab").mkdir(parents=True)
        shutil.copy(program, folder / f"{whole[2:]}.debug")
        self.assertEqual(self.members("--debug-dir", "debug"), PRICE)
        self.call("prefetch", program)
        self.assertEqual(self.members(), PRICE)
        self.assertEqual(self.members(self.recording(program), "--binary", whole), PRICE)

    def test_code_that_moved_in_the_file_is_found_by_address_or_refused(self) -> None:
        fixed = self.compile("shop.c", "fixed", "-no-pie")
        self.assertEqual(self.members(self.recording(fixed, base=0, offset=0x2000)), PRICE)
        moving = self.compile("shop.c", "moving")
        for offset, size in (0x2000, 0x1000), (0x1000, 0x3000):
            self.assertIn("laid out differently",
                          self.gap(self.recording(moving, offset=offset, size=size))["reason"])

    def test_the_id_of_another_file_at_the_same_path_is_not_believed(self) -> None:
        program, here = self.compile("shop.c", "shop"), os.uname().nodename
        other = file_of(program, 1)
        self.assertEqual(self.members(self.recording(program, file=other)), PRICE)
        self.assertEqual(self.members(self.recording(program, file=file_of(program), host=here)),
                         PRICE)
        self.assertIn("not the one that ran",
                      self.gap(self.recording(program, file=other, host=here))["reason"])

    def test_symfs_finds_the_file_of_another_mount_namespace(self) -> None:
        ran = self.compile("shop.c", "shop")
        host = self.compile("chase.c", "host")
        (inside := self.folder / f"root{host}").parent.mkdir(parents=True)
        shutil.copy(ran, inside)
        perf = PerfData(texts={HOST_NAME: os.uname().nodename})
        perf.map(host, BASE + 0x1000, file=file_of(inside))
        perf.list_id(host, build_id_of(host))
        perf.sample(BASE + address_of(ran, "price"), mode=USER | EXACT)
        perf.write(self.folder / "perf.data")
        self.assertIn("--symfs", self.gap()["reason"])
        self.assertEqual(self.members("--symfs", "root"), PRICE)

    def test_a_file_can_be_named_for_a_binary_without_a_build_id(self) -> None:
        program = self.compile("shop.c", "shop", "-Wl,--build-id=none")
        self.recording(program, Path("/srv/app"), has_id=False)
        self.assertIn("no build-id", self.gap()["reason"])
        self.assertEqual(self.members("--binary-file", f"app={program}"), PRICE)
        self.gap("--binary-file", program)
        self.assertIn("no sample is in a binary named shop", self.messages)

    def test_what_a_user_names_must_exist(self) -> None:
        profile = self.recording(self.compile("shop.c", "shop"))
        for flag in "--debug-dir", "--symfs", "--binary-file":
            self.call("report", profile, flag, "absent", status=1)
            self.assertRegex(self.messages, f"{flag}.*absent.*No such file")

    def test_a_source_that_failed_is_reported_as_failed(self) -> None:
        built = self.compile("shop.c", "shop")
        self.recording(built, self.stripped(built))
        with MockDebuginfod() as server:
            server.answer(build_id_of(built), debuginfo=503)
            self.environment |= {"DEBUGINFOD_URLS": server.url, "DEBUGINFOD_RETRY_LIMIT": "0"}
            self.assertRegex(self.gap()["reason"], "could not get .* HTTP 503")

    def test_a_module_is_laid_out_as_the_kernel_does(self) -> None:
        (source := self.folder / "driver.c").write_text("""
            struct s { long a, b, c, d; };
            #define IN(name, member, ...) __attribute__((__VA_ARGS__)) \\
                long name(struct s *s) { return s->member; }
            IN(early, a, section(".text.hot")) IN(setup, d, section(".init.text"))
            IN(plain, b, aligned(64)) IN(late, c, section(".exit.text"), aligned(32))""")
        (self.folder / "order").write_text("SECTIONS {%s}" % "".join(
            f"{name} 0 : {{ *({name}) }} " for name in (".text.hot", ".init.text", ".text",
                                                        ".exit.text")))
        run("ld", "-r", "--build-id", "-T", "order", self.compile(source, "driver.o", "-c"),
            "-o", "driver.ko", cwd=self.folder)
        build_id = build_id_of(self.folder / "driver.ko")
        run("xz", self.folder / "driver.ko")
        (self.folder / "module.pb").write_bytes(pprof(
            ["cycles:pp"], self.folder / "driver.ko.xz", build_id, MODULE, 0,
            {MODULE: [1], MODULE + 64: [2], MODULE + 96: [4]}))
        self.assertEqual(self.members("module.pb"),
                         {"struct s.a": 1, "struct s.b": 2, "struct s.c": 4})
        self.assertEqual(self.rows("resolve", "driver.ko.xz", "--module-base", "5000", "0x5060")
                         [0]["member"], "c")

    def test_a_kernel_without_its_file_has_names_a_hint_and_idle_time_apart(self) -> None:
        perf = PerfData(texts={RELEASE: "6.1.0-9-amd64"})
        perf.map("[kernel.kallsyms]_text", KERNEL_TEXT, offset=KERNEL_TEXT, mode=KERNEL)
        perf.map("/lib/snd-pcm.ko.xz", MODULE, offset=0, mode=KERNEL)
        perf.list_id("[kernel.kallsyms]", b"another kernel", KERNEL)
        for address, pid in ((KERNEL_TEXT + 0x10, 9), (KERNEL_TEXT + 0x10, 9), (MODULE + 8, 9),
                             (KERNEL_TEXT + 0x44, 0), (0x10, 9)):
            perf.sample(address, mode=KERNEL, pid=pid)
        (folder := self.folder / "kcore.data/kcore_dir").mkdir(parents=True)
        perf.write(folder.parent / "data")

        def functions() -> dict[str, int]:
            rows = self.report("kcore.data", "--sort", "symoff")["events"][0]["rows"]
            return {row["symoff"]: row["samples"] for row in rows}

        self.assertEqual(functions(), {"(unknown)": 5})  # This machine's kallsyms do not count.
        (folder / "kallsyms").write_text(
            f"{KERNEL_TEXT:x} T _text\n{KERNEL_TEXT + 8:x} T schedule\n"
            f"{KERNEL_TEXT + 0x40:x} t halt\n{MODULE:x} t play\t[snd_pcm]\n")
        self.assertEqual(functions(),
                         {"schedule+0x8": 2, "halt+0x4": 1, "play+0x8": 1, "(unknown)": 1})
        report = self.report("kcore.data")
        self.assertEqual({row["status"]: row["samples"] for row in report["events"][0]["untyped"]},
                         {"unknown_binary": 4, "idle": 1})
        self.assertEqual(sum(gap["samples"] for gap in report["missing"]), 4)
        self.assertIn("vmlinux of Linux 6.1.0-9-amd64", report["missing"][0]["try"])

    def test_pprof_keeps_its_own_names_and_counts_its_values(self) -> None:
        feed = pprof(["samples", "cpu"], "/usr/lib/libgone.so", b"gone", BASE, 0,
                     {BASE + 8: [99, 990], 0: [1, 10]}, "main.spin")
        report = self.report("-", "--sort", "function", feed=feed)
        self.assertEqual([(row["function"], row["samples"]) for row in report["events"][0]["rows"]],
                         [("main.spin", 100)])
        self.assertEqual((report["samples"], report["missing"][0]["share"]), (100, 0.99))
        self.assertIn("debug package", report["missing"][0]["try"])


if __name__ == "__main__":
    unittest.main()
