"""Rows as other libraries take them."""

import io
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest
from test_read import TWO, Trickle

import xsm


def test_each_library_gets_the_nested_rows() -> None:
    rows = xsm.read("shop.xml")
    expected = list(rows)
    assert expected[1]["placed"] == date(2024, 5, 2)
    assert pyarrow.table(rows).to_pylist() == expected
    assert polars.DataFrame(rows).to_dicts() == expected
    assert duckdb.execute("FROM rows").fetchall() == [tuple(it.values()) for it in expected]
    assert pandas.DataFrame.from_arrow(rows)["line"][0][1] == expected[0]["line"][1]


def test_duckdb_reads_a_source_that_cannot_go_back() -> None:
    rows = xsm.read(Trickle(TWO))
    assert duckdb.execute("FROM rows").fetchall() == [(1,), (2,)]
    with pytest.raises(Exception, match="has been read already"):
        pyarrow.table(rows)


def test_rows_can_be_joined_with_themselves() -> None:
    rows = xsm.read(io.BytesIO(TWO))
    pairs = duckdb.execute("SELECT count(*) FROM rows AS one, rows AS other").fetchall()
    assert pairs == [(len(list(rows)) ** 2,)] == [(4,)]


def test_a_query_has_its_columns_without_any_row() -> None:
    query = xsm.compile("/r/a ! map { 'n': xs:decimal(@n), 'b': array { b/string() } }")
    full, empty = pyarrow.table(query.rows(TWO)), pyarrow.table(query.rows(b"<r/>", quiet=True))
    assert full.to_pylist() == [{"n": Decimal(it), "b": []} for it in (1, 2)]
    assert (empty.schema, empty.num_rows) == (full.schema, 0)
    file = io.BytesIO()
    query.transform(TWO, output=file, method="parquet")
    assert pyarrow.parquet.read_table(file).to_pylist() == full.to_pylist()
    with pytest.raises(xsm.Error, match="take a map for each row"):
        pyarrow.table(xsm.compile("/r/a").rows(TWO))


def test_one_map_may_gather_the_whole_input() -> None:
    rows = xsm.compile("map { 'n': array { /r/a/@n ! xs:integer(.) } }").rows(TWO)
    assert pyarrow.table(rows).to_pylist() == [{"n": [1, 2]}]


def test_a_late_fault_fails_every_reader_and_is_never_taken_for_the_end() -> None:
    Path("r.dtd").write_text("<!ELEMENT r (a*)><!ELEMENT a (#PCDATA)>")
    rows = xsm.read(b"<r>" + b"<a>%s</a>" % (b"x" * 5000) * 1000 + b"<a>", schema="r.dtd")
    reader = pyarrow.RecordBatchReader.from_stream(rows)
    assert 0 < reader.read_next_batch().num_rows < 1000
    for read in (reader.read_all, reader.read_all, lambda: duckdb.from_arrow(rows).fetchall()):
        with pytest.raises(Exception, match="<bytes>:1:"):
            read()
    with pytest.raises(Exception, match="<bytes>:1:"):
        polars.DataFrame(rows)


def test_a_stream_that_nobody_read_leaves_no_old_rows() -> None:
    Path("r.xml").write_text("<r><a>1</a></r>")
    rows = xsm.compile("/r/a ! map { 'a': xs:integer(.) }").rows("r.xml")
    assert pyarrow.RecordBatchReader.from_stream(rows).schema.names == ["a"]
    Path("r.xml").write_text("<r><a>20</a></r>")
    assert pyarrow.table(rows).to_pylist() == [{"a": 20}]


def test_the_numbers_of_a_data_frame_serve_as_variables_and_options() -> None:
    one = pandas.Series([1]).max()
    values = [one, one > 0, pandas.Series([1.5], dtype="float32").max()]
    query = xsm.compile("declare variable $v external; $v")
    rows = query.rows(TWO, variables={"v": values}, threads=one, lenient=one > 0)
    assert repr(list(rows)) == "[1, True, 1.5]"
