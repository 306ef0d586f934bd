"""Runs xsm or a native loader. `xsm-shred/src/part.rs` describes the protocol."""

import io
import json
import os
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NotRequired, TypedDict

import pyarrow as pa

from ._error import XsmError
from ._files import File
from ._options import Options
from ._process import as_process, locate
from ._wheel import has_wheel, sources, using_wheel

PROTOCOL = 1


class Column(TypedDict):
    """xsm gives further members, and needs them back."""

    name: str
    type: str
    digits: NotRequired[tuple[int, int]]
    list: bool


class Description(TypedDict):
    version: int
    splittable: bool
    reason: str | None
    warnings: list[str]
    columns: list[Column]


@dataclass(frozen=True)
class Program:
    """All that a task needs to read one table. It travels with the job."""

    name: str | None
    """None for the package xsm, or else the command of that name."""
    arguments: list[str]
    rules: tuple[str, bytes] | None
    """Their path on the driver, and their content."""

    @classmethod
    def of(cls, options: Options) -> "Program":
        rules = None
        if options.rules is not None:
            try:
                rules = options.rules, Path(options.rules).read_bytes()
            except OSError as cause:
                raise XsmError(f"cannot read the rules {options.rules}: {cause.strerror}") from None
        name = options.program
        if name is not None and os.sep in name:
            name = os.path.abspath(name)
        return cls(name, options.arguments, rules)

    def describe(self, file: File, columns: list[Column], sample: int) -> Description:
        """Adds the columns in a file's first bytes to those known, and says if it can be split."""
        asking = ["--describe", f"--sample={sample}"]
        description: Description = json.loads(b"".join(self.run(file, columns, asking)))
        if description["version"] != PROTOCOL:
            raise XsmError(
                f"{self.name or 'xsm'} and xsm_spark are of different releases; install both anew"
            )
        return description

    def read_whole(self, file: File, columns: list[Column]) -> Iterator[pa.RecordBatch]:
        with closing(self.run(file, columns, [f"--file-number={file.number}"])) as chunks:
            # A failure is raised by the read that finds the output's end, or else by this one.
            stream = io.BufferedReader(Chunks(chunks))
            yield from pa.ipc.open_stream(stream)
            stream.read()

    def read_range(
        self, file: File, columns: list[Column], start: int, end: int
    ) -> Iterator[pa.RecordBatch]:
        loading = [f"--file-number={file.number}", f"--range={start}-{end}"]
        # The rows wait until the seam is proven. Under a LIMIT Spark stops reading early, and
        # would otherwise take the next range's rows with no one having checked its start.
        with tempfile.TemporaryFile() as rows:
            rows.writelines(self.run(file, columns, loading, rows, is_guessed=start > 0))
            rows.seek(0)
            yield from pa.ipc.open_stream(rows)

    def run(
        self,
        file: File,
        columns: list[Column],
        task: list[str],
        out: IO[bytes] | None = None,
        *,
        is_guessed: bool = False,
    ) -> Generator[bytes, None, None]:
        """Gives the output, but for what it puts straight into `out`, and then any failure."""
        with tempfile.TemporaryDirectory(prefix="xsm-") as folder:
            rules, known = Path(folder, "rules"), Path(folder, "columns")
            known.write_text(json.dumps(columns))
            words = [*self.arguments, *task, "--threads=1", f"--columns=@{known}"]
            if self.rules is not None:
                rules.write_bytes(self.rules[1])
                words.insert(0, str(rules))
            if self.name is not None and file.remote is not None:
                raise XsmError(f'a "loader" or an "executable" reads only paths, not {file.path}')
            try:
                if self.name is None and (has_wheel() or file.remote is not None):
                    yield from in_process(words, file)
                else:
                    machine = "the driver" if "--describe" in task else "an executor"
                    command = [locate(self.name or "xsm", machine)]
                    command += [] if self.rules is None else ["shred"]
                    yield from as_process([*command, *words, file.path], out, Path(folder, "log"))
            except XsmError as error:
                said = str(error).replace(str(rules), self.rules[0]) if self.rules else str(error)
                raise XsmError(self.failure(file, said, is_guessed)) from None

    def failure(self, file: File, said: str, is_guessed: bool) -> str:
        message = f"{self.name or 'xsm'} failed on {file.path}: {said}"
        if "the fixed schema" in said:
            message += '\nOr find the column in the data, with a larger sampleSize or "all".'
        # What only looks like records may break a rule before the false seam is found.
        if is_guessed and "unsplit" not in said:
            message += (
                "\nIf that is in no record, but in a comment or the like, "
                "read the file unsplit, with a splitSize as large as the file."
            )
        return message


def in_process(words: list[str], file: File) -> Iterator[bytes]:
    with using_wheel("a URL"):
        from xsm._spark import shred

        yield from shred(words, sources([file])[0])


class Chunks(io.RawIOBase):
    """Some chunks as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks, self.current = chunks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self.current.readinto(buffer):
            return count
        self.current = io.BytesIO(next(self.chunks, b""))
        return self.current.readinto(buffer)
