"""Binaries that arrive in folders and by upload."""

import json
import shutil
import unittest

from rig import (CLI, Daemon, DaemonTest, Program, binary_pb, build_id_of, eventually, run,
                 state_of, upload_parts)


class FoldersTest(DaemonTest):
    def test_new_files_are_noticed_in_either_order(self) -> None:
        daemon, program = self.start(), self.build("node")
        stripped, debug = program.split()
        self.assertEqual(daemon.answer(program), "unknown_binary")
        (self.served / "deep").mkdir()
        (self.served / "deep/loop").symlink_to(self.served)
        shutil.copy(debug, self.served / "deep")
        eventually(lambda: daemon.answer(program) == "no_code")
        shutil.copy(stripped, self.served)
        eventually(lambda: daemon.answer(program) == self.KEY)

    def test_files_with_one_id_and_different_code_conflict(self) -> None:
        program = self.build("served/node")
        program.split()
        daemon = self.start()
        self.assertEqual(daemon.answer(program), self.KEY)
        impostor = program.with_other_code(self.served / "other")
        eventually(lambda: daemon.answer(program) == "unknown_binary")
        self.assertRegex(daemon.status(program.id).message, "conflict: .*/node.* and .*/other/node")
        impostor.unlink()
        eventually(lambda: daemon.answer(program) == self.KEY)


class UploadsTest(DaemonTest):
    def test_a_better_file_counts_at_once_and_a_worse_one_never(self) -> None:
        daemon, program = self.start(), self.build("node")
        stripped, debug = program.split()
        self.assertEqual(daemon.answer(program), "unknown_binary")
        self.assertEqual(daemon.missing(program.id), ["executable", "debug"])

        self.assertEqual(daemon.upload(program.id, stripped).pieces, [binary_pb.PIECE_EXECUTABLE])
        self.assertIn(daemon.answer(program), ("no_symbol", "no_debug_info"))
        self.assertEqual(daemon.missing(program.id), ["debug"])
        self.assertTrue(daemon.upload(program.id, debug).stored)
        self.assertEqual(daemon.answer(program), self.KEY)
        self.assertEqual(daemon.missing(program.id), [])

        run("objcopy", "--strip-debug", program.path, self.folder / "symbols")
        for path in (stripped, self.folder / "symbols", program.path):
            self.assertFalse(daemon.upload(program.id, path).stored)
        self.assertEqual((daemon.answer(program), daemon.builds()), (self.KEY, 2))

    def test_a_stripped_binary_says_that_it_lacks_its_debug_file_and_not_its_alt_file(self) -> None:
        daemon, program = self.start(), self.build("node")
        program.share_with_dwz()
        daemon.upload(program.id, program.path)
        self.assertIn("alt file", daemon.status(program.id).message)
        daemon.delete(program.id)
        daemon.upload(program.id, program.split()[0])
        self.assertEqual(daemon.status(program.id).message,
                         "has no debug information: its debug file is missing")

    def test_uploads_outlive_the_cache_and_go_only_when_deleted(self) -> None:
        daemon, program = self.start(), self.build("node")
        daemon.upload(program.id, program.path)
        daemon.kill()
        shutil.rmtree(daemon.home / "cache")
        daemon = self.start()
        self.assertEqual(daemon.answer(program), self.KEY)
        self.assertTrue(daemon.delete(program.id))
        self.assertEqual(daemon.answer(program), "unknown_binary")
        self.assertFalse(daemon.delete(program.id))
        self.assertEqual(list(daemon.home.glob("*/**/" + program.id.hex())), [])

    def test_the_stored_layout_stays_readable(self) -> None:
        program = self.build("node")
        digest = run("sha256sum", program.path)[:64]
        stored = self.folder / f"daemon/store/v1/binaries/{program.id.hex()}"
        stored.mkdir(parents=True)
        shutil.copy(program.path, stored / f"000001-code.symbols.dwarf-{digest}")
        self.assertEqual(self.start().answer(program), self.KEY)

    def test_bad_uploads_are_refused_and_leave_nothing(self) -> None:
        daemon, program = self.start("--max-file-size", "1MiB"), self.build("node")
        data, good = program.path.read_bytes(), program.id
        for code, message, parts in [
            ("INVALID_ARGUMENT", "starts with a header", []),
            ("INVALID_ARGUMENT", "starts with a header", upload_parts(good, data)[1:]),
            ("INVALID_ARGUMENT", "only one header", upload_parts(good, data)[:1] * 2),
            ("INVALID_ARGUMENT", "build-id is empty", upload_parts(b"\0", data)),
            ("INVALID_ARGUMENT", f"build-id {good.hex()}, not 2e2e", upload_parts(b"..", data)),
            ("INVALID_ARGUMENT", "the file is not an ELF file", upload_parts(good, b"#!/bin/sh")),
            ("INVALID_ARGUMENT", "cut short", upload_parts(good, data[:-100])),
            ("DATA_LOSS", "bytes came", upload_parts(good, data)[:-1]),
            ("DATA_LOSS", "bytes came", upload_parts(good, data, size=10)),
            ("DATA_LOSS", "SHA-256", upload_parts(good, data, sha256=b"x" * 32)),
            ("RESOURCE_EXHAUSTED", "--max-file-size", upload_parts(good, data, size=2 << 20)),
        ]:
            with self.subTest(message), self.refused(code, message):
                daemon.binaries.Upload(iter(parts))
        self.assertEqual(list(daemon.home.glob("store/*/*")), [])

    def test_other_code_never_overwrites(self) -> None:
        daemon, program = self.start(), self.build("node")
        daemon.upload(program.id, program.split()[0])
        with self.refused("ALREADY_EXISTS", "conflict"):
            daemon.upload(program.id, program.with_other_code(self.folder / "other"))
        daemon.upload(program.id, program.path)
        self.assertEqual(daemon.answer(program), self.KEY)

    def test_an_alt_file_is_taken_from_an_upload_and_never_from_its_path(self) -> None:
        daemon, program = self.start(), self.build("node")
        alt = program.share_with_dwz()
        daemon.upload(program.id, program.path)
        self.assertNotEqual(daemon.answer(program), self.KEY)
        self.assertEqual(daemon.missing(program.id), ["alt"])
        self.assertEqual(daemon.upload(build_id_of(alt), alt).pieces, [binary_pb.PIECE_ALT])
        self.assertEqual((daemon.answer(program), daemon.missing(program.id)), (self.KEY, []))

    def test_split_units_are_taken_from_a_matching_dwp_and_never_from_their_paths(self) -> None:
        daemon, program = self.start(), self.build("node", "-gsplit-dwarf")
        other = self.build("other", "-gsplit-dwarf", "-gdwarf-4", "-O0")
        run("dwp", "-e", other.path, "-o", "wrong.dwp", cwd=self.folder)
        daemon.upload(program.id, program.path)
        self.assertNotEqual(daemon.answer(program), self.KEY)
        self.assertEqual(daemon.missing(program.id), ["dwp"])
        with self.refused("INVALID_ARGUMENT", "none of the units"):
            daemon.upload(program.id, self.folder / "wrong.dwp")
        self.assertIn("(dwp)", self.typesight(daemon, "upload", program.path))
        self.assertEqual((daemon.answer(program), daemon.missing(program.id)), (self.KEY, []))

    def test_a_dwp_may_come_first(self) -> None:
        daemon, program = self.start(), self.build("node", "-gsplit-dwarf", "-gdwarf-4")
        dwp = self.folder / "units.dwp"
        run("dwp", "-e", program.path, "-o", dwp, cwd=self.folder)
        self.assertIn("--owner", self.typesight(daemon, "upload", dwp, status=1))
        self.typesight(daemon, "upload", dwp, "--owner", program.id.hex())
        daemon.upload(program.id, program.path)
        self.assertEqual(daemon.answer(program), self.KEY)

    def test_the_fullest_dwp_is_used_whatever_the_order(self) -> None:
        (first := self.folder / "first.c").write_text("int first(int *p) { return *p; }")
        daemon, program = self.start(), self.build("node", "-gsplit-dwarf", "-gdwarf-4", str(first))
        [kept], [lost] = self.folder.glob("*first.dwo"), self.folder.glob("*node.dwo")
        hidden = lost.rename(self.folder / "hidden")
        self.assertIn("lacks 1 .dwo file", self.typesight(daemon, "upload", program.path))
        self.assertNotEqual(daemon.answer(program), self.KEY)
        hidden.rename(lost)
        self.assertRegex(self.typesight(daemon, "upload", program.path), r"stored .*\(dwp\)")
        self.assertEqual(daemon.answer(program), self.KEY)

        run("dwp", "-o", partial := self.folder / "partial.dwp", kept)
        self.assertFalse(daemon.upload(program.id, partial).stored)
        kept.unlink()
        lost.unlink()
        self.assertNotIn("stored", self.typesight(daemon, "upload", program.path))
        self.assertEqual(daemon.answer(program), self.KEY)

    def test_a_dwp_comes_back_after_a_wrong_one_displaced_it(self) -> None:
        daemon = self.start()
        program = self.build("node", "-gsplit-dwarf", "-gdwarf-4")
        other = self.build("other", "-gsplit-dwarf", "-gdwarf-4", "-O0")
        for each in program, other:
            run("dwp", "-e", each.path, "-o", each.path.with_suffix(".dwp"), cwd=self.folder)
            daemon.upload(program.id, each.path.with_suffix(".dwp"))
        self.typesight(daemon, "upload", program.path)
        self.assertEqual(daemon.answer(program), self.KEY)

    def test_packed_units_give_the_answers_of_loose_ones(self) -> None:
        (first := self.folder / "first.c").write_text("struct pair { int a, b; } pair;"
                                                      "int get_b(struct pair *p) { return p->b; }")
        daemon = self.start()
        for compiler, flag in [("gcc", "-gdwarf-4"), ("gcc", "-gz"),
                               ("clang-19", "-gdwarf-4"), ("clang-19", "-gdwarf-5")]:
            program = Program.build(self.folder / f"{compiler}{flag}", "-gsplit-dwarf", flag,
                                    str(first), compiler=compiler)
            self.typesight(daemon, "upload", program.path)
            for function, member in [("get_b", "b"), ("get_key", "key"), ("sum", "next")]:
                loose = run(CLI, "annotate", program.path, function, XDG_CACHE_HOME=self.folder)
                self.assertIn(f" {member}", loose)
                self.assertEqual(self.typesight(daemon, "annotate", program.path, function), loose)

    def test_an_upload_repairs_a_damaged_store(self) -> None:
        daemon, program = self.start(), self.build("node")
        daemon.upload(program.id, program.path)
        [stored] = daemon.home.glob("store/v1/binaries/*/*")
        stored.write_bytes(stored.read_bytes().replace(b"key", b"kez"))
        status = daemon.status(program.id)
        self.assertEqual(state_of(status), "malformed")
        self.assertIn("is damaged in the store", status.message)
        self.assertEqual(daemon.missing(program.id), ["executable", "debug"])
        self.assertTrue(daemon.upload(program.id, program.path).stored)
        self.assertEqual(daemon.answer(program), self.KEY)
        self.assertFalse(stored.exists())

    def test_damage_is_repaired_before_any_query_has_found_it(self) -> None:
        daemon, program = self.start(), self.build("node")
        daemon.upload(program.id, program.path)
        sound = program.path.read_bytes()
        for damaged in (sound[:100], b"", sound.replace(b"key", b"kez")):
            [stored] = daemon.home.glob("store/v1/binaries/*/*")
            stored.write_bytes(damaged)
            self.assertTrue(daemon.upload(program.id, program.path).stored)
            self.assertEqual(daemon.answer(program), self.KEY)

    def test_pages_list_every_binary_once(self) -> None:
        program = self.build("served/node")
        in_folder = [program.clone(self.served / str(n), n) for n in range(3)]
        uploaded = [program.clone(self.folder / str(n), n) for n in range(2, 7)]
        daemon = self.start()
        for clone in uploaded:
            daemon.upload(clone.id, clone.path)
        listed, token = [], ""
        while True:
            page = daemon.binaries.ListBinaries(
                binary_pb.ListBinariesRequest(page_size=3, page_token=token))
            listed += [binary.build_id for binary in page.binaries]
            if not (token := page.next_page_token):
                break
        self.assertEqual(listed, sorted({each.id for each in [program, *in_folder, *uploaded]}))


class RichnessTest(DaemonTest):
    """Copies of one build, of which some have lost their location lists."""

    def setUp(self) -> None:
        super().setUp()
        (source := self.folder / "late.c").write_text(
            "struct pair { int a, b; };"
            "int late(void *make(void)) { struct pair *p = make(); make(); return p->b; }")
        self.program = self.build("node", str(source))
        self.full, self.thin = self.program.path, self.folder / "a-thin"
        self.stripped, self.separate = self.program.split()
        self.nameless = self.folder / "without-symbols"
        run("objcopy", "-R", ".debug_loclists", self.full, self.thin)
        run("objcopy", "--strip-all", "--keep-section=.debug_*", self.separate, self.nameless)
        self.expected = run(CLI, "annotate", self.full, "late", XDG_CACHE_HOME=self.folder)
        self.assertIn("struct pair", self.expected)  # Only a location list says so.

    def listing(self, daemon: Daemon) -> str:
        return self.typesight(daemon, "annotate", self.program.id.hex(), "late")

    def test_the_richest_upload_is_used_whatever_the_order(self) -> None:
        for number, order in enumerate([
                (self.thin, self.full), (self.full, self.thin), (self.separate, self.thin),
                (self.thin, self.nameless), (self.nameless, self.thin),
                (self.stripped, self.nameless, self.thin)]):
            with self.subTest([path.name for path in order]):
                daemon = self.start(name=str(number))
                for path in order:
                    daemon.upload(self.program.id, path)
                    daemon.answer(self.program)
                self.assertEqual(self.listing(daemon), self.expected)

    def test_a_thin_upload_does_not_hide_a_fuller_file_in_a_folder(self) -> None:
        daemon = self.start()
        daemon.upload(self.program.id, self.thin)
        self.assertNotEqual(self.listing(daemon), self.expected)
        shutil.copy(self.full, self.served)
        eventually(lambda: self.listing(daemon) == self.expected)

    def test_the_richest_file_in_a_folder_is_used(self) -> None:
        for path in (self.thin, self.nameless):
            shutil.copy(path, self.served)
        self.assertEqual(self.listing(self.start()), self.expected)

    def test_richer_dwarf_keeps_the_symbols_of_the_file_that_it_displaces(self) -> None:
        (out := self.folder / "out").mkdir()
        for number, path in enumerate((self.stripped, self.thin, self.nameless)):
            shutil.copy(path, out / str(number))
        uploaded = self.start(name="uploaded")
        self.typesight(uploaded, "upload", out)
        for daemon in uploaded, self.start("--binary-dir", out):
            self.assertEqual(self.listing(daemon), self.expected)

    def test_symbols_come_from_thinner_dwarf_if_no_other_file_has_them(self) -> None:
        (out := self.folder / "out").mkdir()
        run("objcopy", "--only-keep-debug", self.thin, out / "thin")
        for path in (self.stripped, self.nameless):
            shutil.copy(path, out)
        uploaded = self.start(name="uploaded")
        self.typesight(uploaded, "upload", out)
        for daemon in uploaded, self.start("--binary-dir", out):
            self.assertEqual(self.listing(daemon), self.expected)

    def test_an_upload_whose_name_has_no_count_of_sections_is_weighed_like_any_other(self) -> None:
        for name, stored, in_folder in ("a", self.thin, self.full), ("b", self.full, self.thin):
            folder = self.folder / f"{name}/store/v1/binaries/{self.program.id.hex()}"
            folder.mkdir(parents=True)
            digest = run("sha256sum", stored)[:64]
            shutil.copy(stored, folder / f"000001-code.symbols.dwarf-{digest}")
            shutil.copy(in_folder, self.served / "node")
            self.assertEqual(self.listing(self.start(name=name)), self.expected)

    def test_repairing_a_thin_file_does_not_make_it_the_debug_file(self) -> None:
        daemon = self.start()
        for path in (self.nameless, self.thin):
            daemon.upload(self.program.id, path)
        [stored] = daemon.home.glob("store/v1/binaries/*/000002-*")
        stored.write_bytes(b"damaged")
        self.assertEqual(state_of(daemon.status(self.program.id)), "malformed")
        self.assertTrue(daemon.upload(self.program.id, self.thin).stored)
        self.assertEqual(self.listing(daemon), self.expected)

    def test_the_debug_link_of_any_copy_is_followed(self) -> None:
        daemon = self.start()
        run("objcopy", f"--add-gnu-debuglink={self.separate}", self.stripped)
        run("objcopy", "--strip-debug", self.full, larger := self.folder / "with-symbols")
        self.typesight(daemon, "upload", self.stripped, larger)
        self.assertEqual(self.listing(daemon), self.expected)

    def test_a_declined_file_is_not_sent_again_while_the_stored_ones_are_sound(self) -> None:
        daemon = self.start()
        for path in (self.stripped, self.separate):
            daemon.upload(self.program.id, path)
        header = upload_parts(self.program.id, self.full.read_bytes())[:1]
        with self.refused("DATA_LOSS"):
            daemon.binaries.Upload(iter(header))
        self.assertFalse(daemon.upload(self.program.id, self.full).stored)
        self.assertFalse(daemon.binaries.Upload(iter(header)).stored)
        [stored] = daemon.home.glob("store/v1/binaries/*/000002-*")
        stored.write_bytes(stored.read_bytes().replace(b"pair", b"pear"))
        self.assertTrue(daemon.upload(self.program.id, self.full).stored)

    def test_uploading_a_folder_replaces_thin_and_damaged_files(self) -> None:
        daemon = self.start()
        daemon.upload(self.program.id, self.thin)
        (out := self.folder / "out").mkdir()
        for path in (self.thin, self.full):
            shutil.copy(path, out)
        self.assertRegex(self.typesight(daemon, "upload", out), r"\Astored .*/node ")
        [stored] = daemon.home.glob("store/v1/binaries/*/000002-*")
        stored.write_bytes(stored.read_bytes().replace(b"pair", b"pear"))
        self.assertRegex(self.typesight(daemon, "upload", out), r"\Astored .*/node ")
        self.assertEqual(self.listing(daemon), self.expected)


class CommandLineTest(DaemonTest):
    def test_a_folder_is_uploaded_listed_prefetched_and_deleted(self) -> None:
        daemon, program = self.start(), self.build("out/node")
        program.share_with_dwz()
        stripped, _ = program.split()
        program.path.unlink()
        (self.folder / "out/notes.txt").write_text("not a binary")
        self.assertRegex(self.typesight(daemon, "upload", self.folder / "out"),
                         r"\Astored .*\(debug\)\nstored .*\(executable\)\nstored .*\(alt\)\n\Z")
        self.assertRegex(self.typesight(daemon, "upload", self.folder / "out"), r"\Apresent .*\n\Z")
        self.assertIn("unindexed", self.typesight(daemon, "binaries"))

        self.assertIn("ready", self.typesight(daemon, "prefetch", stripped))
        row = json.loads(self.typesight(daemon, "binaries", "--format", "jsonl"))
        self.assertEqual((row["build_id"], row["state"], row["missing"], len(row["files"])),
                         (program.id.hex(), "ready", [], 3))
        self.assertTrue(row["index_size"] and row["last_use"])
        self.assertEqual(daemon.answer(program), self.KEY)

        self.typesight(daemon, "delete", program.id.hex().upper())
        self.assertIn("no binaries", self.typesight(daemon, "binaries"))
        self.assertIn("does not have", self.typesight(daemon, "prefetch", stripped, status=1))

    def test_one_bad_file_does_not_stop_the_others(self) -> None:
        daemon, program = self.start(), self.build("node")
        (self.folder / "text").write_text("hello")
        output = self.typesight(daemon, "upload", self.folder / "text", program.path, status=1)
        self.assertIn("text is not an ELF file", output)
        self.assertEqual(daemon.answer(program), self.KEY)
        impostor = program.with_other_code(self.folder / "other")
        self.assertIn("conflict", self.typesight(daemon, "upload", impostor, status=1))


if __name__ == "__main__":
    unittest.main()
