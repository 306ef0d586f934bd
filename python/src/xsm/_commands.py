"""The calls that need no query: `xsm convert`, `xsm validate` and `xsm shred`."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._call import Call, results
from ._error import Error
from ._options import ReadOptions, ShredOptions, ValidateOptions, checked, words
from ._rows import Rows
from ._sources import Path, Source, inputs_of
from ._variables import Scalar, spelled

if TYPE_CHECKING:
    from typing_extensions import Unpack


def read(
    source: Source, record: str | None = None, **options: Unpack[ReadOptions]
) -> Rows[dict[str, Any]]:
    """A row for each element on the path `record`, as `xsm convert` gives.

    By default those are the children of the root if these repeat, and otherwise the root.
    A first pass finds one shape and the types for all rows, unless `schema` gives them or
    `as_found` is set.

    >>> list(read(b"<shop><order on='2024-05-01'><line>19.90</line></order></shop>", "order"))
    [{'@on': datetime.date(2024, 5, 1), 'line': Decimal('19.90')}]
    """
    inputs = inputs_of(source)
    call = Call([*checked(options, ReadOptions), *words(record=record)], inputs)
    return Rows(lambda form: _native.convert(call, form, None), inputs)


class Fault(NamedTuple):
    """One way in which an input is not valid."""

    file: str
    line: int
    column: int
    message: str
    value: str | None
    """The value at fault, if there is one."""
    rule: str | None
    """The name of the rule in the standard, if it has one."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {self.message}"


def validate(
    source: Source, schema: Path | None = None, **options: Unpack[ValidateOptions]
) -> list[Fault]:
    """The faults of all inputs against a DTD or an XSD, or else against the one that each names.

    A schema that cannot be used raises `Error`.

    >>> [fault.line for fault in validate(b"<!DOCTYPE a [<!ELEMENT a EMPTY>]>\\n<a>text</a>")]
    [2]
    """
    given = [*checked(options, ValidateOptions), *words(schema=schema, format="json")]
    output, failure = bytearray(), None
    try:
        for chunk in results(_native.validate(Call(given, inputs_of(source)))):
            output += chunk
    except Error as error:
        if not output or error.kind not in ("invalid", "query"):
            raise
        failure = error
    faults = [Fault(**json.loads(line)) for line in output.splitlines()]
    if failure is not None and failure.kind == "query":
        failure.args = ("\n".join(map(str, [failure, *faults])),)
        raise failure
    return faults


def shred(
    source: Source,
    output: Path,
    rules: Path | None = None,
    *,
    variables: Mapping[str, Scalar] | None = None,
    **options: Unpack[ShredOptions],
) -> dict[str, int]:
    """Loads related tables, whole or not at all, and gives the number of rows in each.

    `output` is NAME.sqlite, a postgresql:// URL, or a folder with `format`.
    `rules` is a rules file. Without one they are inferred, as by `xsm shred --auto`.
    """
    texts = {name: spelled(name, it)[1] for name, it in (variables or {}).items()}
    is_auto = rules is None and not options.get("paths")
    given = [*checked(options, ShredOptions), *words(output=output, variables=texts, auto=is_auto)]
    if rules is not None:
        given += ["--", os.fsdecode(rules)]
    job = _native.shred(Call(given, inputs_of(source)))
    return {name: rows for it in results(job) if isinstance(it, list) for name, rows in it}
