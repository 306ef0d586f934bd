"""Reads XML of any size as dicts or as Arrow, and runs streaming XQuery on it.

A *source* is a path, a folder, a glob, bytes, a binary file object, or a list of those. It may be
packed, or an archive. Keyword arguments are the options of the `xsm` command, with `_` for `-`.

>>> import xsm
>>> list(xsm.read(b"<shop><order no='1'/><order no='2'/></shop>"))
[{'@no': 1}, {'@no': 2}]
"""

from ._commands import Fault, read, shred, validate
from ._error import Error, Warning
from ._native import VERSION
from ._query import Query, compile
from ._rows import Rows

__all__ = ["Error", "Fault", "Query", "Rows", "Warning", "compile", "read", "shred", "validate"]
__version__ = VERSION
