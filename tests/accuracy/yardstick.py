#!/usr/bin/env python3
"""Measures how often a tool names a type, and how often it is right, on real programs.

docs/accuracy.md has the method."""

import argparse
import hashlib
import json
import os
import sys
from collections import Counter
from pathlib import Path

import contestants
import corpus
import perf_data
import reading
import sites
from contestants import Answer
from truth import Truth

Row = dict[str, str | float | None]

COLUMNS = ("sites", "named", "typed", "answered", "known", "correct", "inner", "vague", "wrong",
           "none")
LABELS = ("wrong", "vague", "arm", "inner", "none", "unanswered", "classified")


def percent(part: int, whole: int) -> float | None:
    return round(100 * part / whole, 2) if whole else None


def coverage_labels(site: sites.Site, answer: Answer) -> list[str]:
    if site.stack:
        return []
    reach = "typed" if answer.kind == "data" else "classified" if answer.kind else "unanswered"
    return ["data", reach, "named"] if answer.member else ["data", reach]


def score(program: corpus.Program, chosen: list[sites.Site], tool: str, show: str | None) -> Row:
    addresses = [site.address for site in chosen]
    run = contestants.ask(tool, program, addresses)
    truth = Truth.read(program.folder / "truth.bin", program.binary)
    counts: Counter[str] = Counter()
    for site in chosen:
        answer = run.answers.get(site.address, Answer())
        labels = coverage_labels(site, answer)
        if access := truth.by_end.get(site.end):
            labels += ["known", truth.verdict(access, answer.kind, answer.type, answer.member)]
        counts.update(labels)
        if show in labels:
            print(f"{site.address:#x}  {site.text:<44} said: {' '.join(map(str, answer))}"
                  + (f"   truth: {access.record} {access.written}" if access else ""),
                  file=sys.stderr)
    data, known = counts["data"], counts["known"]
    return {
        "program": program.name, "tool": Path(tool).name, "sites": data,
        "named": percent(counts["named"], data),
        "typed": percent(counts["typed"], data),
        "answered": percent(counts["typed"] + counts["classified"], data),
        "known": known or None,
        "correct": percent(counts["right"] + counts["arm"] + counts["inner"], known),
        **{name: percent(counts[name], known)
           for name in ("arm", "inner", "vague", "wrong", "none")},
        "wall_s": round(run.wall_s, 2), "cpu_s": round(run.cpu_s, 2),
        "peak_mib": round(run.peak_mib), "digest": hashlib.sha256(run.output.encode()).hexdigest()}


def markdown_cell(row: Row, column: str) -> str:
    style = {"sites": ",", "known": ",", "wrong": ".2f"}.get(column, ".1f")
    return "" if row[column] is None else format(row[column], style)


def print_markdown(cells: list[str]) -> None:
    print(f"| {cells[0]:<16} |" + "".join(f" {cell:>8} |" for cell in cells[1:]), flush=True)


def chosen_sites(program: corpus.Program, args: argparse.Namespace) -> list[sites.Site]:
    return sites.read(program.folder / "sites.tsv", args.sample, args.seed)


def print_scores(tool: str, args: argparse.Namespace) -> None:
    if not args.json:
        print_markdown([Path(tool).name, *COLUMNS])
        print_markdown(["---", *["--:"] * len(COLUMNS)])
    for program in map(corpus.get, args.programs or corpus.PROGRAMS):
        row = score(program, chosen_sites(program, args), tool, args.show)
        if args.json:
            print(json.dumps(row), flush=True)
        else:
            print_markdown([f"`{program.name}`", *(markdown_cell(row, name) for name in COLUMNS)])
    if not args.json:
        print()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, epilog="""verbs:
  list       print the programs' names
  get        fetch or build each program, and print its binary and its debug folder
  addresses  print each program's memory instructions
  profile    write PROGRAM.perf.data, with one sample for each memory instruction
  score      print a table for each tool; with no program named, of all programs
  read       print 50 random answers of the first --tool beside their source lines
  perf       run the newest perf that Debian ships, with the arguments that follow""")
    parser.add_argument("verb", choices="list get addresses profile score read perf".split())
    parser.add_argument("programs", nargs="*")
    parser.add_argument("--tool", action="append", default=[], help="the path of a typesight")
    parser.add_argument("--perf", action="append_const", dest="tool", const="perf",
                        help="score perf too; it is slow, so give large programs --sample 3000")
    parser.add_argument("--sample", type=int, default=0, help="use this many random sites, not all")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", choices=LABELS, help="list such sites on standard error")
    parser.add_argument("--json", action="store_true", help="print one JSON object a row")
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.programs if name not in corpus.PROGRAMS]:
        parser.error(f"no program {unknown[0]}; there are: {' '.join(corpus.PROGRAMS)}")
    if args.verb in ("score", "read") and not args.tool:
        parser.error(f"{args.verb} needs --tool or --perf")
    return args


def run_verb(program: corpus.Program, args: argparse.Namespace) -> None:
    if args.verb == "get":
        print(program.binary, program.debug_dir)
    elif args.verb == "read":
        reading.print_answers(program, args.tool[0], args.seed)
    elif args.verb == "addresses":
        print("\n".join(hex(site.address) for site in chosen_sites(program, args)))
    else:
        addresses = [site.address for site in chosen_sites(program, args)]
        perf_data.write(program, addresses, Path(f"{program.name}.perf.data"))


def main() -> None:
    if sys.argv[1:2] == ["perf"]:
        os.execvp("unshare", contestants.perf_command(None, sys.argv[2:]))
    args = parse_arguments()
    if args.verb == "list":
        print("\n".join(corpus.PROGRAMS))
    elif args.verb == "score":
        for tool in args.tool:
            print_scores(tool, args)
    else:
        for program in map(corpus.get, args.programs):
            run_verb(program, args)


if __name__ == "__main__":
    main()
