#!/usr/bin/env python3
"""Time other XML tools beside xsm, in one run, with every output checked.

On Debian the peers come from:

    apt-get install libsaxonhe-java basex libxalan2-java xsltproc libpugixml-dev g++ time
    cargo install simdxml-cli

Each is a whole process. Its first run writes to a file, and later runs discard their output.
The result must be that of `xsm run`, which `run.py --check` holds to recorded digests.
pugixml and simdxml only select nodes with an XPath and build nothing; they are checked by
how many nodes that XPath selects.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import (
    TARGET,
    Command,
    cargo_build,
    parser_for,
    xsm_command,
)
from run import Bench
from workloads import ROOT, SETS, Query, digest, read_queries

PEERS = ("native", "run", "twin", "saxon", "basex", "xalan", "xsltproc", "pugixml", "simdxml")
SELECTORS = ("pugixml", "simdxml")
TWINS = ("dblp-count", "dblp-transform", "osm-filter")
# A peer that has taken this long on a query is not run again.
ENOUGH_SECONDS = 2.5
# `threads` is the native binary on every core, as the JVM is.
TALK_PEERS = ("native", "threads", "run", "xalan")
TALK_QUERY = "dblp-transform"
TALK_MEGABYTES = (0.004, 5, 20, 80)
# The nodes that a query starts from, in XPath 1.0 without namespaces.
SELECTIONS = {
    "dblp-count": '/dblp/article[year = "1995"]',
    "dblp-identity": "/dblp/*",
    "osm-filter": '/osm/node[@lat > 30.274][tag[@k = "highway" and @v = "traffic_signals"]]',
    "wiki-titles": '/*/*[name() = "page"][not(*[name() = "redirect"])]/*[name() = "title"]',
    "xmark-copy": "/site/regions/australia/item/description",
    "xmark-descendant": '/site//item[contains(description, "gold")]/name',
    "xmark-lookup": '/site/people/person[@id = "person0"]/name',
}


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    peak_megabytes: float


def java(jars: str, *arguments: str | Path) -> Command:
    path = ":".join(f"/usr/share/java/{jar}.jar" for jar in jars.split())
    return ["java", "-Djdk.xml.entityExpansionLimit=0", "-cp", path, *arguments]


def saxon(query: Query, source: Path) -> Command:
    """Saxon writes neither CSV nor JSON lines, so it gives rows as one JSON array."""
    command = java("Saxon-HE", "net.sf.saxon.Query", "-strip:none", f"-s:{source}")
    if query.method == "xml":
        return [*command, f"-q:{query.path}"]
    prolog, mark, body = query.path.read_text(encoding="utf-8").rpartition(";\n\n")
    return [*command, f"-qs:{prolog}{mark}array {{ {body} }}", "!method=json"]


def basex(query: Query, source: Path) -> Command:
    settings = [f"-Dorg.basex.{setting}" for setting in ("CHOP=false", "INTPARSE=true")]
    return java("basex", *settings, "org.basex.BaseX", "-sindent=no", "-i", source, query.path)


def pugixml() -> Path:
    source, binary = ROOT / "benches" / "pugixml.cpp", TARGET / "benches" / "pugixml"
    if not binary.exists() or binary.stat().st_mtime < source.stat().st_mtime:
        binary.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["g++", "-O2", source, "-lpugixml", "-o", binary], check=True)
    return binary


def output_of(command: Command) -> bytes:
    return subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout


def run_once(command: Command, output: Path, report: Path, cap: float) -> Timing | str:
    """The figures of one run, or why there are none."""
    # A child's peak includes that of the process it forked from, so Python cannot ask directly.
    timed: Command = ["time", "--format", "%M", "--output", report, *command]
    with output.open("wb") as file:
        start = time.perf_counter()
        child = subprocess.Popen(timed, stdout=file, process_group=0)
        signal.signal(signal.SIGALRM, lambda *_: os.killpg(child.pid, signal.SIGKILL))
        signal.setitimer(signal.ITIMER_REAL, cap)
        try:
            _, status, usage = os.wait4(child.pid, 0)
        except KeyboardInterrupt:
            os.killpg(child.pid, signal.SIGKILL)
            raise
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        wall = time.perf_counter() - start
    if status != 0:
        return f"over {cap:g} s" if wall >= cap else "FAILED"
    return Timing(wall, usage.ru_utime + usage.ru_stime, int(report.read_text()) * 1024 / 1e6)


@dataclass
class Contest:
    """Runs peers on one query and input at a time, and prints a row for each."""

    bench: Bench
    options: argparse.Namespace
    output: Path
    all_right: bool = True

    def command(self, peer: str, query: Query, source: Path) -> Command | None:
        """None if the peer has no form of this query."""
        stylesheet = self.bench.folder / "xslt" / f"{query.name}.xsl"
        match peer:
            case "native" | "run":
                program = self.bench.program(query, native=peer == "native")
                return [*program, "--threads", "1", source]
            case "threads":
                return [*self.bench.program(query, native=True), source]
            case "twin" if query.name in TWINS:
                return [cargo_build("yardstick", "twins", "yardstick"), query.name, source]
            case "saxon":
                return saxon(query, source)
            case "basex" if query.method == "xml":
                return basex(query, source)
            case "xalan" if stylesheet.exists():
                process = java("xalan2 serializer xercesImpl", "org.apache.xalan.xslt.Process")
                return [*process, "-IN", source, "-XSL", stylesheet]
            case "xsltproc" if stylesheet.exists():
                return ["xsltproc", "--nonet", stylesheet, source]
            case "pugixml" | "simdxml" if query.name in SELECTIONS:
                path = SELECTIONS[query.name]
                path = f"count({path})" if query.name == "dblp-count" else path
                return [*self.selector(peer), path, source]
        return None

    def selector(self, peer: str) -> Command:
        return [pugixml()] if peer == "pugixml" else [self.options.sxq, "-r"]

    def judge(self, query: Query, source: Path) -> Callable[[str], bool]:
        """Tells whether the output that a peer has just written is right."""
        expected = output_of([*self.bench.program(query, native=False), source])
        digests: dict[str, str] = {}

        def is_right(peer: str) -> bool:
            found = self.output.read_bytes()
            if peer in SELECTORS:
                count = f"count({SELECTIONS[query.name]})"
                ours = output_of([self.bench.xsm, "run", "-e", count, source])
                theirs = output_of([*self.selector(peer), count, source])
                return bool(found) and ours.split() == theirs.split()
            # The canonical form takes longer than most peers do, and few need it.
            if expected and without_declaration(found) == without_declaration(expected):
                return True
            if query.method not in digests:
                digests[query.method] = digest(expected, query.method)
            method = "json" if peer == "saxon" and query.method != "xml" else query.method
            return digest(found, method) == digests[query.method] != ""

        return is_right

    def fastest(
        self, commands: dict[str, Command], is_right: Callable[[str], bool]
    ) -> dict[str, Timing | str]:
        """Runs the peers in turn, so that a machine whose speed drifts favours none."""
        timings: dict[str, list[Timing]] = {peer: [] for peer in commands}
        faults: dict[str, str] = {}
        for _ in range(self.options.runs):
            for peer, earlier in timings.items():
                if peer in faults or sum(timing.wall for timing in earlier) >= ENOUGH_SECONDS:
                    continue
                output = Path(os.devnull) if earlier else self.output
                report = self.output.with_suffix(".peak")
                timing = run_once(commands[peer], output, report, self.options.cap)
                if isinstance(timing, str):
                    faults[peer] = timing
                elif earlier or is_right(peer):
                    earlier.append(timing)
                else:
                    faults[peer] = "WRONG"
        return {
            peer: faults.get(peer) or min(runs, key=lambda timing: timing.wall)
            for peer, runs in timings.items()
        }

    def hold(self, query: Query, source: Path, peers: list[str]) -> None:
        commands = {peer: it for peer in peers if (it := self.command(peer, query, source))}
        if self.options.prepare:
            return
        first, size = None, source.stat().st_size / 1e6
        for peer, timing in self.fastest(commands, self.judge(query, source)).items():
            if isinstance(timing, str):
                figures = f"{timing:>10}"
                self.all_right &= timing not in ("WRONG", "FAILED")
            else:
                first = first or timing.wall
                figures = f"{timing.wall:>10.4f}{timing.cpu:>9.3f}{size / timing.wall:>8.0f}"
                figures += f"{timing.peak_megabytes:>9.1f}{timing.wall / first:>8.1f}"
            print(f"{query.name:<18}{size:>8.3f}  {peer:<9}{figures}", flush=True)


def without_declaration(output: bytes) -> bytes:
    return (output.partition(b"?>")[2] if output.startswith(b"<?xml") else output).strip()


def parse_options() -> argparse.Namespace:
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("--peers", nargs="+", choices=[*PEERS, "threads"], help="`native` and `run` are xsm")
    add("--set", choices=SETS, default=SETS[0], help=f"which queries (default: {SETS[0]})")
    add("--queries", nargs="+", metavar="NAME", help="names or patterns, such as 'dblp-*'")
    add("--sizes", nargs="+", type=float, metavar="MB", help="of the inputs (default: 20)")
    add("--talk", action="store_true", help=f"{TALK_QUERY} from 4 KB to 80 MB, against Xalan")
    add("--prepare", action="store_true", help="only build the programs and the inputs")
    add("--runs", type=int, default=9, metavar="N", help="at most (default: 9)")
    add("--cap", type=float, default=60, metavar="SECONDS", help="for one run (default: 60)")
    add("--sxq", default="sxq", help="simdxml's command (default: sxq)")
    options = parser.parse_args()
    if options.talk:
        options.queries = [TALK_QUERY]
    options.peers = options.peers or (TALK_PEERS if options.talk else PEERS)
    options.sizes = options.sizes or (TALK_MEGABYTES if options.talk else [20])
    for program in ["time", *([options.sxq] if "simdxml" in options.peers else [])]:
        if shutil.which(program) is None:
            parser.error(f"{program} is not installed; see --help")
    return options


def main() -> int:
    options = parse_options()
    queries = read_queries(options.folder, options.set, options.queries)
    xsm = xsm_command(options.xsm)
    bench = Bench(options.folder, options.data, xsm, "smart")
    figures = f"{'wall s':>10}{'CPU s':>9}{'MB/s':>8}{'peak MB':>9}{'ratio':>8}"
    print(f"{'query':<18}{'MB':>8}  {'peer':<9}{figures}")
    with tempfile.TemporaryDirectory() as scratch:
        contest = Contest(bench, options, Path(scratch) / "output")
        for query in queries:
            for size in options.sizes:
                contest.hold(query, bench.input(query, size, entities=False), options.peers)
    return 0 if contest.all_right else 1


if __name__ == "__main__":
    sys.exit(main())
