#!/usr/bin/env bash
# The part of the catalogue that the pipeline runs on kind: the five behaviours.
set -euo pipefail
cd "$(dirname "$0")/.."

# These kinds have no Pods in a run, so MPIJob stands for them all.
skips=(--skip=::{pytorch_job,tf_job,ray_job,ray_cluster,app_wrapper,train_job})
exec ci/kind-e2e.sh suspend managed_by replacement_pods scheduling_directives multikueue_gc "${skips[@]}"
