#!/usr/bin/env bash
# Builds dist/batch-conformance-VERSION-linux-ARCHITECTURE.tar.gz: two static binaries that need no checkout.
set -euo pipefail
cd "$(dirname "$0")/.."

architecture=$(uname -m)
target=$architecture-unknown-linux-gnu
# Without --target the flag would also reach procedural macros, which cannot be static.
RUSTFLAGS="-C target-feature=+crt-static" cargo build --locked --release --target "$target" --workspace --bins
built=$(ci/target-dir.sh)/$target/release

version=$("$built/batch-conformance" --version | cut -d' ' -f2)
name=batch-conformance-$version-linux-$architecture
stage=dist/$name
rm -rf "$stage"
mkdir -p "$stage/completions"
cp -R "$built/batch-conformance" "$built/batch-controllers" LICENSE README.md docs manifests "$stage/"
for shell in bash fish zsh; do
  "$built/batch-conformance" completions "$shell" >"$stage/completions/batch-conformance.$shell"
done
tar -C dist --owner=0 --group=0 -czf "$stage.tar.gz" "$name"
rm -rf "$stage"
echo "$stage.tar.gz"
