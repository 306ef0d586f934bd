#!/usr/bin/env python3
"""Time a native loader against xml2arrow, both writing dblp as Arrow.

The loader writes articles and authors, and xml2arrow only articles. Each runs on one thread, as a
whole process, and the fastest run of each counts. The loader's peak memory is also taken on a file
ten times as large.
"""

import resource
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


def main() -> None:
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("--size", type=int, default=100, metavar="MB", help="of the input (default: 100)")
    add("--runs", type=int, default=9, metavar="N", help="default: 9")
    options = parser.parse_args()

    xsm = xsm_command(options.xsm)
    binary = TARGET / "benches" / "dblp-loader"
    binary.parent.mkdir(parents=True, exist_ok=True)
    rules = ROOT / "benches" / "dblp.toml"
    subprocess.run([xsm, "build", "--quiet", rules, "--outputs", "arrow", "-o", binary], check=True)
    cargo: Command = ["cargo", "build", "--quiet", "--release", "--target-dir", TARGET / "peer"]
    subprocess.run(cargo, cwd=PEER, check=True)
    source = scaled(options.folder, options.data, "dblp-plain", options.size)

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
