"""Holds the answers on small real programs to those in recorded.json.

`./dev record` writes that file anew, and docs/contributing.md says when."""

import functools
import hashlib
import json
import os
import re
import sys
import unittest
from pathlib import Path
from typing import Any

import corpus
import scores
import sites

ROOT = Path(__file__).resolve().parents[2]
RECORD = Path(__file__).with_name("recorded.json")
PROGRAMS = {"lua": corpus.lua(), "re2": corpus.re2(),
            "lua-arm64": corpus.lua("arm64"), "lua-ppc64le": corpus.lua("ppc64el")}
Figures = dict[str, Any]


def analysis_version() -> int:
    header = (ROOT / "core/index/contents.h").read_text()
    return int(re.findall(r"kAnalysisVersion = (\d+)", header)[0])


@functools.cache
def measure(name: str) -> Figures:
    program = corpus.get(name, PROGRAMS[name])
    listing = program.folder / "sites.tsv"
    tool = os.environ["TYPESIGHT_BIN"] + "/typesight"
    row = scores.against_record(program, sites.read(listing), tool, None)
    return {"version": analysis_version(), "code": hashlib.sha256(listing.read_bytes()).hexdigest(),
            "answers": row["digest"], "correct": row["correct"], "wrong": row["wrong"]}


def changed_unannounced(now: Figures, before: Figures) -> bool:
    return (all(now[key] == before.get(key) for key in ("version", "code"))
            and now["answers"] != before["answers"])


def record() -> None:
    before = json.loads(RECORD.read_text())
    now = {name: measure(name) for name in PROGRAMS}
    if any(changed_unannounced(now[name], before.get(name, {})) for name in PROGRAMS):
        raise SystemExit("the answers have changed: raise kAnalysisVersion first")
    RECORD.write_text(json.dumps(now, indent=2) + "\n")


class RegressionTest(unittest.TestCase):
    def setUp(self) -> None:
        self.recorded = json.loads(RECORD.read_text())

    def test_the_scores_do_not_drop(self) -> None:
        for name in PROGRAMS:
            with self.subTest(name):
                self.assertGreaterEqual(measure(name)["correct"], self.recorded[name]["correct"])
                self.assertLessEqual(measure(name)["wrong"], self.recorded[name]["wrong"])

    def test_answers_change_only_with_the_analysis_version(self) -> None:
        for name in PROGRAMS:
            with self.subTest(name):
                now, before = measure(name), self.recorded[name]
                self.assertFalse(changed_unannounced(now, before),
                                 "replicas would share stale indexes: raise kAnalysisVersion")
                self.assertEqual(now["version"], before["version"], "run ./dev record")
                if now["code"] != before["code"]:
                    self.skipTest(f"Debian changed {name} or its compiler: run ./dev record")


if __name__ == "__main__":
    if sys.argv[1:] == ["--record"]:
        record()
    else:
        unittest.main()
