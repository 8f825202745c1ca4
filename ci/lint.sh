#!/usr/bin/env bash
# Formatting, lints and types, for Rust and for the scripts.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo fmt --all --check
# A macro declares the areas, so cargo fmt does not find them.
rustfmt --check --edition 2024 suite/src/*/mod.rs
cargo clippy --locked --workspace --all-targets -- -D warnings
cargo check --locked --workspace
git grep -lzE '^#!.*\b(ba)?sh$' -- ':!*.rs' ':!*.md' ':!*.patch' | xargs -0 shellcheck --external-sources
