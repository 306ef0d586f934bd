"""`xsm.compile`, and what a query gives."""

from __future__ import annotations

import gzip
import io
import pickle
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

import xsm

DOCUMENT = b"<r><a n='1'>x<b>&lt;y</b></a><a n='2'/><!--c--></r>"
EAST = timezone(timedelta(hours=5, minutes=30))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("count(/r/a), 1.50, 1e0, true(), 'é', ()", [2, Decimal("1.5"), 1.0, True, "é"]),
        ("/r/a/@n ! xs:integer(.)", [1, 2]),
        ("/r/a/@n", ["1", "2"]),
        ("/r/a", ["<a n='1'>x<b>&lt;y</b></a>", "<a n='2'/>"]),
        ("/r/a/b/text(), /r/comment()", ["<y", "<!--c-->"]),
        ("/r/a ! string()", ["x<y", ""]),
        ("<all>{ /r/a/b }</all>", ["<all><b>&lt;y</b></all>"]),
        ("string-join(/r/a/@n, '+')", ["1+2"]),
        (
            "/r/a ! map { 'b': b, 'both': (1, 2) }",
            [{"b": it, "both": [1, 2]} for it in ("<y", None)],
        ),
        ("array { /r/a }, array { /r/comment() }", [["x<y", ""], ["c"]]),
        ("array { /r/a }", [["x<y", ""]]),
        ("array { /r/a ! <c>{ b }&amp;</c> }", [["<y&", "&"]]),
        ("array { /r/a ! [xs:integer(@n), string()] }", [[[1, "x<y"], [2, ""]]]),
        (
            "map { 'k': 0, 'all': array { /r/a ! map { 'n': xs:integer(@n) } } }",
            [{"k": 0, "all": [{"n": 1}, {"n": 2}]}],
        ),
        ("xs:date('2024-02-29'), xs:date('2024-02-29Z')", [date(2024, 2, 29), "2024-02-29Z"]),
        (
            "xs:dateTime('1960-01-01T00:00:00.5+05:30'), xs:dateTime('9999-12-31T23:59:59')",
            [datetime(1960, 1, 1, 0, 0, 0, 500_000, EAST), datetime(9999, 12, 31, 23, 59, 59)],
        ),
        ("declare option output:method 'html'; count(/r/a)", [2]),
    ],
)
def test_items_become_values(query: str, expected: list[object]) -> None:
    assert repr(list(xsm.compile(query).rows(DOCUMENT))) == repr(expected)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_row_may_be_larger_than_any_buffer(threads: int) -> None:
    count, text = 1200, "x" * 1000
    Path("many.xml").write_bytes(f"<r>{f'<a>{text}</a>' * count}</r>".encode())
    for query, last in [
        ("array { /r/a }", [text] * count),
        ("map { 'a': array { /r/a/string() } }", {"a": [text] * count}),
        ("/r", Path("many.xml").read_text()),
    ]:
        is_same = list(xsm.compile(f"0, {query}").rows("many.xml", threads=threads)) == [0, last]
        assert is_same, query


def test_keys_that_would_become_one_are_an_error() -> None:
    with pytest.raises(xsm.Error, match="two keys"):
        list(xsm.compile("map { 1: 'a', '1': 'b' }").rows())


@pytest.mark.parametrize(
    "value",
    [
        *(-7, True, 1e300, float("-inf"), Decimal("0.1"), "<é>", None, [1, "a"]),
        *(date(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5, 6, EAST)),
    ],
)
def test_a_variable_keeps_its_type(value: Any) -> None:
    query = xsm.compile("declare variable $v external; map { 'v': $v }")
    assert repr(list(query.rows(variables={"v": value}))) == repr([{"v": value}])


def test_a_number_compares_as_one_and_text_takes_the_declared_type() -> None:
    untyped = xsm.compile("declare variable $v external; /a >= $v")
    assert list(untyped.rows(b"<a>999</a>", variables={"v": 2020})) == [False]
    declared = xsm.compile("declare variable $v as xs:double external; $v")
    given: list[Any] = ["2", 2, Decimal(2)]
    assert [repr(*declared.rows(variables={"v": it})) for it in given] == ["2.0"] * 3


@pytest.mark.parametrize(
    ("variables", "kind", "message"),
    [
        ({"w": 1}, xsm.Error, r"no external variable \$w"),
        ({"v": 1 << 64}, xsm.Error, r"\$v.*64 bits"),
        ({"v": "\0"}, xsm.Error, "not a character that XML allows"),
        ({"v": {}}, TypeError, "v cannot be dict"),
        ({}, xsm.Error, "XPDY0002"),
    ],
)
def test_a_bad_variable_is_named(variables: Any, kind: type[Exception], message: str) -> None:
    with pytest.raises(kind, match=message):
        xsm.compile("declare variable $v external; $v").transform(variables=variables)


def test_a_result_goes_to_every_kind_of_output() -> None:
    class Sipping(io.RawIOBase):
        taken = b""

        def write(self, data: Any) -> int:
            self.taken += data[:2]
            return len(data[:2])

    query = xsm.compile(Path("revenue.xq"))
    expected = query.transform("orders.xml")
    assert expected.splitlines() == ["city,orders,revenue", "Lisbon,1,9.5", "Zürich,2,132"]
    binary, text, raw = io.BytesIO(), io.StringIO(newline=""), Sipping()
    for output in (binary, text, raw, "out.csv", Path("out.csv.gz")):
        query.transform("orders.xml", output=output)
    files = [Path("out.csv").read_bytes(), gzip.decompress(Path("out.csv.gz").read_bytes())]
    assert {binary.getvalue(), text.getvalue().encode(), raw.taken, *files} == {expected.encode()}


def test_a_failure_follows_the_rows_before_it_and_leaves_a_file_as_it_was() -> None:
    query, data = xsm.compile("/r/a ! xs:integer(.)"), b"<r><a>1</a>\n <a>x</a></r>"
    rows = iter(query.rows(data))
    assert next(rows) == 1
    with pytest.raises(xsm.Error) as raised:
        next(rows)
    error = pickle.loads(pickle.dumps(raised.value))
    found = (error.kind, error.code, error.file, error.line, error.column)
    assert found == ("dynamic", "FORG0001", "<bytes>", 2, 2)
    Path("out").write_text("earlier")
    with pytest.raises(xsm.Error):
        query.transform(data, output="out")
    assert Path("out").read_text() == "earlier"


def test_a_fault_in_a_query_has_its_code_and_place() -> None:
    with pytest.raises(xsm.Error, match="nosuch") as raised:
        xsm.compile("1 +\n  nosuch()")
    error = raised.value
    assert (error.kind, error.code, error.line, error.column) == ("query", "XPST0017", 2, 3)
    with pytest.raises(xsm.Error, match="holds"):
        xsm.compile("reverse(/r/a)", memory="record")


def test_a_module_is_found_and_has_its_own_places() -> None:
    query = "import module namespace m = 'urn:m'; m:one()"
    heading = "module namespace m = 'urn:m';\ndeclare function m:one() "
    Path("m.xqm").write_text(heading + "{ 1 };")
    assert list(xsm.compile(query, modules={"urn:m": "m.xqm"}).rows()) == [1]
    Path("m.xqm").write_text(heading + "{ $none };")
    with pytest.raises(xsm.Error) as raised:
        xsm.compile(query, modules={"urn:m": "m.xqm"})
    assert (raised.value.file, raised.value.line, raised.value.column) == ("m.xqm", 2, 28)


def test_a_collection_takes_all_sources() -> None:
    query = xsm.compile("count(collection()/r/a)")
    assert list(query.rows([DOCUMENT, io.BytesIO(DOCUMENT)])) == [4]


def test_threads_and_other_processes_can_have_a_query() -> None:
    query = pickle.loads(pickle.dumps(xsm.compile("xs:integer(/a) * 2")))
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda it: query.transform(b"<a>%d</a>" % it), range(40))
    assert list(results) == [f"{2 * it}\n" for it in range(40)]


def test_a_query_never_turns_into_what_its_file_says_later() -> None:
    Path("q.xq").write_text("1")
    query = xsm.compile(Path("q.xq"))
    sent = pickle.dumps(query)
    assert pickle.loads(sent).transform() == "1\n"
    Path("q.xq").write_text("2")
    assert query.transform(DOCUMENT) == "1\n"
    for use in (query.transform, lambda: pickle.loads(sent)):
        with pytest.raises(xsm.Error, match="has changed since it was compiled"):
            use()


def test_a_query_or_an_output_of_the_wrong_kind_is_named() -> None:
    with pytest.raises(xsm.Error, match="give its file as pathlib"):
        xsm.compile("revenue.xq")
    wrong: Any = b"out"
    with pytest.raises(TypeError, match="a query is a str"):
        xsm.compile(wrong)
    with pytest.raises(TypeError, match="an output is a path"):
        xsm.compile("()").transform(output=wrong)


@pytest.mark.parametrize(("mode", "expected"), [("w+", "a\n"), ("w+b", b"a\n")])
def test_a_temporary_file_takes_the_result(mode: str, expected: object) -> None:
    for kind in (tempfile.NamedTemporaryFile, tempfile.SpooledTemporaryFile):
        with kind(mode=mode) as file:
            xsm.compile("'a'").transform(output=file)
            file.seek(0)
            assert file.read() == expected


def test_a_stylesheet_is_known_by_its_name(tmp_path: Path) -> None:
    stylesheet = tmp_path / "count.xsl"
    stylesheet.write_text(
        """<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
        <xsl:output method="text"/><xsl:param name="more" select="0"/>
        <xsl:template match="a" mode="m"><xsl:value-of select="count(b) + $more"/></xsl:template>
        </xsl:stylesheet>"""
    )
    query = xsm.compile(stylesheet, initial_mode="m")
    assert query.transform(b"<a><b/><b/></a>", variables={"more": 3}) == "5"
