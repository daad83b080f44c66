"""Runs one suite for CTest, and keeps a skipped test from looking like one that passed.

usage: run_suite.py COMMAND...

COMMAND is a GoogleTest program, or a unittest script with -v. One that cannot run at all prints
"skipped: REASON". If any test was skipped, the status is 77, which CTest shows as a skip. With
CI=true it is a failure, unless the reason is listed below.
"""

import os
import re
import subprocess
import sys

SKIPPED = 77

# The skips that no machine could avoid. The build without sanitizers runs these tests.
ALLOWED_IN_CI = {"a sanitizer's memory cannot be limited"}

REASONS = re.compile(r"""^skipped: (.*)$|\bskipped ['"](.*)['"]$|: Skipped\n(.*)$""", re.MULTILINE)
# How GoogleTest and unittest count their skips at the end.
TOTALS = re.compile(r"^\[  SKIPPED \] (\d+) test|^OK \(.*skipped=(\d+)", re.MULTILINE)
RAN_NOTHING = re.compile(r"^(Ran|\[=+\] Running) 0 tests", re.MULTILINE)


def reasons_in(output: str, status: int) -> list[str]:
    reasons = ["".join(groups) for groups in REASONS.findall(output)]
    count = sum(int("".join(groups)) for groups in TOTALS.findall(output)) + (status == SKIPPED)
    return reasons + ["no reason is given"] * (count - len(reasons))


def main() -> int:
    output = ""
    with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, errors="replace") as suite:
        assert suite.stdout
        for line in suite.stdout:
            print(line, end="", flush=True)
            output += line
    if suite.returncode not in (0, SKIPPED) or RAN_NOTHING.search(output):
        return 1
    reasons = set(reasons_in(output, suite.returncode))
    forbidden = reasons - ALLOWED_IN_CI if os.environ.get("CI") == "true" else set()
    for reason in sorted(reasons):
        print(f"{'CI may not skip' if reason in forbidden else 'A test was skipped'}: {reason}")
    return 1 if forbidden else SKIPPED if reasons else 0


if __name__ == "__main__":
    sys.exit(main())
