"""The sets of queries, and the digests that their results are compared by."""

import csv
import hashlib
import io
import json
import sys
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path
from xml.etree.ElementTree import ParseError, canonicalize

from made_up import SHAPES

ROOT = Path(__file__).resolve().parent.parent
SETS = ("queries", "analyses", "shapes", "keys")


@dataclass(frozen=True)
class Query:
    path: Path
    method: str
    """The output method: xml, or lines or csv for a query that gives maps."""
    memory: str
    """The most that `xsm explain` may say it holds."""
    sha256: str
    """The digest of Saxon-HE's result on `checked_megabytes`."""

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def dataset(self) -> str:
        return self.name.split("-")[0]

    @property
    def checked_megabytes(self) -> int:
        return 1 if self.dataset in SHAPES else 10


def read_queries(folder: Path, set_name: str, patterns: list[str] | None) -> list[Query]:
    """The queries of a set that match any pattern. The first set's digests are in `folder`."""
    home = ROOT / "benches" / set_name
    table = (folder if set_name == SETS[0] else home) / "expected.tsv"
    queries = [
        Query(
            home / f"{row['query']}.xq",
            row.get("method", "xml"),
            row.get("memory", "input"),
            row["sha256"],
        )
        for row in csv.DictReader(table.read_text(encoding="utf-8").splitlines(), delimiter="\t")
    ]
    for pattern in patterns or []:
        if not any(fnmatch(query.name, pattern) for query in queries):
            sys.exit(f"no query in {home} is named {pattern}")
    return [q for q in queries if any(fnmatch(q.name, pattern) for pattern in patterns or ["*"])]


def parse_json(text: str) -> object:
    """Reads numbers as text in one spelling, so that they compare equal to CSV cells."""
    return json.loads(text, parse_int=str, parse_float=lambda n: repr(float(n)).removesuffix(".0"))


# A check gets the same bytes from each back end, and the canonical form is slow to make.
@lru_cache(maxsize=2)
def digest(output: bytes, method: str) -> str:
    """The SHA-256 of a result's canonical form, or "" if it is malformed.

    Rows have the same digest as lines, as csv and as one json array, in any order of columns.
    """
    try:
        if method == "xml":
            canonical = canonicalize(from_file=io.BytesIO(output))
        else:
            text = output.decode()
            rows: object
            if method == "csv":
                rows = list(csv.DictReader(io.StringIO(text, newline="")))
            elif method == "lines":
                rows = [parse_json(line) for line in text.split("\n") if line]
            else:
                rows = parse_json(text)
            canonical = json.dumps(rows, sort_keys=True)
    except (ParseError, ValueError):
        return ""
    return hashlib.sha256(canonical.encode()).hexdigest()
