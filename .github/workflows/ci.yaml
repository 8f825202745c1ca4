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

jobs:
  pipeline:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      CARGO_INCREMENTAL: "0"
    steps:
      - uses: actions/checkout@v4
      # The version that the lints are clean on: `rust-version` in Cargo.toml.
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - run: ci/setup.sh
      - run: ci/lint.sh
      - run: ci/test.sh
        env:
          CONFORMANCE_REPORT_DIR: ${{ runner.temp }}/reports/local
      - run: ci/regressions.sh KB-SUS-01 KB-GC-01 KB-RPL-01 KB-MBY-01 KB-DIR-01 FLT-REFUSE-01
      - run: ci/kind-pipeline.sh
        env:
          CONFORMANCE_REPORT_DIR: ${{ runner.temp }}/reports/kind
      - run: ci/kind-cleanup.sh
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: reports
          path: ${{ runner.temp }}/reports
          if-no-files-found: ignore
