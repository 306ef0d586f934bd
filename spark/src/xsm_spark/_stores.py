"""Files in object stores and HDFS, through pyarrow's file systems."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlencode

import pyarrow as pa
from pyarrow import fs

from ._error import XsmError

# Hadoop's names for a scheme, and pyarrow's.
SCHEMES = {"s3": "s3", "s3a": "s3", "s3n": "s3"} | {
    it: it for it in ("abfs", "abfss", "gcs", "gs", "hdfs", "viewfs")
}
# Each request takes a while to start, so it asks for much.
BLOCK_BYTES = 4 << 20
KEPT_BLOCKS = 3


@dataclass(frozen=True, eq=False)
class Remote:
    """A file in a store."""

    system: fs.FileSystem
    inner: str
    """Its path as that file system has it."""
    size: int


def split_address(address: str) -> tuple[str, str] | None:
    """The store, as `s3://bucket`, and the path in it. None if it is no store, or has a password."""
    match = re.fullmatch(r"((\w+)://([^/?#]*))(/.*)?", address)
    if match is None or match[2] not in SCHEMES or re.search(":.*@", match[3]):
        return None
    # A password may have a slash in it, and then looks like a port.
    return None if re.search(r":(?!\d+$)", match[3]) else (match[1], match[4] or "/")


def connect(store: str, options: Mapping[str, object]) -> tuple[fs.FileSystem, str]:
    """The file system, and what its paths start with."""
    scheme, _, authority = store.partition("://")
    try:
        if SCHEMES[scheme] == "s3" and options:
            return fs.S3FileSystem(**options), authority
        query = f"?{urlencode(options)}" if options else ""
        system, start = fs.FileSystem.from_uri(f"{SCHEMES[scheme]}://{authority}/{query}")
    except (pa.ArrowException, OSError, TypeError) as cause:
        reason = str(cause)
        # pyarrow may repeat the options, which may hold a key.
        if options and "://" in reason:
            reason = "check the option storageOptions"
        raise XsmError(f"cannot reach {store}: {reason}") from None
    return system, start.rstrip("/")


class Blocks:
    """Reads any bytes of some files, and keeps only the last few blocks of them all."""

    def __init__(self) -> None:
        self.block = lru_cache(KEPT_BLOCKS)(self.fetch)
        self.opened = lru_cache(1)(lambda file: file.system.open_input_file(file.inner))

    def fetch(self, file: Remote, start: int) -> bytes:
        wanted = min(BLOCK_BYTES, file.size - start)
        data: bytes = self.opened(file).read_at(wanted, start)
        if len(data) < wanted:
            raise XsmError(f"{file.inner} has shrunk while being read")
        return data

    def read(self, file: Remote, offset: int, most: int) -> bytes:
        if offset >= file.size:
            return b""
        inside = offset % BLOCK_BYTES
        return self.block(file, offset - inside)[inside : inside + most]
