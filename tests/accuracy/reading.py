"""Prints random answers beside their source lines, for programs that have no compiler's truth."""

import json
import random
from collections import defaultdict
from pathlib import Path

import contestants
import debian
import sites
from corpus import PROGRAMS, Program
from debian import shell

ANSWERS = 50
FRAMES = 4


class SourceTree:
    def __init__(self, root: Path) -> None:
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        # The shallowest comes first, and wins a tie: include/list.h before tools/include/list.h.
        for path in sorted(root.rglob("*"), key=lambda path: len(path.parts)):
            self._by_name[path.name].append(path)

    def line(self, file: str, number: int) -> str:
        """A line of the file whose path ends most like `file`, or of a system header."""
        def common_end(path: Path) -> int:
            pairs = zip(reversed(path.parts), reversed(Path(file).parts))
            return next((count for count, (a, b) in enumerate(pairs) if a != b), len(path.parts))

        path = Path(file)
        if not file.startswith("/usr/include/"):
            path = max(self._by_name[path.name], key=common_end, default=path)
        lines = path.read_text(errors="replace").split("\n") if path.is_file() else []
        return lines[number - 1].strip() if 0 < number <= len(lines) else ""


def print_answers(program: Program, tool: str, seed: int) -> None:
    """Chooses among the `data` answers for sites that are not on the stack."""
    tree = program.folder / "source"
    if not tree.exists():
        debian.source(PROGRAMS[program.name].package, tree)
    source = SourceTree(tree)
    chosen = sites.read(program.folder / "sites.tsv", 20 * ANSWERS, seed)
    answers = contestants.ask(tool, program, [site.address for site in chosen]).answers
    typed = [site for site in chosen if not site.stack
             and answers.get(site.address, contestants.Answer()).kind == "data"]
    chosen = sorted(random.Random(seed).sample(typed, ANSWERS))
    debian.install("llvm-19")
    chains = json.loads(shell(f"llvm-symbolizer-19 --obj {program.binary} --output-style JSON "
                              f"--functions=short --debug-file-directory {program.debug_dir} "
                              + " ".join(hex(site.address) for site in chosen)))
    for site, chain in zip(chosen, chains):
        answer = answers[site.address]
        print(f"{site.address:#x}  {site.text}  =>  "
              f"{answer.type} +{answer.offset:#x} {answer.member}")
        for frame in chain["Symbol"][:FRAMES]:
            file, number = frame["FileName"], frame["Line"]
            print(f"    {Path(file).name}:{number}:{frame['Column']} {frame['FunctionName']}"
                  f"  |  {source.line(file, number)}")
