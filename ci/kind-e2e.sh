#!/usr/bin/env bash
# Runs the scenarios on three kind clusters, against our controllers in the image of controllers/Dockerfile.
#
#   ci/kind-e2e.sh [FILTER...] [OPTION...]    as for `batch-conformance run`
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if ! docker version >/dev/null; then
    echo "error: the kind provider needs Docker" >&2
    echo " help: install and start Docker, or run 'make test-e2e', which needs none" >&2
    exit 2
fi

# The offline node image is made with debootstrap. Where this cannot install it, the suite asks for it if it must.
if ((EUID == 0)) && ! command -v debootstrap >/dev/null && command -v apt-get >/dev/null; then
    { apt-get update -qq && apt-get install -qq --no-install-recommends debootstrap; } >/dev/null ||
        echo "warning: cannot install debootstrap, so only the standard node image can be used" >&2
fi

cargo build --locked --workspace --bins
built=$(ci/target-dir.sh)/debug

export CONTROLLERS_IMAGE=localhost/batch-controllers:e2e-$$
ci/image.sh "$CONTROLLERS_IMAGE" "$built/batch-controllers" >/dev/null
trap 'docker image rm "$CONTROLLERS_IMAGE" >/dev/null' EXIT

"$built/batch-conformance" run --provider kind --strict "$@"
