"""Reads without rules."""

import gzip
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from job import Job
from pyspark.sql import DataFrame

XSD = """<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="r"><complexType><sequence>
<element name="a" maxOccurs="unbounded"><complexType><sequence>
<element name="t" type="dateTime" maxOccurs="9"/></sequence></complexType></element>
</sequence></complexType></element></schema>"""


def load(job: Job, path: Path, **options: str) -> DataFrame:
    return job.spark.read.format("xsm").options(**options).load(str(path))


def test_all_files_get_the_shape_and_the_types_that_any_needs(job: Job) -> None:
    job.write("in/1.xml", "<r><a n='7'><p>1.50</p></a></r>")
    job.write(
        "in/2.xml.gz", gzip.compress(b"<r><a n='007'><p u='m'>2.25</p><p>3.00</p></a><a/></r>")
    )
    frame = load(job, job.folder / "in")
    assert frame.rdd.getNumPartitions() == 2
    prices: list[list[tuple[str | None, str]]] = [[(None, "1.5")], [("m", "2.25"), (None, "3")]]
    first, second = ([{"@u": u, "#text": Decimal(it)} for u, it in row] for row in prices)
    assert [row.asDict(recursive=True) for row in frame.collect()] == [
        {"@n": "7", "p": first},
        {"@n": "007", "p": second},
        {"@n": None, "p": None},
    ]
    texts = load(job, job.folder / "in", record="p", types="text").collect()
    assert [row["#text"] for row in texts] == ["1.50", "2.25", "3.00"]


def test_a_schema_gives_the_shape_and_a_file_that_does_not_fit_fails(job: Job) -> None:
    def times(*zones: str) -> str:
        return f"<r><a>{''.join(f'<t>2024-01-01T01:00:00{it}</t>' for it in zones)}</a></r>"

    schema = str(job.write("r.xsd", XSD))
    job.write("in/1.xml", times("+01:00"))
    job.write("in/2.xml", times(""))
    found = load(job, job.folder / "in", schema=schema, types="loose").toArrow()["t"].to_pylist()
    assert found == [[datetime(2024, 1, 1, hour, tzinfo=UTC)] for hour in (0, 1)]
    job.write("in/3.xml", times("Z", ""))
    with pytest.raises(Exception, match=r"3\.xml needs other types.*\['t'\]"):
        load(job, job.folder / "in", schema=schema, types="loose").collect()
