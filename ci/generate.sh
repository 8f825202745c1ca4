#!/usr/bin/env bash
# Writes the generated files under a folder: the checkout, unless another is given.
set -euo pipefail
cd "$(dirname "$0")/.."
root=${1:-.}

mkdir -p "$root/manifests" "$root/docs"
cargo run --quiet --locked --package controllers -- manifests "$root/manifests"
page=$(cargo run --quiet --locked --package suite -- list --format markdown)
printf '%s\n' "$page" >"$root/docs/requirements.md"
