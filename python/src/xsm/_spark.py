"""What xsm_spark, of the same release, calls. Its callers give the words of a command line."""

from __future__ import annotations

import sys
from collections.abc import Generator, Sequence
from typing import Any

from . import _native
from ._call import Call, results
from ._rows import Rows
from ._sources import Given

__all__ = ["Given", "convert", "shred", "survey"]


class Logged(Call):
    """Spark keeps a task's standard error, and nobody there sets filters for warnings."""

    def warn(self, text: str) -> None:
        print(f"warning: {text}", file=sys.stderr)


def shred(words: list[str], source: str | Given) -> Generator[bytes, None, None]:
    """What it would write to standard output."""
    return (it for it in results(_native.shred(Logged(words, [source]))) if isinstance(it, bytes))


def survey(words: list[str], sources: Sequence[str | Given]) -> str:
    """The first pass of `convert`."""
    return b"".join(results(_native.survey(Logged(words, sources)))).decode()


def convert(words: list[str], source: str | Given, surveyed: str | None) -> Rows[Any]:
    return Rows(lambda form: _native.convert(Logged(words, [source]), form, surveyed))
