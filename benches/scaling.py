#!/usr/bin/env python3
"""Show what a second thread gains, and that speed and memory stay the same on ten times the input.

The commands of a comparison run in turn, and the fastest run of each counts.
"""

import hashlib
import statistics
import subprocess
import time

from harness import Command, parser_for, peak_megabytes, seconds, xsm_command
from run import Bench
from workloads import SETS, Query, read_queries

THREAD_ROUNDS = 40
SIZE_ROUNDS = 5


def seconds_for_two(command: Command) -> float:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL):
        seconds(command)
    return time.perf_counter() - start


def report_threads(bench: Bench, queries: dict[str, Query]) -> None:
    def command(name: str, megabytes: int, threads: int) -> Command:
        source = bench.input(queries[name], megabytes, entities=False)
        return [*bench.program(queries[name], native=True), "--threads", str(threads), source]

    one, two = (command("dblp-transform", 300, threads) for threads in (1, 2))
    if len({hashlib.sha256(subprocess.check_output(it)).digest() for it in (one, two)}) != 1:
        raise SystemExit("two threads give other bytes than one")
    rounds = [(seconds(one), seconds(two), seconds_for_two(one)) for _ in range(THREAD_ROUNDS)]
    for name, pick in (("fastest", min), ("median", statistics.median)):
        alone, split, pair = (pick(times) for times in zip(*rounds, strict=True))
        # Two separate processes show what the machine's second core is worth.
        print(f"{name}: two threads {alone / split:.2f}, two processes {2 * alone / pair:.2f}")
    print(f"four threads copy in {peak_megabytes(command('dblp-identity', 100, 4)):.1f} MB")


def report_sizes(bench: Bench, queries: dict[str, Query]) -> None:
    print(f"{'query':<18}{'MB/s':>7}{'at 1 GB':>9}{'peak MB':>9}{'at 1 GB':>9}")
    for name, query in queries.items():
        program: Command = [*bench.program(query, native=True), "--threads", "1"]
        sources = [bench.input(query, megabytes, entities=False) for megabytes in (100, 1000)]
        peaks = [peak_megabytes([*program, source]) for source in sources]
        rounds = [
            [source.stat().st_size / 1e6 / seconds([*program, source]) for source in sources]
            for _ in range(SIZE_ROUNDS)
        ]
        small, large = (max(speeds) for speeds in zip(*rounds, strict=True))
        print(f"{name:<18}{small:>7.0f}{large:>9.0f}{peaks[0]:>9.1f}{peaks[1]:>9.1f}", flush=True)


def main() -> None:
    options = parser_for(__doc__).parse_args()
    bench = Bench(options.folder, options.data, xsm_command(options.xsm), "smart")
    queries = {query.name: query for query in read_queries(options.folder, SETS[0], None)}
    report_threads(bench, queries)
    report_sizes(bench, queries)


if __name__ == "__main__":
    main()
