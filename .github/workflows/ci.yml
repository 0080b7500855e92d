name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  TARGETS: >-
    thumbv6m-none-eabi thumbv7m-none-eabi thumbv7em-none-eabi thumbv7em-none-eabihf
    thumbv8m.main-none-eabihf

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        script: [run, install]
    name: .ci/${{ matrix.script }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Install QEMU and GCC
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends \
            qemu-system-arm gcc-arm-none-eabi libnewlib-arm-none-eabi
      - name: Install Rust
        run: |
          rustup toolchain install stable --component clippy,rustfmt --target "${TARGETS// /,}"
          rustup default stable
      - run: bash .ci/${{ matrix.script }}
