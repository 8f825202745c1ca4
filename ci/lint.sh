#!/usr/bin/env bash
# Formatting, lints and types, for Rust and for the scripts.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo fmt --all --check
cargo clippy --locked --workspace --all-targets -- -D warnings
cargo check --locked --workspace
git grep -lzE '^#!.*\b(ba)?sh$' -- ':!*.rs' ':!*.md' ':!*.patch' | xargs -0 shellcheck --external-sources
