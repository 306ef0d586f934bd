"""The package xsm, which runs in the task's own process."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ._error import XsmError
from ._files import File
from ._stores import Blocks

if TYPE_CHECKING:
    from xsm._spark import Given


def has_wheel() -> bool:
    # A mere folder of that name has no origin.
    found = find_spec("xsm")
    return found is not None and found.origin is not None


@contextmanager
def using_wheel(purpose: str) -> Iterator[None]:
    """The block may import xsm, whose errors become ours."""
    if not has_wheel():
        raise XsmError(
            f"{purpose} needs the Python package xsm; install it on the driver and every executor"
        )
    import xsm

    try:
        yield
    except xsm.Error as error:
        raise XsmError(str(error)) from None


def sources(files: list[File]) -> list["str | Given"]:
    from xsm._spark import Given

    read = Blocks().read
    return [
        it.path if it.remote is None else Given(it.path, it.size, partial(read, it.remote))
        for it in files
    ]
