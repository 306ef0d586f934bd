#!/usr/bin/env python3
"""Time the queries with many keys against DuckDB, and with their rows spilled to disk.

DuckDB's command, which has to be on the PATH, reads the same rows as CSV and writes CSV. Both tools
have one thread and discard their output. They run in turn, and the fastest run of each counts.
"""

import hashlib
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import TARGET, Command, fastest, parser_for, peak_megabytes, scaled, xsm_command
from run import Bench
from workloads import read_queries

COLUMNS = "{id: bigint, customer: varchar, day: date, amount: 'decimal(18,2)', earlier: bigint}"
STATEMENTS = {
    "sales-group": "select customer, count(*), sum(amount) from sales group by 1 order by 1",
    "sales-join": "select s.id, e.customer from sales s join sales e on s.earlier = e.id",
    "sales-sort": "select customer, id, amount from sales order by customer, id desc",
}


def as_csv(source: Path) -> Path:
    path = source.with_suffix(".csv")
    with source.open() as lines, path.open("w") as out:
        sales = (line for line in lines if line.startswith("<sale "))
        out.writelines(",".join(re.findall('"(.*?)"', sale)) + "\n" for sale in sales)
    return path


def duckdb(statement: str, rows: Path) -> Command:
    name = str(rows).replace("'", "''")
    table = f"read_csv('{name}', header = false, columns = {COLUMNS})"
    script = (
        f"set threads = 1; create view sales as from {table}; copy ({statement}) to '/dev/null'"
    )
    return ["duckdb", "-c", script]


def result_hash(command: Command) -> str:
    with tempfile.TemporaryFile(dir=TARGET) as out:
        subprocess.run(command, stdout=out, check=True)
        out.seek(0)
        return hashlib.file_digest(out, "sha256").hexdigest()


def main() -> None:
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("--size", type=int, default=100, metavar="MB", help="of the input (default: 100)")
    add("--limit", default="16MiB", metavar="SIZE", help="of the spilled runs (default: 16MiB)")
    add("--queries", nargs="+", metavar="NAME", help="names or patterns")
    add("--runs", type=int, default=5, metavar="N", help="default: 5")
    options = parser.parse_args()

    bench = Bench(options.folder, options.data, xsm_command(options.xsm), "smart")
    source = scaled(options.folder, options.data, "sales", options.size)
    rows = as_csv(source)
    print(f"{'query':<14}{'s':>7}{'MB':>6}{'DuckDB s':>10}{'ratio':>7}{'spilled s':>11}{'MB':>6}")
    ratios = []
    for query in read_queries(options.folder, "keys", options.queries):
        program = [*bench.program(query, native=True), "--threads", "1"]
        held: Command = [*program, "--max-memory", "16GiB", source]
        spilled: Command = [*program, "--max-memory", options.limit, "--spill", TARGET, source]
        if not bench.is_right(query, program, entities=False):
            sys.exit(f"{query.name} is wrong")
        if result_hash(held) != result_hash(spilled):
            sys.exit(f"{query.name} differs when it spills")
        commands = [held, duckdb(STATEMENTS[query.name], rows), spilled]
        ours, theirs, on_disk = fastest(commands, options.runs)
        ratios.append(theirs / ours)
        print(
            f"{query.name:<14}{ours:>7.2f}{peak_megabytes(held):>6.0f}{theirs:>10.2f}"
            f"{ratios[-1]:>7.2f}{on_disk:>11.2f}{peak_megabytes(spilled):>6.0f}",
            flush=True,
        )
    print(f"{'geometric mean':<37}{statistics.geometric_mean(ratios):>7.2f}")


if __name__ == "__main__":
    main()
