"""`xsm.validate`, `xsm.shred`, and the command that the wheel installs."""

import io
import sqlite3
import subprocess
import sysconfig
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

import xsm

COMMAND = Path(sysconfig.get_path("scripts"), "xsm")
RULES = """
variables = ["mark"]
[[table]]
name = "a"
path = "/r/a"
columns = [{ name = "n", expr = "@n || $mark" }]
"""


def test_every_fault_of_every_input_is_listed() -> None:
    bad = Path("orders.xml").read_bytes().replace(b'quantity="1"', b'quantity="one"')
    faults = xsm.validate(["orders.xml", bad, io.BytesIO(b"<orders>")], schema="orders.xsd")
    assert [(it.file, it.line, it.value) for it in faults] == [
        *[("<bytes>", line, "one") for line in (7, 11, 20)],
        ("<file>", 1, None),
    ]
    with pytest.warns(xsm.Warning, match="more than 2 faults"):
        assert xsm.validate(bad, "orders.xsd", max_errors=2) == faults[:2]


def test_a_schema_that_cannot_be_used_is_an_error() -> None:
    with pytest.raises(xsm.Error, match="missing.xsd"):
        xsm.validate("orders.xml", "missing.xsd")
    names = b"xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance'"
    with pytest.raises(xsm.Error, match="missing.xsd"):
        xsm.validate(b"<a %s xsi:noNamespaceSchemaLocation='missing.xsd'/>" % names)


def test_tables_load_by_rules_whole_or_not_at_all() -> None:
    Path("r.toml").write_text(RULES)

    def load(data: bytes) -> dict[str, int]:
        sources: list[Any] = [b"<r><a n='0'/></r>", io.BytesIO(data)]
        return xsm.shred(sources, "t.sqlite", "r.toml", variables={"mark": "!"}, append=True)

    assert load(b"<r><a n='1'/></r>") == {"a": 2}
    with pytest.raises(xsm.Error, match="<file>"):
        load(b"<r><a n='2'/>")
    with pytest.warns(xsm.Warning, match="/r/lost"):
        load(b"<r><a n='3'/><lost>x</lost></r>")
    with closing(sqlite3.connect("t.sqlite")) as database:
        assert [it for [it] in database.execute("SELECT n FROM a")] == ["0!", "1!", "0!", "3!"]


def test_tables_load_without_rules() -> None:
    with open("shop.xml", "rb") as file:
        assert xsm.shred(file, "tables", format="csv")["line"] == 3
    assert "pen" in Path("tables/line.csv").read_text()
    assert 10 in xsm.shred("shop.xml", "paths.sqlite", paths=True).values()


@pytest.mark.parametrize(
    ("words", "status", "printed"),
    [
        (["run", "-e", "count(//order)"], 0, "2\n"),
        (["--version"], 0, f"xsm {xsm.__version__}\n"),
        (["run", "-e", "xs:integer(/)"], 1, ""),
        (["run", "-e", "1 +"], 2, ""),
        (["run", "-e", "1", "--keep-going", "-", "missing.xml"], 3, "1\n"),
    ],
)
def test_the_command_needs_nothing_on_the_path(words: list[str], status: int, printed: str) -> None:
    given = Path("shop.xml").read_text()
    done = subprocess.run(
        [COMMAND, *words],
        input=given,
        capture_output=True,
        text=True,
        check=False,
        env={"PATH": ""},
    )
    assert (done.returncode, done.stdout) == (status, printed)
