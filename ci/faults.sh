#!/usr/bin/env bash
# Replays the five behaviours with every fault, against our controllers.
#
#   ci/faults.sh [OPTION...]    as for `batch-conformance run`
set -euo pipefail
cd "$(dirname "$0")/.."

exec cargo run --quiet --locked --package suite -- run --strict --faults all "$@" \
    suspend managed_by replacement_pods scheduling_directives multikueue_gc
