"""Input in an object store."""

import gzip
import json
import threading
from collections.abc import Iterator

import pytest
from bucket import Bucket
from job import RULES, Job, records, values
from xsm_spark import _stores
from xsm_spark._error import XsmError
from xsm_spark._files import list_files
from xsm_spark._source import XsmSource


@pytest.fixture
def bucket(monkeypatch: pytest.MonkeyPatch) -> Iterator[Bucket]:
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with Bucket() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("pattern", "stems"),
    [
        ("", "abcd"),
        ("/in", "abc"),
        ("/in/", "abc"),
        ("/in/a.xml", "a"),
        ("/in/*.xml", "ab"),
        ("/in/[^a]*", "bc"),
        ("/{in/a,index/d}.xml", "ad"),
        ("/**/[cd].xml", "cd"),
    ],
)
def test_folders_and_globs_are_as_on_a_disk(bucket: Bucket, pattern: str, stems: str) -> None:
    names = ["in/a.xml", "in/b.xml", "in/sub/c.xml", "index/d.xml", "in/_tmp/c.xml", "in/r.dtd"]
    bucket.objects = dict.fromkeys(names, b"<r/>")
    files = list_files([f"s3a://data{pattern}"], json.loads(bucket.options()))
    assert [it.path for it in files] == [f"s3a://data/{it}" for it in names if it[-5] in stems][
        : len(stems)
    ]
    with pytest.raises(XsmError, match="no input files"):
        list_files([f"s3://data{pattern}/none"], json.loads(bucket.options()))


def test_a_job_reads_ranges_packed_files_and_nested_rows(job: Job, bucket: Bucket) -> None:
    text = f"<r>{records(25)}</r>".encode()
    bucket.objects = {"in/plain.xml": text, "in/packed.xml.gz": gzip.compress(text)}
    reader = job.spark.read.format("xsm").options(storageOptions=bucket.options())
    assert values(reader.load("s3://data/in")) == [*range(25)] * 2
    reader.options(rules=str(job.write("rules.toml", RULES)), table="a", splitSize=300)
    frame = reader.load("s3a://data/in")
    assert frame.rdd.getNumPartitions() == 1 + 3
    assert values(frame) == [*range(25)] * 2
    bucket.objects["in/plain.xml"] += b"\n"
    with pytest.raises(Exception, match="another size or modification time"):
        frame.collect()


def test_a_task_fetches_only_the_head_and_its_own_range(
    job: Job, bucket: Bucket, monkeypatch: pytest.MonkeyPatch
) -> None:
    mebibyte = 1 << 20
    monkeypatch.setattr(_stores, "BLOCK_BYTES", mebibyte // 8)
    padded = [f"<a><v>{it}</v></a>".ljust(mebibyte // 64) for it in range(64 * 12)]
    padded[64 * 9 + 1] = "<a><v>many</v></a>".ljust(mebibyte // 64, "\n")
    bucket.objects = {"in.xml": f"<r>{''.join(padded)}</r>".encode()}
    options = {"rules": str(job.write("rules.toml", RULES)), "table": "a", "sampleSize": "100"}
    options |= {"path": "s3://data/in.xml", "storageOptions": bucket.options(), "splitSize": "1m"}
    reader = XsmSource(options).planned
    parts = reader.partitions()
    bucket.ranges.clear()
    found = [it for batch in reader.read(parts[8]) for it in batch["v"].to_pylist()]
    assert found == list(range(64 * 8 + 1, 64 * 9 + 1))
    assert {it.start // mebibyte for it in bucket.ranges} <= {0, 1, 2, 3, 7, 8, 9}
    with pytest.raises(XsmError, match=r"s3://data/in\.xml:1:94535\d\d"):
        list(reader.read(parts[9]))
