"""Streaming, the GIL and Ctrl-C."""

import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import xsm

ENDLESS = "sum(for $a in 1 to 1000000000, $b in 1 to 1000000000 return ($a + $b) mod 2)"
# The timer's thread runs only if the GIL is free.
INTERRUPTED = """
import os, signal, threading, time, xsm
signal.signal(signal.SIGINT, signal.default_int_handler)
{setup}
threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    try:
        {work}
    except Exception:
        time.sleep(10)
except KeyboardInterrupt:
    # Stopping takes a little CPU time, which a busy machine can spread over seconds.
    start, is_quiet = time.process_time(), False
    while not is_quiet and time.process_time() - start < 0.5:
        before = time.process_time()
        time.sleep(0.3)
        is_quiet = time.process_time() - before < 0.01
    print("stopped" if is_quiet else "still running")
"""


class Endless:
    def __init__(self) -> None:
        self.parts = itertools.chain([b"<r>"], itertools.repeat(b"<a>1</a>" * 1000))
        self.reads = 0

    def read(self, size: int) -> bytes:
        self.reads += 1
        return next(self.parts)


def test_rows_come_as_the_input_does_and_no_further_than_is_asked() -> None:
    source = Endless()
    rows = iter(xsm.compile("/r/a/string()").rows(source))
    assert list(itertools.islice(rows, 2500)) == ["1"] * 2500
    assert source.reads < 10


def test_a_row_from_a_pipe_waits_for_no_other() -> None:
    reading, writing = os.pipe()
    with open(reading, "rb") as source, open(writing, "wb", buffering=0) as sender:
        sender.write(b"<r><a>1</a>")
        assert next(iter(xsm.compile("/r/a/string()").rows(source))) == "1"


@pytest.mark.parametrize(
    ("setup", "work"),
    [
        ("", f"xsm.compile({ENDLESS!r}).transform(output='out')"),
        ("", "xsm.shred(['orders.xml'] * 100_000, 'out', format='csv', paths=True)"),
        ("pipe = open(os.pipe()[0], 'rb')", "list(xsm.read(pipe))"),
        (
            "import pyarrow; open('r.dtd', 'w').write('<!ELEMENT r (a*)><!ELEMENT a (#PCDATA)>')",
            "pyarrow.table(xsm.read(open(os.pipe()[0], 'rb'), schema='r.dtd'))",
        ),
    ],
)
def test_ctrl_c_ends_the_work_and_leaves_no_output(setup: str, work: str) -> None:
    code = INTERRUPTED.format(setup=setup, work=work)
    assert subprocess.check_output([sys.executable, "-c", code], timeout=60) == b"stopped\n"
    assert not Path("out").is_file() and not list(Path().glob("out/*.csv"))


def test_ctrl_c_ends_the_command() -> None:
    code = (
        "import signal, xsm.__main__ as it; signal.signal(2, signal.default_int_handler); it.main()"
    )
    command = [sys.executable, "-c", code, "run", "-e", "/r/a"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as it:
        assert it.stdin is not None and it.stdout is not None
        it.stdin.write(b"<r><a/>")
        assert it.stdout.readline() == b"<a/>\n"
        it.send_signal(signal.SIGINT)
        assert it.wait(60) == -signal.SIGINT


def test_python_can_end_while_rows_are_still_coming() -> None:
    code = "import xsm; rows = iter(xsm.compile('1 to 1000000000').rows()); print(next(rows))"
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, timeout=60, check=False
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"1\n", b"")
