"""What xsm raises, and what it warns with."""

from __future__ import annotations


class Error(Exception):
    """Any failure of xsm's.

    The place is in the input if the error has one there, and otherwise in the query.
    """

    __module__ = "xsm"

    kind: str = "input"
    """"query" (or an option), "input", "invalid" (by a schema), "dynamic", "io" or "limit"."""
    code: str | None = None
    """The W3C code, such as "FORG0001"."""
    file: str | None = None
    line: int | None = None
    """Counted from 1, as is the column."""
    column: int | None = None


class Warning(UserWarning):
    """Tells of a repair, a loss, a path that matches nothing, or a file that is left out."""

    __module__ = "xsm"
