#!/usr/bin/env bash
# Fails if a generated file differs from what the source generates now.
set -euo pipefail
cd "$(dirname "$0")/.."

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
ci/generate.sh "$fresh" >/dev/null

status=0
while IFS= read -r -d '' file; do
  diff -u "$file" "$fresh/$file" || status=1
done < <(find "$fresh" -type f -printf '%P\0')
[ "$status" = 0 ] || echo "error: generated files have drifted; run 'make manifests' and commit the result" >&2
exit "$status"
