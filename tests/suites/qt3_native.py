"""Compiles a sample of QT3 cases to Rust, and compares each with the interpreter.

The sample is one unoptimized program, with a module for each case. Its output, its
messages and its exit status must be those of `xsm run`.
"""

import argparse
import random
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path

from qt3_catalog import Case
from qt3_judge import Outcome, method_for

ROOT = Path(__file__).resolve().parent.parent.parent
TARGET = ROOT / "target"
PROJECT = TARGET / "qt3-native"
MANIFEST = """[package]
name = "qt3-native"
version = "0.0.0"
edition = "2024"

[dependencies]
xsm-runtime = { path = "../../xsm-runtime", features = ["command", "language", "source", "xsd"] }

[workspace]

[profile.dev]
debug = false

[profile.dev.package.qt3-native]
incremental = false
"""
# Their results differ from run to run.
UNREPEATABLE = ("current-date", "current-time")
LONGEST_ARGUMENT = 100_000
# `xsm run` knows of --no-input as it compiles, so it can name a place. A built program cannot.
PLACE_OF_NO_INPUT = re.compile(r"(?<=there is no input\n)  in the query at .*\n")


def across_sets(cases: list[Case], seed: int) -> list[Case]:
    """The cases in random order, with one from each set before a second from any."""
    sets: dict[str, list[Case]] = {}
    for case in random.Random(seed).sample(cases, len(cases)):
        is_repeatable = not any(name in case.query for name in UNREPEATABLE)
        if is_repeatable and len(case.query.encode()) < LONGEST_ARGUMENT:
            sets.setdefault(case.test_set, []).append(case)
    return list(filter(None, chain.from_iterable(zip_longest(*sets.values()))))


def run(command: list[str], case: int | None, timeout: float) -> Outcome:
    environment = {"TZ": "UTC", "CASE": str(case)}
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=environment,
        timeout=timeout,
        check=False,
    )
    output, errors = (text.decode(errors="replace") for text in (done.stdout, done.stderr))
    return Outcome(done.returncode, output, PLACE_OF_NO_INPUT.sub("", errors))


def arguments(case: Case) -> list[str]:
    method = method_for(case.assertion, case)
    return [str(case.context or "--no-input"), *(["--method", method] if method else [])]


def emit(options: argparse.Namespace, case: Case) -> tuple[Case, Outcome, str] | None:
    """What the interpreter gives, and the Rust. A case that does not compile has neither."""
    xsm, query = str(options.xsm.resolve()), ["--expression", case.query]
    expected = run([xsm, "run", *query, *arguments(case)], None, options.timeout)
    if expected.status == 2:
        return None
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([xsm, "build", *query, "--emit-project", folder], check=True)
        return case, expected, (Path(folder) / "src" / "main.rs").read_text(encoding="utf-8")


def build(programs: list[str]) -> Path:
    """Builds one program that runs the one of these that $CASE names."""
    sources = PROJECT / "src"
    shutil.rmtree(sources, ignore_errors=True)
    sources.mkdir(parents=True)
    for number, program in enumerate(programs):
        before, _, after = program.rpartition("\nfn main()")
        (sources / f"case{number}.rs").write_text(f"{before}\npub fn main(){after}", "utf-8")
    modules = "".join(f"mod case{number};\n" for number in range(len(programs)))
    mains = ", ".join(f"case{number}::main" for number in range(len(programs)))
    chosen = 'std::env::var("CASE").unwrap().parse::<usize>().unwrap()'
    main = f"fn main() -> std::process::ExitCode {{ [{mains}][{chosen}]() }}\n"
    (sources / "main.rs").write_text(modules + main)
    (PROJECT / "Cargo.toml").write_text(MANIFEST)
    shutil.copy(ROOT / "Cargo.lock", PROJECT)
    subprocess.run(["cargo", "build", "--target-dir", TARGET], cwd=PROJECT, check=True)
    return TARGET / "debug" / "qt3-native"


def check_native(cases: list[Case], options: argparse.Namespace) -> bool:
    candidates = iter(across_sets(cases, options.seed))
    sample: list[tuple[Case, Outcome, str]] = []
    with ThreadPoolExecutor(options.jobs) as pool:
        while batch := list(islice(candidates, options.native - len(sample))):
            sample += filter(None, pool.map(partial(emit, options), batch))
    binary = build([program for _, _, program in sample])
    differing = 0
    for number, (case, expected, _) in enumerate(sample):
        found = run([str(binary), *arguments(case)], number, options.timeout)
        if found != expected:
            differing += 1
            print(f"DIFFERS {case.label} (case{number}.rs)\n  query: {case.query.strip()}")
            print(f"  interpreted: {expected}\n  compiled: {found}")
    sets = len({case.test_set for case, _, _ in sample})
    print(f"{len(sample) - differing} of {len(sample)} cases from {sets} sets agree")
    return differing == 0
