name: ci

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  CARGO_INCREMENTAL: "0"
  # The version that the lints are clean on: `rust-version` in Cargo.toml.
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: ci/setup.sh
      - run: ci/lint.sh
      - run: ci/test.sh
        env:
          CONFORMANCE_REPORT_DIR: ${{ runner.temp }}/report
      - run: ci/regressions.sh FLT-REFUSE-01 KB-GC-01 KB-RPL-01 KB-MBY-01 KB-DIR-01 KB-SUS-01
      - run: ci/kind-cleanup.sh
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report-local
          path: ${{ runner.temp }}/report
          if-no-files-found: ignore

  shard:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        run: [kind-e2e, faults]
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: ci/setup.sh
      - run: ci/${{ matrix.run }}.sh --shard ${{ matrix.shard }}/4 --report-dir "$RUNNER_TEMP/report"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.run }}-${{ matrix.shard }}
          path: ${{ runner.temp }}/report/report.json

  verdict:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        run: [kind-e2e, faults]
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-${{ matrix.run }}-*
          path: ${{ runner.temp }}/shards
      - run: cargo run --locked --package suite -- merge --report-dir "$RUNNER_TEMP/report" "$RUNNER_TEMP"/shards/*/report.json
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report-${{ matrix.run }}
          path: ${{ runner.temp }}/report
          if-no-files-found: ignore
