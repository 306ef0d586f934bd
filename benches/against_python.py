#!/usr/bin/env python3
"""Time the Python package on PubMed: dicts against lxml's iterparse, and a frame against read_xml.

Run it with a Python that has the wheel, lxml, pandas and pyarrow. Each reader takes two fields of
each citation in a process of its own, timed after its imports, and the fastest run counts. All must
give the same rows. Last comes the peak memory of streaming, at this size and at a tenth of it.
"""

import hashlib
import importlib
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from harness import Command, parser_for, peak_megabytes, scaled

# The fields have names that occur once in a record, since read_xml matches a name at any depth.
RECORD = "MedlineCitation"
QUERY = f"""/*/{RECORD} ! map {{
    'MedlineTA': string(MedlineJournalInfo/MedlineTA),
    'ArticleTitle': string(Article/ArticleTitle) }}"""

load = importlib.import_module


def lxml_dicts(path: str, threads: int | None) -> Iterator[dict[str, Any]]:
    for _, element in load("lxml.etree").iterparse(path, tag=RECORD):
        title = element.findtext("Article/ArticleTitle")
        yield {"MedlineTA": element.findtext("MedlineJournalInfo/MedlineTA"), "ArticleTitle": title}
        element.clear()
        while element.getprevious() is not None:
            del element.getparent()[0]


def xsm_dicts(path: str, threads: int | None) -> Any:
    return load("xsm").compile(QUERY).rows(path, threads=threads)


def pandas_frame(path: str, threads: int | None) -> Any:
    return load("pandas").read_xml(path, iterparse={RECORD: ["MedlineTA", "ArticleTitle"]})


def xsm_frame(path: str, threads: int | None) -> Any:
    return load("pyarrow").table(xsm_dicts(path, threads)).to_pandas()


READERS: dict[str, Callable[[str, int | None], Any]] = {
    it.__name__: it for it in (lxml_dicts, xsm_dicts, pandas_frame, xsm_frame)
}


def time_one(name: str, path: str, threads: int | None) -> None:
    """Prints the seconds, and a digest of the rows."""
    for module in ("lxml.etree", "pandas", "pyarrow", "xsm"):
        load(module)
    start = time.perf_counter()
    found: Any = READERS[name](path, threads)
    is_frame = name.endswith("frame")
    if not is_frame:
        found = list(found)
    elapsed = time.perf_counter() - start
    rows: Iterable[dict[str, Any]] = found.to_dict("records") if is_frame else found
    text = json.dumps([[row["MedlineTA"], row["ArticleTitle"]] for row in rows])
    print(elapsed, hashlib.sha256(text.encode()).hexdigest())


def stream(path: str) -> None:
    for _ in xsm_dicts(path, None):
        pass


def calling(function: str, *arguments: object) -> Command:
    folder, module = str(Path(__file__).parent), Path(__file__).stem
    code = f"import sys; sys.path.insert(0, {folder!r}); import {module}; "
    return [sys.executable, "-c", f"{code}{module}.{function}(*{arguments!r})"]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--size", type=float, default=100, metavar="MB", help="default: 100")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="default: 3")
    options = parser.parse_args()
    path = scaled(options.folder, options.data, "pubmed", options.size)
    digests: set[bytes] = set()

    def fastest(name: str, threads: int | None = None) -> float:
        command = calling("time_one", name, str(path), threads)
        runs = [subprocess.check_output(command).split() for _ in range(options.runs)]
        digests.update(run[1] for run in runs)
        if len(digests) > 1:
            sys.exit(f"{name} gives other rows")
        return min(float(run[0]) for run in runs)

    for theirs, ours in [("lxml_dicts", "xsm_dicts"), ("pandas_frame", "xsm_frame")]:
        peer, one, cores = fastest(theirs), fastest(ours, 1), fastest(ours)
        print(
            f"{theirs} {peer:.3f} s; {ours} {one:.3f} s on one thread, {peer / one:.1f} times "
            f"as fast, and {cores:.3f} s on all cores, {peer / cores:.1f} times"
        )
    small = scaled(options.folder, options.data, "pubmed", options.size / 10)
    whole, tenth = (peak_megabytes(calling("stream", str(it))) for it in (path, small))
    print(f"streaming dicts peaks at {whole:.0f} MB, and at {tenth:.0f} MB on a tenth")


if __name__ == "__main__":
    main()
