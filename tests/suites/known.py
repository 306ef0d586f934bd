"""The list of a suite's known failures: a label on each line, and after it any reason."""

import argparse
from pathlib import Path

SHOWN_LABELS = 50


def add_options(parser: argparse.ArgumentParser, suite: str) -> None:
    default = Path(__file__).with_name(f"{suite}-known-failures.txt")
    parser.add_argument("--known", type=Path, default=default, help=f"default: {default.name}")
    parser.add_argument("--update", action="store_true", help="rewrite it for the cases that ran")


def read(path: Path) -> dict[str, str]:
    """The line of each label."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return {line.split()[0]: line for line in lines if line.strip()}


def print_labels(heading: str, labels: set[str]) -> None:
    if labels:
        rest = ["..."] if len(labels) > SHOWN_LABELS else []
        print(f"{len(labels)} {heading}:", *sorted(labels)[:SHOWN_LABELS], *rest, sep="\n  ")


def as_listed(
    options: argparse.Namespace, ran: set[str], failed: set[str], crashed: set[str]
) -> bool:
    """Whether exactly the listed cases failed. No list excuses a crash.

    A listed case that passes is an error too, or nothing would show if it broke again.
    """
    lines = read(options.known)
    known = set(lines)
    if options.update:
        known = (known - ran) | (failed - crashed)
        text = "".join(f"{lines.get(label, label)}\n" for label in sorted(known))
        options.known.write_text(text, encoding="utf-8")
    faults = {
        "new failures": failed - crashed - known,
        "listed as failures but pass (--update records that)": (known & ran) - failed,
        "crashed or hung": crashed,
    }
    for heading, labels in faults.items():
        print_labels(heading, labels)
    return not any(faults.values())
