#!/usr/bin/env python3
"""Check that everyday queries give Saxon's result, in little memory and linear time.

Each line of everyday.txt is a query on the shape `feed`, which `xsm run` reads on one thread.
Growth is the time on the whole size over that on a quarter of it, so 4 is linear.
"""

import subprocess
import sys
from pathlib import Path

from harness import Command, fastest, parser_for, peak_megabytes, scaled, xsm_command
from peers import java
from workloads import ROOT, digest


def is_saxons(run: Command, query: str, source: Path) -> bool:
    prolog, mark, body = query.rpartition("; ")
    is_map = body.startswith("map")
    text, method = (query, "json") if is_map else (f"{prolog}{mark}<all>{{ {body} }}</all>", "xml")
    saxon = java("Saxon-HE", "net.sf.saxon.Query", "-strip:none", f"-s:{source}", f"-qs:{text}")
    theirs = digest(subprocess.check_output([*saxon, f"!method={method}"]), method)
    ours = subprocess.check_output([*run, "--method", method, "-e", text, source])
    return digest(ours, method) == theirs != ""


def main() -> int:
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("--size", type=int, default=60, metavar="MB", help="of the input (default: 60)")
    add("--queries", type=Path, default=ROOT / "benches" / "everyday.txt", help="one on each line")
    add("--runs", type=int, default=2, metavar="N", help="default: 2")
    options = parser.parse_args()

    run: Command = [xsm_command(options.xsm), "run", "--quiet", "--threads", "1"]
    sizes = (1, options.size / 4, options.size)
    small, quarter, whole = (scaled(options.folder, options.data, "feed", size) for size in sizes)
    print(f"{'MB/s':>6}{'growth':>8}{'peak MB':>9}  query")
    all_right = True
    for query in options.queries.read_text(encoding="utf-8").splitlines():
        if not is_saxons(run, query, small):
            print(f"{'WRONG':>23}  {query}", flush=True)
            all_right = False
            continue
        command: Command = [*run, "-e", query]
        short, long = fastest([[*command, quarter], [*command, whole]], options.runs)
        speed, peak = whole.stat().st_size / 1e6 / long, peak_megabytes([*command, whole])
        print(f"{speed:>6.0f}{long / short:>8.1f}{peak:>9.1f}  {query}", flush=True)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
