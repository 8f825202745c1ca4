#!/usr/bin/env bash
# The step of action.yml that runs the suite. It writes the verdict to the job summary, and exits as the run did.
set -euo pipefail

# An input that was not given arrives as an empty variable.
for name in "${!CONFORMANCE_@}"; do
  [[ -n ${!name} ]] || unset "$name"
done
read -rd '' -a filters <<<"${FILTERS:-}" || true

report=$CONFORMANCE_REPORT_DIR/report.json
rm -f -- "$report"
status=0
batch-conformance run -- "${filters[@]}" || status=$?

if [[ -f $report ]]; then
  batch-conformance summary -- "$report"
else
  printf '## No verdict\n\nThe run did not start. The log of the step says why.\n'
fi >>"$GITHUB_STEP_SUMMARY"
exit "$status"
