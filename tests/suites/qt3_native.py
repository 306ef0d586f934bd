"""Compiles a sample of QT3 cases to Rust, and compares each with the interpreter.

The sample is one unoptimized program, with a module for each case. Its output, its
messages and its exit status must be those of `xsm run`.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path

from qt3_catalog import Case
from qt3_judge import input_and_method, method_for
from running import CrashError, Outcome, Run, run_program

ROOT = Path(__file__).resolve().parent.parent.parent
PROJECT = ROOT / "target" / "qt3-native"
# Their results differ from run to run.
UNREPEATABLE = ("current-date", "current-time", "random-number-generator")
LONGEST_ARGUMENT = 100_000
# `xsm run` knows of --no-input as it compiles, so it can name a place. A built program cannot.
PLACE_OF_NO_INPUT = re.compile(r"(?<=there is no input\n)  in the \w+ at .*\n")


def across_sets(cases: list[Case], seed: int) -> list[Case]:
    """The cases in random order, with one from each set before a second from any."""
    sets: dict[str, list[Case]] = {}
    for case in random.Random(seed).sample(cases, len(cases)):
        is_repeatable = not any(name in case.query for name in UNREPEATABLE)
        if is_repeatable and len(case.query.encode()) < LONGEST_ARGUMENT:
            sets.setdefault(case.test_set, []).append(case)
    return list(filter(None, chain.from_iterable(zip_longest(*sets.values()))))


def run_case(command: Run, case: Case, *first: str) -> Outcome:
    found = command([*first, *input_and_method(case.context, method_for(case.assertion, case))])
    return replace(found, errors=PLACE_OF_NO_INPUT.sub("", found.errors))


def emit(command: Run, cases: list[Case]) -> Iterator[tuple[Case, Outcome, str]]:
    """Each case that compiles, with what the interpreter gives and the Rust."""
    # One folder, into which the runtime is written only once.
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            query = ["--expression", case.query, *case.modules]
            expected = run_case(command, case, "run", *query)
            if expected.status != 2:
                emitted = command(["build", *query, "--emit-project", folder])
                if emitted.status != 0:
                    raise RuntimeError(f"{case.label}: {emitted.errors}")
                yield case, expected, Path(folder, "src/main.rs").read_text(encoding="utf-8")


def libraries() -> dict[str, Path]:
    """The crates that a query links, which `cargo test --workspace` has compiled already."""
    cargo = ["cargo", "build", "--workspace", "--example=worker", "--message-format=json"]
    built = subprocess.run([*cargo, "--quiet"], cwd=ROOT, stdout=subprocess.PIPE, check=True)
    return {
        name: Path(message["filenames"][0])
        for message in map(json.loads, built.stdout.splitlines())
        if "source" in message.get("features", [])
        and (name := message["target"]["name"]) in ("xsm_io", "xsm_runtime")
    }


def build(programs: list[str]) -> Path:
    """Builds one program that runs the one of these that $CASE names."""
    shutil.rmtree(PROJECT, ignore_errors=True)
    PROJECT.mkdir(parents=True)
    for number, program in enumerate(programs):
        before, _, after = program.rpartition("\nfn main()")
        (PROJECT / f"case{number}.rs").write_text(f"{before}\npub fn main(){after}", "utf-8")
    modules = "".join(f"mod case{number};\n" for number in range(len(programs)))
    mains = ", ".join(f"case{number}::main" for number in range(len(programs)))
    chosen = 'std::env::var("CASE").unwrap().parse::<usize>().unwrap()'
    main = f"fn main() -> std::process::ExitCode {{ [{mains}][{chosen}]() }}\n"
    (PROJECT / "main.rs").write_text(modules + main)
    linked = libraries()
    flags = [f"--extern={name}={path}" for name, path in linked.items()]
    flags.append(f"-Ldependency={linked['xsm_runtime'].parent}")
    rustc = ["rustc", "--edition=2024", "--forbid=unsafe_code", *flags, "main.rs"]
    subprocess.run(rustc, cwd=PROJECT, check=True)
    return PROJECT / "main"


def check_native(command: Run, cases: list[Case], options: argparse.Namespace) -> bool:
    sample = list(islice(emit(command, across_sets(cases, options.seed)), options.native))
    binary = build([program for _, _, program in sample])
    differing = 0
    for number, (case, expected, _) in enumerate(sample):
        program = partial(run_program, binary, options.timeout, CASE=str(number))
        found: Outcome | CrashError
        try:
            found = run_case(program, case)
        except CrashError as crash:
            found = crash
        if found != expected:
            differing += 1
            print(f"DIFFERS {case.label} (case{number}.rs)\n  query: {case.query.strip()}")
            print(f"  interpreted: {expected}\n  compiled: {found}")
    sets = len({case.test_set for case, _, _ in sample})
    print(f"{len(sample) - differing} of {len(sample)} cases from {sets} sets agree")
    return differing == 0
