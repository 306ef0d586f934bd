"""Which files a read covers, and the number that each has in its keys."""

import glob
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import takewhile

from pyarrow import fs

from ._error import XsmError
from ._stores import Remote, connect, split_address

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
    remote: Remote | None = field(default=None, compare=False)

    def check_unchanged(self) -> None:
        """Ranges of two versions of a file would not meet at their seams."""
        try:
            if self.remote is None:
                status = os.stat(self.path)
                now = status.st_size, int(status.st_mtime)
            else:
                info = self.remote.system.get_file_info(self.remote.inner)
                now = info.size, seconds(info)
        except OSError as cause:
            raise XsmError(
                f"an executor cannot read {self.path}: {cause.strerror or cause}; "
                "every executor needs the input at the same path as the driver"
            ) from None
        if now != (self.size, self.modified):
            raise XsmError(
                f"{self.path} has another size or modification time than when load() was called; "
                "call load() again once the file is complete"
            )


def seconds(info: fs.FileInfo) -> int:
    return int(info.mtime_ns or 0) // 10**9


def list_files(patterns: list[str], storage: Mapping[str, object] | None = None) -> list[File]:
    """Each file once, whatever links lead to it, in the order of their paths."""
    found: dict[str, File] = {}
    for pattern in patterns:
        address = split_address(pattern)
        for file in expand(pattern) if address is None else expand_remote(*address, storage or {}):
            found.setdefault(file.path if file.remote else os.path.realpath(file.path), file)
            if len(found) > MOST_FILES:
                raise XsmError(f"the input passes the limit of {MOST_FILES} files; read fewer")
    # Each table is a read of its own, and its keys must join though a file has arrived between
    # two reads. So a number comes from the path, and of two that want it the older file has it.
    files: dict[int, File] = {}
    for real, file in sorted(found.items(), key=lambda it: (it[1].modified, it[1].path)):
        number = int.from_bytes(hashlib.sha256(os.fsencode(real)).digest()) % NUMBERS
        while number in files:
            number = (number + 1) % NUMBERS
        files[number] = replace(file, number=number)
    return sorted(files.values(), key=lambda file: file.path)


def local_path(given: str, role: str) -> str:
    """No message repeats an address, which may hold a password."""
    local = re.sub("^file:(//)?(?=/)", "", given)
    if "://" in local or re.match(r"[A-Za-z][\w+.-]+:/", local):
        raise XsmError(
            f"{role} is a URL that xsm does not read: only an input may be one, of S3, GCS, Azure "
            "or HDFS, and with no password in it. For any other, "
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


def expand(pattern: str) -> list[File]:
    local = local_path(pattern, "an input")
    if os.path.exists(local):
        matches = [local]
    else:
        found = (path for it in python_globs(local) for path in glob.glob(it, recursive=True))
        matches = sorted(filter(is_data, found))
    paths = [path for match in matches for path in files_under(os.path.join(os.getcwd(), match))]
    if not paths:
        raise XsmError(f"there are no input files at {pattern}")
    statuses = ((path, os.stat(path)) for path in paths)
    return [File(path, 0, it.st_size, int(it.st_mtime)) for path, it in statuses]


def expand_remote(store: str, path: str, storage: Mapping[str, object]) -> list[File]:
    system, start = connect(store, storage)
    try:
        found = list(matching(system, start, re.sub("/+", "/", path)))
    except OSError as cause:
        raise XsmError(f"cannot list {store}{path}: {cause}") from None
    if not found:
        raise XsmError(f"there are no input files at {store}{path}")
    return [
        File(
            store + it.path[len(start) :], 0, it.size, seconds(it), Remote(system, it.path, it.size)
        )
        for it in found
    ]


def matching(system: fs.FileSystem, start: str, path: str) -> Iterator[fs.FileInfo]:
    named = system.get_file_info((start + path).rstrip("/") or "/")
    if named.is_file:
        yield named
        return
    is_folder = named.type == fs.FileType.Directory
    for pattern in [path] if is_folder else python_globs(path):
        steps = [it for it in pattern.split("/") if it]
        plain = list(takewhile(lambda it: is_folder or not re.search(r"[*?[]", it), steps))
        # The last name of a choice such as {a,b} may be that of a file.
        plain = plain if is_folder else plain[: len(steps) - 1]
        folder = "/".join([start, *plain])
        selector = fs.FileSelector(folder or "/", allow_not_found=True, recursive=True)
        for info in system.get_file_info(selector):
            names = info.path[len(folder) + 1 :].split("/")
            if info.is_file and fits(steps[len(plain) :], names):
                yield info


def fits(steps: list[str], names: list[str]) -> bool:
    """Whether a file matches a glob, or lies in a folder that does."""
    if not steps or not names:
        return not steps and all(map(is_data, names))
    if steps[0] == "**":
        return fits(steps[1:], names) or is_data(names[0]) and fits(steps, names[1:])
    is_wanted = is_data(names[0]) or steps[0] == names[0]
    return is_wanted and fnmatchcase(names[0], steps[0]) and fits(steps[1:], names[1:])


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
