#!/usr/bin/env python3
"""Runs the W3C XML conformance cases in a folder through the xsm command.

Each case is read twice: copied whole, and by a query that skips all of it.
Each well-formed case is then validated, and must come out of an edit of nothing byte for byte.
Fails on a crash, a hang, or any difference from xmlconf-known-failures.txt.
"""

import argparse
import csv
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import known
import running
from running import CrashError, Run

COPY = "."
SKIP = "count(/nothing-here)"
LOAD_DTD = "--load-dtd"
VALIDATE = "--validate"
ROUNDS = {"copy": (LOAD_DTD, COPY), "skip": (LOAD_DTD, SKIP), "validate": (VALIDATE, COPY)}

# Their expected outputs start with a processing instruction from inside the DTD.
SHOW_INSTRUCTION_OF_DTD = {"ibm28v02.xml", "ibm29v01.xml", "ibm29v02.xml"}

PREDEFINED = {"lt": "<", "gt": ">", "amp": "&", "quot": '"', "apos": "'"}
ATTRIBUTE = re.compile(r"""([^ \t\n=]+)[ \t\n]*=[ \t\n]*("[^"]*"|'[^']*')""")
# Python's own parser predates the names of the fifth edition.
TOKEN = re.compile(
    r"""<!--.*?--> | <!DOCTYPE.*?\]>
    | <\?(?P<target>[^ \t\n?]+)[ \t\n]*(?P<data>.*?)\?>
    | </(?P<close>[^ \t\n>]+)[ \t\n]*>
    | <(?P<open>[^ \t\n/>]+)(?P<attributes>(?:"[^"]*"|'[^']*'|[^/>])*)(?P<empty>/?)>
    | (?P<text>[^<]+)""",
    re.DOTALL | re.VERBOSE,
)

Event = tuple[str, ...]


@dataclass(frozen=True)
class Case:
    name: str
    is_well_formed: bool
    is_valid: bool
    file: Path
    output: Path | None


def read_cases(folder: Path) -> list[Case]:
    with (folder / "index.tsv").open(encoding="utf-8", newline="") as index:
        return [
            Case(
                name=row["id"],
                is_well_formed=row["type"] != "not-wf",
                is_valid=row["type"] == "valid",
                file=folder / row["file"],
                output=folder / row["output"] if row["output"] else None,
            )
            for row in csv.DictReader(index, delimiter="\t")
        ]


def unescape(text: str) -> str:
    def resolve(reference: re.Match[str]) -> str:
        name = reference[1]
        if name.startswith("#x"):
            return chr(int(name.removeprefix("#x"), 16))
        if name.startswith("#"):
            return chr(int(name[1:]))
        return PREDEFINED.get(name, reference[0])

    return re.sub(r"&(#?\w+);", resolve, text)


def events(markup: str) -> list[Event]:
    """What the markup means, without comments, DOCTYPE, escapes or attribute order."""
    found: list[Event] = []
    depth = 0
    for token in TOKEN.finditer(re.sub(r"\r\n?", "\n", markup)):
        if token["target"]:
            found.append(("instruction", token["target"], token["data"]))
        elif token["open"]:
            depth += 1
            found.append(("open", token["open"]))
            for name, quoted in sorted(ATTRIBUTE.findall(token["attributes"])):
                value = unescape(re.sub(r"[\t\n]", " ", quoted[1:-1]))
                found.append(("attribute", name, value))
        elif token["text"] and depth > 0:
            earlier = found.pop()[1] if found[-1][0] == "text" else ""
            found.append(("text", earlier + unescape(token["text"])))
        if token["close"] or token["empty"]:
            depth -= 1
            found.append(("close", token["close"] or token["open"]))
    return found


def fault(program: Run, option: str, query: str, case: Case) -> str | CrashError | None:
    is_accepted = case.is_valid if option == VALIDATE else case.is_well_formed
    try:
        run = program([option, str(case.file)])
    except CrashError as crash:
        return crash
    if run.status != (0 if is_accepted else 1):
        return f"exit {run.status}: {run.errors.strip()}"
    if is_accepted and query == SKIP and run.output.strip() != "0":
        return f"printed {run.output!r}"
    if is_accepted and query == COPY and case.output:
        expected = events(case.output.read_bytes().decode())
        if case.file.name in SHOW_INSTRUCTION_OF_DTD:
            del expected[0]
        if events(run.output) != expected:
            return f"printed {run.output!r}"
    return None


def edit_fault(command: Run, case: Case) -> str | None:
    # The second path has each element looked at, and selects none.
    paths = ["--delete", "/nothing-here", "--delete", "//*[@nothing-here or nothing-here]"]
    run = command(["edit", LOAD_DTD, "--quiet", *paths, str(case.file)])
    is_same = run.output == case.file.read_bytes().decode(errors="backslashreplace")
    return None if run.status == 0 and is_same else f"exit {run.status}: {run.errors.strip()}"


def check_edits(command: Run, every: list[Case], jobs: int) -> bool:
    cases = [case for case in every if case.is_valid]
    with ThreadPoolExecutor(jobs) as pool:
        reasons = list(pool.map(partial(edit_fault, command), cases))
    for case, reason in zip(cases, reasons, strict=True):
        if reason:
            print(f"FAIL edit/{case.name} ({case.file}): {reason}")
    print(f"edit: {reasons.count(None)} of {len(cases)} cases pass")
    return not any(reasons)


def program_for(command: Run, query: str, binary: Path, options: argparse.Namespace) -> Run:
    if not options.native:
        return lambda arguments: command(["run", "-e", query, *arguments])
    # Not through `command`, which hides the environment from cargo and limits its time.
    subprocess.run([options.xsm, "build", "--quiet", "-e", query, "-o", binary], check=True)
    return partial(running.run_program, binary, options.timeout)


def check(programs: dict[str, Run], every: list[Case], options: argparse.Namespace) -> bool:
    listed = known.read(options.known)
    ran: set[str] = set()
    faults: dict[str, str | CrashError] = {}
    for name, (option, query) in ROUNDS.items():
        cases = [case for case in every if case.is_well_formed or option != VALIDATE]
        with ThreadPoolExecutor(options.jobs) as pool:
            reasons = list(pool.map(partial(fault, programs[query], option, query), cases))
        for case, reason in zip(cases, reasons, strict=True):
            ran.add(label := f"{name}/{case.name}")
            if reason:
                faults[label] = reason
                if label not in listed:
                    print(f"FAIL {label} ({case.file}): {reason}")
        print(f"{option} -e '{query}': {reasons.count(None)} of {len(cases)} cases pass")
    crashed = {label for label, reason in faults.items() if isinstance(reason, CrashError)}
    return known.as_listed(options, ran, set(faults), crashed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the suite, with its index.tsv")
    running.add_options(parser)
    known.add_options(parser, "xmlconf")
    parser.add_argument("--native", action="store_true", help="test what `xsm build` makes")
    options = parser.parse_args()
    if options.native and not options.xsm:
        parser.error("--native needs --xsm")
    cases = read_cases(options.folder)
    if not cases:
        sys.exit("the suite has no case")
    with running.command(options) as command, tempfile.TemporaryDirectory() as folder:
        programs = {
            query: program_for(command, query, Path(folder, name), options)
            for name, query in (("copy", COPY), ("skip", SKIP))
        }
        keeps_bytes = options.native or check_edits(command, cases, options.jobs)
        return 0 if check(programs, cases, options) and keeps_bytes else 1


if __name__ == "__main__":
    sys.exit(main())
