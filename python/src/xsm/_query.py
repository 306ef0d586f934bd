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
from ._sources import Given, Path, Source, inputs_of
from ._variables import Variables, typed

if TYPE_CHECKING:
    from collections.abc import Callable

    from typing_extensions import Unpack

QUERY_ENDINGS = (".xq", ".xql", ".xqm", ".xqy", ".xquery", ".xsl", ".xslt")


class Writable(Protocol):
    def write(self, data: Any, /) -> object: ...


def compile(query: Path, **options: Unpack[CompileOptions]) -> Query:
    """Compiles XQuery: a `str` is the query itself, and a `pathlib.Path` is its file.

    A file whose name ends in `.xsl` or `.xslt` is an XSLT stylesheet.

    >>> compile("sum(/shop/order/@total)").transform(b"<shop><order total='3'/></shop>")
    '3\\n'
    """
    given = checked(options, CompileOptions)
    if isinstance(query, os.PathLike):
        return Query([*given, "--", os.fsdecode(query)])
    if not isinstance(query, str):
        raise TypeError(f"a query is a str or a pathlib.Path, not {type(query).__name__}")
    # Such a name is also a legal query, which finds nothing.
    if query.endswith(QUERY_ENDINGS) and os.path.isfile(query):
        raise mistake(f"a str is the query itself; give its file as pathlib.Path({query!r})")
    return Query([*given, f"--expression={query}"])


def mistake(message: str) -> Error:
    error = Error(message)
    error.kind = "query"
    return error


def text_in_file(words: list[str]) -> bytes | None:
    """Of the query that these words name, unless that is given in place or by a pipe."""
    if words[-2:-1] != ["--"] or not os.path.isfile(words[-1]):
        return None
    with open(words[-1], "rb") as file:
        return file.read()


class Query:
    """What `compile` gives. Any number of threads may use it at once."""

    __module__ = "xsm"

    def __init__(self, words: list[str], text: bytes | None = None) -> None:
        self._words, self._text = words, text
        self._usual = self._compile(False)

    def __reduce__(self) -> tuple[type[Query], tuple[list[str], bytes | None]]:
        """Another process compiles it anew."""
        return Query, (self._words, self._text)

    def _compile(self, no_input: bool) -> _native.Query:
        """Each time reads the file again, which must still have the same query."""
        [compiled] = results(_native.compile(Call(self._words), no_input))
        text = text_in_file(self._words)
        if self._text not in (None, text):
            raise mistake(f"{self._words[-1]} has changed since it was compiled; compile it again")
        self._text = text
        return compiled

    @cached_property
    def _without_input(self) -> _native.Query:
        return self._compile(True)

    def _starter(
        self, inputs: list[str | Given], variables: Variables, words: list[str]
    ) -> Callable[[Form], _native.Job[Any]]:
        if inputs:
            compiled, call = self._usual, Call(words, inputs)
        else:
            compiled, call = self._without_input, Call([*words, "--no-input"])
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
        inputs = [] if source is None else inputs_of(source)
        return Rows(self._starter(inputs, variables, checked(options, RowsOptions)), inputs)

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
        inputs = [] if source is None else inputs_of(source)
        given = checked(options, TransformOptions)
        if isinstance(output, (str, os.PathLike)):
            given += words(output=output)
        elif output is None and options.get("method") in ("arrow", "parquet"):
            raise Error("Arrow and Parquet are no text; give an output, or use rows()")
        elif output is not None and not hasattr(output, "write"):
            raise TypeError(f"an output is a path or a file object, not {type(output).__name__}")
        with closing(results(self._starter(inputs, variables, given)(Form.Bytes))) as chunks:
            if output is None or isinstance(output, (str, os.PathLike)):
                text = b"".join(chunks).decode()
                return text if output is None else None
            # Those of `tempfile` and `codecs` take text, though they are no `TextIOBase`.
            if isinstance(output, io.TextIOBase) or getattr(output, "encoding", None):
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
