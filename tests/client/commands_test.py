"""The commands about one binary, with and without a daemon."""

import json
import os
import pty
import socket
import subprocess
import unittest

from mocks import MockDebuginfod
from rig import BIN, build_id_of, run
from shop import CommandTest, address_of


class CommandsTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.shop = self.compile("shop.c", "shop")
        self.build_id = build_id_of(self.shop).hex()

    def test_resolve_gives_the_fixed_keys_in_input_order(self) -> None:
        price = address_of(self.shop, "price")
        rows = self.rows("resolve", self.shop, "restock", f"{price:X}", "add", "twice", "price+0x1")
        keys = "status", "kind", "type", "offset", "member", "access", "width"
        self.assertEqual([tuple(row[key] for key in keys if key in row) for row in rows], [
            ("ok", "data", "struct item", 24, "stock[2]", "store", 4),
            ("ok", "data", "struct item", 8, "price", "load", 8),
            ("ok", "data", "struct item", 88, "views", "both", 8),
            ("no_memory_operand",), ("not_instruction",)])
        self.assertEqual(rows[1]["address"], hex(price))
        self.assertEqual(self.messages, "")

    def test_a_thread_local_is_named_like_any_variable(self) -> None:
        (source := self.folder / "tls.c").write_text(
            "__thread struct conn { int state; long sent; } mine; int main(void) {}")
        program = self.compile(source, "tls")
        [row] = self.rows("resolve", program, "mine+0x8")
        self.assertEqual((row["variable"], row["member"]), ("mine", "sent"))

    def test_a_failing_debuginfod_is_told_from_one_that_lacks_the_file(self) -> None:
        mock = self.enterContext(MockDebuginfod())
        mock.answer(b"busy", debuginfo=503, executable=503)
        self.environment |= {"DEBUGINFOD_URLS": f"{mock.url} file://{self.served}",
                             "no_proxy": "127.0.0.1",
                             "DEBUGINFOD_CACHE_PATH": str(self.folder / "debuginfod")}
        for build_id, cause in ((b"busy", "HTTP 503"), (b"none", "no debuginfod server has"),
                                (b"none", "when it was last asked")):
            self.call("stats", build_id.hex(), status=1)
            self.assertIn(cause, self.messages)

    def test_text_is_aligned_and_has_colour_only_on_a_terminal(self) -> None:
        price, add = address_of(self.shop, "price"), address_of(self.shop, "add")
        self.assertEqual(self.call("resolve", self.shop, "price", "add"),
                         "ADDRESS  ACCESS  WIDTH  TYPE         OFFSET  MEMBER\n"
                         f"{price:#x}   load        8  struct item     0x8  price\n"
                         f"{add:#x}   both        8  struct item    0x58  views\n")
        reader, terminal = pty.openpty()
        subprocess.run([BIN / "typesight", "resolve", self.shop, "price"], stdout=terminal,
                       env=self.environment | {"TERM": "xterm", "NO_COLOR": ""}, check=True)
        self.assertIn(b"\x1b[36mstruct item\x1b[0m", os.read(reader, 4096))

    def test_a_pasted_list_gets_a_row_for_each_entry(self) -> None:
        feed = "\ufeffprice\r\n\r\n# note\r\n  add+0x0/0x6 \r\nnot this\r\nnothing\r\nrestock:"
        rows = self.rows("resolve", self.shop, feed=feed.encode())
        self.assertEqual([row.get("member") or (row["status"], row["line"]) for row in rows],
                         ["price", "views", ("bad_address", 5), ("bad_address", 6), "stock[2]"])

    def test_each_line_is_answered_before_the_next_is_sent(self) -> None:
        with subprocess.Popen([BIN / "typesight", "resolve", self.shop, "--format", "jsonl"],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                              env=self.environment) as process:
            assert process.stdin and process.stdout
            for symbol, member in ("price", "price"), ("add", "views"):
                print(symbol, file=process.stdin, flush=True)
                self.assertEqual(json.loads(process.stdout.readline())["member"], member)

    def test_the_other_commands(self) -> None:
        explanation = self.call("explain", self.shop, "restock")
        for part in ("restock+0x0", "0x18(%rdi), store of 4 bytes", "shop.c", "96 bytes, DIE 0x",
                     "'it' of restock (scope 1 of 1), in rdi"):
            self.assertIn(part, explanation)
        variables = self.rows("variables", self.shop, "restock")[0]["variables"]
        self.assertEqual({each["name"]: each["locations"][0]["location"] for each in variables},
                         {"it": "in rdi", "count": "in rsi"})
        self.assertRegex(self.call("type", self.shop, "struct", "item"),
                         r"(?s)96 bytes.*0:0 +:1 +sold.*\(hole\).*cache line 1.*88 +8 +views")
        self.assertRegex(self.call("annotate", self.shop, "price"),
                         r"mov +0x8\(%rdi\), ?%rax +struct item \+0x8 price\n.* ret")
        counts = self.rows("stats", self.shop, "-", feed=b"price\ntwice\n?\n")[0]
        self.assertEqual((counts["total"], counts["statuses"]),
                         (3, {"ok": 1, "no_memory_operand": 1, "bad_address": 1}))
        whole = self.rows("stats", self.shop)[0]
        self.assertEqual(sum(whole["statuses"].values()), whole["total"])

    def test_a_daemon_or_the_index_alone_gives_the_same_output(self) -> None:
        daemon = self.start()
        commands = [(command, "--format", style, *arguments) for style in ("text", "jsonl")
                    for command, *arguments in (
                        ("resolve", "price", "add", "0", "?"), ("explain", "add", "twice"),
                        ("variables", "restock"), ("type", "item"), ("annotate", "add"),
                        ("stats",))]
        local = [self.call(command, self.shop, *rest) for command, *rest in commands]
        self.assertEqual([self.call(command, self.shop, *rest, "--server", daemon.address)
                          for command, *rest in commands], local)
        self.shop.unlink()
        self.assertEqual([self.call(command, self.build_id.upper() + "0000", *rest)
                          for command, *rest in commands], local)

    def test_debug_information_is_asked_for_and_then_found(self) -> None:
        stripped = self.folder / "stripped"
        run("objcopy", "--strip-debug", self.shop, stripped)
        self.assertEqual(self.rows("resolve", stripped, "price")[0]["status"], "no_debug_info")
        head, tail = self.build_id[:2], self.build_id[2:]
        self.assertRegex(self.messages, rf"stripped \(build-id {head}{tail}\) has no debug inf.*"
                         rf"\n  looked in: .*{tail}.debug.*\n  try: --debug-dir")
        debug = self.folder / f"debug/.build-id/{head}/{tail}.debug"
        debug.parent.mkdir(parents=True)
        run("objcopy", "--only-keep-debug", self.shop, debug)
        rows = self.rows("resolve", "--debug-dir", "debug", stripped, "price")
        self.assertEqual(rows[0]["member"], "price")

    def test_a_build_id_is_fetched_from_debuginfod(self) -> None:
        with MockDebuginfod() as server:
            server.answer(bytes.fromhex(self.build_id), executable=self.shop)
            self.environment |= {"DEBUGINFOD_URLS": server.url, "no_proxy": "127.0.0.1"}
            self.assertEqual(self.rows("resolve", self.build_id, "price")[0]["member"], "price")

    def test_each_failure_names_its_cause_and_the_way_out(self) -> None:
        (self.folder / "notes").write_text("not a program\n" * 10)
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        for arguments, status, message in (
                ("resolve notes 0", 1, "notes.* ELF"),
                ("resolve absent 0", 1, "neither a file nor a build-id.\n  try"),
                ("resolve abcd 0", 0, "cannot find build-id abcd.*try: --debug-dir"),
                ("explain abcd 0", 1, "cannot find build-id abcd"),
                (f"type abcd item --server {address}", 1, f"reach a daemon at {address}"),
                (f"type {self.shop} nothing", 1, "no type named 'nothing'"),
                ("resolve abcd --format xml", 2, "try: typesight resolve --help")):
            self.call(*arguments.split(), status=status)
            self.assertRegex(self.messages, "(?s)^typesight: .*" + message)
        self.call("resolve", self.shop, feed="price".encode("utf-16"), status=1)
        self.assertIn("UTF-16", self.messages)

    def test_a_file_is_not_uploaded_unasked(self) -> None:
        other = self.shop.rename(self.folder / "other")
        rows = self.rows("resolve", other, "0x10", "price", "--server", self.start().address)
        self.assertEqual([row["status"] for row in rows], ["unknown_binary"] * 2)
        self.assertIn("try: typesight upload", self.messages)


if __name__ == "__main__":
    unittest.main()
