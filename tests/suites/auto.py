#!/usr/bin/env python3
"""Load each benchmark dataset with `xsm shred --auto`, and check that no value is lost.

Expat counts the attribute values and the texts that are not blank. The tables must hold
each, spelled the same, as many times. Mixed content counts as one text. Under
.ci/with-postgres, PostgreSQL is checked as well as SQLite.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from targets import Database, Postgres, Sqlite

DATASETS = ["dblp", "osm", "pubmed", "wiki", "xmark"]
KEY, PARENT_KEY = "il_id", "il_parent_id"


def parse(path: Path) -> Element:
    builder, parser = TreeBuilder(), expat.ParserCreate(namespace_separator=" ")

    def read_dtd(context: str | None, _base: object, system: str | None, _public: object) -> int:
        dtd = (path.parent / (system or "")).read_bytes()
        return parser.ExternalEntityParserCreate(context).Parse(dtd, True)

    parser.SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_ALWAYS)
    parser.ExternalEntityRefHandler = read_dtd
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.Parse(path.read_bytes(), True)
    return builder.close()


def values(root: Element) -> Counter[str]:
    found = Counter(value for element in root.iter() for value in element.attrib.values())
    pending = [root]
    while pending:
        element = pending.pop()
        own = [element.text, *(child.tail for child in element)]
        if any(text and text.strip(" \t\r\n") for text in own):
            found["".join(element.itertext())] += 1
        else:
            pending.extend(element)
    return found


def faults(expected: Counter[str], target: Database) -> list[str]:
    tables = target.contents()
    rows = (row for table in tables.values() for row in table)
    cells = (cell for row in rows for name, cell in row.items() if name not in (KEY, PARENT_KEY))
    # PostgreSQL spells the zone Z in digits.
    held = Counter(str(cell).replace("+00:00", "Z") for cell in cells if cell is not None)
    wanted = Counter(value.replace("+00:00", "Z") for value in expected.elements())
    found = [f"lost {count} of {value[:60]!r}" for value, count in (wanted - held).items()]
    parents = {key["child"]: key["parent"] for key in target.foreign_keys()}
    for name, table in tables.items():
        if len({row[KEY] for row in table}) != len(table):
            found.append(f"{name} has a key twice")
        referred = {row[PARENT_KEY] for row in table if PARENT_KEY in row}
        if parents.get(name) == name:
            referred.discard(None)
        if not referred <= {row[KEY] for row in tables.get(parents.get(name, ""), [])}:
            found.append(f"{name} refers to rows that are not there")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xsm", type=Path, required=True)
    parser.add_argument("data", type=Path, help="the folder with dblp.xml and the other samples")
    arguments = parser.parse_args()
    has_failed = False
    for name in DATASETS:
        sample = arguments.data / f"{name}.xml"
        expected = values(parse(sample))
        with tempfile.TemporaryDirectory() as folder:
            targets: list[Database] = [Sqlite(Path(folder) / "auto.sqlite")]
            if "XSM_TEST_POSTGRES" in os.environ:
                targets.append(Postgres())
            for target in targets:
                load = [
                    arguments.xsm,
                    "shred",
                    "--auto",
                    "--strict",
                    "--quiet",
                    "--load-dtd",
                    sample,
                ]
                subprocess.run([*load, *target.options], check=True)
                found = faults(expected, target)
                print(
                    f"{name} in {type(target).__name__}: {expected.total()} values, "
                    f"{len(target.tables())} tables, {len(found)} faults",
                    *found[:10],
                    sep="\n  ",
                )
                has_failed |= bool(found)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
