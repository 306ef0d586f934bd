#!/usr/bin/env python3
"""Time `fold-left` against the `sum` that gives the same result, on the shape `feed`.

Both read on one thread, since a fold cannot be divided among several.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Command, fastest, parser_for, peak_megabytes, scaled, xsm_command

QUERIES = {
    "sum": "sum(/rss/feed/item/price)",
    "fold-left": "fold-left(/rss/feed/item/price, 0, function($sum, $price) { $sum + $price })",
}


def compare(back_end: str, commands: list[Command], runs: int) -> bool:
    """Prints a line for each query, and says whether their results are the same."""
    times = fastest(commands, runs)
    for name, command, time in zip(QUERIES, commands, times, strict=True):
        peak = peak_megabytes(command)
        print(f"{back_end:<13}{name:<11}{time:>8.3f}{time / times[0]:>7.2f}{peak:>9.1f}")
    return len({subprocess.check_output(command) for command in commands}) == 1


def main() -> int:
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("--size", type=int, default=60, metavar="MB", help="of the input (default: 60)")
    add("--runs", type=int, default=5, metavar="N", help="default: 5")
    add("--native", action="store_true", help="also time what `xsm build` makes")
    options = parser.parse_args()

    xsm = xsm_command(options.xsm)
    source = scaled(options.folder, options.data, "feed", options.size)
    reading: Command = ["--quiet", "--threads", "1", source]
    print(f"{'':<24}{'seconds':>8}{'ratio':>7}{'peak MB':>9}")
    interpreted: list[Command] = [[xsm, "run", "-e", text, *reading] for text in QUERIES.values()]
    is_right = compare("interpreted", interpreted, options.runs)
    if options.native:
        with TemporaryDirectory() as folder:
            built: list[Command] = []
            for name, text in QUERIES.items():
                subprocess.run([xsm, "build", "-e", text, "-o", Path(folder, name)], check=True)
                built.append([Path(folder, name), *reading])
            is_right &= compare("native", built, options.runs)
    if not is_right:
        print("WRONG: the results differ")
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
