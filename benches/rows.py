#!/usr/bin/env python3
"""Time typed rows against quick-xml's serde, on PubMed and on short messages.

Both give a checksum of their rows, which must be equal. They run in turn, as whole processes, and the
fastest run of each counts.
"""

import random
import subprocess
from pathlib import Path

from harness import Command, cargo_build, fastest, parser_for, peak_megabytes, scaled

MESSAGES = 300_000


def messages(data: Path) -> Path:
    """Orders of about 200 bytes, one on each line."""
    path, chance = data / "messages.txt", random.Random(1)

    def word() -> str:
        return "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(6, 18)))

    def line() -> str:
        return f'<line sku="{word()}"><count>{chance.randint(1, 99)}</count></line>'

    with path.open("w") as out:
        for number in range(MESSAGES):
            head = f'<order id="{number}"><customer>{word()} {word()}</customer>'
            print(f"{head}<city>{word()}</city>{line()}{line()}</order>", file=out)
    return path


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--runs", type=int, default=7, metavar="N", help="default: 7")
    options = parser.parse_args()
    program = cargo_build("rows", "rows", "release")
    pubmed = scaled(options.folder, options.data, "pubmed", 100)
    for work, source in ("flat", pubmed), ("nested", pubmed), ("messages", messages(options.data)):
        commands: dict[str, Command] = {
            reader: [program, reader, work, source] for reader in ("serde", "xsm")
        }
        if source == pubmed:
            commands["xsm on two threads"] = [*commands["xsm"], "2"]
        else:
            commands["xsm, fed to one run"] = [program, "stream", work, source]
        if len({subprocess.check_output(command) for command in commands.values()}) != 1:
            raise SystemExit(f"{work}: the readers disagree")
        times = fastest(list(commands.values()), options.runs)
        for (reader, command), time in zip(commands.items(), times, strict=True):
            speed, peak = source.stat().st_size / 1e6 / time, peak_megabytes(command)
            print(f"{work}, {reader}: {speed:.0f} MB/s, {times[0] / time:.2f} times, {peak:.0f} MB")


if __name__ == "__main__":
    main()
