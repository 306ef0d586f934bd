"""The options of a read, checked and turned into xsm's arguments."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ._error import XsmError
from ._files import local_path

SWITCHES = {
    "anyNamespace": "--any-namespace",
    "documents": "--documents",
    "fragment": "--fragment",
    "lenient": "--lenient",
    "loadDtd": "--load-dtd",
    "rejects": "--rejects",
    "strict": "--strict",
    "validate": "--validate",
}
VALUES = {
    "encoding": "--encoding",
    "maxMemory": "--max-memory",
    "record": "--record",
    "root": "--root",
    "schema": "--schema",
    "types": "--types",
}
PAIRS = {"limits": "--limit", "namespaces": "--namespace", "variables": "--var"}
OWN = ["executable", "loader", "path", "paths", "rules", "sampleSize", "splitSize", "table"]
FOR_RULES = ["executable", "rejects", "sampleSize", "splitSize", "strict", "variables"]
FOR_NESTED = ["namespaces", "record", "root", "types"]
FILES = ["executable", "loader", "rules", "schema"]
NAMES = {name.lower(): name for name in [*SWITCHES, *VALUES, *PAIRS, *OWN, "storageOptions"]}


@dataclass(frozen=True)
class Options:
    paths: list[str]
    storage: dict[str, object] = field(repr=False)
    is_nested: bool
    """Whether it has no rules, and gives the rows of `xsm convert`."""
    program: str | None
    """None unless one is named."""
    rules: str | None
    """None if the program is a native loader."""
    arguments: list[str]
    split_size: int
    sample_size: int | None
    """None for all of the input."""


def parse_options(given: Mapping[str, str]) -> Options:
    options = {known_name(key): value for key, value in given.items()}
    is_nested = not options.keys() & {"loader", "rules", "table"}
    for name in sorted(options.keys() & (FOR_RULES if is_nested else FOR_NESTED)):
        raise XsmError(
            f"the option {name} is for a read {'with' if is_nested else 'without'} rules"
        )
    if "table" not in options and not is_nested:
        raise XsmError('say which table of the rules to read, as in .option("table", "article")')
    if ("rules" in options) == ("loader" in options) and not is_nested:
        raise XsmError(
            'give either the option "rules", a rules file, '
            'or "loader", a program from `xsm build` that has its rules built in'
        )
    if "loader" in options and "executable" in options:
        raise XsmError('a "loader" runs by itself; leave out the option "executable"')
    for name in options.keys() & FILES:
        options[name] = local_path(options[name], f'the option "{name}"')
    paths: list[str] = json.loads(options.get("paths", "[]"))
    if "path" in options:
        paths.append(options["path"])
    if not paths:
        raise XsmError("give load() a file, a folder or a glob")
    sample = options.get("sampleSize", "64MiB")
    return Options(
        paths=paths,
        storage=storage(options.get("storageOptions", "{}")),
        is_nested=is_nested,
        program=options.get("loader", options.get("executable")),
        rules=options.get("rules"),
        arguments=arguments(options),
        split_size=size("splitSize", options.get("splitSize", "128MiB")),
        sample_size=None if sample.lower() == "all" else size("sampleSize", sample),
    )


def known_name(key: str) -> str:
    """Lets an option be spelled as on the command line too."""
    name = NAMES.get(re.sub("[-_]", "", key.lower()))
    if name is None:
        raise XsmError(f"there is no option {key!r}; there are {', '.join(sorted(NAMES.values()))}")
    return name


def arguments(options: dict[str, str]) -> list[str]:
    if options.get("table") == "rejects":
        options = {"rejects": "true"} | options
    words = [f"--table={options['table']}"] if "table" in options else []
    for name, value in options.items():
        if name in SWITCHES and is_true(name, value):
            words.append(SWITCHES[name])
        elif name in VALUES:
            # An executor has another working folder.
            words.append(f"{VALUES[name]}={os.path.abspath(value) if name == 'schema' else value}")
        elif name in PAIRS:
            words += [f"{PAIRS[name]}={key}={text}" for key, text in pairs(name, value).items()]
    return words


def is_true(name: str, text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise XsmError(f"the option {name} is {text!r}; it must be true or false")
    return text.lower() == "true"


def pairs(name: str, text: str) -> dict[str, str]:
    """The names are in the value, since Spark puts the names of options in lower case."""
    try:
        found = json.loads(text, parse_int=str, parse_float=str)
    except ValueError:
        found = None
    if not isinstance(found, dict) or not all(isinstance(it, str) for it in found.values()):
        raise XsmError(
            f"the option {name} is {text!r}; it must be a JSON object of strings or numbers"
        )
    return found


def storage(text: str) -> dict[str, object]:
    """No message repeats it, since it may hold a key."""
    try:
        found = json.loads(text)
    except ValueError:
        found = None
    if not isinstance(found, dict):
        raise XsmError("the option storageOptions must be a JSON object")
    return found


def size(name: str, text: str) -> int:
    """Units are powers of 1024, as in Spark's own settings."""
    match = re.fullmatch(r"0*([1-9][0-9]{0,18}) *(?:([kmgt])(?:i?b)?|b)?", text.strip().lower())
    if match is None:
        raise XsmError(f"the option {name} is {text!r}; it must be a size such as 700000 or 128MiB")
    return int(match[1]) << 10 * " kmgt".index(match[2] or " ")
