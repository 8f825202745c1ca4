#!/usr/bin/env bash
# Installs the tools that the pipeline needs besides Rust and Docker, on Debian or Ubuntu.
set -euo pipefail

missing=()
for tool in make patch perl shellcheck debootstrap docker-registry; do
  PATH="$PATH:/usr/sbin" command -v "$tool" >/dev/null || missing+=("$tool")
done
[ "${#missing[@]}" -gt 0 ] || exit 0

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
# An unrelated package source that is down must not stop the run; the install fails if ours is.
"${as_root[@]}" apt-get update -qq || true
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
