"""The command or a native loader, as a process of its own."""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pyspark

from ._error import XsmError

CHUNK_BYTES = 1 << 20


def locate(name: str, machine: str) -> str:
    # The client of Spark Connect has no SparkFiles.
    sent = [pyspark.SparkFiles.getRootDirectory()] if hasattr(pyspark, "SparkFiles") else []
    path = shutil.which(name, path=os.pathsep.join([*sent, *os.get_exec_path()]))
    if path is None:
        raise XsmError(
            f"{name} was not found on {machine} ({socket.gethostname()}); install it on "
            "the PATH of the driver and every executor, or send it with spark-submit --files"
        )
    return path


def as_process(command: list[str], out: IO[bytes] | None, log: Path) -> Iterator[bytes]:
    """Gives its output, unless that goes to `out`, and then any failure."""
    with (
        log.open("wb") as errors,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=out or subprocess.PIPE, stderr=errors
        ) as process,
    ):
        try:
            while process.stdout is not None and (chunk := process.stdout.read(CHUNK_BYTES)):
                yield chunk
            status = process.wait()
        except BaseException:
            process.kill()
            raise
    said = log.read_text(errors="replace")
    if status != 0:
        ending = f"signal {-status}" if status < 0 else f"exit status {status}"
        raise XsmError(f"it ended with {ending}:\n{said.strip()}")
    sys.stderr.write(said)
