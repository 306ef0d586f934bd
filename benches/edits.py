#!/usr/bin/env python3
"""Time the ways to change some elements and keep the rest, beside xmlstarlet and xsltproc.

Those that make the same change must give the same XML on a small input. Then all run in turn on one
thread, with their output discarded, and the fastest run of each counts.
"""

import subprocess
import sys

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
from workloads import ROOT, digest

HOME = ROOT / "benches" / "edits"
BINDING = "bs=urn:example:basic"


def main() -> None:
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("--size", type=int, default=60, metavar="MB", help="of the input (default: 60)")
    add("--runs", type=int, default=5, metavar="N", help="default: 5")
    options = parser.parse_args()

    xsm, native = xsm_command(options.xsm), TARGET / "benches" / "invoices-edit"
    native.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([xsm, "build", "--quiet", HOME / "invoices-edit.xq", "-o", native], check=True)
    alone = ["--threads", "1"]
    changes: dict[str, Command] = {
        "typeswitch, native": [native, *alone],
        "typeswitch, xsm run": [xsm, "run", *alone, HOME / "invoices-edit.xq"],
        "copy modify, xsm run": [xsm, "run", *alone, HOME / "invoices-modify.xq"],
        "xsltproc": ["xsltproc", HOME / "invoices-edit.xsl"],
    }
    deletions: dict[str, Command] = {
        "xsm edit --delete": [xsm, "edit", *alone, "-N", BINDING, "--delete", "//bs:City"],
        "xmlstarlet ed --delete": ["xmlstarlet", "ed", "-P", "-N", BINDING, "-d", "//bs:City"],
    }
    small = scaled(options.folder, options.data, "invoices", 1)
    for alike in (changes, deletions):
        results = {
            digest(subprocess.check_output([*tool, small]), "xml") for tool in alike.values()
        }
        if len(results) != 1 or "" in results:
            sys.exit(f"these differ: {', '.join(alike)}")

    source = scaled(options.folder, options.data, "invoices", options.size)
    yardstick: Command = [cargo_build("yardstick", "yardstick", "yardstick"), source]
    print(f"{'':<24}{'MB/s':>8}{'ratio':>8}{'peak MB':>9}")
    for name, tool in (changes | deletions).items():
        own, baseline = fastest([[*tool, source], yardstick], options.runs)
        speed, peak = source.stat().st_size / 1e6 / own, peak_megabytes([*tool, source])
        print(f"{name:<24}{speed:>8.0f}{baseline / own:>8.2f}{peak:>9.1f}", flush=True)


if __name__ == "__main__":
    main()
