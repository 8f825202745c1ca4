name: batch-conformance
description: Judges Kueue, JobSet or your own batch controllers, and writes the verdict to the job summary.

inputs:
  implementation:
    description: An implementation file, or kueue@VERSION. By default the suite's own controllers are judged.
  worker-implementation:
    description: What the workers run, if that is not what the manager runs.
  upgrade-from:
    description: An implementation file or kueue@VERSION to start with, and to upgrade under running jobs.
  kind-files:
    description: Kind files, separated by commas.
  provider:
    description: local, kind or existing.
  kubeconfig:
    description: With the provider existing, the path of the kubeconfig.
  kubernetes-version:
    description: A minor version, such as "1.34".
  filters:
    description: Areas, requirements or parts of scenario ids, separated by spaces. By default everything runs.
  strict:
    description: With "true", a failed strict requirement fails the step too.
  report-dir:
    description: The folder for report.json, junit.xml and report.html.
    default: batch-conformance-report

runs:
  using: composite
  steps:
    - name: Build batch-conformance
      shell: bash
      run: |
        rustup toolchain install 1.95 --profile minimal
        cargo +1.95 build --locked --workspace --bins --manifest-path "$GITHUB_ACTION_PATH/Cargo.toml" \
          --target-dir "$RUNNER_TEMP/batch-conformance"
        echo "$RUNNER_TEMP/batch-conformance/debug" >>"$GITHUB_PATH"
    # Inputs travel as variables, so that none becomes part of a command.
    - name: Run the scenarios
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action.sh"'
      env:
        CONFORMANCE_IMPLEMENTATION: ${{ inputs.implementation }}
        CONFORMANCE_WORKER_IMPLEMENTATION: ${{ inputs.worker-implementation }}
        CONFORMANCE_UPGRADE_FROM: ${{ inputs.upgrade-from }}
        CONFORMANCE_KIND_FILE: ${{ inputs.kind-files }}
        CONFORMANCE_PROVIDER: ${{ inputs.provider }}
        CONFORMANCE_KUBECONFIG: ${{ inputs.kubeconfig }}
        CONFORMANCE_KUBERNETES_VERSION: ${{ inputs.kubernetes-version }}
        CONFORMANCE_STRICT: ${{ inputs.strict }}
        CONFORMANCE_REPORT_DIR: ${{ inputs.report-dir }}
        FILTERS: ${{ inputs.filters }}
