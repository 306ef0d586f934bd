"""Nested rows with no rules, as `xsm convert` gives them. Each file is a task."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import types
from pyspark.sql.datasource import DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema

from ._error import XsmError
from ._files import File
from ._options import Options
from ._wheel import sources, using_wheel

PURPOSE = "a read without rules"


def in_utc(kind: pa.DataType) -> pa.DataType:
    """A time without a zone is taken as UTC, as with rules."""
    if pa.types.is_struct(kind):
        return pa.struct([it.with_type(in_utc(it.type)) for it in kind])
    if pa.types.is_list(kind):
        return pa.list_(in_utc(kind.value_type))
    return pa.timestamp("us", "UTC") if pa.types.is_timestamp(kind) else kind


def columns(batches: pa.RecordBatchReader) -> pa.Schema:
    return pa.schema(in_utc(pa.struct(batches.schema)))


@dataclass
class NestedReader(DataSourceReader):
    arguments: list[str]
    files: list[File]
    surveyed: str | None
    """What the driver's pass over all the files has found, unless a schema gives the shape."""
    schema: types.StructType

    @classmethod
    def plan(cls, options: Options, files: list[File]) -> "NestedReader":
        with using_wheel(PURPOSE):
            from xsm._spark import convert, survey

            words = options.arguments
            has_schema = any(it.startswith("--schema=") for it in words)
            surveyed = None if has_schema else survey(words, sources(files))
            rows = convert([*words, "--quiet"], sources(files[:1])[0], surveyed)
            with pa.RecordBatchReader.from_stream(rows) as batches:
                return cls(words, files, surveyed, from_arrow_schema(columns(batches)))

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(file) for file in self.files]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        file: File = partition.value
        file.check_unchanged()
        with using_wheel(PURPOSE):
            from xsm._spark import convert

            rows = convert([*self.arguments, "--threads=1"], sources([file])[0], self.surveyed)
            with pa.RecordBatchReader.from_stream(rows) as batches:
                # Under a schema, a long decimal or mixed time zones change a column in one file.
                wanted = columns(batches)
                own = from_arrow_schema(wanted)
                if own != self.schema:
                    names = [it.name for it in own if it not in self.schema.fields]
                    raise XsmError(
                        f"{file.path} needs other types than the first file for {names}; "
                        'read them with types="text"'
                    )
                for batch in batches:
                    yield batch.cast(wanted)
        file.check_unchanged()
