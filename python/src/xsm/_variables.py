"""Python's values as those of external variables."""

from __future__ import annotations

import datetime
import math
import numbers
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Optional, Union

Scalar = Union[str, bool, int, float, Decimal, datetime.date, datetime.time]
Variables = Optional[Mapping[str, Union[Scalar, Sequence[Scalar], None]]]


def typed(variables: Variables) -> list[tuple[str, list[tuple[str, str]]]]:
    """Each variable's items."""
    found = []
    for name, value in (variables or {}).items():
        items = [] if value is None else value if isinstance(value, (list, tuple)) else [value]
        found.append((name, [spelled(name, it) for it in items]))
    return found


def plain(value: object) -> object:
    """One of NumPy's numbers or booleans, as a data frame gives them, becomes Python's own."""
    is_number = getattr(getattr(value, "dtype", None), "kind", None) in ("b", "i", "u", "f")
    if is_number and getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        return value.item()
    return value


def spelled(name: str, value: object) -> tuple[str, str]:
    """The name of its type in XML Schema, and its text."""
    value = plain(value)
    if isinstance(value, str):
        return "untypedAtomic", value
    if isinstance(value, bool):
        return "boolean", "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return "integer", str(int(value))
    if isinstance(value, Decimal):
        return "decimal", format(value, "f")
    if isinstance(value, float):
        return "double", "NaN" if math.isnan(value) else str(float(value)).upper()
    if isinstance(value, datetime.datetime):
        return "dateTime", value.isoformat()
    if isinstance(value, (datetime.date, datetime.time)):
        return "date" if isinstance(value, datetime.date) else "time", value.isoformat()
    raise TypeError(f"the variable {name} cannot be {type(value).__name__}")
