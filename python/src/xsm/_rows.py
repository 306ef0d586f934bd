"""Rows that are read when they are asked for, as values or as Arrow."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._call import results
from ._error import Error
from ._native import Batch, Form, stream
from ._sources import Given, stamp

if TYPE_CHECKING:
    from ._native import Job

Row = TypeVar("Row")
Run = Generator[Batch, None, None]


class Rows(Generic[Row]):
    """Iterate over it for Python's values, or give it to DuckDB, Polars, pandas or pyarrow.

    It holds no rows: each use reads the source anew.
    """

    __module__ = "xsm"

    def __init__(
        self, start: Callable[[Form], Job[Any]], inputs: Sequence[str | Given] = ()
    ) -> None:
        self._start = start
        self._inputs = inputs
        self._stamps: list[object] = []
        # DuckDB asks for several streams and reads one, so a run waits here for its first reader.
        self._waiting: list[tuple[Batch, Run]] = []

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(results(self._start(Form.Values)))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A stream of batches, by Arrow's PyCapsule interface. A requested schema is ignored."""
        head, run = self._take_run()
        self._waiting.append((head, run))
        return stream(head, self._batches(head))

    def _take_run(self) -> tuple[Batch, Run]:
        """A run, past its first batch, which has only the columns."""
        stamps = [stamp(it) for it in self._inputs]
        if stamps != self._stamps:
            self._stamps = stamps
            self._waiting.clear()
        try:
            return self._waiting.pop()
        except IndexError:
            pass
        run: Run = results(self._start(Form.Batches))
        return next(run), run

    def _batches(self, promised: Batch) -> Iterator[Batch]:
        head, run = self._take_run()
        if not head.has_columns_of(promised):
            raise Error("the input has changed since its columns were found")
        yield from run
