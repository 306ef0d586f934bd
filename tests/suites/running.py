"""Runs command lines of xsm for a suite: each in a process, or many in one."""

import argparse
import json
import os
import select
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO

ENVIRONMENT = {"TZ": "UTC"}


class CrashError(Exception):
    """The command hung, or ended in a way that it never should."""


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    errors: str
    output_bytes: bytes = b""

    @property
    def text(self) -> str:
        return self.output.removesuffix("\n")


Run = Callable[[list[str]], Outcome]
"""Gives the outcome of some arguments, or raises CrashError."""


def outcome(status: int, output: bytes, errors: bytes) -> Outcome:
    written, said = (text.decode(errors="backslashreplace") for text in (output, errors))
    found = Outcome(status, written, said, output)
    if status not in (0, 1, 2):
        raise CrashError(f"exit {status}: {found.errors}")
    return found


def run_program(program: Path, timeout: float, arguments: list[str], **variables: str) -> Outcome:
    try:
        done = subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=ENVIRONMENT | variables,
            close_fds=False,  # Lets Python use posix_spawn, which is faster.
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise CrashError(f"no end after {timeout} s") from None
    return outcome(done.returncode, done.stdout, done.stderr)


def scratch_file() -> IO[bytes]:
    return tempfile.TemporaryFile(buffering=0)


def take(file: IO[bytes]) -> bytes:
    """Empties a file whose position another process shares."""
    file.seek(0)
    contents = file.read()
    file.seek(0)
    file.truncate()
    return contents


class Worker:
    """A process of xsm-cli/examples/worker.rs, which saves the time that xsm takes to start."""

    def __init__(self, program: Path) -> None:
        # Files, since xsm starts a thread to watch an output that is a pipe.
        self.output, self.errors = scratch_file(), scratch_file()
        (its_requests, requests), (statuses, its_statuses) = os.pipe(), os.pipe()
        self.requests, self.statuses = os.fdopen(requests, "w"), os.fdopen(statuses, "rb", 0)
        its_ends = (its_requests, its_statuses)
        self.process = subprocess.Popen(
            [program, *(f"/dev/fd/{end}" for end in its_ends)],
            stdin=subprocess.DEVNULL,
            stdout=self.output,
            stderr=self.errors,
            env=ENVIRONMENT,
            pass_fds=its_ends,
        )
        for end in its_ends:
            os.close(end)

    def run(self, timeout: float, arguments: list[str]) -> Outcome:
        print(json.dumps(arguments), file=self.requests, flush=True)
        if not select.select([self.statuses], [], [], timeout)[0]:
            self.process.kill()
            self.process.wait()
            raise CrashError(f"no end after {timeout} s")
        # A crash ends the process, and so does a mistake in the arguments.
        reply = self.statuses.read(1)
        status = reply[0] if reply else self.process.wait()
        return outcome(status, take(self.output), take(self.errors))

    def close(self) -> None:
        for file in (self.requests, self.statuses, self.output, self.errors):
            file.close()
        self.process.wait()


def unpack(suite: Path, folder: Path) -> None:
    with tarfile.open(suite / "cases.tar.xz") as archive:
        # Python has the filter from 3.11.4.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)


def add_options(parser: argparse.ArgumentParser) -> None:
    """Adds the options that `command` reads, and the number of runs at a time."""
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--xsm", type=Path, help="the command to test, started for each run")
    add("--worker", type=Path, help="faster: target/debug/examples/worker, from `cargo test`")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--timeout", type=float, default=60, metavar="SECONDS", help="of each run")


@contextmanager
def command(options: argparse.Namespace) -> Iterator[Run]:
    """Runs xsm as the options say, for any number of threads."""
    if options.xsm:
        yield partial(run_program, options.xsm.resolve(), options.timeout)
        return
    idle: SimpleQueue[Worker] = SimpleQueue()
    program = options.worker.resolve()

    def run(arguments: list[str]) -> Outcome:
        try:
            worker = idle.get_nowait()
        except Empty:
            worker = Worker(program)
        try:
            return worker.run(options.timeout, arguments)
        finally:
            if worker.process.returncode is None:
                idle.put(worker)
            else:
                worker.close()

    try:
        yield run
    finally:
        while not idle.empty():
            idle.get().close()
