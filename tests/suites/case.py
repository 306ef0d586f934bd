"""What the tests of `xsm shred` in this folder share."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from targets import Target


class Case(unittest.TestCase):
    xsm: Path

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def file(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text, encoding="utf-8")
        return str(self.folder / name)

    def rules(self, text: str) -> str:
        return self.file("rules.toml", text)

    def shred(self, *arguments: str, xml: str = "", status: int = 0) -> str:
        """Gives what it said on standard error."""
        command = [str(self.xsm), "shred", *arguments]
        done = subprocess.run(command, input=xml.encode(), capture_output=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr.decode())
        return done.stderr.decode()

    def assert_rows(self, target: Target, table: str, columns: str, *expected: str) -> None:
        """Rows are in any order. Each is its cells with `|` between, and NULL as nothing."""
        rows = ([row[name] for name in columns.split()] for row in target.rows(table))
        spelled = ("|".join("" if cell is None else str(cell) for cell in row) for row in rows)
        self.assertEqual(sorted(spelled), sorted(expected))
