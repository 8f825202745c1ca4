#!/usr/bin/env bash
# Unit tests, the command line's tests, every scenario on the local provider, a short walk, a slice of the
# replays with faults, and the checks for drift.
set -euo pipefail
cd "$(dirname "$0")/.."

# Our own controllers must meet the strict requirements too.
CONFORMANCE_STRICT=1 cargo test --locked --workspace
cargo run --quiet --locked --package suite -- explore --seed 1 --duration 15s
ci/faults.sh --sample 12 --seed 1
ci/verify.sh
