"""The verdicts of run_suite.py, on real suites of both kinds."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

from run_suite import SKIPPED

UNITTEST = """
import unittest
class Test(unittest.TestCase):
    def test_passes(self): pass
    def test_other(self): {}
unittest.main()
"""


def verdicts(*command: str) -> list[int]:
    """Outside CI, and in it."""
    return [subprocess.run([sys.executable, Path(__file__).with_name("run_suite.py"), *command],
                           env=os.environ | {"CI": ci}, capture_output=True).returncode
            for ci in ("", "true")]


def of_unittest(statement: str, flag: str = "-v") -> list[int]:
    return verdicts(sys.executable, "-c", UNITTEST.format(statement), flag)


class RunSuiteTest(unittest.TestCase):
    def test_a_pass_and_a_failure_stay_what_they_are(self) -> None:
        self.assertEqual(of_unittest("pass"), [0, 0])
        self.assertEqual(of_unittest("self.fail()"), [1, 1])

    def test_a_suite_without_tests_fails(self) -> None:
        self.assertEqual(of_unittest("pass", "-knothing"), [1, 1])
        self.assertEqual(verdicts(os.environ["SKIPPING_SUITE"], "--gtest_filter=nothing"), [1, 1])

    def test_a_skip_is_shown_and_fails_in_ci(self) -> None:
        self.assertEqual(of_unittest("self.skipTest('no promtool')"), [SKIPPED, 1])
        self.assertEqual(of_unittest("self.skipTest('no promtool')", "-q"), [SKIPPED, 1])
        self.assertEqual(verdicts("sh", "-c", f"echo skipped: no helm; exit {SKIPPED}"),
                         [SKIPPED, 1])
        self.assertEqual(verdicts(os.environ["SKIPPING_SUITE"]), [SKIPPED, 1])

    def test_a_listed_reason_is_shown_and_passes_in_ci(self) -> None:
        self.assertEqual(of_unittest("""self.skipTest("a sanitizer's memory cannot be limited")"""),
                         [SKIPPED, SKIPPED])


if __name__ == "__main__":
    unittest.main()
