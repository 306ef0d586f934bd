"""What the benchmarks share: their programs, their inputs, and ways to measure a process."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from made_up import SHAPES, write
from workloads import ROOT

TARGET = ROOT / "target"

Command = list[str | Path]


def cargo_build(package: str, binary: str, profile: str) -> Path:
    options: Command = ["--quiet", "--package", package, "--profile", profile]
    subprocess.run(["cargo", "build", *options, "--target-dir", TARGET], cwd=ROOT, check=True)
    return TARGET / profile / binary


def parser_for(description: str | None, *, needs_folder: bool = True) -> argparse.ArgumentParser:
    """A parser with the arguments that `scaled` and `xsm_command` need."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    about = "holds scale.py, expected.tsv and the samples"
    add("folder", type=Path, nargs=None if needs_folder else "?", help=about)
    add("--data", type=Path, default=TARGET / "data", help="where NAME-MB.xml is kept and reused")
    add("--xsm", type=Path, help="the command to use (default: build it from this checkout)")
    return parser


def xsm_command(given: Path | None) -> Path:
    return given.resolve() if given else cargo_build("xsm-cli", "xsm", "release")


def scaled(folder: Path, data: Path, name: str, megabytes: float) -> Path:
    """A dataset at this size, scaled or made up unless it is there already."""
    path = data / f"{name}-{megabytes:g}.xml"
    if not path.exists():
        data.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        if name in SHAPES:
            write(SHAPES[name], megabytes, partial)
        else:
            scale: Command = [sys.executable, folder / "scale.py"]
            subprocess.run([*scale, name, str(megabytes), partial], check=True)
        partial.rename(path)
    return path.resolve()


def seconds(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def fastest(commands: list[Command], runs: int) -> list[float]:
    """Runs the commands in turn, and gives the least seconds of each."""
    rounds = [[seconds(command) for command in commands] for _ in range(runs)]
    return [min(times) for times in zip(*rounds, strict=True)]


def peak_megabytes(command: Command) -> float:
    # A child's peak includes that of the process it forked from, so Python cannot ask directly.
    timed: Command = ["time", "--format", "%M", *command]
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return int(done.stderr.split()[-1]) * 1024 / 1e6
