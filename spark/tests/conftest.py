"""One cluster for all tests, with two executor processes. `.ci/spark` runs them."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
import xsm_spark
from job import Job
from pyspark.find_spark_home import _find_spark_home
from pyspark.sql import SparkSession


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--xsm", type=Path, default=shutil.which("xsm"), help="the command to test")
    parser.addoption("--suites", type=Path, help="the folder that holds bench/scale.py")


@pytest.fixture(scope="session")
def xsm(pytestconfig: pytest.Config) -> Path:
    given: Path | None = pytestconfig.getoption("xsm")
    if given is None or not given.is_file():
        pytest.exit("give --xsm the path of the command")
    return given.resolve()


@pytest.fixture(scope="session")
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    folder = tmp_path_factory.mktemp("cluster")
    # The executors must do without the command.
    folders = [it for it in os.get_exec_path() if not Path(it, "xsm").exists()]
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        PATH=os.pathsep.join(folders),
        PYSPARK_PYTHON=sys.executable,
        SPARK_HOME=_find_spark_home(),
        SPARK_LOCAL_HOSTNAME="127.0.0.1",
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_SCALA_VERSION="2.13",
        TZ="UTC",
    )
    quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings: dict[str, bool | float | int | str | None] = {
        "spark.driver.extraJavaOptions": quick_start,
        "spark.executor.extraJavaOptions": quick_start,
        "spark.log.level": "OFF",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.task.maxFailures": 2,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
    with builder.getOrCreate() as session:
        xsm_spark.register(session)
        yield session


@pytest.fixture
def job(spark: SparkSession, xsm: Path, tmp_path: Path) -> Job:
    return Job(spark, xsm, tmp_path)
