#!/usr/bin/env python3
"""Check that awkward input takes linear time and little memory, and that limits refuse quickly."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen, run

from harness import Command, peak_megabytes, seconds, xsm_command

MOST_GROWTH, MOST_MEGABYTES, MOST_REFUSAL_SECONDS = 20, 32, 3
LARGE, CHUNK, MEMORY_CAP = 100_000_000, 4096, 1 << 30
RAISED = ["--limit", "depth=2000000", "--limit", "attributes=2000000", "--threads", "1"]
JOIN = "count(for $a in /r/a, $b in /r/b where $a/@k = $b/@k return 1)"


def numbered(template: str, count: int) -> str:
    return "".join(template.replace("#", str(number)) for number in range(count))


def nested(depth: int) -> str:
    return "<a>" * depth + "</a>" * depth


@dataclass
class Shape:
    """An input of any size, and a query to read it with."""

    query: str
    size: int
    make: Callable[[int], str]
    options: tuple[str, ...] = ()


GROWING = {
    "attributes": Shape(".", 100_000, lambda n: "<r" + numbered(" a#='1'", n) + "/>"),
    "prefixes": Shape(
        "count(//*)",
        20_000,
        lambda n: "<r" + numbered(" xmlns:p#='u#'", n) + f">{numbered('<p#:a/>', n)}</r>",
    ),
    "depth": Shape(".", 100_000, nested),
    "//a//a": Shape("count(//a//a)", 100_000, nested),
    "entities": Shape(".", 500_000, lambda n: f"<!DOCTYPE r [<!ENTITY e 'v'>]><r>{'&e;' * n}</r>"),
    "documents": Shape("/r/a", 100_000, lambda n: "<r><a/></r>" * n, ("--documents",)),
    "one attribute": Shape(".", 5_000_000, lambda n: f"<r a='{'>' * n}'/>"),
    "one comment": Shape(".", 5_000_000, lambda n: f"<r><!--{'>' * n}--></r>"),
    "one text": Shape(".", 5_000_000, lambda n: f"<r>{'>' * n}</r>"),
    "groups": Shape(
        "for $a in /r/a group by $k := $a/@k return count($a)",
        100_000,
        lambda n: "<r>" + numbered("<a k='#'/>", n) + "</r>",
    ),
    "a join": Shape(JOIN, 100_000, lambda n: "<r>" + numbered("<a k='#'/><b k='#'/>", n) + "</r>"),
}
FLAT: dict[str, Callable[[], str]] = {
    "records": lambda: f"<r>{'<a><b>text</b></a>' * (LARGE // 18)}</r>",
    "one text": lambda: f"<r>{'t' * LARGE}</r>",
    "one CDATA section": lambda: f"<r><![CDATA[{'<' * LARGE}]]></r>",
    "distinct names": lambda: f"<r>{numbered('<n#/>', 2_000_000)}</r>",
}
REFUSED: dict[str, Callable[[], str]] = {
    "depth": lambda: "<a>" * 10_000_000,
    "attributes": lambda: "<r" + numbered(" a#=''", 3_000_000) + "/>",
    "tag": lambda: f"<r a='{'v' * 6 * LARGE}'/>",
    "expansion": lambda: (
        "<!DOCTYPE r [<!ENTITY e0 'lol'>"
        + "".join(f"<!ENTITY e{n + 1} '{f'&e{n};' * 10}'>" for n in range(12))
        + "]><r>&e12;</r>"
    ),
    "a chain of entities": lambda: (
        "<!DOCTYPE r [<!ENTITY e0 'v'>"
        + "".join(f"<!ENTITY e{n + 1} '&e{n};'>" for n in range(100_000))
        + "]><r>&e100000;</r>"
    ),
}


def trickled(command: Command, text: str) -> float:
    """The seconds that a command takes on input that comes in small writes."""
    data, start = text.encode(), time.perf_counter()
    with Popen(command, stdin=PIPE, stdout=DEVNULL, bufsize=0) as child:
        assert child.stdin
        for at in range(0, len(data), CHUNK):
            child.stdin.write(data[at : at + CHUNK])
    if child.returncode != 0:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start


def judged(what: str, figure: float, most: float) -> bool:
    print(f"{what:<52}{figure:>7.1f}{'' if figure < most else '  TOO HIGH'}", flush=True)
    return figure < most


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xsm", type=Path, help="the command (default: build it)")
    xsm = xsm_command(parser.parse_args().xsm)
    verdicts = []
    for name, shape in GROWING.items():
        command: Command = [xsm, "run", "-e", shape.query, *shape.options, *RAISED]
        small, large = (trickled(command, shape.make(shape.size * n)) for n in (1, 10))
        verdicts.append(judged(f"{name}: growth of time at ten times", large / small, MOST_GROWTH))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "input.xml")
        for name, make in FLAT.items():
            file.write_text(make(), encoding="utf-8")
            for use, query in (("skipped", "count(/*)"), ("copied", ".")):
                peak = peak_megabytes([xsm, "run", "-e", query, file, "--threads", "4"])
                verdicts.append(judged(f"{name}, {use}: peak MB", peak, MOST_MEGABYTES))
        for name, make in REFUSED.items():
            file.write_text(make(), encoding="utf-8")
            capped: Command = ["prlimit", f"--as={MEMORY_CAP}", xsm, "run", "-e", ".", file]
            start = time.perf_counter()
            done = run(capped, stdout=DEVNULL, stderr=PIPE, check=False)
            taken = time.perf_counter() - start
            verdicts.append(judged(f"{name}: seconds to refuse", taken, MOST_REFUSAL_SECONDS))
            if done.returncode != 1 or b"limit" not in done.stderr:
                sys.exit(f"not refused by a limit: {done.stderr[:300]!r}")
    start_up = min(seconds([xsm, "run", "--no-input", "-e", "1"]) for _ in range(20))
    verdicts.append(judged("milliseconds to start", 1000 * start_up, 10))
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
