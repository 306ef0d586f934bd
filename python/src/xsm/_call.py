"""One command line, with what its job needs of Python."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Generator, Sequence
from types import FrameType
from typing import TYPE_CHECKING, TypeVar

from ._error import Warning
from ._sources import Given

if TYPE_CHECKING:
    from ._native import Job

T = TypeVar("T")


class Call:
    def __init__(self, words: list[str], inputs: Sequence[str | Given] = ()) -> None:
        names = [it.name if isinstance(it, Given) else it for it in inputs]
        self.words = [*words, *names] if "--" in words else [*words, "--", *names]
        self.lengths = [it.length if isinstance(it, Given) else None for it in inputs]
        self.given = {at: it for at, it in enumerate(inputs) if isinstance(it, Given)}

    def read(self, position: int, offset: int, most: int) -> bytes:
        return self.given[position].read(offset, most)

    def warn(self, text: str) -> None:
        """The warning names the caller's line."""
        frame: FrameType | None = sys._getframe()
        level = 1
        while frame is not None and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(text, Warning, stacklevel=level)


def results(job: Job[T]) -> Generator[T, None, None]:
    """What a job gives. It stops as soon as nobody wants more."""
    try:
        yield from job
    finally:
        job.close()
