#!/usr/bin/env bash
# Puts known bugs back into a copy of the controllers, one at a time, and requires the suite to catch each.
#
#   ci/regressions.sh [ID...]    every patch in ci/regressions/, unless some are named
#
# A patch starts with the `Scenario:` that must fail, and with each `Failure:` text that its output must hold.
# With `Faults:`, the scenario must pass by itself and fail in a replay with those.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=ci/altered.sh
source ci/altered.sh

patches=(ci/regressions/*.patch)
if (($# > 0)); then
    patches=("${@/#/ci/regressions/}")
    patches=("${patches[@]/%/.patch}")
fi

header() { sed -n "/^--- /q; s/^$1: //p" "$2"; }

# Prints one line, and leaves ID.caught behind if the scenario failed as the patch says.
judge() {
    local id=$1 patch=$2 output=$work/$1.txt scenario faults status=0 text
    scenario=$(header Scenario "$patch")
    faults=$(header Faults "$patch")
    # A finding waits out three time-outs.
    BATCH_CONTROLLERS_BIN=$work/$id "$suite" run --strict "$scenario" ${faults:+--faults "$faults" --timeout 10s --jobs 1} \
        >"$output" 2>&1 || status=$?
    rm "$work/$id"
    if ((status != 1)) || ! grep -qE "FAIL .* $scenario( |\$)" "$output"; then
        echo "MISSED  $id  $scenario did not fail (exit status $status): see $output"
        return
    fi
    while IFS= read -r text; do
        if ! grep -qF -- "$text" "$output"; then
            echo "WRONG   $id  $scenario failed without saying '$text': see $output"
            return
        fi
    done < <(header Failure "$patch")
    touch "$work/$id.caught"
    echo "caught  $id  $scenario"
}

prepare regressions dev
for patch in "${patches[@]}"; do
    id=$(basename "$patch" .patch)
    if [[ ! -f $patch || -z $(header Scenario "$patch") || -z $(header Failure "$patch") ]]; then
        echo "ERROR   $id  $patch is missing, or lacks a Scenario or a Failure"
    elif ! build_altered "$patch" "$work/$id" 2>"$work/$id.txt"; then
        echo "ERROR   $id  the patch no longer applies or builds: see $work/$id.txt"
    else
        await_room 3
        judge "$id" "$patch" &
    fi
done
wait

caught=$(find "$work" -maxdepth 1 -name '*.caught' | wc -l)
echo "$caught of ${#patches[@]} bugs caught"
((caught == ${#patches[@]}))
