"""Options and lists of files, which need no cluster."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from xsm_spark import _files
from xsm_spark._error import XsmError
from xsm_spark._files import list_files
from xsm_spark._options import parse_options

NEEDED = {"rules": "r.toml", "table": "a", "path": "in.xml"}


def touch(folder: Path, *names: str) -> None:
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_options_become_arguments() -> None:
    given = {"load-dtd": "TRUE", "lenient": "false", "limits": '{"depth": 5}', "splitsize": "2m"}
    options = parse_options(NEEDED | given)
    assert options.arguments == ["--table=a", "--load-dtd", "--limit=depth=5"]
    assert options.split_size == 2 << 20


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("rowTag", "a", "no option 'rowTag'"),
        ("splitSize", "0", "must be a size"),
        ("splitSize", "-1", "must be a size"),
        ("sampleSize", "1.5g", "must be a size"),
        ("rejects", "yes", "true or false"),
        ("variables", "a=1", "JSON object"),
        ("loader", "loader", "either"),
        ("record", "a", "for a read without rules"),
        ("storageOptions", "secret", "^the option storageOptions must be a JSON object$"),
    ],
)
def test_a_wrong_option_is_refused(name: str, value: str, message: str) -> None:
    with pytest.raises(XsmError, match=message):
        parse_options(NEEDED | {name: value})


def test_the_package_imports_without_what_only_a_full_spark_has() -> None:
    code = "import pyspark; del pyspark.SparkFiles, pyspark.SparkContext; import xsm_spark"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_each_file_is_listed_once(tmp_path: Path) -> None:
    touch(tmp_path, "a [1].xml", "sub/b.xml", "r.dtd", ".a.crc", "_temporary/c.xml")
    (tmp_path / "z.xml").symlink_to("sub/b.xml")
    patterns = [f"file://{tmp_path}", f"{tmp_path}/a [1].xml", f"{tmp_path}/*"]
    found = [file.path for file in list_files(patterns)]
    assert found == [f"{tmp_path}/a [1].xml", f"{tmp_path}/sub/b.xml"]


def test_what_cannot_be_read_is_refused(tmp_path: Path) -> None:
    with pytest.raises(XsmError, match="mount the storage"):
        list_files(["ftp:///in.xml"])
    with pytest.raises(XsmError, match="no input files"):
        list_files([f"{tmp_path}/*.xml"])
    (tmp_path / "broken.xml").symlink_to("gone.xml")
    with pytest.raises(XsmError, match="neither a regular file nor a folder"):
        list_files([str(tmp_path)])


def test_no_address_is_repeated() -> None:
    for url in [
        "postgresql://me:secret@host/shop",
        "jdbc:postgresql://host/?password=secret",
        "s3://me:secret@bucket/a",
        "s3a://me:secret/x@bucket/a",
    ]:
        for name in ["rules", "schema", "executable", "path"]:
            with pytest.raises(XsmError, match="is a URL") as raised:
                list_files(parse_options(NEEDED | {name: url}).paths)
            assert "secret" not in str(raised.value)
    assert parse_options(NEEDED | {"rules": "file:///r.toml"}).rules == "/r.toml"


@pytest.mark.parametrize(
    ("pattern", "stems"), [("[^a].xml", "bc"), ("{a,c}.xml", "ac"), ("{a,{b,d}}.{xml,gz}", "ab")]
)
def test_a_glob_means_what_it_does_in_spark(tmp_path: Path, pattern: str, stems: str) -> None:
    touch(tmp_path, "a.xml", "b.xml", "c.xml")
    assert "".join(Path(it.path).stem for it in list_files([f"{tmp_path}/{pattern}"])) == stems


def test_a_new_file_takes_no_earlier_number(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(_files, "NUMBERS", 32)
    touch(tmp_path, *(f"old{number}.xml" for number in range(16)))
    for path in tmp_path.iterdir():
        os.utime(path, (0, 0))
    earlier = list_files([str(tmp_path)])
    touch(tmp_path, *(f"new{number}.xml" for number in range(16)))
    later = list_files([str(tmp_path)])
    assert set(earlier) < set(later)
    assert sorted(file.number for file in later) == list(range(32))
