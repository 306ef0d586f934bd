#!/usr/bin/env python3
"""Time a native loader against xml2arrow, both writing dblp as Arrow.

The loader writes articles and authors, and xml2arrow only articles. Each runs on one thread, as a
whole process, and the fastest run of each counts. The loader's peak memory is also taken on a file
ten times as large. First the command and the loader are each timed on one thread and on two, and
--threads-only stops there.
"""

import filecmp
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import TARGET, Command, parser_for, peak_megabytes, scaled, seconds, xsm_command
from workloads import ROOT

PEER = ROOT / "benches" / "xml2arrow"


def wall_and_cpu(command: Command) -> tuple[float, float]:
    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = cpu()
    return seconds(command), cpu() - before


def compare_threads(name: str, command: Command, source: Path, runs: int) -> None:
    """`command` shreds, and is given its input and output here."""
    with tempfile.TemporaryDirectory(dir=TARGET) as out:

        def shred(threads: int, kind: str) -> Command:
            target: Command = ["--format", kind, "-o", Path(out, f"{kind}-{threads}")]
            return [*command, source, "--quiet", "--threads", str(threads), *target]

        def seconds_to_arrow(threads: int) -> float:
            # Replacing files would also time the file system, as it frees the old ones.
            shutil.rmtree(Path(out, f"arrow-{threads}"), ignore_errors=True)
            return seconds(shred(threads, "arrow"))

        # Arrow's batches are cut in other places, so the rows are compared as CSV.
        for threads in (1, 2):
            subprocess.run(shred(threads, "csv"), check=True)
        for table in Path(out, "csv-1").glob("*.csv"):
            if not filecmp.cmp(table, Path(out, "csv-2", table.name), shallow=False):
                raise SystemExit(f"{name}: {table.name} differs on two threads")
        rounds = [[seconds_to_arrow(threads) for threads in (1, 2)] for _ in range(runs)]
    one, two = (source.stat().st_size / 1e6 / min(times) for times in zip(*rounds, strict=True))
    print(f"{name}: {one:.0f} MB/s on one thread, {two:.0f} on two, {two / one:.2f} times as fast")


def main() -> None:
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("--size", type=int, default=100, metavar="MB", help="of the input (default: 100)")
    add("--runs", type=int, default=9, metavar="N", help="default: 9")
    add("--threads-only", action="store_true", help="leave out xml2arrow")
    options = parser.parse_args()

    xsm = xsm_command(options.xsm)
    binary = TARGET / "benches" / "dblp-loader"
    binary.parent.mkdir(parents=True, exist_ok=True)
    rules = ROOT / "benches" / "dblp.toml"
    subprocess.run([xsm, "build", "--quiet", rules, "--outputs", "arrow", "-o", binary], check=True)
    source = scaled(options.folder, options.data, "dblp-plain", options.size)
    compare_threads("xsm shred", [xsm, "shred", rules], source, options.runs)
    compare_threads("native loader", [binary], source, options.runs)
    if options.threads_only:
        return
    cargo: Command = ["cargo", "build", "--quiet", "--release", "--target-dir", TARGET / "peer"]
    subprocess.run(cargo, cwd=PEER, check=True)

    with tempfile.TemporaryDirectory(dir=TARGET) as out:
        loader: Command = [binary, "--threads", "1", "--replace", "--format", "arrow"]
        loader += ["-o", Path(out, "xsm")]
        peer: Command = [TARGET / "peer" / "release" / "xml2arrow-peer", PEER / "dblp.yaml"]
        commands = {"xsm": [*loader, source], "xml2arrow": [*peer, source, Path(out, "peer")]}
        subprocess.run([*commands["xsm"], "--stats"], check=True)
        subprocess.run(commands["xml2arrow"], check=True)
        rounds = [[wall_and_cpu(it) for it in commands.values()] for _ in range(options.runs)]

        megabytes = source.stat().st_size / 1e6
        print(f"\n{'':<12}{'MB/s':>8}{'per CPU s':>11}{'peak MB':>9}")
        speeds = []
        for (name, command), times in zip(commands.items(), zip(*rounds, strict=True), strict=True):
            wall, cpu = (megabytes / min(kind) for kind in zip(*times, strict=True))
            speeds.append((wall, cpu))
            print(f"{name:<12}{wall:>8.0f}{cpu:>11.0f}{peak_megabytes(command):>9.1f}")
        ours, theirs = speeds
        print(f"{'ratio':<12}{ours[0] / theirs[0]:>8.2f}{ours[1] / theirs[1]:>11.2f}")
        large = scaled(options.folder, options.data, "dblp-plain", 10 * options.size)
        print(f"peak at {10 * options.size} MB: {peak_megabytes([*loader, large]):.1f} MB")


if __name__ == "__main__":
    main()
