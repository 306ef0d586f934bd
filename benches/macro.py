#!/usr/bin/env python3
"""Report what the macro costs a user's build."""

import argparse
import os
import re
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import (
    TARGET,
    Command,
    scaled,
    seconds,
)
from workloads import ROOT

QUERIES = ROOT / "benches" / "queries"
MANIFEST = """
package = {{ name = "user", edition = "2024" }}
dependencies.xsm-xquery = {{ path = "{root}", default-features = {defaults} }}
profile.release.strip = true
[workspace]
"""
MAIN = """
xsm::xsm!(struct Query = file("query.xq"));

fn main() -> xsm::Result<()> {
    let path = std::env::args().nth(1).unwrap();
    Query::new().run(std::fs::File::open(path)?, std::io::stdout())
}
"""
OPTIMIZED_RUNTIME = "profile.dev.package.xsm-runtime.opt-level=3"
SMALL = ("lto=true", "codegen-units=1", 'panic="abort"', 'opt-level="s"')


def cpu_seconds(command: Command) -> float:
    """The user and system time of a command and all that it starts."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    subprocess.run(command, check=True)
    return spent() - before


def report_builds(folder: Path, source: Path, *, has_defaults: bool) -> None:
    (folder / "src").mkdir()
    (folder / "src" / "main.rs").write_text(MAIN, encoding="utf-8")
    manifest = MANIFEST.format(root=ROOT, defaults=str(has_defaults).lower())
    (folder / "Cargo.toml").write_text(manifest, encoding="utf-8")
    shutil.copy(ROOT / "Cargo.lock", folder)

    def cargo(command: str, *options: str) -> Command:
        return ["cargo", command, "--quiet", "--manifest-path", folder / "Cargo.toml", *options]

    def with_query(name: str, command: Command) -> float:
        shutil.copy(QUERIES / f"{name}.xq", folder / "query.xq")
        return cpu_seconds(command)

    def speed(profile: str) -> float:
        program = folder / "target" / profile / "user"
        return source.stat().st_size / 1e6 / min(seconds([program, source]) for _ in range(3))

    def megabytes() -> float:
        return (folder / "target" / "release" / "user").stat().st_size / 1e6

    print("with default features" if has_defaults else "without default features")
    tree = subprocess.check_output(cargo("tree", "--prefix", "none", "--edges", "normal,build"))
    crates = {tuple(line.split()[:2]) for line in tree.splitlines()}
    needs_c = any(name == b"cc" for name, _ in crates)
    print(f"dependencies: {len(crates) - 1}, C compiler: {'needed' if needs_c else 'not needed'}")
    for profile, options in (("debug", []), ("release", ["--release"])):
        build = cargo("build", *options)
        clean, edited = with_query("dblp-count", build), with_query("dblp-transform", build)
        print(f"{profile}: clean build {clean:.0f} CPU s, after an edit {edited:.1f}", end=", ")
        print(f"runs at {speed(profile):.0f} MB/s", flush=True)
    print(f"stripped size: {megabytes():.2f} MB")
    if not has_defaults:
        small = cargo("build", "--release", *(f"--config=profile.release.{it}" for it in SMALL))
        print(f"with {', '.join(SMALL)}: clean build {cpu_seconds(small):.0f} CPU s", end=", ")
        print(f"{megabytes():.2f} MB, runs at {speed('release'):.0f} MB/s")
    else:
        seconds(cargo("build", "--config", OPTIMIZED_RUNTIME))
        print(f"debug with an optimized runtime runs at {speed('debug'):.0f} MB/s")
        expand = cargo("rustc", "--", "-Ztime-passes")
        slowest = max(expansion_seconds(expand, folder, query) for query in QUERIES.glob("*.xq"))
        print(f"slowest expansion: {slowest:.2f} s")


def expansion_seconds(command: Command, folder: Path, query: Path) -> float:
    shutil.copy(query, folder / "query.xq")
    # Stable rustc times its passes only for a crate that is named here.
    environment = {**os.environ, "RUSTC_BOOTSTRAP": "user"}
    passes = subprocess.check_output(command, env=environment, stderr=subprocess.STDOUT, text=True)
    return float(re.findall(r"time: +([\d.]+);.*\bmacro_expand_crate", passes)[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds scale.py and the samples")
    parser.add_argument("--data", type=Path, default=TARGET / "data", help="keeps the inputs")
    options = parser.parse_args()
    source = scaled(options.folder, options.data, "dblp-plain", 100)
    for has_defaults in (True, False):
        with tempfile.TemporaryDirectory() as folder:
            report_builds(Path(folder), source, has_defaults=has_defaults)


if __name__ == "__main__":
    main()
