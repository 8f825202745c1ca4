#!/usr/bin/env bash
# Builds the image of batch-controllers.
#
#   ci/image.sh TAG           from a static release build
#   ci/image.sh TAG BINARY    from a binary that is already built, with the libraries that it needs
set -euo pipefail
umask 022

if (($# < 1 || $# > 2)); then
    echo "usage: $0 TAG [BINARY]" >&2
    exit 2
fi
tag=$1
binary=${2-}
project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

if [[ -z $binary ]]; then
    # Without --target the flag would reach the procedural macros too, which cannot be static.
    target=$(uname -m)-unknown-linux-gnu
    (cd "$project" && RUSTFLAGS="${RUSTFLAGS-} -C target-feature=+crt-static" \
        cargo build --locked --release --target "$target" --bin batch-controllers)
    binary=$("$project/ci/target-dir.sh")/$target/release/batch-controllers
fi

context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT
install -D "$binary" "$context/root/batch-controllers"
# ldd lists no file for a static binary. The loader must be where the binary names it, wherever it is found.
{ ldd "$binary" 2>/dev/null || true; } | sed -n -e 's|^\s*\(/.*\) => .*|\1|p' -e 's|^[^/]*\(/.*\) (0x.*|\1|p' | while read -r library; do
    install -D "$library" "$context/root$library"
done
cp "$project/controllers/Dockerfile" "$context"
docker build --quiet --force-rm --tag "$tag" "$context"
