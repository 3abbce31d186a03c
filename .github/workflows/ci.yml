name: CI

on:
  pull_request:
  workflow_call:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    name: .ci/run
    runs-on: ubuntu-24.04
    # The tests fetch etcd, Chromium and Alertmanager as Debian's packages.
    container: rust:1.95-bookworm
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - name: Install what .ci/run doesn't fetch
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          apt-get update
          apt-get install --yes python3-pip python3-venv
          rustup component add clippy rustfmt
      - run: .ci/run
