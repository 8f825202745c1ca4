#!/usr/bin/env bash
# Unit tests, the command line's tests, the checks for drift, and every scenario on the local provider.
set -euo pipefail
cd "$(dirname "$0")/.."

# Our own controllers must meet the strict requirements too.
CONFORMANCE_STRICT=1 cargo test --locked --workspace
ci/verify.sh
