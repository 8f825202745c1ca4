# Judges the newest patch of Kueue's two newest minor releases, and the upgrade from one to the other.
name: upstream

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  releases:
    runs-on: ubuntu-24.04
    outputs:
      runs: ${{ steps.list.outputs.runs }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          runs=$(gh api 'repos/kubernetes-sigs/kueue/releases?per_page=100' | jq -cf ci/latest-releases.jq)
          echo "runs=$runs" >>"$GITHUB_OUTPUT"

  judge:
    needs: releases
    name: ${{ matrix.run.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        run: ${{ fromJSON(needs.releases.outputs.runs) }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          implementation: ${{ matrix.run.implementation }}
          upgrade-from: ${{ matrix.run.upgradeFrom }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ${{ matrix.run.name }}
          path: batch-conformance-report
          if-no-files-found: ignore
