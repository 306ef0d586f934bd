#!/usr/bin/env python3
"""Time `xsm convert` on PubMed against the yardstick and xmltodict, and `xsm shred --auto` on C-CDA.

The documents are any folder of C-CDA files, of which the first sixty count. They are loaded as they
are, and then as the records of one large file. Each program runs as a whole process, except that
xmltodict is timed only while it parses, and the fastest run counts. It needs `pip install xmltodict`.
"""

import importlib
import re
import tempfile
import time
from pathlib import Path

from harness import Command, cargo_build, parser_for, scaled, seconds, xsm_command

DOCUMENTS = 60


def xmltodict_seconds(files: list[Path]) -> float:
    parse = importlib.import_module("xmltodict").parse
    contents = [file.read_bytes() for file in files]
    start = time.perf_counter()
    for content in contents:
        parse(content)
    return time.perf_counter() - start


def write_as_records(files: list[Path], megabytes: int, path: Path) -> None:
    records = b"".join(re.sub(rb"^[^<]*<\?xml .*?\?>", b"", it.read_bytes()) for it in files)
    with path.open("wb") as out:
        out.write(b"<documents>")
        for _ in range(max(1, round(megabytes * 1e6 / len(records)))):
            out.write(records)
        out.write(b"</documents>")


def main() -> None:
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("documents", type=Path, help="a folder of C-CDA files in UTF-8")
    add("--size", type=int, default=100, metavar="MB", help="of the large files (default: 100)")
    add("--runs", type=int, default=5, metavar="N", help="default: 5")
    add("--yardstick", type=Path, help="its binary (default: build it from this checkout)")
    options = parser.parse_args()
    xsm = xsm_command(options.xsm)
    yardstick = options.yardstick or cargo_build("yardstick", "yardstick", "yardstick")

    def fastest(command: Command) -> float:
        return min(seconds(command) for _ in range(options.runs))

    pubmed = scaled(options.folder, options.data, "pubmed", options.size)
    megabytes = pubmed.stat().st_size / 1e6
    loop = megabytes / fastest([yardstick, pubmed])
    sample = options.folder / "data" / "pubmed.xml"
    python = sample.stat().st_size / 1e6 / min(xmltodict_seconds([sample]) for _ in range(3))
    print(f"PubMed: the yardstick {loop:.0f} MB/s, xmltodict {python:.1f} MB/s")
    for shape in (["--as-found"], [], ["--to", "parquet"]):
        convert: Command = [xsm, "convert", pubmed, "--quiet", *shape]
        one, cores = (megabytes / fastest([*convert, *it]) for it in (["--threads", "1"], []))
        print(
            f"  {' '.join(['convert', *shape])}: {one:.0f} MB/s on one thread, "
            f"{one / loop:.2f} times the yardstick and {one / python:.0f} times xmltodict; "
            f"{cores:.0f} MB/s on all cores"
        )

    files = sorted(options.documents.glob("*.xml"))[:DOCUMENTS]
    with tempfile.TemporaryDirectory(dir=options.data) as folder:
        large, out = Path(folder, "large.xml"), Path(folder, "out.sqlite")

        def load(inputs: list[Path]) -> float:
            out.unlink(missing_ok=True)
            return seconds([xsm, "shred", "--auto", "--quiet", "-o", out, *inputs])

        ours = min(load(files) for _ in range(options.runs))
        theirs = min(xmltodict_seconds(files) for _ in range(options.runs))
        print(
            f"{len(files)} C-CDA files: shred --auto {ours:.2f} s, xmltodict {theirs:.2f} s, "
            f"{ours / theirs:.2f} times as long"
        )
        write_as_records(files, options.size, large)
        best = min(load([large]) for _ in range(options.runs))
        print(f"  as the records of one file: {large.stat().st_size / 1e6 / best:.0f} MB/s")


if __name__ == "__main__":
    main()
