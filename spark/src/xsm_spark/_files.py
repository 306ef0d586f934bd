"""Which files a read covers, and the number that each has in its keys."""

import glob
import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ._error import XsmError

# A key has 21 bits for its file. Half stay free, so that a free number is soon found.
NUMBERS = 1 << 21
MOST_FILES = NUMBERS // 2
DTD_SUFFIXES = (".dtd", ".ent", ".mod")


@dataclass(frozen=True)
class File:
    path: str
    number: int
    size: int
    modified: int
    """In whole seconds, which is all that some mounts and copies keep."""

    def check_unchanged(self) -> None:
        """Ranges of two versions of a file would not meet at their seams."""
        try:
            now = os.stat(self.path)
        except OSError as cause:
            raise XsmError(
                f"an executor cannot read {self.path}: {cause.strerror}; "
                "every executor needs the input at the same path as the driver"
            ) from None
        if (now.st_size, int(now.st_mtime)) != (self.size, self.modified):
            raise XsmError(
                f"{self.path} has another size or modification time than when load() was called; "
                "call load() again once the file is complete"
            )


def list_files(patterns: list[str]) -> list[File]:
    """Each file once, whatever links lead to it, in the order of their paths."""
    found: dict[str, tuple[int, str, int]] = {}
    for pattern in patterns:
        for path in expand(pattern):
            status = os.stat(path)
            found.setdefault(os.path.realpath(path), (int(status.st_mtime), path, status.st_size))
            if len(found) > MOST_FILES:
                raise XsmError(f"the input passes the limit of {MOST_FILES} files; read fewer")
    # Each table is a read of its own, and its keys must join though a file has arrived between
    # two reads. So a number comes from the path, and of two that want it the older file has it.
    files: dict[int, File] = {}
    for real, (modified, path, size) in sorted(found.items(), key=lambda item: item[1]):
        number = int.from_bytes(hashlib.sha256(os.fsencode(real)).digest()) % NUMBERS
        while number in files:
            number = (number + 1) % NUMBERS
        files[number] = File(path, number, size, modified)
    return sorted(files.values(), key=lambda file: file.path)


def local_path(given: str, role: str) -> str:
    """No message repeats an address, which may hold a password."""
    local = re.sub("^file:(//)?(?=/)", "", given)
    if "://" in local or re.match(r"[A-Za-z][\w+.-]+:/", local):
        raise XsmError(
            f"{role} is a URL, and xsm reads only paths; "
            "mount the storage at the same place on the driver and the executors"
        )
    return local


def python_globs(pattern: str) -> list[str]:
    """Spark's globs have `{a,b}`, and `[^a]` where Python's have `[!a]`."""
    choice = re.search(r"\{([^{}]*)\}", pattern)
    if choice is None:
        return [pattern.replace("[^", "[!")]
    before, after = pattern[: choice.start()], pattern[choice.end() :]
    return [it for part in choice[1].split(",") for it in python_globs(before + part + after)]


def expand(pattern: str) -> list[str]:
    local = local_path(pattern, "an input")
    if os.path.exists(local):
        matches = [local]
    else:
        found = (path for it in python_globs(local) for path in glob.glob(it, recursive=True))
        matches = sorted(filter(is_data, found))
    paths = [path for match in matches for path in files_under(os.path.join(os.getcwd(), match))]
    if not paths:
        raise XsmError(f"there are no input files at {pattern}")
    return paths


def files_under(path: str) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    elif os.path.isdir(path):
        for name in sorted(filter(is_data, os.listdir(path))):
            yield from files_under(os.path.join(path, name))
    else:
        raise XsmError(f"cannot read {path}: it is neither a regular file nor a folder")


def is_data(path: str) -> bool:
    """Spark keeps its markers and unfinished output under names that start with . or _."""
    name = os.path.basename(path)
    return not name.startswith((".", "_")) and not name.lower().endswith(DTD_SUFFIXES)
