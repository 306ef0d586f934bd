"""Each kind of output of `xsm shred`, read back by a program that is not xsm."""

import csv
import json
import os
import sqlite3
import subprocess
import uuid
from abc import ABC, abstractmethod
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow.ipc  # type: ignore[import-untyped]
import pyarrow.parquet  # type: ignore[import-untyped]

Row = dict[str, Any]

CATALOG = "_xsm_catalog"
KINDS = ["sqlite", "postgresql", "csv", "jsonl", "parquet", "arrow"]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Target(ABC):
    #: What tells `xsm shred` to load into it.
    options: list[str]

    @abstractmethod
    def tables(self) -> list[str]: ...

    @abstractmethod
    def rows(self, table: str) -> list[Row]: ...

    def contents(self) -> dict[str, list[Row]]:
        return {table: self.rows(table) for table in self.tables()}


class Database(Target):
    @abstractmethod
    def query(self, sql: str) -> list[Row]: ...

    @abstractmethod
    def foreign_keys(self) -> list[Row]:
        """The constraints that the database itself knows, as `child` and `parent`."""

    def rows(self, table: str) -> list[Row]:
        return self.query(f"SELECT * FROM {quoted(table)}")


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.options = ["-o", str(path)]

    def query(self, sql: str) -> list[Row]:
        if not self.path.exists():
            return []
        with closing(sqlite3.connect(self.path)) as connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute(sql)]

    def tables(self) -> list[str]:
        listed = self.query("SELECT name FROM sqlite_master WHERE type = 'table'")
        return sorted({row["name"] for row in listed} - {CATALOG})

    def foreign_keys(self) -> list[Row]:
        return self.query(
            'SELECT name AS child, "table" AS parent '
            "FROM sqlite_master, pragma_foreign_key_list(name) ORDER BY 1, 2"
        )


class Postgres(Database):
    """A new schema on the server that .ci/with-postgres has started, perhaps in a new database."""

    def __init__(self, *, is_apart: bool = False) -> None:
        schema = self.schema = f"test_{uuid.uuid4().hex}"
        self.url = os.environ["XSM_TEST_POSTGRES"]
        if is_apart:
            self.execute(f"CREATE DATABASE {schema}")
            self.url = f"{self.url.rpartition('/')[0]}/{schema}"
        self.url += f"?options=-csearch_path%3D{schema}"
        self.options = ["-o", self.url]
        self.execute(f"CREATE SCHEMA {schema}")

    def execute(self, sql: str) -> str:
        psql = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", self.url]
        settings = os.environ | {"PGTZ": "UTC", "PGCLIENTENCODING": "UTF8"}
        return subprocess.check_output(psql, input=sql, encoding="utf-8", env=settings)

    def query(self, sql: str) -> list[Row]:
        text = self.execute(f"SELECT coalesce(json_agg(_row), '[]') FROM ({sql}) _row")
        return list(json.loads(text, parse_float=Decimal))

    def tables(self) -> list[str]:
        listed = self.query("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
        return sorted({row["tablename"] for row in listed} - {CATALOG})

    def foreign_keys(self) -> list[Row]:
        return self.query(
            "SELECT c.relname AS child, p.relname AS parent FROM pg_constraint "
            "JOIN pg_class c ON c.oid = conrelid JOIN pg_class p ON p.oid = confrelid "
            "WHERE convalidated AND connamespace = current_schema()::regnamespace ORDER BY 1, 2"
        )


class Folder(Target):
    def __init__(self, path: Path, kind: str) -> None:
        self.path, self.kind = path, kind
        self.options = ["-o", str(path), "--format", kind]

    def tables(self) -> list[str]:
        return sorted(file.stem for file in self.path.glob(f"*.{self.kind}"))

    def arrow(self, table: str) -> Any:
        file = self.path / f"{table}.{self.kind}"
        if self.kind == "parquet":
            return pyarrow.parquet.read_table(file)
        return pyarrow.ipc.open_file(file).read_all()

    def rows(self, table: str) -> list[Row]:
        if self.kind in ("parquet", "arrow"):
            return list(self.arrow(table).to_pylist())
        with (self.path / f"{table}.{self.kind}").open(encoding="utf-8", newline="") as lines:
            if self.kind == "jsonl":
                return [json.loads(line, parse_float=Decimal) for line in lines]
            csv.field_size_limit(1 << 30)
            return list(csv.DictReader(lines))


def new_target(kind: str, folder: Path) -> Target:
    path = folder / uuid.uuid4().hex
    if kind == "postgresql":
        return Postgres()
    return Sqlite(path.with_suffix(".sqlite")) if kind == "sqlite" else Folder(path, kind)
