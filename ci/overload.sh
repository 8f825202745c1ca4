#!/usr/bin/env bash
# Looks for false alarms on a machine that has other work. Our controllers are right, so each failure is one.
#
#   ci/overload.sh busy [RUNS]    full runs beside two busy loops, which must all pass; by default ten
#   ci/overload.sh crowd          five samples at once, which may be inconclusive but must not fail
#
# SUITE names the binary; by default it is a release build of this checkout.
set -euo pipefail
cd "$(dirname "$0")/.."

target=$(ci/target-dir.sh)
work=$target/overload
[[ -n ${SUITE:-} ]] || cargo build --quiet --locked --release --workspace --bins
suite=${SUITE:-$target/release/batch-conformance}
mkdir -p "$work"
trap 'jobs -pr | xargs -r kill' EXIT

# Prints the exit status of a run, and its last lines.
run() {
    local output=$work/$1.txt status=0
    shift
    "$suite" run --strict "$@" >"$output" 2>&1 || status=$?
    echo "exit $status  $output: $(tail -n 2 "$output" | paste -sd ' ')"
}

case ${1:-} in
busy)
    for _ in 1 2; do (while :; do :; done) & done
    for round in $(seq "${2:-10}"); do run "busy-$round"; done | tee "$work/outcomes"
    if grep -qv '^exit 0 ' "$work/outcomes"; then exit 1; fi
    ;;
crowd)
    {
        for seed in 1 2 3 4 5; do run "crowd-$seed" --sample 150 --seed "$seed" & done
        wait
    } | tee "$work/outcomes"
    if grep -qv ' 0 failed' "$work/outcomes"; then exit 1; fi
    ;;
*) echo "usage: $0 busy [RUNS] | crowd" >&2 && exit 2 ;;
esac
