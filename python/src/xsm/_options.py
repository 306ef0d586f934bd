"""The keywords of each call, and the words of a command line that they stand for."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict, Union

from ._sources import Path
from ._variables import plain

Several = Union[str, Sequence[str]]
Types = Literal["exact", "loose", "text"]


class InputOptions(TypedDict, total=False):
    include: Several | None
    documents: bool
    fragment: bool
    encoding: str | None
    load_dtd: bool
    lenient: bool
    repair: Several | None
    limit: Mapping[str, int | str] | None
    max_memory: int | str | None
    threads: int | None
    quiet: bool


class SchemaOptions(TypedDict, total=False):
    schema: Path | None
    catalog: Path | Sequence[Path] | None


class PassOptions(InputOptions, total=False):
    keep_going: bool
    validate: bool


class ShapeOptions(PassOptions, SchemaOptions, total=False):
    root: str | None
    types: Types | None
    any_namespace: bool


class ReadOptions(ShapeOptions, total=False):
    namespaces: Mapping[str, str] | None
    as_found: bool


class CompileOptions(SchemaOptions, total=False):
    any_namespace: bool
    memory: str | None
    modules: Mapping[str, Path] | None
    initial_template: str | None
    initial_mode: str | None
    limit: Mapping[str, int] | None


class RowsOptions(PassOptions, total=False):
    spill: Path | None


class TransformOptions(RowsOptions, total=False):
    method: str | None
    indent: bool
    separator: str | None
    spreadsheet: bool


class ValidateOptions(InputOptions, total=False):
    catalog: Path | Sequence[Path] | None
    max_errors: int | None


class ShredOptions(ShapeOptions, total=False):
    format: str | None
    append: bool
    replace: bool
    rejects: bool
    strict: bool
    spreadsheet: bool
    messages: str | None
    paths: bool
    exclude: Several | None


FLAGS = {"modules": "module", "namespaces": "namespace", "variables": "var"}


def checked(options: Mapping[str, object], known: type) -> list[str]:
    """The words for a caller's keywords, which must be those of `known`."""
    names = known.__annotations__
    for name in options.keys() - names.keys():
        raise TypeError(f"there is no option {name!r}; there are {', '.join(sorted(names))}")
    return words(**options)


def words(**options: object) -> list[str]:
    found = []
    for name, value in options.items():
        flag = "--" + FLAGS.get(name, name.replace("_", "-"))
        value = plain(value)
        if value is None or isinstance(value, bool):
            found += [flag] if value else []
        elif isinstance(value, Mapping):
            found += [f"{flag}={key}={text(name, it)}" for key, it in value.items()]
        elif isinstance(value, (list, tuple, set, frozenset)):
            found += [f"{flag}={text(name, it)}" for it in value]
        else:
            found.append(f"{flag}={text(name, value)}")
    return found


def text(name: str, value: object) -> str:
    if isinstance(value, (str, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(plain(value), int):
        return str(value)
    raise TypeError(f"the option {name} cannot be {type(value).__name__}")
