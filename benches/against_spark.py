#!/usr/bin/env python3
"""Time the data source against Spark's own XML reader, on one file of dblp.

Both read the same columns of every article, in one session, and hand every row to
Spark. The time runs from load(), so it includes our sample; Spark's reader is given
its schema. The fastest run of each counts. Run it with a Python that has xsm_spark and
an optimized wheel of xsm.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import xsm_spark
from harness import parser_for, scaled, xsm_command
from pyspark.sql import DataFrame, SparkSession, functions

HERE = Path(__file__).resolve().parent
COLUMNS = ["key", "mdate", "author", "title", "year", "journal", "volume", "pages"]
THEIR_SCHEMA = """_key string, _mdate string, author array<string>, title string, year long,
    journal string, volume string, pages string"""


def seconds(load: Callable[[], DataFrame]) -> float:
    start = time.perf_counter()
    load().write.format("noop").mode("overwrite").save()
    return time.perf_counter() - start


def fingerprint(frame: DataFrame) -> tuple[int, int]:
    """Leaves out titles and authors, where Spark's reader keeps markup and attributes."""
    hashes = functions.hash("key", "mdate", "year", "volume", "pages", functions.size("author"))
    rows, total = frame.agg(functions.count("*"), functions.sum(hashes)).collect()[0]
    return rows, total


def main() -> int:
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("--loader", type=Path, help="also time this loader, built from articles.toml")
    add("--size", type=int, default=1000, metavar="MB", help="default: 1000")
    add("--split", default="128MiB", metavar="SIZE", help="default: 128MiB")
    add("--cores", type=int, default=2, metavar="N", help="default: 2")
    add("--runs", type=int, default=3, metavar="N", help="default: 3")
    options = parser.parse_args()

    path = scaled(options.folder, options.data, "dblp-plain", options.size)
    xsm = str(xsm_command(options.xsm))
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    builder = SparkSession.builder.master(f"local[{options.cores}]")
    builder.config("spark.ui.enabled", False).config("spark.ui.showConsoleProgress", False)
    spark = builder.config("spark.driver.memory", "2g").getOrCreate()
    xsm_spark.register(spark)

    def ours(**program: str) -> DataFrame:
        reader = spark.read.format("xsm").options(table="article", splitSize=options.split)
        return reader.options(**program).load(str(path)).select(*COLUMNS)

    def theirs() -> DataFrame:
        reader = spark.read.format("xml").schema(THEIR_SCHEMA).option("rowTag", "article")
        return reader.load(str(path)).toDF(*COLUMNS)

    rules = str(HERE / "articles.toml")
    readers: dict[str, Callable[[], DataFrame]] = {"Spark's XML": theirs}
    readers["xsm"] = lambda: ours(rules=rules)
    readers["xsm command"] = lambda: ours(rules=rules, executable=xsm)
    if options.loader:
        readers["xsm loader"] = lambda: ours(loader=str(options.loader.resolve()))
    # This also warms up the JVM and the page cache.
    fingerprints = {name: fingerprint(load()) for name, load in readers.items()}
    if len(set(fingerprints.values())) != 1:
        sys.exit(f"the rows differ: {fingerprints}")
    rounds = [[seconds(load) for load in readers.values()] for _ in range(options.runs)]
    fastest = [min(times) for times in zip(*rounds, strict=True)]
    megabytes = path.stat().st_size / 1e6
    print(f"Spark {spark.version}, {megabytes:.0f} MB, {fingerprints['xsm'][0]} rows")
    print(f"{'reader':<13}{'partitions':>11}{'seconds':>9}{'MB/s':>7}{'per core':>10}{'ratio':>7}")
    for (name, load), best in zip(readers.items(), fastest, strict=True):
        partitions, speed = load().rdd.getNumPartitions(), megabytes / best
        per_core = speed / min(partitions, options.cores)
        figures = f"{best:>9.2f}{speed:>7.0f}{per_core:>10.0f}{fastest[0] / best:>7.2f}"
        print(f"{name:<13}{partitions:>11}{figures}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
