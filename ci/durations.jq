# The durations by which `run --shard` deals out the scenarios, from the report of a full run:
#
#   jq -rf ci/durations.jq report.json > suite/runner/src/run/durations.txt
.results
| group_by(.scenario.id | split("::")[:2])[]
| "\(.[0].scenario.id | split("::")[:2] | join("::")) \(map(.duration_ms) | add / length / 100 | ceil * 100)"
