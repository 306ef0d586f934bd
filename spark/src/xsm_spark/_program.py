"""Runs xsm or a native loader. `xsm-shred/src/part.rs` describes the protocol."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NotRequired, TypedDict

import pyarrow as pa
from pyspark import SparkFiles

from ._error import XsmError
from ._files import File
from ._options import Options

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

    name: str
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
        name = os.path.abspath(options.program) if os.sep in options.program else options.program
        return cls(name, options.arguments, rules)

    def describe(self, file: File, columns: list[Column], sample: int) -> Description:
        """Adds the columns in a file's first bytes to those known, and says if it can be split."""
        asking = ["--describe", f"--sample={sample}"]
        with self.start(file, columns, asking, machine="the driver") as process:
            answer, _ = process.communicate()
        description: Description = json.loads(answer)
        if description["version"] != PROTOCOL:
            raise XsmError(
                f"{self.name} and xsm_spark are of different releases; install both anew"
            )
        return description

    def read_whole(self, file: File, columns: list[Column]) -> Iterator[pa.RecordBatch]:
        loading = [f"--file-number={file.number}"]
        with self.start(file, columns, loading) as process:
            yield from pa.ipc.open_stream(process.stdout)

    def read_range(
        self, file: File, columns: list[Column], start: int, end: int
    ) -> Iterator[pa.RecordBatch]:
        loading = [f"--file-number={file.number}", f"--range={start}-{end}"]
        # The rows wait until the seam is proven. Under a LIMIT Spark stops reading early, and
        # would otherwise take the next range's rows with no one having checked its start.
        with tempfile.TemporaryFile() as rows:
            with self.start(file, columns, loading, rows, is_guessed=start > 0) as process:
                process.wait()
            rows.seek(0)
            yield from pa.ipc.open_stream(rows)

    def locate(self, machine: str) -> str:
        folders = [SparkFiles.getRootDirectory(), *os.get_exec_path()]
        path = shutil.which(self.name, path=os.pathsep.join(folders))
        if path is None:
            raise XsmError(
                f"{self.name} was not found on {machine} ({socket.gethostname()}); install it on "
                "the PATH of the driver and every executor, or send it with spark-submit --files"
            )
        return path

    @contextmanager
    def start(
        self,
        file: File,
        columns: list[Column],
        task: list[str],
        out: int | IO[bytes] = subprocess.PIPE,
        *,
        machine: str = "an executor",
        is_guessed: bool = False,
    ) -> Iterator["subprocess.Popen[bytes]"]:
        """Leaving the block fails with xsm's message unless xsm has succeeded."""
        with tempfile.TemporaryDirectory(prefix="xsm-") as folder:
            rules, known, log = (Path(folder, name) for name in ("rules", "columns", "log"))
            command = [self.locate(machine)]
            if self.rules is not None:
                rules.write_bytes(self.rules[1])
                command += ["shred", str(rules)]
            known.write_text(json.dumps(columns))
            command += [*self.arguments, *task, "--threads=1", f"--columns=@{known}", file.path]
            broken = None
            with (
                log.open("wb") as errors,
                subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=out, stderr=errors
                ) as process,
            ):
                try:
                    yield process
                except (pa.ArrowInvalid, OSError) as cause:
                    # xsm breaks its stream off when it fails, and its own message says more.
                    broken = cause
                except BaseException:
                    process.kill()
                    raise
            said = log.read_text(errors="replace")
            if self.rules is not None:
                said = said.replace(str(rules), self.rules[0])
        if process.returncode != 0 or broken is not None:
            said = said.strip() or str(broken or "")
            raise XsmError(self.failure(file, process.returncode, said, is_guessed))
        sys.stderr.write(said)

    def failure(self, file: File, status: int, said: str, is_guessed: bool) -> str:
        ending = f"signal {-status}" if status < 0 else f"exit status {status}"
        message = f"{self.name} failed on {file.path} with {ending}:\n{said}"
        if "the fixed schema" in said:
            message += '\nOr find the column in the data, with a larger sampleSize or "all".'
        # What only looks like records may break a rule before the false seam is found.
        if is_guessed and "unsplit" not in said:
            message += (
                "\nIf that is in no record, but in a comment or the like, "
                "read the file unsplit, with a splitSize as large as the file."
            )
        return message
