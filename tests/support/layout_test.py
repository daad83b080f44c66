"""The source folders are as docs/architecture.md draws them."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOPS = ("client", "core", "proto", "server")
MOST_FILES = 16


def target_of(path: Path) -> str:
    """The nearest folder that is a CMake target."""
    folder = next(each for each in path.parents if (each / "CMakeLists.txt").exists())
    return str(folder.relative_to(ROOT))


class LayoutTest(unittest.TestCase):
    def test_includes_lead_only_down_the_diagram(self) -> None:
        diagram = (ROOT / "docs/architecture.md").read_text().split("```")[1]
        rows = {folder: row for row, line in enumerate(diagram.splitlines())
                for folder in line.split() if folder.startswith(TOPS)}
        sources = [path for top in TOPS for pattern in ("*.h", "*.cc")
                   for path in (ROOT / top).rglob(pattern)]
        self.assertEqual(set(map(target_of, sources)), set(rows))
        for source in sources:
            for header in re.findall(r'#include "(.*)"', source.read_text()):
                if not header.startswith(TOPS):
                    continue
                user, used = target_of(source), target_of(ROOT / header)
                self.assertTrue(user == used or rows[user] < rows[used], f"{source}: {header}")

    def test_a_folder_can_be_taken_in_at_a_glance(self) -> None:
        for top in (*TOPS, "tests"):
            for folder in (ROOT / top).glob("**"):
                self.assertLessEqual(len(list(folder.glob("*.cc"))), MOST_FILES, folder)


if __name__ == "__main__":
    unittest.main()
