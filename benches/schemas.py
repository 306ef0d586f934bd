#!/usr/bin/env python3
"""Show what a DTD changes in the benchmark queries: class, states, buffers, memory and speed."""

import json
import subprocess

from harness import TARGET, Command, parser_for, peak_megabytes, seconds, xsm_command
from run import Bench
from workloads import SETS, read_queries

DTDS = {"dblp": "dblp.dtd", "xmark": "auction.dtd"}


def main() -> None:
    options = parser_for(__doc__).parse_args()
    xsm = xsm_command(options.xsm)
    bench = Bench(options.folder, options.data, xsm, "smart")
    binary = TARGET / "benches" / "with-schema"
    binary.parent.mkdir(parents=True, exist_ok=True)
    print(
        f"{'query':<18}{'DTD':<5}{'class':<10}{'states':>7}{'buffers':>8}{'MB/s':>7}{'peak MB':>9}"
    )
    for query in read_queries(options.folder, SETS[0], [f"{name}-*" for name in DTDS]):
        schema: Command = ["--schema", options.folder / "data" / DTDS[query.dataset]]
        for label, given in (("no", []), ("yes", schema)):
            explain: Command = [xsm, "explain", "--format", "json", query.path, *given]
            facts = json.loads(subprocess.check_output(explain))
            subprocess.run([xsm, "build", "--quiet", query.path, *given, "-o", binary], check=True)
            program: Command = [binary, "--method", query.method, "--threads", "1"]
            if not bench.is_right(query, program, entities=False):
                raise SystemExit(f"{query.name} is wrong")
            source = bench.input(query, 100, entities=False)
            speed = source.stat().st_size / 1e6 / min(seconds([*program, source]) for _ in range(5))
            sizes = f"{facts['machine']['states']:>7}{facts['machine']['buffers']:>8}"
            figures = f"{speed:>7.0f}{peak_megabytes([*program, source]):>9.1f}"
            print(f"{query.name:<18}{label:<5}{facts['memory']:<10}{sizes}{figures}", flush=True)


if __name__ == "__main__":
    main()
