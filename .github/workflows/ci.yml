# Tests on the three desktop systems, and builds the release archives.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  # The scripts install Debian's packages, and expect its lavapipe.
  linux:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test
      - run: scripts/release
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: target/mersey-*.tar.gz

  # These have no Vulkan device, so they run the tests that need none.
  desktop:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo test --locked --package=mersey{,-job,-ir,-lift,-lower,-resolve,-sim} --tests
      - run: cargo run --locked --package mersey-cli -- compile examples/mandelbrot --out-dir target/example
      - run: scripts/release
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: target/mersey-*.tar.gz
