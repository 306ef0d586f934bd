#!/usr/bin/env python3
"""Runs the W3C XML Schema cases in a folder through the xsm command.

Fails on a crash, a hang, or any difference from xsd-known-failures.txt.
"""

import argparse
import csv
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import known
import running
from running import CrashError, Run

# The case of a schema has a document too, which a valid schema may accept or not.
STATUSES = {
    "valid-instance": {0},
    "invalid-instance": {1},
    "valid-schema": {0, 1},
    "invalid-schema": {2},
}
UNSUPPORTED = "XSM0001"


@dataclass(frozen=True)
class Case:
    name: str
    kind: str
    schema: Path
    document: Path


def unpack(suite: Path, folder: Path) -> list[Case]:
    running.unpack(suite, folder)
    with (folder / "index.tsv").open(encoding="utf-8", newline="") as index:
        return [
            Case(row["name"], row["kind"], folder / row["schema"], folder / row["document"])
            for row in csv.DictReader(index, delimiter="\t")
        ]


def fault(command: Run, case: Case) -> str | CrashError | None:
    try:
        run = command(
            ["run", "-e", "()", f"--schema={case.schema}", "--validate", f"{case.document}"]
        )
    except CrashError as crash:
        return crash
    if run.status in STATUSES[case.kind] and UNSUPPORTED not in run.errors:
        return None
    return f"exit {run.status}: {run.errors.strip()}"


def check(command: Run, cases: list[Case], options: argparse.Namespace) -> bool:
    with ThreadPoolExecutor(options.jobs) as pool:
        reasons = dict(zip(cases, pool.map(partial(fault, command), cases), strict=True))
    listed = known.read(options.known)
    faults = {case.name: reason for case, reason in reasons.items() if reason}
    for case in cases:
        if case.name in faults and case.name not in listed:
            print(f"FAIL {case.name} ({case.kind}): {faults[case.name]}")
    for kind in STATUSES:
        of_kind = [reason for case, reason in reasons.items() if case.kind == kind]
        print(f"{kind}: {of_kind.count(None)} of {len(of_kind)} cases pass")
    crashed = {name for name, reason in faults.items() if isinstance(reason, CrashError)}
    return known.as_listed(options, {case.name for case in cases}, set(faults), crashed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the suite, with its cases.tar.xz")
    running.add_options(parser)
    known.add_options(parser, "xsd")
    parser.add_argument("--only", default="", metavar="TEXT", help="cases with this in their name")
    options = parser.parse_args()
    with running.command(options) as command, tempfile.TemporaryDirectory() as folder:
        cases = [case for case in unpack(options.folder, Path(folder)) if options.only in case.name]
        if not cases:
            sys.exit("the suite has no such case")
        return 0 if check(command, cases, options) else 1


if __name__ == "__main__":
    sys.exit(main())
