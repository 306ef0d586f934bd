#!/usr/bin/env python3
"""Time queries on data as it is published: bzip2, several gzip files, and many small files.

The commands of a comparison run in turn, and the fastest run of each counts. It needs lbzip2, and
a Python that has lxml.
"""

import gzip
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path

from harness import Command, fastest, parser_for, peak_megabytes, scaled, xsm_command
from made_up import NAMESPACES, SHAPES, Values, invoice, write

ROUNDS = 3
BZIP2_MEGABYTES = 50
GZIP_FILES, GZIP_MEGABYTES = 12, 20
SMALL_FILES = 100_000

PROLOG = "".join(
    f'declare namespace {prefix} = "urn:example:{name}";'
    for prefix, name in (("i", "invoice"), ("ag", "aggregate"), ("bs", "basic"))
)
ROW = " ! (bs:ID || ' ' || count(ag:Line))"
LXML_LOOP = """
import os, sys, tarfile
from lxml import etree

def row(root):
    lines = root.findall("{urn:example:aggregate}Line")
    sys.stdout.write(f"{root.findtext('{urn:example:basic}ID')} {len(lines)}\\n")

source = sys.argv[1]
if os.path.isdir(source):
    for name in sorted(os.listdir(source)):
        row(etree.parse(os.path.join(source, name)).getroot())
else:
    with tarfile.open(source, "r|") as archive:
        for member in archive:
            row(etree.fromstring(archive.extractfile(member).read()))
"""


def made(path: Path, make: Callable[[Path], object]) -> Path:
    """A file or folder, which is made unless it is there already."""
    if not path.exists():
        partial = path.with_name(path.name + ".partial")
        shutil.rmtree(partial, ignore_errors=True)
        make(partial)
        partial.rename(path)
    return path


def as_bzip2(source: Path) -> Path:
    packing: Command = ["lbzip2", "--stdout", source]
    packed = source.with_suffix(".xml.bz2")
    return made(packed, lambda path: path.write_bytes(subprocess.check_output(packing)))


def write_gzip_files(folder: Path) -> None:
    folder.mkdir(parents=True)
    for seed in range(GZIP_FILES):
        plain = folder / f"{seed:02}.xml"
        write(SHAPES["invoices"], GZIP_MEGABYTES, plain, seed)
        plain.with_suffix(".xml.gz").write_bytes(gzip.compress(plain.read_bytes(), 6))
        plain.unlink()


def write_small_files(folder: Path, count: int) -> None:
    folder.mkdir(parents=True)
    values = Values(0)
    for number in range(count):
        text = invoice(values, number).replace("<Invoice>", f"<Invoice {NAMESPACES}>").lstrip()
        (folder / f"{number:06}.xml").write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n{text}')


def write_tar(folder: Path, path: Path) -> None:
    with tarfile.open(path, "w", format=tarfile.GNU_FORMAT) as archive:
        for file in sorted(folder.iterdir()):
            archive.add(file, file.name)


def small_files(data: Path, count: int) -> tuple[Path, Path]:
    folder = made(data / f"invoice-files-{count}", lambda path: write_small_files(path, count))
    return folder, made(folder.with_suffix(".tar"), lambda path: write_tar(folder, path))


def report_bzip2(run: Command, query: Path, source: Path) -> None:
    packed = as_bzip2(source)
    for threads in ("1", "2"):
        ours, theirs = fastest(
            [[*run, query, packed, "--threads", threads], ["lbzip2", "-dc", "-n", threads, packed]],
            ROUNDS,
        )
        speed = source.stat().st_size / 1e6 / ours
        print(
            f"{query.stem}, bzip2, threads {threads}: {speed:.0f} MB/s, {theirs / ours:.2f} times lbzip2"
        )


def report_gzip(run: Command, folder: Path) -> None:
    rows = "/i:Invoices/i:Invoice" + ROW
    for name, query in (("rows", rows), ("count", "count(collection()//ag:Line)")):
        command: Command = [*run, "-e", PROLOG + query, folder, "--threads"]
        one, two = fastest([[*command, "1"], [*command, "2"]], 3 * ROUNDS)
        speed = GZIP_FILES * GZIP_MEGABYTES / one
        print(
            f"{name}, {GZIP_FILES} gzip files: {speed:.0f} MB/s, {one / two:.2f} times that on two threads"
        )


def report_small(run: Command, python: Path, source: Path, tenth: Path) -> None:
    command: Command = [*run, "-e", f"{PROLOG}/i:Invoice{ROW}", "--threads"]
    loop: Command = [python, "-c", LXML_LOOP, source]
    if subprocess.check_output([*command, "2", source]) != subprocess.check_output(loop):
        raise SystemExit("the query and the loop give different rows")
    one, two, theirs = fastest([[*command, "1", source], [*command, "2", source], loop], 2)
    few, many = (peak_megabytes([*command, "2", it]) for it in (tenth, source))
    print(
        f"{source.name}: {SMALL_FILES / one:.0f} files/s, {theirs / one:.1f} times lxml, "
        f"{theirs / two:.1f} on two threads; {many:.1f} MB, and {few:.1f} MB for a tenth"
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--python", type=Path, default=sys.executable, help="one that has lxml")
    options = parser.parse_args()
    run: Command = [xsm_command(options.xsm), "run"]
    for name, query in (("wiki", "wiki-titles.xq"), ("pubmed", "pubmed-rows.xq")):
        source = scaled(options.folder, options.data, name, BZIP2_MEGABYTES)
        report_bzip2(run, options.folder / "queries" / query, source)
    report_gzip(run, made(options.data / "invoices-gzip", write_gzip_files))
    many, few = (small_files(options.data, count) for count in (SMALL_FILES, SMALL_FILES // 10))
    for source, tenth in zip(many, few, strict=True):
        report_small(run, options.python, source, tenth)


if __name__ == "__main__":
    main()
