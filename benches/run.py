#!/usr/bin/env python3
"""Time the benchmark queries against the yardstick, or check their results.

The yardstick is a release build, with LTO, of a loop that pulls every event of
the file from quick-xml and looks at none. It and the query run in turn, as whole
processes with output discarded, and the fastest run of each counts.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import (
    TARGET,
    Command,
    cargo_build,
    fastest,
    parser_for,
    peak_megabytes,
    scaled,
    xsm_command,
)
from workloads import SETS, Query, digest, read_queries

# The yardstick decodes nothing, so it reads these in their place.
PLAIN_FORMS = {"dblp": "dblp-plain", "goods1251": "goods"}


@dataclass
class Bench:
    """Makes the inputs and the commands that read them."""

    folder: Path
    data: Path
    xsm: Path
    compose: str

    def input(self, query: Query, megabytes: float, *, entities: bool) -> Path:
        """The query's dataset at this size."""
        name = query.dataset
        if name == "dblp" and not entities:
            name = "dblp-plain"
        return scaled(self.folder, self.data, name, megabytes)

    def program(self, query: Query, *, native: bool) -> Command:
        """The command that runs the query on the input that is put after it."""
        compiled: Command = ["--compose", self.compose, query.path]
        options = ["--method", query.method, "--load-dtd"]
        if not native:
            return [self.xsm, "run", *compiled, *options]
        binary = TARGET / "benches" / f"{query.name}-{self.compose}"
        binary.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([self.xsm, "build", "--quiet", *compiled, "-o", binary], check=True)
        return [binary, *options]

    def is_right(self, query: Query, program: Command, *, entities: bool) -> bool:
        """Whether the program's result has the expected digest."""
        source = self.input(query, query.checked_megabytes, entities=entities)
        result = subprocess.run([*program, source], stdout=subprocess.PIPE, check=False)
        return result.returncode == 0 and digest(result.stdout, query.method) == query.sha256

    def has_class(self, query: Query) -> bool:
        """Whether the query holds no more than is recorded for it."""
        explain: Command = [self.xsm, "explain", "--memory", query.memory, query.path]
        return subprocess.run(explain, stdout=subprocess.DEVNULL, check=False).returncode == 0


def check(bench: Bench, queries: list[Query], back_ends: list[bool]) -> bool:
    """Checks the memory class, each back end, and dblp with and without its entities."""
    all_right = True
    for query in queries:
        all_right &= bench.has_class(query)
        for native in back_ends:
            program = bench.program(query, native=native)
            forms = (False, True) if query.name.startswith("dblp") else (False,)
            right = all(bench.is_right(query, program, entities=form) for form in forms)
            back_end = "native" if native else "interpreter"
            print(f"{query.name:<18}{back_end:<13}{'ok' if right else 'WRONG'}", flush=True)
            all_right &= right
    return all_right


def measure(bench: Bench, queries: list[Query], options: argparse.Namespace) -> bool:
    """Prints a row of figures for each query whose result is right."""
    if shutil.which("time") is None:
        sys.exit("measuring memory needs GNU time, which Debian packages as `time`")
    yardstick = cargo_build("yardstick", "yardstick", "yardstick")
    print(f"{'query':<18}{'MB/s':>8}{'yardstick':>11}{'ratio':>8}{'peak MB':>9}")
    ratios = []
    for query in queries:
        program = bench.program(query, native=not options.interpreter)
        program += ["--threads", str(options.threads)]
        if not bench.is_right(query, program, entities=options.entities):
            print(f"{query.name:<18}{'WRONG':>8}", flush=True)
            continue
        source = bench.input(query, options.size, entities=options.entities)
        plain_form = PLAIN_FORMS.get(query.dataset, query.dataset)
        plain = scaled(bench.folder, bench.data, plain_form, options.size)
        peak = peak_megabytes([*program, source])
        ours, theirs = fastest([[*program, source], [yardstick, plain]], options.runs)
        speed, baseline = source.stat().st_size / 1e6 / ours, plain.stat().st_size / 1e6 / theirs
        ratios.append(speed / baseline)
        row = f"{query.name:<18}{speed:>8.0f}{baseline:>11.0f}{ratios[-1]:>8.2f}{peak:>9.1f}"
        print(row, flush=True)
    if ratios:
        print(f"{'geometric mean':<37}{statistics.geometric_mean(ratios):>8.2f}")
    return len(ratios) == len(queries)


def main() -> int:
    parser = parser_for(__doc__, needs_folder=False)
    add = parser.add_argument
    add("--check", action="store_true", help="only check the results, on a small input")
    add("--set", choices=SETS, default=SETS[0], help=f"which queries (default: {SETS[0]})")
    add("--size", type=int, default=100, metavar="MB", help="of each input (default: 100)")
    add("--queries", nargs="+", metavar="NAME", help="names or patterns, such as 'dblp-*'")
    add("--interpreter", action="store_true", help="use `xsm run`, and no native binaries")
    add("--compose", choices=["smart", "naive", "none"], default="smart")
    add("--entities", action="store_true", help="read dblp as Latin-1, with its DTD's entities")
    add("--threads", type=int, default=1, metavar="N", help="default: 1")
    add("--runs", type=int, default=5, metavar="N", help="default: 5")
    options = parser.parse_args()
    if options.folder is None and options.set not in ("shapes", "keys"):
        parser.error("this set needs the folder of samples; shapes and keys make up their input")

    queries = read_queries(options.folder, options.set, options.queries)
    xsm = xsm_command(options.xsm)
    bench = Bench(options.folder, options.data, xsm, options.compose)
    if options.check:
        return 0 if check(bench, queries, [False] if options.interpreter else [False, True]) else 1
    return 0 if measure(bench, queries, options) else 1


if __name__ == "__main__":
    sys.exit(main())
