#!/usr/bin/env python3
"""Compares `xsm validate` with xmllint on samples of a schema, and on copies with one change each.

Fails if a verdict differs. It also counts the copies in which xsm finds more than one fault.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from xml.dom import minidom
from xml.dom.minidom import Element

VALUES = ("", "x y", "-1", "0", "1.234567", "2023-02-29", "2024-02-29", "true", "é" * 300)
Damage = Callable[[Element, Element, random.Random], object]
"""Changes an element, given its parent."""


def children(element: Element) -> list[Element]:
    return [node for node in element.childNodes if isinstance(node, Element)]


def changed(value: str, chance: random.Random) -> str:
    return chance.choice([*VALUES, value[1:], value[:-1], value * 2, value.swapcase(), f"{value}0"])


def repeat(element: Element, parent: Element, _: random.Random) -> None:
    if copy := element.cloneNode(True):
        parent.insertBefore(copy, element)


def rename(element: Element, _: Element, __: random.Random) -> None:
    element.tagName += "x"


def move(element: Element, parent: Element, chance: random.Random) -> None:
    parent.removeChild(element)
    parent.insertBefore(element, chance.choice([*children(parent), None]))


def change_text(element: Element, _: Element, chance: random.Random) -> None:
    if not element.childNodes:
        element.appendChild(minidom.Document().createTextNode(""))
    if isinstance(text := element.firstChild, minidom.Text):
        text.data = changed(text.data, chance)


def change_attribute(element: Element, _: Element, chance: random.Random) -> None:
    own = [name for name, _ in element.attributes.items() if not name.startswith("xmlns")]
    name = chance.choice(own or ["stray"])
    if own and chance.random() < 0.3:
        element.removeAttribute(name)
    else:
        element.setAttribute(name, changed(element.getAttribute(name), chance))


DAMAGES: dict[str, Damage] = {
    "remove": lambda element, parent, _: parent.removeChild(element),
    "repeat": repeat,
    "rename": rename,
    "move": move,
    "text": change_text,
    "attribute": change_attribute,
}


def write_copies(sample: Path, stem: Path, count: int, chance: random.Random) -> list[str]:
    markup, paths = sample.read_bytes(), []
    for number in range(count):
        document = minidom.parseString(markup)
        element = chance.choice(document.getElementsByTagName("*")[1:])
        kind, damage = chance.choice(list(DAMAGES.items()))
        if isinstance(parent := element.parentNode, Element):
            damage(element, parent, chance)
        paths.append(f"{stem}-{number}-{kind}.xml")
        Path(paths[-1]).write_bytes(document.toxml("utf-8"))
    return paths


def faults(command: list[str | Path], paths: list[str]) -> dict[str, list[str]]:
    """The lines that a validator prints of each file that it refuses."""
    done = subprocess.run([*command, *paths], capture_output=True, check=False)
    printed = (done.stdout + done.stderr).decode(errors="replace")
    found = defaultdict(list)
    for line in printed.splitlines():
        if (path := line.partition(":")[0]) in paths and "warning" not in line:
            found[path].append(line)
    if done.returncode and not found:
        sys.exit(f"{command[0]} failed: {printed}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("schema", type=Path)
    add("samples", type=Path, nargs="+")
    add("--xsm", type=Path, required=True)
    add("--catalog", type=Path, help="for xsm; give it to xmllint in XML_CATALOG_FILES")
    add("--copies", type=int, default=100, help="of each valid sample")
    add("--seed", type=int, default=1)
    add("--keep", type=Path, metavar="FOLDER", help="leave the copies there")
    options = parser.parse_args()
    ours = [options.xsm, "validate", "--schema", options.schema]
    ours += ["--catalog", options.catalog] if options.catalog else []
    theirs = ["xmllint", "--nonet", "--noout", "--schema", options.schema]
    chance, paths = random.Random(options.seed), list(map(str, options.samples))
    with tempfile.TemporaryDirectory() as temporary:
        folder, refused = options.keep or Path(temporary), faults(theirs, paths)
        for index, sample in enumerate(options.samples):
            if str(sample) not in refused:
                paths += write_copies(sample, folder / str(index), options.copies, chance)
        own, other = faults(ours, paths), faults(theirs, paths)
    differing = sorted(own.keys() ^ other.keys())
    for path in differing:
        print("only xsm:" if path in own else "only xmllint:", (own | other)[path][0])
    several = sum(len(lines) > 1 for path, lines in own.items() if path not in refused)
    print(
        f"{len(paths)} files, {len(other)} refused by xmllint, {len(differing)} verdicts differ,",
        f"{several} copies have several faults",
    )
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
