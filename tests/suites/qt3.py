#!/usr/bin/env python3
"""Runs the W3C QT3 cases in a folder through the xsm command.

Fails on a crash, a hang, or any difference from the list of known failures.
"""

import argparse
import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

import known
import running
from qt3_catalog import Case, kind, read_cases
from qt3_judge import Judge
from qt3_native import check_native
from running import CrashError, Run

GROUPS = ("core.txt", "rest.txt", "wider.txt")
SHOWN_CHARACTERS = 600


@dataclass(frozen=True)
class Failure:
    case: Case
    got: str
    crashed: bool


def shorten(text: str) -> str:
    text = re.sub(r"\n\s*", "\n    ", text.strip())
    return text[:SHOWN_CHARACTERS] + ("..." if len(text) > SHOWN_CHARACTERS else "")


def describe(assertion: Element) -> str:
    parts = [*assertion.attrib.values(), (assertion.text or "").strip()]
    inside = ", ".join(filter(None, parts + [describe(inner) for inner in assertion]))
    return f"{kind(assertion)}({inside})"


def try_case(command: Run, case: Case) -> Failure | None:
    judge = Judge(command, case)
    try:
        if judge.passes(case.assertion):
            return None
    except CrashError as crash:
        return Failure(case, shorten(str(crash)), crashed=True)
    first, *later = judge.outcomes.values()
    got = shorten(first.errors if first.status else first.output)
    if first.status == 0 and later and later[-1].status != 0:
        got += f"\n  while judging: {shorten(later[-1].errors)}"
    return Failure(case, got, crashed=False)


def show(failure: Failure) -> None:
    case = failure.case
    print(f"{'CRASH' if failure.crashed else 'FAIL'} {case.label}")
    print(f"  query: {shorten(case.query)}")
    if case.context:
        print(f"  input: {case.context}")
    print(f"  expected: {shorten(describe(case.assertion))}\n  got: {failure.got}")


def print_scores(suite: Path, cases: list[Case], failures: list[Failure], by_set: bool) -> None:
    totals = Counter(case.test_set for case in cases)
    failed = Counter(failure.case.test_set for failure in failures)
    if by_set:
        for name, count in failed.most_common():
            print(f"{name}: {count} of {totals[name]} failed")
    for group in (name for name in GROUPS if (suite / name).exists()):
        sets = [line.split()[0] for line in (suite / group).read_text().splitlines()]
        if total := sum(totals[name] for name in sets):
            passed = total - sum(failed[name] for name in sets)
            print(f"{group}: {passed} of {total} ({passed / total:.2%})")


def check(command: Run, cases: list[Case], options: argparse.Namespace) -> bool:
    with ThreadPoolExecutor(options.jobs) as pool:
        failures = list(filter(None, pool.map(partial(try_case, command), cases)))
    listed = known.read(options.known)
    for failure in failures:
        if options.show == "all" or (options.show == "new" and failure.case.label not in listed):
            show(failure)
    is_as_listed = known.as_listed(
        options,
        ran={case.label for case in cases},
        failed={failure.case.label for failure in failures},
        crashed={failure.case.label for failure in failures if failure.crashed},
    )
    print_scores(options.folder, cases, failures, options.by_set)
    print(f"{len(cases) - len(failures)} passed, {len(failures)} failed")
    return is_as_listed


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="holds catalog.xml and the lists of its sets")
    running.add_options(parser)
    known.add_options(parser, "qt3")
    add("--native", type=int, metavar="N", help="compare N cases as Rust with the interpreter")
    add("--seed", type=int, default=0, help="chooses the cases of --native")
    add("--sets", type=re.compile, default=".*", metavar="REGEX", help="whole set names")
    add("--cases", type=re.compile, default=".*", metavar="REGEX", help="whole case names")
    add("--show", choices=["new", "all"], help="print query, expected and got of failures")
    add("--by-set", action="store_true", help="count the failures of each set")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    cases = [
        case
        for case in read_cases(options.folder.resolve(), options.sets)
        if options.cases.fullmatch(case.name)
    ]
    if not cases:
        sys.exit("no case matches")
    with running.command(options) as command:
        is_right = (check if options.native is None else check_native)(command, cases, options)
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
