name: Release

# A tag gets a draft release with the files. Nothing goes to a registry.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: The wheel and the command for ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # On Linux both are built in a container with an old libc, so they run on any newer one.
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: 2_28
          args: --release --strip --manifest-path python/Cargo.toml --out dist
      - name: Build the command
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: 2_28
          args: --release --strip --locked --bindings bin --manifest-path xsm-cli/Cargo.toml --out command
      - name: Try both
        env:
          TARGET: ${{ matrix.target }}
        run: |
          python -m pip install --no-index dist/*.whl
          python -c 'import xsm; assert len(list(xsm.read("examples/shop.xml"))) == 2'
          python -m zipfile --extract command/*.whl unpacked
          mkdir "xsm-$TARGET"
          cp unpacked/*.data/scripts/xsm* LICENSE-* "xsm-$TARGET"
          chmod +x "xsm-$TARGET"/xsm*
          "xsm-$TARGET/xsm" run examples/revenue.xq examples/orders.xml
          mkdir files
          cp dist/*.whl files
          tar --create --gzip --file "files/xsm-$TARGET.tar.gz" "xsm-$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: files

  sources:
    name: The sdist, and the Spark package
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: |
          rustup update stable
          pipx run build --sdist --outdir files python
          pipx run build --wheel --outdir files spark
      - name: Install from the sdist, and test that
        run: |
          pip install --requirement python/tests/requirements.txt files/xsm-*.tar.gz
          pytest python/tests
      - uses: actions/upload-artifact@v4
        with:
          name: sources
          path: files

  draft:
    name: Draft the release
    if: github.ref_type == 'tag'
    needs: [build, sources]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: files
          merge-multiple: true
      - env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes files/*
