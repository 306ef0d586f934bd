"""Queries: `xsm run`."""

from __future__ import annotations

import codecs
import io
import os
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, overload

from . import _native
from ._call import Call, results
from ._error import Error
from ._native import Form
from ._options import CompileOptions, RowsOptions, TransformOptions, checked, words
from ._rows import Rows
from ._sources import Path, Source, inputs_of
from ._variables import Variables, typed

if TYPE_CHECKING:
    from collections.abc import Callable

    from typing_extensions import Unpack


class Writable(Protocol):
    def write(self, data: Any, /) -> object: ...


def compile(query: Path, **options: Unpack[CompileOptions]) -> Query:
    """Compiles XQuery: a `str` is the query itself, and a `pathlib.Path` is its file.

    >>> compile("sum(/shop/order/@total)").transform(b"<shop><order total='3'/></shop>")
    '3\\n'
    """
    named = [f"--expression={query}"] if isinstance(query, str) else ["--", os.fsdecode(query)]
    return Query([*checked(options, CompileOptions), *named])


class Query:
    """What `compile` gives. Any number of threads may use it at once."""

    __module__ = "xsm"

    def __init__(self, words: list[str]) -> None:
        self._words = words
        [self._usual] = results(_native.compile(Call(words), False))

    def __reduce__(self) -> tuple[type[Query], tuple[list[str]]]:
        """Another process compiles it anew."""
        return Query, (self._words,)

    @cached_property
    def _without_input(self) -> _native.Query:
        [compiled] = results(_native.compile(Call(self._words), True))
        return compiled

    def _starter(
        self, source: Source | None, variables: Variables, words: list[str]
    ) -> Callable[[Form], _native.Job[Any]]:
        if source is None:
            compiled, call = self._without_input, Call([*words, "--no-input"])
        else:
            compiled, call = self._usual, Call(words, inputs_of(source))
        values = typed(variables)
        return lambda form: compiled.run(call, values, form)

    def rows(
        self,
        source: Source | None = None,
        *,
        variables: Variables = None,
        **options: Unpack[RowsOptions],
    ) -> Rows[Any]:
        """A row for each item of the result. A map is a dict, and only maps can become Arrow.

        >>> query = compile("/shop/order ! map { 'no': xs:integer(@no), 'to': string(.) }")
        >>> list(query.rows(b"<shop><order no='007'>Porto</order></shop>"))
        [{'no': 7, 'to': 'Porto'}]
        """
        return Rows(self._starter(source, variables, checked(options, RowsOptions)))

    @overload
    def transform(
        self,
        source: Source | None = None,
        *,
        output: None = None,
        variables: Variables = None,
        **options: Unpack[TransformOptions],
    ) -> str: ...

    @overload
    def transform(
        self,
        source: Source | None = None,
        *,
        output: Path | Writable,
        variables: Variables = None,
        **options: Unpack[TransformOptions],
    ) -> None: ...

    def transform(
        self,
        source: Source | None = None,
        *,
        output: Path | Writable | None = None,
        variables: Variables = None,
        **options: Unpack[TransformOptions],
    ) -> str | None:
        """The result as `xsm run` writes it: returned, or written to a path or a file object.

        A path is written whole or not at all. With no source, the query has no document.
        """
        given = checked(options, TransformOptions)
        if isinstance(output, (str, os.PathLike)):
            given += words(output=output)
        elif output is None and options.get("method") in ("arrow", "parquet"):
            raise Error("Arrow and Parquet are no text; give an output, or use rows()")
        with closing(results(self._starter(source, variables, given)(Form.Bytes))) as chunks:
            if output is None or isinstance(output, (str, os.PathLike)):
                text = b"".join(chunks).decode()
                return text if output is None else None
            if isinstance(output, io.TextIOBase):
                for text in codecs.iterdecode(chunks, "utf-8"):
                    output.write(text)
            else:
                for chunk in chunks:
                    write_all(output, chunk)
        return None


def write_all(output: Writable, data: bytes) -> None:
    """A file without a buffer may take only a part."""
    while data:
        taken = output.write(data)
        if not isinstance(output, io.RawIOBase):
            return
        if not isinstance(taken, int):
            raise BlockingIOError("the output must block until it can take more")
        data = data[taken:]
