#!/usr/bin/env python3
"""Runs the W3C XSLT cases in a folder through the xsm command, and judges them as its run.py does.

Fails on a crash, a hang, or any difference from xslt-known-failures.txt. With --native, it compiles
a sample to Rust instead, which must give the output and the status of `xsm run`.
"""

import argparse
import contextlib
import random
import runpy
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import known
import running
from qt3_native import UNREPEATABLE, build
from running import CrashError, Outcome, Run, run_program

COMPILING = ("--initial-template", "--initial-mode")


def check(
    command: Run, suite: dict[str, Any], cases: list[Any], options: argparse.Namespace
) -> bool:
    def fault(case: Any) -> object:
        try:
            run = command(["run", *case.arguments])
        except CrashError as crash:
            return crash
        return suite["judge"](case, run.status, run.output_bytes, run.errors, Path())

    with ThreadPoolExecutor(options.jobs) as pool:
        reasons = dict(zip(cases, pool.map(fault, cases), strict=True))
    faults = {case.name: reason for case, reason in reasons.items() if reason}
    for name in sorted(faults.keys() - known.read(options.known).keys()):
        print(f"FAIL {name}: {faults[name]}")
    for tier in sorted({case.tier for case in cases}):
        of_tier = [reason for case, reason in reasons.items() if case.tier == tier]
        print(f"XSLT {tier}: {of_tier.count(None)} of {len(of_tier)} cases pass")
    crashed = {name for name, reason in faults.items() if isinstance(reason, CrashError)}
    return known.as_listed(options, {case.name for case in cases}, set(faults), crashed)


def emit(command: Run, cases: list[Any]) -> Iterator[tuple[str, list[str], Outcome, str]]:
    """For each case that can be built: its name, its binary's arguments, its outcome and its Rust."""
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            stylesheet, *rest = case.arguments
            text = Path(stylesheet).read_text(errors="replace")
            # A binary's static parameters have their defaults.
            if any(it in text for it in UNREPEATABLE) or ("--var" in rest and "static" in text):
                continue
            expected, compiling = command(["run", *case.arguments]), []
            for flag in set(COMPILING) & set(rest):
                at = rest.index(flag)
                compiling += [rest.pop(at), rest.pop(at)]
            if expected.status != 2:
                emitted = command(["build", stylesheet, *compiling, "--emit-project", folder])
                if emitted.status != 0:
                    raise RuntimeError(f"{case.name}: {emitted.errors}")
                yield case.name, rest, expected, Path(folder, "src/main.rs").read_text("utf-8")


def check_native(command: Run, cases: list[Any], options: argparse.Namespace) -> bool:
    shuffled = random.Random(options.seed).sample(cases, len(cases))
    sample = list(islice(emit(command, shuffled), options.native))
    binary, differing = build([program for *_, program in sample]), 0
    for number, (name, arguments, expected, _) in enumerate(sample):
        found = run_program(binary, options.timeout, arguments, CASE=str(number))
        if (found.status, found.output) != (expected.status, expected.output):
            differing += 1
            print(f"DIFFERS {name}\n  interpreted: {expected}\n  compiled: {found}")
    print(f"{len(sample) - differing} of {len(sample)} cases agree")
    return differing == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the suite, with its cases.tar.xz and run.py")
    running.add_options(parser)
    known.add_options(parser, "xslt")
    parser.add_argument("--only", default="", metavar="TEXT", help="cases with this in their name")
    parser.add_argument("--native", type=int, metavar="N", help="compile so many cases to Rust")
    parser.add_argument("--seed", type=int, default=0, help="of that sample")
    options = parser.parse_args()
    options.known = options.known.resolve()
    suite = runpy.run_path(str(options.folder / "run.py"))
    with running.command(options) as command, tempfile.TemporaryDirectory() as folder:
        running.unpack(options.folder, Path(folder))
        with contextlib.chdir(folder):
            listed = suite["read_index"](Path("index.tsv").read_text(encoding="utf-8"))
            cases = [case for case in listed if options.only in case.name]
            if not cases:
                sys.exit("the suite has no such case")
            if options.native:
                return 0 if check_native(command, cases, options) else 1
            return 0 if check(command, suite, cases, options) else 1


if __name__ == "__main__":
    sys.exit(main())
