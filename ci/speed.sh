#!/usr/bin/env bash
# Times this checkout against the first release, and prints each ratio beside its target.
#
#   ci/speed.sh [PART...]    any of build, runs, shards, upstream and edit; by default all
#
# The other parts use the binaries of the last `build`. `upstream` needs the variables of
# manifests/implementations/upstream.yaml.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/.."

first_release=10d7268
work=$(ci/target-dir.sh)/speed
old=$work/old new=$work/new
mapfile -t released < <(cut -d ' ' -f 1 suite/tests/released/scenarios.txt)
mkdir -p "$work"

# Runs a command with its output in the file $1.txt, and stores its seconds in $1.wall and $1.cpu.
timed() {
    local record=$work/$1 wall user system TIMEFORMAT='%R %U %S'
    shift
    { time "$@" >"$record.txt" 2>&1; } 2>"$record.time" || { echo "error: see $record.txt" >&2 && return 1; }
    read -r wall user system <"$record.time"
    echo "$wall" >"$record.wall"
    awk "BEGIN { print $user + $system }" >"$record.cpu"
}

# Prints the figure in the file $2 against that in $3, and the target $4.
ratio() {
    awk -v what="$1" -v a="$(<"$work/$2")" -v b="$(<"$work/$3")" -v target="$4" 'BEGIN {
        printf "%-36s %7.1f s / %7.1f s = %.2f   at most %s%s\n", what, a, b, a / b, target, (a / b > target ? ": missed" : "") }'
}

# Builds the sources in $2 from nothing, and keeps the binaries in the folder $1.
cold_build() {
    rm -rf "$work/cold"
    cargo fetch --quiet --locked --manifest-path "$2/Cargo.toml"
    timed "build-$1" cargo build --locked --release --workspace --manifest-path "$2/Cargo.toml" --target-dir "$work/cold"
    mkdir -p "$work/$1"
    cp "$work"/cold/release/batch-{conformance,controllers} "$work/$1"
    rm -rf "$work/cold"
}

build() {
    # The first release never changes. Remove its folder to time it again.
    if [[ ! -x $old/batch-conformance ]]; then
        mkdir -p "$old/source"
        git archive "$first_release" | tar -x -C "$old/source"
        cold_build old "$old/source"
    fi
    cold_build new .
    ratio "Cold release build, CPU" build-new.cpu build-old.cpu 0.6
}

# Prints the CPU seconds of the control planes in the summary of a run, divided by the cores.
limit_of() {
    awk -F '[:,] ' '$1 == "Time" {
        cores = $2; sub(/.*CPU on /, "", cores)
        for (i = 3; i <= NF; i++) if (sub(/^(API servers|etcd|controller managers) /, "", $i)) sum += $i
        print sum / cores }' "$work/$1.txt"
}

runs() {
    # Any download comes before the clocks start.
    timed warm-up "$new/batch-conformance" run SUS-01
    timed old "$old/batch-conformance" run --strict
    timed released "$new/batch-conformance" run --strict "${released[@]}"
    ratio "The released scenarios" released.wall old.wall 0.5
    timed five "$new/batch-conformance" run --strict suspend managed_by replacement_pods scheduling_directives multikueue_gc
    ratio "The five behaviours, all kinds" five.wall old.wall 1
    timed whole "$new/batch-conformance" run --strict
    limit_of whole >"$work/whole.limit"
    ratio "The catalogue, to its limit" whole.wall whole.limit 1.3
}

shards() {
    [[ -f $work/whole.wall ]] || timed whole "$new/batch-conformance" run --strict
    for shard in 1 2 3 4; do
        timed "shard-$shard" "$new/batch-conformance" run --strict --shard "$shard/4"
        ratio "Shard $shard of 4, to the catalogue" "shard-$shard.wall" whole.wall 0.35
    done
}

# The first release has rare false alarms on upstream. Only a run without a verdict is no measure.
with_any_verdict() {
    "$@" || (($? == 1))
}

upstream() {
    local file=manifests/implementations/upstream.yaml
    timed upstream-old with_any_verdict "$old/batch-conformance" run --implementation "$old/source/$file"
    timed upstream-new "$new/batch-conformance" run --implementation "$file" "${released[@]}"
    ratio "The released scenarios, on upstream" upstream-new.wall upstream-old.wall 0.6
}

# The edit is made in a copy, with a target folder of its own, so that no edited binary can pass for the checkout's.
edit() (
    local scenario=suspend::queued_job_is_created_suspended copy
    copy=$(mktemp -d)
    trap '"$new/batch-conformance" down --dir "$copy/up" >/dev/null 2>&1; rm -rf "$copy"' EXIT
    git ls-files -z | xargs -0 cp -p --parents -t "$copy"
    timed up "$new/batch-conformance" up --dir "$copy/up"
    local rerun=(cargo run --locked --manifest-path "$copy/Cargo.toml" --target-dir "$copy/target" --package suite --)
    timed edit "${rerun[@]}" run --dir "$copy/up" "$scenario"
    sed -i 's/kind.build("real")/kind.build("edited")/' "$copy/suite/src/suspend/defaulting.rs"
    timed edit "${rerun[@]}" run --dir "$copy/up" "$scenario"
    grep -q 'Compiling suite ' "$work/edit.txt" || { echo "error: the edit changed nothing" >&2 && exit 1; }
    echo 15 >"$work/edit.limit"
    ratio "A changed scenario, to 15 s" edit.wall edit.limit 1
)

(($# > 0)) || set -- build runs shards upstream edit
for part; do
    case $part in
    build | runs | shards | upstream | edit) "$part" ;;
    *) echo "error: there is no part $part" >&2 && exit 2 ;;
    esac
done
