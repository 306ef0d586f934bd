#!/usr/bin/env python3
"""Time `xsm unify` on made-up MySQL audit logs, beside pt-query-digest on the same statements.

On Debian: apt-get install percona-toolkit time

A log spans 30 days. Its statements are spread evenly over 20,000 patterns and 50 users, and no two
have the same text, which is the store's hardest case. Each load is checked, and then run again.
"""

import argparse
import random
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from xml.sax.saxutils import escape

from harness import (
    Command,
    xsm_command,
)

PATTERNS = 20_000
USERS = 50
START = datetime(2024, 3, 1)
SECONDS = 30 * 86_400
SHAPES = (
    "SELECT id, total, c{c} FROM orders_{t} WHERE customer_id = {n} AND city = 'c{r}' LIMIT 20",
    (
        "SELECT o.id, SUM(i.c{c}) FROM orders_{t} o JOIN items i ON i.order_id = o.id "
        "WHERE o.id IN ({n}, {list}) AND o.day >= '2024-01-15' GROUP BY o.id"
    ),
    "UPDATE stock_{t} SET c{c} = c{c} - {r}, changed = NOW() WHERE id = {n}",
    "INSERT INTO events_{t} (id, c{c}, note) VALUES ({n}, -{r}.5, 'it''s done')",
    "DELETE /* cleanup */ FROM carts_{t} WHERE c{c} < {r} AND id = {n}",
)


def statements(count: int) -> Iterator[tuple[str, str, str]]:
    """The time, user and text of each."""
    chance = random.Random(count)
    for number in range(count):
        pattern = number if number < PATTERNS else chance.randrange(PATTERNS)
        rest, shape = divmod(pattern, len(SHAPES))
        column, table = divmod(rest, 200)
        value = chance.randrange(10_000)
        values = ", ".join([str(value)] * (1 + value % 6))
        text = SHAPES[shape].format(c=column, t=table, n=number, r=value, list=values)
        time = START + timedelta(seconds=number * SECONDS // count)
        yield time.isoformat(), f"user{chance.randrange(USERS)}", text


def audit_log(count: int) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="utf-8"?>\n<AUDIT>\n'
    for number, (time, user, text) in enumerate(statements(count)):
        yield (
            f" <AUDIT_RECORD>\n  <TIMESTAMP>{time} UTC</TIMESTAMP>\n"
            f"  <RECORD_ID>{number}_{START.isoformat()}</RECORD_ID>\n  <NAME>Query</NAME>\n"
            f"  <CONNECTION_ID>{number // 100}</CONNECTION_ID>\n  <STATUS>0</STATUS>\n"
            f"  <USER>{user}[{user}] @ localhost []</USER>\n"
            f"  <SQLTEXT>{escape(text)}</SQLTEXT>\n </AUDIT_RECORD>\n"
        )


def slow_log(count: int) -> Iterator[str]:
    """pt-query-digest does not read audit logs."""
    for time, user, text in statements(count):
        yield (
            f"# Time: {time}\n# User@Host: {user}[{user}] @ localhost []\n"
            f"# Query_time: 0.001\n{text};\n"
        )


def saved(path: Path, lines: Iterator[str]) -> Path:
    if not path.exists():
        partial = path.with_suffix(".partial")
        with partial.open("w") as file:
            file.writelines(lines)
        partial.rename(path)
    return path


def measure(name: str, count: int, command: Command, scratch: Path) -> None:
    figures = scratch / "time"
    timed: Command = ["/usr/bin/time", "-f", "%e %U %S %M", "-o", figures, *command]
    subprocess.run(timed, stdout=subprocess.DEVNULL, check=True)
    wall, user, system, kilobytes = map(float, figures.read_text().split())
    print(
        f"{name:16} {count:>11,} {wall:8.1f} {user + system:8.1f} "
        f"{count / wall:>10,.0f} {kilobytes / 1000:8.0f}",
        flush=True,
    )


def check(store: Path, count: int) -> None:
    select = """SELECT (SELECT count(*) FROM unified_sql), (SELECT count(*) FROM sql_texts),
                       (SELECT sum(executions) FROM unified_usage),
                       (SELECT count(DISTINCT sql_id) FROM sql_queries)"""
    with closing(sqlite3.connect(store)) as database:
        found = database.execute(select).fetchone()
    if found != (min(count, PATTERNS), count, count, count):
        raise SystemExit(f"wrong counts of patterns, texts, executions and links: {found}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder for the logs, which are kept")
    parser.add_argument("--statements", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--peer-up-to", type=int, default=1_000_000, metavar="STATEMENTS")
    parser.add_argument("--xsm", type=Path, help="the command to time [default: a release build]")
    arguments = parser.parse_args()
    xsm = xsm_command(arguments.xsm)
    arguments.data.mkdir(parents=True, exist_ok=True)
    print(f"{'':16} {'statements':>11} {'wall s':>8} {'CPU s':>8} {'a second':>10} {'peak MB':>8}")
    for count in arguments.statements:
        with tempfile.TemporaryDirectory(dir=arguments.data) as folder:
            scratch = Path(folder)
            store = scratch / "usage.sqlite"
            log = saved(arguments.data / f"audit-{count}.xml", audit_log(count))
            for name in ("xsm unify", "the same again"):
                measure(name, count, [xsm, "unify", log, "-o", store], scratch)
                check(store, count)
            if count <= arguments.peer_up_to:
                log = saved(arguments.data / f"slow-{count}.log", slow_log(count))
                peer: Command = ["pt-query-digest", "--no-version-check", "--progress", "time,9999"]
                measure("pt-query-digest", count, [*peer, log], scratch)


if __name__ == "__main__":
    main()
