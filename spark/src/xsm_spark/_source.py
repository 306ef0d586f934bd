"""The data source: the driver finds the columns and the ranges, and each task reads one range."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from pyspark.sql import types
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition

from ._error import XsmError
from ._files import File, list_files
from ._nested import NestedReader
from ._options import Options, parse_options
from ._program import Column, Program

TYPES: dict[str, types.DataType] = {
    "text": types.StringType(),
    "integer": types.LongType(),
    "decimal": types.DecimalType(38, 18),
    "double": types.DoubleType(),
    "boolean": types.BooleanType(),
    "date": types.DateType(),
    "timestamp": types.TimestampType(),
}
# A sample is shared among no more files than leaves each this much.
LEAST_SHARE = 256 << 10
MOST_PARTITIONS = 1 << 21
MOST_DIGITS = 38


@dataclass
class Part(InputPartition):
    file: File
    range: tuple[int, int] | None
    """None for the whole file."""


@dataclass
class XsmReader(DataSourceReader):
    program: Program
    columns: list[Column]
    files: list[File]
    splittable: set[File]
    split_size: int

    def partitions(self) -> list[Part]:
        parts = []
        for file in self.files:
            if file in self.splittable:
                starts = range(0, file.size, self.split_size)
                parts += [Part(file, (at, min(at + self.split_size, file.size))) for at in starts]
            else:
                parts.append(Part(file, None))
        return parts

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        assert isinstance(partition, Part)
        file = partition.file
        file.check_unchanged()
        if partition.range is None:
            yield from self.program.read_whole(file, self.columns)
        else:
            yield from self.program.read_range(file, self.columns, *partition.range)
        file.check_unchanged()


class XsmSource(DataSource):
    @classmethod
    def name(cls) -> str:
        return "xsm"

    @cached_property
    def planned(self) -> XsmReader | NestedReader:
        """Spark pickles this with the source, so every action sees the same files and rules."""
        options = parse_options(self.options)
        files = list_files(options.paths, options.storage)
        return NestedReader.plan(options, files) if options.is_nested else plan(options, files)

    def schema(self) -> types.StructType:
        if isinstance(self.planned, NestedReader):
            return self.planned.schema
        schema = types.StructType()
        for column in self.planned.columns:
            kind = spark_type(column)
            schema.add(column["name"], types.ArrayType(kind) if column["list"] else kind)
        return schema

    def reader(self, schema: types.StructType) -> XsmReader | NestedReader:
        ours = self.schema().simpleString()
        if schema.simpleString() != ours:
            origin = "the data" if isinstance(self.planned, NestedReader) else "the rules"
            raise XsmError(
                f"the schema comes from {origin}, and is {ours}; "
                "leave out schema(), and use select()"
            )
        return self.planned


def spark_type(column: Column) -> types.DataType:
    if "digits" not in column:
        return TYPES[column["type"]]
    precision, scale = column["digits"]
    if precision > MOST_DIGITS:
        raise XsmError(
            f"the column {column['name']} has {precision} digits, past Spark's limit of "
            f"{MOST_DIGITS} for a decimal; give it fewer, or the type text"
        )
    return types.DecimalType(precision, scale)


def plan(options: Options, files: list[File]) -> XsmReader:
    program = Program.of(options)
    columns = find_columns(program, files, options.sample_size)
    splittable = find_splittable(program, [it for it in files if it.size > options.split_size])
    if sum(file.size for file in splittable) // options.split_size > MOST_PARTITIONS:
        raise XsmError(f"the input passes the limit of {MOST_PARTITIONS} ranges; raise splitSize")
    return XsmReader(program, columns, files, splittable, options.split_size)


def find_columns(program: Program, files: list[File], sample_size: int | None) -> list[Column]:
    share = sys.maxsize
    if sample_size is not None:
        count = min(len(files), max(1, sample_size // LEAST_SHARE))
        files = [files[step * len(files) // count] for step in range(count)]
        share = min(share, sample_size // count)
    columns: list[Column] = []
    warnings: dict[str, str] = {}
    # In turn, since a name depends on which names the earlier files have taken.
    for file in files:
        answer = program.describe(file, columns, share)
        columns = answer["columns"]
        for text in answer["warnings"]:
            warnings.setdefault(text, file.path)
    for text, path in warnings.items():
        print(f"warning: in the sample of {path}, {text}", file=sys.stderr)
    return columns


def find_splittable(program: Program, files: list[File]) -> set[File]:
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda file: program.describe(file, [], 0), files))
    splittable, examples = set(), dict[str | None, str]()
    for file, answer in zip(files, answers, strict=True):
        if answer["splittable"]:
            splittable.add(file)
        else:
            examples.setdefault(answer["reason"], file.path)
    for reason, path in examples.items():
        print(f"warning: xsm reads {path} in one task: {reason}", file=sys.stderr)
    return splittable
