#!/usr/bin/env bash
# Interrupts and kills runs on kind, and requires that nothing stays.
#
#   ci/kind-cleanup.sh [TEST...]    all tests of suite/tests/cli/interruptions_on_kind.rs, unless some are named
set -euo pipefail
cd "$(dirname "$0")/.."

# One at a time: each test starts three clusters, and one's `clean` would remove what another has to find.
cargo test --locked --workspace --test cli -- --ignored --test-threads 1 "${@:-interruptions_on_kind}"
