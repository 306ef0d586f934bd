"""Tests the runners of the suites, and the last line of .ci/run. It needs `cargo test`'s build."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILT = ROOT / "target" / "debug"
COMMANDS = (f"--xsm={BUILT / 'xsm'}", f"--worker={BUILT / 'examples' / 'worker'}")
NAMESPACE = 'xmlns="http://www.w3.org/2010/09/qt-fots-catalog"'
ENDLESS = "count((1 to 9000000000000000000)[string(.) = ''])"


def qt3_set(**queries: str) -> str:
    cases = (
        f'<test-case name="{name}"><test>{query}</test><result><assert-true/></result></test-case>'
        for name, query in queries.items()
    )
    return f"<test-set {NAMESPACE}>{''.join(cases)}</test-set>"


SUITES = {
    "catalog.xml": f'<catalog {NAMESPACE}><test-set name="s" file="s.xml"/></catalog>',
    "core.txt": "s 2",
    "rest.txt": "",
    "s.xml": qt3_set(good="1 = 1", bad="1 = 2"),
    "index.tsv": "id\ttype\tfile\toutput\ngood\tinvalid\ta.xml\t\nbad\tvalid\ta.xml\t\n",
    "a.xml": "<!DOCTYPE a [<!ELEMENT a EMPTY>]><a>text</a>",
}
XSD_CASES = {
    "index.tsv": "name\tkind\tschema\tdocument\n"
    "x/good\tinvalid-instance\ta.xsd\ta.xml\nx/bad\tinvalid-schema\ta.xsd\ta.xml\n",
    "a.xsd": '<schema xmlns="http://www.w3.org/2001/XMLSchema"/>',
    "a.xml": "<a/>",
}


class Runners(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.known = self.folder / "known.txt"
        for name, text in SUITES.items():
            (self.folder / name).write_text(text)
        with tarfile.open(self.folder / "cases.tar.xz", "w:xz") as archive:
            for name, text in XSD_CASES.items():
                member = tarfile.TarInfo(name)
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))

    def verdict(self, suite: str, known: str, *options: str) -> tuple[int, str]:
        self.known.write_text(known)
        runner = [sys.executable, str(HERE / f"{suite}.py"), f"--known={self.known}"]
        done = subprocess.run(
            [*runner, *options, self.folder], stdout=subprocess.PIPE, text=True, check=False
        )
        return done.returncode, done.stdout

    def assert_refused(self, verdict: tuple[int, str], reason: str) -> None:
        self.assertEqual(verdict[0], 1)
        self.assertIn(reason, verdict[1])

    def test_exactly_the_listed_cases_must_fail(self) -> None:
        for suite, prefix in (("qt3", "s"), ("xmlconf", "validate"), ("xsd", "x")):
            good, bad = f"{prefix}/good\n", f"{prefix}/bad\n"
            for command in COMMANDS:
                with self.subTest(suite=suite, command=command):
                    self.assertEqual(self.verdict(suite, bad, command)[0], 0)
                    self.assert_refused(self.verdict(suite, "", command), f"failures:\n  {bad}")
                    self.assert_refused(self.verdict(suite, bad + good, command), f"):\n  {good}")

    def test_an_update_keeps_reasons_and_other_cases(self) -> None:
        kept = "s/bad is wrong\nt/absent\n"
        self.assertEqual(self.verdict("qt3", f"s/good\n{kept}", "--update", COMMANDS[1])[0], 0)
        self.assertEqual(self.known.read_text(), kept)

    def test_no_list_excuses_a_hang_and_later_cases_still_run(self) -> None:
        (self.folder / "s.xml").write_text(qt3_set(bad=ENDLESS, good="1 = 1"))
        verdict = self.verdict("qt3", "s/bad", "--timeout=3", "--jobs=1", COMMANDS[1])
        self.assert_refused(verdict, "1 crashed or hung:\n  s/bad\n")
        self.assertIn("1 passed, 1 failed", verdict[1])


class Verdict(unittest.TestCase):
    def last_line(self, *suites: str) -> str:
        """What .ci/run says when every program that it starts succeeds."""
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        programs = {
            "bin": ("cargo", "git", "python3", "tar"),
            ".ci": ("python", "spark", "with-postgres"),
            "target/python/bin": ("mypy", "pip", "ruff"),
        }
        for folder, names in programs.items():
            (root / folder).mkdir(parents=True)
            for name in names:
                (root / folder / name).write_text("#!/bin/sh\necho done\n")
                (root / folder / name).chmod(0o755)
        for suite in suites:
            (root / "suites" / suite).mkdir(parents=True)
        run = [shutil.copy(ROOT / ".ci/run", root / ".ci"), root / "suites"]
        environment = {"PATH": f"{root / 'bin'}:{os.environ['PATH']}"}
        return subprocess.check_output(run, env=environment, text=True).splitlines()[-1]

    def test_a_run_that_skipped_a_suite_has_not_passed(self) -> None:
        everything = ("bench", "qt3", "qt3-wider", "xmlconf", "xsd", "xslt")
        self.assertRegex(self.last_line(*everything), "] passed$")
        self.assertRegex(
            self.last_line("qt3"), "] incomplete: .*: bench qt3-wider xmlconf xsd xslt$"
        )


if __name__ == "__main__":
    unittest.main()
