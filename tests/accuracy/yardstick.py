#!/usr/bin/env python3
"""Measures how often a tool names a type, and how often it is right, on real programs.

docs/accuracy.md has the method."""

import argparse
import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path

import contestants
import corpus
import execution
import perf_data
import reading
import scores
import sites

COLUMNS = {
    "score": "sites named typed answered known correct inner vague wrong none".split(),
    "run": "named owned bare classified unanswered correct wrong conflict c_sites".split(),
    "rules": "known wrong paired conflict judged faulty".split()}
STYLES = (dict.fromkeys(("sites", "known", "paired", "judged"), ",")
          | dict.fromkeys(("wrong", "conflict", "c_sites", "faulty"), ".2f"))
LABELS = "wrong vague arm inner none unanswered classified owned bare conflict faulty".split()


def print_markdown(cells: list[str]) -> None:
    print(f"| {cells[0]:<16} |" + "".join(f" {cell:>8} |" for cell in cells[1:]), flush=True)


def print_table(tool: str, verb: str, rows: Iterable[scores.Row], as_json: bool) -> None:
    if as_json:
        for row in rows:
            print(json.dumps({"tool": Path(tool).name} | row), flush=True)
        return
    print_markdown([Path(tool).name, *COLUMNS[verb]])
    print_markdown(["---", *["--:"] * len(COLUMNS[verb])])
    for row in rows:
        print_markdown([f"`{row['name']}`", *(
            "" if row[name] is None else format(row[name], STYLES.get(name, ".1f"))
            for name in COLUMNS[verb])])
    print()


def chosen_sites(program: corpus.Program, args: argparse.Namespace) -> list[sites.Site]:
    return sites.read(program.folder / "sites.tsv", args.sample, args.seed)


def print_scores(tool: str, verb: str, args: argparse.Namespace) -> None:
    names = args.programs or list(corpus.PROGRAMS)
    traced = [name for name in names if name in execution.WORKLOADS]
    if verb == "score":
        print_table(tool, verb, (
            scores.against_record(program, chosen_sites(program, args), tool, args.show)
            for program in map(corpus.get, names)), args.json)
    elif verb == "run" and traced:
        print_table(tool, verb, (scores.on_execution(corpus.get(name), tool, args.show)
                                 for name in traced), args.json)
    elif verb == "rules" and tool != "perf":
        judged = [name for name in names
                  if name in traced or isinstance(corpus.PROGRAMS[name], corpus.Built)]
        rows = scores.by_rule(map(corpus.get, judged), tool, args.show)
        print_table(tool, verb, rows, args.json)
        if faulty := [str(row["name"]) for row in rows if scores.is_too_often_wrong(row)]:
            raise SystemExit(f"too often wrong to give answers: {', '.join(faulty)}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, epilog="""verbs:
  list       print the programs' names
  get        fetch or build each program, and print its binary and its debug folder
  addresses  print each program's memory instructions
  profile    write PROGRAM.perf.data, with one sample for each memory instruction
  score      compare with the compiler's record; with no program named, for all programs
  run        trace each program that has a workload, and compare each load with its store
  rules      pool both measures by evidence and rule, and fail if a rule is too often wrong
  all        print those three tables
  read       print 50 random answers of the first --tool beside their source lines
  perf       run the newest perf that Debian ships, with the arguments that follow""")
    parser.add_argument("verb",
                        choices=[*COLUMNS, *"all list get addresses profile read perf".split()])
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
    if args.verb in (*COLUMNS, "all", "read") and not args.tool:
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
    elif args.verb in (*COLUMNS, "all"):
        for tool in args.tool:
            for verb in COLUMNS if args.verb == "all" else [args.verb]:
                print_scores(tool, verb, args)
    else:
        for program in map(corpus.get, args.programs):
            run_verb(program, args)


if __name__ == "__main__":
    main()
