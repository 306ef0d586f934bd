"""`xsm.read`, and the sources that every call takes."""

from __future__ import annotations

import gzip
import io
import json
import os
import subprocess
import sys
import zipfile
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

import xsm

TWO = b"<r><a n='1'/><a n='2'/></r>"
ROWS = [{"@n": 1}, {"@n": 2}]


class Trickle:
    """Has nothing but `read`, and gives a little at a time."""

    def __init__(self, data: bytes) -> None:
        self.rest = io.BytesIO(data)

    def read(self, size: int) -> bytes:
        return self.rest.read(min(size, 3))


def test_values_have_their_types() -> None:
    fields = "<i>7</i><z>007</z><d>1.50</d><y>1969-12-31</y><t>0001-01-01T01:02:03Z</t>"
    [row] = xsm.read(f"<a>{fields}</a>".encode())
    moment = datetime(1, 1, 1, 1, 2, 3, tzinfo=timezone.utc)
    expected = [7, "007", Decimal("1.50"), date(1969, 12, 31), moment]
    assert [(type(it), str(it)) for it in row.values()] == [(type(it), str(it)) for it in expected]


@pytest.mark.parametrize("shape", [{"types": "text"}, {"as_found": True}])
@pytest.mark.parametrize("path", ["orders.xml", "cookbook/feed.xml", "cookbook/articles.tar.gz"])
def test_rows_are_those_of_the_command(path: str, shape: Any) -> None:
    flag = "--as-found" if "as_found" in shape else "--types=text"
    lines = subprocess.check_output([sys.executable, "-m", "xsm", "convert", "-q", flag, path])
    expected = [json.loads(line) for line in lines.splitlines()]
    assert expected and list(xsm.read(path, quiet=True, **shape)) == expected


def test_dicts_go_deeper_than_columns_and_than_python_recurses() -> None:
    depth = 5000
    deep = b"<a>" * depth + b"x" + b"</a>" * depth
    value: Any
    [value] = xsm.read(deep, as_found=True, limit={"depth": depth})
    for _ in range(depth - 1):
        value = value["a"]
    assert value == "x"


def test_every_kind_of_source_gives_the_same_rows() -> None:
    Path("in").mkdir()
    Path("in/-a.xml").write_bytes(TWO)
    Path("-b.gz").write_bytes(gzip.compress(TWO))
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("a.xml", TWO)
    archive.seek(0)
    with open("-b.gz", "rb") as packed, gzip.open("-b.gz") as unpacked:
        paths = ["in", Path("in/-a.xml"), "in/*.xml", "-b.gz"]
        data = [TWO, bytearray(TWO), memoryview(TWO), gzip.compress(TWO), archive.getvalue()]
        sources: list[Any] = [*paths, *data, archive, packed, unpacked]
        for source in sources:
            start = source.tell() if hasattr(source, "tell") else None
            assert list(xsm.read(source)) == ROWS, source
            if start is not None:
                source.seek(start)
        assert list(xsm.read(iter([*sources, Trickle(TWO)]))) == ROWS * (len(sources) + 1)


@pytest.mark.parametrize("threads", [1, 3])
def test_many_rows_come_in_order(threads: int) -> None:
    count, text = 1200, b"x" * 1000
    data = (
        b"<r>"
        + b"".join(b"<a><n>%d</n><t>%s</t></a>" % (it, text) for it in range(count))
        + b"</r>"
    )
    Path("many.xml").write_bytes(data)
    sources: list[Any] = ["many.xml", data, io.BytesIO(data)]
    for source in sources:
        assert [row["n"] for row in xsm.read(source, threads=threads)] == list(range(count))


def test_a_file_object_is_read_again_from_where_it_stood_or_refuses() -> None:
    file = io.BytesIO(b"heading" + TWO)
    file.read(len("heading"))
    rows = xsm.read(file)
    assert list(rows) == list(rows) == ROWS
    once = xsm.read(Trickle(TWO))
    assert list(once) == ROWS
    with pytest.raises(xsm.Error, match="has been read already"):
        list(once)


def test_the_exception_of_a_file_object_passes_through_even_when_going_on() -> None:
    class Broken:
        def read(self, size: int) -> bytes:
            raise ConnectionResetError

    with pytest.raises(ConnectionResetError):
        list(xsm.read([TWO, Broken()], keep_going=True, as_found=True))


def test_standard_input_is_left_alone() -> None:
    code = "import sys, xsm; list(xsm.read(b'<a/>')); print(sys.stdin.read(), end='')"
    with open("shop.xml", "rb") as given:
        printed = subprocess.check_output([sys.executable, "-c", code], stdin=given)
    assert printed == Path("shop.xml").read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_need_not_be_unicode() -> None:
    name = os.fsdecode(b"caf\xe9.xml")
    Path(name).write_bytes(TWO)
    assert list(xsm.read(name)) == ROWS


@pytest.mark.parametrize(
    ("source", "options", "kind", "message"),
    [
        ("missing.xml", {}, xsm.Error, "cannot open missing.xml"),
        ("<r><a/></r>", {}, xsm.Error, "a str is a path"),
        ("s3://me:secret@bucket/a.xml", {}, xsm.Error, "^a URL is not a path; [^@]*$"),
        ([], {}, xsm.Error, "there is no input"),
        (b"", {}, xsm.Error, "<bytes>"),
        (3, {}, TypeError, "not int"),
        (io.StringIO("<a/>"), {}, TypeError, "open as text"),
        (zipfile.ZipFile(io.BytesIO(), "w"), {}, TypeError, "a ZipFile is no source"),
        (TWO, {"output": "a.json"}, TypeError, "no option 'output'"),
        (TWO, {"threads": 1.5}, TypeError, "threads cannot be float"),
        (TWO, {"types": "all"}, xsm.Error, "exact, loose, text"),
        (TWO, {"record": "a["}, xsm.Error, "--record"),
    ],
)
def test_a_mistake_is_named(source: Any, options: Any, kind: type[Exception], message: str) -> None:
    with pytest.raises(kind, match=message):
        list(xsm.read(source, **options))


def test_a_file_that_is_left_out_is_a_warning_at_the_callers_line() -> None:
    with pytest.warns(xsm.Warning, match="<bytes> is left out") as caught:
        rows = list(xsm.read([TWO, b"<r><a n='3'/><a>", TWO], keep_going=True, quiet=True))
    assert rows == ROWS * 2
    assert [it.filename for it in caught] == [__file__]


def test_a_warning_can_be_an_error_or_be_quiet(capfd: pytest.CaptureFixture[str]) -> None:
    with pytest.raises(xsm.Warning, match="matches nothing"):
        list(xsm.read(TWO, record="b"))
    assert list(xsm.read(TWO, record="b", quiet=True)) == []
    assert tuple(capfd.readouterr()) == ("", "")
