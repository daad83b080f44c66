"""The three measures: against the compiler's record, on what really runs, and rule by rule."""

import hashlib
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable

import contestants
import execution
import sites
from contestants import Answer
from corpus import Program
from truth import Truth

Row = dict[str, str | float | None]

EVIDENCE = ("variable", "tracked", "inferred", "guessed")  # From the strongest.
# A rule that has this many judged answers may be wrong in at most this share of them.
ENOUGH_JUDGED = 200
MOST_PERCENT_WRONG = 2


def percent(part: int, whole: int) -> float | None:
    return round(100 * part / whole, 2) if whole else None


def truth_of(program: Program) -> Truth:
    return Truth.read(program.folder / "truth.bin", program.binary)


def labels_of(site: sites.Site, answer: Answer, truth: Truth) -> list[str]:
    scalar = "owned" if answer.has_owner else "bare"
    reach = (["typed", "named" if answer.member else scalar] if answer.kind == "data"
             else ["classified" if answer.kind else "unanswered"])
    labels = [] if site.stack else ["data", *reach]
    if access := truth.by_end.get(site.end):
        verdict = truth.verdict(access, answer.kind, answer.type, answer.member)
        labels += ["known", verdict, *(["correct"] if verdict in ("right", "arm", "inner") else [])]
    return labels


def describe(site: sites.Site, answer: Answer, truth: Truth) -> str:
    access = truth.by_end.get(site.end)
    return (f"{site.address:#x}  {site.text:<44} said: {answer}"
            + (f"   truth: {access.record} {access.written}" if access else ""))


def against_record(program: Program, chosen: list[sites.Site], tool: str, show: str | None) -> Row:
    run = contestants.ask(tool, program, [site.address for site in chosen])
    truth = truth_of(program)
    counts: Counter[str] = Counter()
    for site in chosen:
        answer = run.answers.get(site.address, Answer())
        counts.update(labels := labels_of(site, answer, truth))
        if show in labels:
            print(describe(site, answer, truth), file=sys.stderr)
    return {
        "name": program.name, "sites": counts["data"],
        **{name: percent(counts[name], counts["data"]) for name in ("named", "typed")},
        "answered": percent(counts["typed"] + counts["classified"], counts["data"]),
        "known": counts["known"] or None,
        **{name: percent(counts[name], counts["known"])
           for name in ("correct", "arm", "inner", "vague", "wrong", "none")},
        "wall_s": round(run.wall_s, 2), "cpu_s": round(run.cpu_s, 2),
        "peak_mib": round(run.peak_mib), "digest": hashlib.sha256(run.output.encode()).hexdigest()}


def on_execution(program: Program, tool: str, show: str | None) -> Row:
    trace, truth = execution.trace(program), truth_of(program)
    found = contestants.ask(tool, program, [site.address for site in trace.runs]).answers
    answers = {site: found.get(site.address, Answer()) for site in trace.runs}
    counts: Counter[str] = Counter()
    shown: Counter[str] = Counter()
    for site, runs in trace.runs.items():
        counts.update(dict.fromkeys(labels := labels_of(site, answers[site], truth), runs))
        if show in labels:
            shown[describe(site, answers[site], truth)] = runs

    paired = {pair: count for pair, count in trace.pairs.items()
              if all(answers[side].member for side in pair)}
    conflicts = {(store, load): count for (store, load), count in paired.items()
                 if execution.conflict(answers[store], answers[load])}
    for pair, count in conflicts.items() if show == "conflict" else ():
        shown[f"\n{'':12}".join(describe(side, answers[side], truth) for side in pair)] = count
    for text, count in shown.most_common():
        print(f"{count:>10}  {text}", file=sys.stderr)
    return {
        "name": program.name,
        **{name: percent(counts[name], counts["data"])
           for name in ("named", "owned", "bare", "classified", "unanswered")},
        **{name: percent(counts[name], counts["known"]) for name in ("correct", "wrong")},
        "conflict": percent(sum(conflicts.values()), sum(paired.values())),
        "c_sites": percent(len({load for _, load in conflicts}), len({load for _, load in paired}))}


def judged_answers(program: Program, tool: str) -> Iterable[tuple[sites.Site, Answer, set[str]]]:
    """Each typed site that the record or a pair judges, with what they find of it."""
    truth, listed = truth_of(program), sites.read(program.folder / "sites.tsv")
    answers = contestants.ask(tool, program, [site.address for site in listed]).answers
    findings: dict[sites.Site, set[str]] = defaultdict(set)
    for site in listed:
        if (answer := answers.get(site.address, Answer())).kind == "data":
            if verdicts := {"known", "wrong"}.intersection(labels_of(site, answer, truth)):
                findings[site] |= verdicts
    for pair in execution.trace(program).pairs if program.name in execution.WORKLOADS else ():
        both = [answers.get(side.address, Answer()) for side in pair]
        if all(answer.member for answer in both):
            # Of two that contradict each other, the one with weaker evidence is blamed, or both.
            weakest = max((answer.evidence for answer in both), key=EVIDENCE.index)
            for side, answer in zip(pair, both):
                is_blamed = answer.evidence == weakest and execution.conflict(*both)
                findings[side] |= {"paired", "conflict"} if is_blamed else {"paired"}

    # The first two kinds of evidence have one rule each.
    unsure = [site.address for site in findings if answers[site.address].evidence in EVIDENCE[2:]]
    answers |= contestants.ask_product(tool, program, unsure, "explain").answers
    return [(site, answers[site.address], found) for site, found in findings.items()]


def by_rule(programs: Iterable[Program], tool: str, show: str | None) -> list[Row]:
    counts: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    for program in programs:
        for site, answer, found in judged_answers(program, tool):
            labels = ["judged", *found, *(["faulty"] if found & {"wrong", "conflict"} else [])]
            for rule in {"", answer.rule}:
                counts[EVIDENCE.index(answer.evidence), rule].update(labels)
            if show in labels:
                print(f"{program.name} {site.address:#x} {site.text:<36} {answer}", file=sys.stderr)
    return [{"name": f"{EVIDENCE[evidence]} {rule}".strip(), "known": sums["known"],
             "wrong": percent(sums["wrong"], sums["known"]), "paired": sums["paired"],
             "conflict": percent(sums["conflict"], sums["paired"]), "judged": sums["judged"],
             "faulty": percent(sums["faulty"], sums["judged"])}
            for (evidence, rule), sums in sorted(counts.items())]


def is_too_often_wrong(rule: Row) -> bool:
    return (float(rule["judged"] or 0) >= ENOUGH_JUDGED
            and float(rule["faulty"] or 0) > MOST_PERCENT_WRONG)
