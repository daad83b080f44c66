"""Installs the build at hand, and uses what was installed. Nothing of the product is compiled."""

import re
import unittest
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from chart import output_of
from rig import BIN, ROOT, Daemon, DaemonTest


class InstallTest(DaemonTest):
    def install(self, component: str) -> None:
        self.prefix = self.folder / "prefix"
        output_of("cmake", "--install", BIN.parent, "--prefix", self.prefix,
                  "--component", component)

    def complete(self, *words: str) -> list[str]:
        script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
                  '_typesight "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
        file = self.prefix / "share/bash-completion/completions" / words[0]
        program = self.prefix / "bin" / words[0]
        return output_of("bash", "-c", script, file, program, *words[1:]).split()

    def unsteady_proxy(self, daemon: Daemon) -> str:
        """Its first call ends as one does that is cut off behind HAProxy."""
        failures = [grpc.StatusCode.UNKNOWN]

        def resolve(request: bytes, context: Any) -> Any:
            if failures:
                context.abort(failures.pop(), "cut off")
            return daemon.channel.unary_unary("/typesight.v1.QueryService/Resolve")(request)

        methods = {"Resolve": grpc.unary_unary_rpc_method_handler(resolve)}
        server = grpc.server(ThreadPoolExecutor(), [
            grpc.method_handlers_generic_handler("typesight.v1.QueryService", methods)])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        self.addCleanup(server.stop, 0)
        return f"127.0.0.1:{port}"

    def test_the_programs_have_their_libraries_manuals_and_completions(self) -> None:
        self.install("programs")
        for program in "typesight", "typesightd":
            self.assertNotRegex(output_of("ldd", self.prefix / "bin" / program),
                                f"not found|{re.escape(str(ROOT))}")
        self.assertIn("--debug-dir", output_of(
            "zcat", self.prefix / "share/man/man1/typesight-resolve.1.gz").replace("\\-", "-"))
        self.assertEqual(self.complete("typesight", "reso"), ["resolve"])
        self.assertEqual(self.complete("typesight", "resolve", "--debug-"), ["--debug-dir"])
        self.assertEqual(self.complete("typesight", "resolve", "--format", "j"), ["jsonl"])
        self.assertEqual(self.complete("typesightd", "--max-ca"), ["--max-cache", "--max-calls"])

    def test_the_client_alone_looks_for_none_of_the_programs_libraries(self) -> None:
        found = output_of("cmake", "-G", "Ninja", "-S", ROOT, "-B", self.folder / "build", "-LA",
                          "-DTYPESIGHT_PROGRAMS=OFF")
        self.assertIn("gRPC_DIR", found)
        self.assertNotRegex(found, r"(?m)^(Boost|capstone|CLI11|dw|elf|fmt|spdlog)_")

    def test_another_project_finds_the_client(self) -> None:
        self.install("client")
        output_of("cmake", "-G", "Ninja", "-S", ROOT / "docs/examples", "-B", self.folder / "build",
                  f"-DCMAKE_PREFIX_PATH={self.prefix}")
        output_of("cmake", "--build", self.folder / "build")
        self.assertNotRegex(output_of("ldd", self.folder / "build/pipeline"), "libdw|libcapstone")
        daemon, program = self.start(), self.build("node")
        daemon.upload(program.id, program.path)
        daemon.status(program.id)
        self.assertEqual(output_of(self.folder / "build/pipeline", self.unsteady_proxy(daemon),
                                   text=f"{program.id.hex()} {program.get_key:x} 5\n"),
                         "5\tstruct node\tkey\n")


if __name__ == "__main__":
    unittest.main()
