"""Schemas, keys, options and faults, as a job sees them."""

import doctest
import gzip
import os
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import xsm_spark
from job import RULES, Job, records, values
from xsm_spark import _program
from xsm_spark._source import XsmSource

AUTOMATIC = "[[table]]\nname = 'a'\npath = '/r/a'"


def test_the_example_of_register(job: Job) -> None:
    names = {"spark": job.spark, "folder": job.folder}
    outcome = doctest.testmod(xsm_spark, extraglobs=names)
    assert outcome.attempted > 0 and outcome.failed == 0


def test_every_type_arrives_exactly(job: Job) -> None:
    cells = {
        "text": ("007 é", "007 é"),
        "integer": ("9223372036854775807", 2**63 - 1),
        "decimal": ("12345678901234567890.01", Decimal("12345678901234567890.01")),
        "double": ("1e-3", 0.001),
        "boolean": ("true", True),
        "date": ("2024-02-29", date(2024, 2, 29)),
        "timestamp": ("2024-01-01T01:00:00+01:00", datetime(2024, 1, 1, tzinfo=UTC)),
    }
    columns = "".join(f"{{ path = './{kind}', type = '{kind}' }}," for kind in cells)
    columns += "{ path = './n', type = 'integer', repeat = 'list' }"
    record = "".join(f"<{kind}>{text}</{kind}>" for kind, (text, _) in cells.items())
    path = job.write("in.xml", f"<r><a>{record}<n>1</n><n>2</n></a><a/></r>")
    frame = job.load(path, "a", f"{AUTOMATIC}\ncolumns = [{columns}]")
    full, empty = frame.drop("il_id").toArrow().to_pylist()
    assert full == {kind: value for kind, (_, value) in cells.items()} | {"n": [1, 2]}
    assert set(empty.values()) == {None}


def test_tables_join_though_a_file_arrives_between_their_reads(job: Job) -> None:
    text = f"<r>{records(20)}</r>"
    job.write("in/m.xml", text)
    job.write("in/year/n.xml.gz", gzip.compress(text.encode(), compresslevel=0))
    job.write("in/_SUCCESS", "")
    parents = job.load(job.folder / "in", splitSize=300)
    assert parents.rdd.getNumPartitions() == 2 + 1
    job.write("in/first.xml", "<r><a><v>0</v><b>new</b></a></r>")
    children = job.load(job.folder / "in", "b", splitSize=400)
    joined = children.join(parents, children.il_parent_id == parents.il_id, "full")
    pairs = [(row.b, row.v) for row in joined.collect()]
    expected = [(f"b{number}", number) for number in range(20)] * 2
    assert sorted(pairs) == sorted([*expected, ("new", None)])


def test_automatic_columns_come_from_every_file(job: Job) -> None:
    job.write("in/1.xml", "<r><a><email>x</email></a></r>")
    job.write("in/2.xml", "<r><a id='7'><EMAIL>y</EMAIL></a></r>")
    frame = job.load(job.folder / "in/*.xml", "a", AUTOMATIC).drop("il_id")
    assert [row.asDict() for row in frame.collect()] == [
        {"email": "x", "id": None, "EMAIL_2": None},
        {"email": None, "id": "7", "EMAIL_2": "y"},
    ]


def test_a_late_column_fails_and_its_advice_works(job: Job) -> None:
    path = job.write("in.xml", f"<r>{records(20)}<a><late>1</late></a></r>")
    with pytest.raises(Exception, match=r'(?s)no column "late".*larger sampleSize or "all"'):
        job.load(path, "a", AUTOMATIC, splitSize=300, sampleSize=100).collect()
    frame = job.load(path, "a", AUTOMATIC, splitSize=300, sampleSize="all")
    assert values(frame, "late") == [None] * 20 + ["1"]


def test_rules_that_need_more_than_a_record_get_one_partition(job: Job) -> None:
    rules = f"{AUTOMATIC}\ncolumns = [{{ name = 'v', expr = 'position()', type = 'integer' }}]"
    frame = job.load(job.write("in.xml", f"<r>{records(20)}</r>"), "a", rules, splitSize=100)
    assert frame.rdd.getNumPartitions() == 1
    assert values(frame) == list(range(1, 21))


def test_each_range_has_the_prolog_the_options_and_the_rules(job: Job) -> None:
    rules = """
        variables = ["Mark"]
        namespaces = { p = "urn:p" }
        [[table]]
        name = "a"
        path = "/p:r/p:a"
        columns = [{ name = "v", expr = ". || $Mark" }]
    """
    job.write("r.dtd", "<!ENTITY uuml '&#252;'>")
    prolog = "<?xml version='1.0' encoding='ISO-8859-1'?>\r\n<!DOCTYPE r SYSTEM 'r.dtd'>"
    text = f"{prolog}<r xmlns='urn:p'>{'<a>é&uuml;</a>' * 30}</r>"
    path = job.write("in.xml", text.encode("latin-1"))
    frame = job.load(path, "a", rules, splitSize=200, loadDtd=True, variables='{"Mark": "=!"}')
    (job.folder / "rules.toml").unlink()
    assert frame.rdd.getNumPartitions() == 3
    assert values(frame) == ["éü=!"] * 30


def test_a_bad_record_fails_or_is_rejected(job: Job) -> None:
    path = job.write("in.xml", f"<r>{records(20)}<a><v>many</v></a></r>")
    with pytest.raises(Exception, match=r"(?s)many.*in\.xml:21:"):
        job.load(path, splitSize=300, sampleSize=100).collect()
    assert values(job.load(path, splitSize=300, rejects=True)) == list(range(20))
    [reject] = job.load(path, "rejects", splitSize=300).collect()
    assert reject[:3] == (str(path), 21, "<a><v>many</v></a>")


def test_a_decimal_has_the_digits_of_its_rules(job: Job) -> None:
    rules = f"{AUTOMATIC}\ncolumns = [{{ path = './v', type = 'decimal(6,2)' }}]"
    path = job.write("in.xml", "<r><a><v>19.5</v></a></r>")
    assert [str(it) for it in values(job.load(path, "a", rules))] == ["19.50"]
    with pytest.raises(Exception, match="Spark's limit of 38"):
        job.load(path, "a", rules.replace("6,2", "39,2"))


def test_a_strict_job_fails_on_a_value_that_no_column_takes(job: Job) -> None:
    path = job.write("in.xml", f"<r>{records(20)}<a><refund>5</refund></a></r>")
    with pytest.raises(Exception, match=r"(?s)no column takes /r/a/refund.*in\.xml:21:"):
        job.load(path, splitSize=300, sampleSize=100, strict=True).collect()


def test_a_mistake_in_the_rules_names_their_file(job: Job) -> None:
    with pytest.raises(Exception, match=r"rules\.toml:5"):
        job.load(job.write("in.xml", "<r/>"), "a", RULES.replace("integer", "whole"))


def test_a_missing_command_on_an_executor_says_so(job: Job) -> None:
    command = job.script("xsm", 'exec "$XSM" "$@"')
    frame = job.load(job.write("in.xml", "<r/>"), executable=command)
    os.remove(command)
    with pytest.raises(Exception, match="xsm was not found on an executor"):
        frame.collect()


def test_a_loader_can_be_sent_with_the_job(job: Job) -> None:
    # Like a native loader, it takes the options of `xsm shred` and no rules.
    rules = job.write("rules.toml", RULES)
    job.spark.sparkContext.addFile(job.script("loader", f'exec "$XSM" shred \'{rules}\' "$@"'))
    paths = [str(job.write(name, f"<r>{records(2)}</r>")) for name in ("1.xml", "2.xml")]
    frame = job.spark.read.format("xsm").options(loader="loader", table="a").load(paths)
    assert values(frame) == [0, 1, 0, 1]


def test_without_the_wheel_the_command_on_the_path_serves(
    job: Job, monkeypatch: pytest.MonkeyPatch
) -> None:
    job.script("xsm", f'touch "{job.folder}/used"; exec "$XSM" "$@"')
    monkeypatch.setenv("PATH", str(job.folder), prepend=os.pathsep)
    monkeypatch.setattr(_program, "has_wheel", lambda: False)
    path, rules = job.write("in.xml", f"<r>{records(2)}</r>"), job.write("rules.toml", RULES)
    reader = XsmSource({"path": str(path), "rules": str(rules), "table": "a"}).planned
    [part] = reader.partitions()
    assert [it for batch in reader.read(part) for it in batch["v"].to_pylist()] == [0, 1]
    assert (job.folder / "used").exists()


def test_another_schema_is_refused(job: Job) -> None:
    reader = job.spark.read.format("xsm").schema("v string")
    reader.options(rules=str(job.write("rules.toml", RULES)), table="a")
    with pytest.raises(Exception, match="the schema comes from the rules"):
        reader.load(str(job.write("in.xml", "<r/>"))).collect()
