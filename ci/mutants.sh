#!/usr/bin/env bash
# Counts how many of cargo-mutants' changes to the controllers' plans fail a scenario (`caught`), or pass them all
# and show in `compare --behaviour` (`differs`).
#
#   ci/mutants.sh COUNT [SEED]    COUNT that compile; a larger COUNT with the same SEED starts with the same mutants
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=ci/altered.sh
source ci/altered.sh

count=${1:?usage: $0 COUNT [SEED]}
seed=${2:-1}
# A mutant can show in hundreds of scenarios, and a few are enough to confirm it.
MOST_REPEATED=12

plans=(
    'queueing/{activity,assignment,constraints,demand,hierarchy,lifecycle,occupancy,requests}.rs'
    'queueing/{scheduler,timeouts,transitions,tree,usage,nodes/*,plan/*,preemption/*}.rs'
    'jobs/{plan/mod,plan/queued,directives/mod,metadata,workload}.rs'
    'pods/plan/{construct,group,lifecycle,membership,mod,single}.rs'
    'jobset/plan/{jobs/mod,mod,startup,status/mod}.rs'
    'multikueue/{*/plan,dispatch/plan/mod}.rs'
    '{priority_classes/plan,serving/plan/mod,topology/plan}.rs'
)

# The scenarios that exercise a file. A mutant that only others would catch counts as missed.
filters_for() {
    case $1 in
    queueing/nodes/* | queueing/plan/nodes.rs* | topology/*) echo topology CON-12 CON-13 ;;
    queueing/timeouts.rs*) echo pods_ready ADM-40 STR-49 ;;
    queueing/hierarchy.rs* | queueing/tree.rs* | queueing/preemption/by_share.rs*) echo cohorts CON-11 CON-13 ;;
    queueing/preemption/*) echo cohorts ADM-10 ADM-11 ADM-23 ADM-27 TAS-05 TAS-08 CON-13 ;;
    queueing/constraints.rs*) echo DIR-11 topology CON-03 CON-12 ;;
    queueing/requests.rs*) echo ADM-02 ADM-26 ADM-32 CON-01 CON-06 ;;
    queueing/*) echo admission cohorts topology pods_ready DIR-11 DIR-21 RPL-16 RPL-17 SRV-11 MK-05 CON-03 CON-11 CON-13 ;;
    jobs/directives/*) echo scheduling_directives topology CON-07 CON-08 STR-01 MK-09 ;;
    jobs/workload.rs*) echo CON-06 CON-07 ;;& # And those of all plans for jobs.
    jobs/metadata.rs*) echo suspend admission RPL-04 SRV-18 CON-06 CON-07 ;;
    jobs/* | priority_classes/*) echo admission pods_ready scheduling_directives suspend TAS-08 MK-09 CON-02 CON-04 CON-05 ;;
    pods/*) echo replacement_pods serving topology scheduling_directives ::pod ADM-30 MK-21 STR-13 STR-53 CON-05 ;;
    jobset/*) echo jobset managed_by ;;
    multikueue/*) echo multikueue multikueue_gc MBY-10 CON-09 CON-10 ;;
    serving/*) echo serving ;;
    esac
    # These kinds take the same paths as others, and only the plans for jobs know of kinds at all.
    printf -- '--skip ::%s ' pytorch_job tf_job ray_cluster
    [[ $1 == jobs/* || $1 == multikueue/* ]] || printf -- '--skip ::%s ' mpi_job ray_job app_wrapper train_job
}

# Runs the controllers $1, with the reports in the folder $2. No wait of a right controller comes near this time-out.
run() {
    BATCH_CONTROLLERS_BIN=$1 exec "$suite" run --strict --timeout 15s --report-dir "$2" "${@:3}"
}

# Prints the first field in which the mutant $1 differs from the unaltered controllers, in each of four more rounds.
lasting_difference() {
    local mutant=$1 scenarios
    mapfile -t scenarios < <("$suite" compare --behaviour "$unaltered.report/report.json" "$mutant.report/report.json" |
        awk '/^    / { print $NF }' | sort -u | head -n "$MOST_REPEATED")
    ((${#scenarios[@]} > 0)) || return 0
    (run "$unaltered" "$mutant.before" --repeat 4 "${scenarios[@]}") >>"$mutant.txt" 2>&1
    (run "$mutant" "$mutant.after" --repeat 4 "${scenarios[@]}") >>"$mutant.txt" 2>&1
    "$suite" compare --behaviour "$mutant.before/report.json" "$mutant.after/report.json" | grep -m 1 -E ' \([0-9]+ scenarios?\)$'
}

# Ends the run at its first failure, which is all that counts.
judge() {
    local mutant=$1 name filters field output=$1.txt status=0
    name=$(head -n 1 "$mutant.patch")
    read -ra filters <<<"$(filters_for "${name#controllers/src/}" | xargs)"
    run "$mutant" "$mutant.report" "${filters[@]}" >"$output" 2>&1 &
    local pid=$!
    if grep -q '^ *FAIL ' < <(tail --pid="$pid" -n +1 -F "$output" 2>/dev/null); then
        kill -TERM "$pid" 2>/dev/null || true
    fi
    wait "$pid" || status=$?
    if grep -q '^ *FAIL ' "$output"; then
        echo "caught    $name  by $(awk '$1 == "FAIL" { print $3; exit }' "$output")"
    elif ((status != 0)); then
        echo "no verdict  $name: see $output"
    elif field=$(lasting_difference "$mutant" || true) && [[ -n $field ]]; then
        echo "differs   $name  in $field"
    else
        echo "missed    $name  kept as $mutant"
        return
    fi
    rm "$mutant"
}

prepare mutants release
cargo mutants --list --diff --package controllers "${plans[@]/#/--file=controllers/src/}" |
    awk -v work="$work" -v seed="$seed" '
        BEGIN { srand(seed) }
        /^controllers\/src\/.*:[0-9]+:[0-9]+: / { close(file); file = sprintf("%s/%09d.patch", work, rand() * 1e9) }
        /^--- controllers/ { path = $2; $2 = "a/" path }
        /^\+\+\+ / { $0 = "+++ b/" path }
        { print > file }'
patches=("$work"/*.patch)
echo "Trying $count of ${#patches[@]} mutants, with seed $seed"
unaltered=$work/unaltered
cp "$built/batch-controllers" "$unaltered"
(run "$unaltered" "$unaltered.report") >"$unaltered.txt" 2>&1 ||
    { echo "error: the unaltered controllers did not pass: see $unaltered.txt" >&2 && exit 1; }

{
    for patch in "${patches[@]}"; do
        ((count > 0)) || break
        mutant=${patch%.patch}
        if build_altered "$patch" "$mutant" 2>"$mutant.txt"; then
            # More would starve each other, and a time-out from that would count as a catch.
            await_room 2
            judge "$mutant" &
            count=$((count - 1))
        else
            echo "unviable  $(head -n 1 "$patch")"
        fi
    done
    wait
} | tee "$work/outcomes"
awk -F '  ' '{ print $1 }' "$work/outcomes" | sort | uniq -c
