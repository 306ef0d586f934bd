#!/usr/bin/env python3
"""Time the scanner on the ways of writing XML that could slow it down, as a share of dblp's speed.

A native binary counts the records of each file on one thread. The file and dblp are read in turn,
and the fastest run of each counts. Real files can be added: each is repeated under one root.
"""

import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from harness import TARGET, Command, parser_for, scaled, seconds, xsm_command
from made_up import SHAPES, Shape, Values, write

KANA = {code: 0x3042 + 2 * (code - ord("а")) for code in range(ord("а"), ord("я") + 1)}
PROLOG = re.compile(
    rb"(\xef\xbb\xbf|\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(\[.*?]\s*)?>)*", re.DOTALL
)


def changed(name: str, change: Callable[[str], str]) -> Shape:
    """A shape with each record changed."""
    shape = SHAPES[name]
    return replace(shape, record=lambda values, number: change(shape.record(values, number)))


def japanese(encoding: str) -> Shape:
    def translate(text: str) -> str:
        return re.sub("[А-Яё]", "品", text.translate(KANA))

    shape = changed(
        "goods", lambda record: re.sub("(?<=[ぁ-ん]) (?=[ぁ-ん])", "，", translate(record))
    )
    return Shape(translate(shape.head), shape.record, translate(shape.tail), encoding)


def as_numbers(record: str) -> str:
    return re.sub(
        ">[^<]*", lambda text: text[0].encode("ascii", "xmlcharrefreplace").decode(), record
    )


def entry(v: Values, n: int) -> str:
    senses = "".join(
        f"<sense>\n<pos>&{v.choice('nva')};</pos>\n<gloss>{v.words(4)}</gloss>\n</sense>\n"
        for _ in range(v.randint(1, 3))
    )
    return f"<entry>\n<seq>{n}</seq>\n<form>{v.words(1)}</form>\n{senses}</entry>\n"


def term(v: Values, n: int) -> str:
    return (
        f'  <Class about="&n;{v.words(1)}{n}">\n    <label type="&v;string">{v.words(4)}</label>\n'
        f'    <subClassOf resource="&n;{v.words(1)}"/>\n  </Class>\n'
    )


def view(v: Values, n: int) -> str:
    names = v.sample(["id", "layout_width", "layout_height", "text", "padding", "gravity"], 4)
    lines = "".join(f'\n        app:{name}="{v.words(1)}{n}"' for name in names)
    return f"    <View{lines} />\n"


def cell(v: Values, n: int) -> str:
    return f'<cell app:type="float" ext:type="float" app:value="{n}"><p>{v.price()}</p></cell>'


def row(columns: int, share: float) -> Callable[[Values, int], str]:
    def record(v: Values, n: int) -> str:
        present = (column for column in range(columns) if v.random() < share)
        return (
            f"<row{''.join(f' col{column}={str(v.randrange(n + 99))!r}' for column in present)}/>\n"
        )

    return record


def message(v: Values, n: int) -> str:
    declaration = '<?xml version="1.0" encoding="UTF-8"?>\n' if n > 1 else ""
    return (
        f'{declaration}<m xmlns="urn:example:message" id="{n}" at="{v.moment()}">'
        f"<from>{v.words(2)}</from><to>{v.words(2)}</to><body>{v.words(12)}</body></m>\n"
    )


ENTITIES = "".join(f'<!ENTITY {name} "urn:example:{name * 9}#">' for name in "nva")
ROOT = '<r xmlns:app="urn:example:app" xmlns:ext="urn:example:extension">\n'
CLIFFS: dict[str, tuple[Shape, list[str]]] = {
    "cr-lf": (changed("invoices", lambda record: record.replace("\n", "\r\n")), []),
    "cr": (changed("invoices", lambda record: record.replace("\n", "\r")), []),
    "indented": (changed("invoices", lambda record: record.replace("\n", "\n" + " " * 60)), []),
    "utf-16": (replace(SHAPES["invoices"], encoding="UTF-16"), []),
    "utf-16-cyrillic": (replace(SHAPES["goods"], encoding="UTF-16"), []),
    "japanese": (japanese("UTF-8"), []),
    "shift-jis": (japanese("Shift_JIS"), []),
    "numeric-references": (changed("goods", as_numbers), []),
    "entities-in-text": (Shape(f"<!DOCTYPE r [{ENTITIES}]><r>\n", entry, "</r>"), []),
    "entities-in-values": (Shape(f"<!DOCTYPE r [{ENTITIES}]><r>\n", term, "</r>"), []),
    "attribute-lines": (Shape(ROOT, view, "</r>"), []),
    "twin-attributes": (Shape(ROOT, cell, "</r>"), []),
    "sparse-rows": (Shape(ROOT, row(30, 0.5), "</r>"), []),
    "wide-rows": (Shape(ROOT, row(400, 1), "</r>"), []),
    "lenient": (changed("invoices", lambda record: record.replace("INV-", "R&D-")), ["--lenient"]),
    "documents": (Shape("", message, ""), ["--documents"]),
}


def grown(sample: Path, megabytes: float, path: Path) -> int:
    """Repeats a file's root under a new one, and gives how often."""
    text = sample.read_bytes()
    prolog = PROLOG.match(text)
    start = prolog.end() if prolog else 0
    copies = int(megabytes * 10**6) // len(text[start:]) + 1
    path.write_bytes(text[:start] + b"<all>" + text[start:] * copies + b"</all>")
    return copies


def main() -> int:
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("files", nargs="*", type=Path, help="real files, in an encoding that extends ASCII")
    add("--size", type=int, default=30, metavar="MB", help="of each input (default: 30)")
    add("--runs", type=int, default=9, metavar="N", help="default: 9")
    options = parser.parse_args()

    binary, source = TARGET / "benches" / "count-records", options.data / "cliff.xml"
    binary.parent.mkdir(parents=True, exist_ok=True)
    build: Command = ["build", "--quiet", "-e", "count(/*/*)", "-o", binary]
    subprocess.run([xsm_command(options.xsm), *build], check=True)
    program: Command = [binary, "--quiet", "--threads", "1"]
    dblp = scaled(options.folder, options.data, "dblp-plain", options.size)

    def measure(name: str, flags: list[str], expected: str) -> bool:
        command = [*program, *flags, source]
        if (
            subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
            != expected
        ):
            print(f"{name:<22}{'WRONG':>8}", flush=True)
            return False
        rounds = [(seconds(command), seconds([*program, dblp])) for _ in range(options.runs)]
        speed = source.stat().st_size / 1e6 / min(ours for ours, _ in rounds)
        baseline = dblp.stat().st_size / 1e6 / min(theirs for _, theirs in rounds)
        print(f"{name:<22}{speed:>8.0f}{speed / baseline:>10.2f}", flush=True)
        return True

    print(f"{'input':<22}{'MB/s':>8}{'of dblp':>10}")
    all_right = True
    for name, (shape, flags) in CLIFFS.items():
        records = write(shape, options.size, source)
        all_right &= measure(
            name, flags, "3\n" * records if "--documents" in flags else f"{records}\n"
        )
    for sample in options.files:
        all_right &= measure(sample.stem, [], f"{grown(sample, options.size, source)}\n")
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
