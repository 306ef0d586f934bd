name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    # The outside suites are no part of this repository. See CONTRIBUTING.md.
    name: Checks, without the outside suites
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Install the oldest Rust that is supported
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
          rustup default "$version"
      - run: .ci/run
      - name: Test the oldest Spark that is supported
        run: SPARK_VERSION='4.0.*' .ci/spark target/debug/xsm

  library:
    name: The library on ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [macos-15, windows-2025, ubuntu-24.04-arm]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      # Tests compare bytes, so line ends must stay as they are.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - name: Install the oldest Rust that is supported
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          rustup default "$version"
      - run: cargo check --locked --package xsm-xquery --no-default-features
      - run: cargo test --locked --no-fail-fast --package xsm-xquery --package xsm-runtime --package xsm-compiler
