#!/usr/bin/env python3
"""Time loads into SQLite and PostgreSQL against a bulk insert of the same rows from memory.

The load is a whole process, parsing included. Of the bulk insert only the inserting
is timed. They run in turn, and the fastest run of each counts. For PostgreSQL, run
this under .ci/with-postgres.
"""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from harness import Command, cargo_build, parser_for, scaled, xsm_command
from workloads import ROOT

RULES = ROOT / "benches" / "bulk" / "dblp.toml"
GOAL = 1.3


def compare(
    load: Command, bulk: Command, target: str, clear: Callable[[], object], runs: int
) -> str:
    loads, inserts = [], []
    for _ in range(runs):
        clear()
        started = time.perf_counter()
        subprocess.run([*load, "-o", target], check=True)
        loads.append(time.perf_counter() - started)
        clear()
        inserts.append(float(subprocess.check_output([*bulk, target])))
    ratio = min(loads) / min(inserts)
    return f"load {min(loads):.3f} s, bulk insert {min(inserts):.3f} s: {ratio:.2f} (goal {GOAL})"


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--bulk", type=Path, help="default: a release build")
    parser.add_argument("--native", action="store_true", help="load with `xsm build`'s binary")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    xsm = xsm_command(arguments.xsm)
    source = scaled(arguments.folder, arguments.data, "dblp-plain", 100)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        loader: Command = [xsm, "shred", RULES]
        if arguments.native:
            loader = [folder / "loader"]
            subprocess.run([xsm, "build", RULES, "-o", *loader], check=True)
        load: Command = [*loader, "--quiet", source]
        rows, file = folder / "rows.sqlite", folder / "timed.sqlite"
        subprocess.run([*load, "-o", rows], check=True)
        bulk: Command = [arguments.bulk or cargo_build("bulk", "bulk", "release"), rows]

        def remove_file() -> None:
            file.unlink(missing_ok=True)

        print("SQLite:    ", compare(load, bulk, str(file), remove_file, arguments.runs))
        if server := os.environ.get("XSM_TEST_POSTGRES"):
            # The yardstick has no TLS.
            url = f"{server}?sslmode=disable&options=-csearch_path%3Dbench"
            anew = "DROP SCHEMA IF EXISTS bench CASCADE; CREATE SCHEMA bench; CHECKPOINT"

            def empty_schema() -> None:
                subprocess.run(["psql", server, "-c", anew], check=True, capture_output=True)

            print("PostgreSQL:", compare(load, bulk, url, empty_schema, arguments.runs))


if __name__ == "__main__":
    main()
