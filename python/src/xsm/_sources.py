"""The inputs of a call: paths, which xsm opens, and what it reads through Python."""

from __future__ import annotations

import io
import os
import stat
import threading
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol, Union

from ._error import Error

STREAM = -1


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


Path = Union[str, "os.PathLike[str]"]
OneSource = Union[Path, bytes, bytearray, memoryview, Readable]
Source = Union[OneSource, Iterable[OneSource]]


class Given(NamedTuple):
    """An input that xsm reads through Python."""

    name: str
    length: int
    """`STREAM` if it is to be read in order."""
    read: Callable[[int, int], bytes]
    """Takes an offset, and the most bytes to give."""


def inputs_of(source: Source) -> list[str | Given]:
    is_one = isinstance(source, (str, bytes, bytearray, memoryview, Given)) or hasattr(
        source, "read"
    )
    several = source if isinstance(source, Iterable) and not is_one else [source]
    inputs = [input_of(it) for it in several]
    if not inputs:
        raise Error("there is no input: the list of sources is empty")
    return inputs


def input_of(source: object) -> str | Given:
    if isinstance(source, Given):
        return source
    if isinstance(source, (bytes, bytearray, memoryview)):
        data = bytes(source)
        return Given("<bytes>", len(data), lambda offset, most: data[offset : offset + most])
    if hasattr(source, "namelist"):
        raise TypeError("a ZipFile is no source; give its path, or a member from its open()")
    if hasattr(source, "read"):
        file = FileObject(source)
        return Given(file.name, STREAM, file.read)
    if not isinstance(source, (str, os.PathLike)):
        raise TypeError(
            "a source is a path, bytes, a binary file object or a list of those, "
            f"not {type(source).__name__}"
        )
    path = os.fsdecode(source)
    if path.lstrip("\ufeff \t\r\n").startswith("<") and not os.path.exists(path):
        raise Error("a str is a path; give XML itself as bytes, as with text.encode()")
    # The message leaves the address out, since it may hold a password.
    if "://" in path and not os.path.exists(path):
        raise Error("a URL is not a path; give a file object, as from fsspec.open(url).open()")
    return path


def stamp(source: str | Given) -> object:
    """Differs once a file has been written, or a folder has gained or lost one."""
    if isinstance(source, Given):
        return None
    try:
        facts = os.stat(source)
    except OSError:
        return None
    is_stored = stat.S_ISREG(facts.st_mode) or stat.S_ISDIR(facts.st_mode)
    return (facts.st_ino, facts.st_size, facts.st_mtime_ns) if is_stored else None


class FileObject:
    """Each run reads it from where it stood at first."""

    def __init__(self, file: Any) -> None:
        if isinstance(file, io.TextIOBase):
            raise TypeError(
                "the file is open as text; open it with 'rb', since XML has an encoding"
            )
        name = getattr(file, "name", None) or getattr(file, "path", None)
        self.name = name if isinstance(name, str) and "://" not in name else "<file>"
        self.file = file
        # Its `read` would keep the rows so far waiting for a pipe.
        self.read_some = file.read1 if type(file) is io.BufferedReader else file.read
        self.start = file.tell() if hasattr(file, "seekable") and file.seekable() else None
        self.offset = 0
        self.lock = threading.Lock()

    def read(self, offset: int, most: int) -> bytes:
        with self.lock:
            if self.start is not None:
                if self.file.tell() != self.start + offset:
                    self.file.seek(self.start + offset)
            elif offset != self.offset:
                raise Error(f"{self.name} has been read already, and cannot go back")
            data = self.read_some(most)
            if not isinstance(data, (bytes, bytearray, memoryview)):
                raise TypeError(f"{self.name} must give bytes, not {type(data).__name__}")
            data = bytes(data)
            self.offset = offset + len(data)
            return data
