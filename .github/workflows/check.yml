# The linters and the tests, on every change. A release runs the long ones too.
name: Check

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
    inputs:
      long:
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.part }}
    runs-on: ubuntu-24.04
    container:
      image: python:3.11-bookworm # Debian 12, for whose Wine the Windows build is made
      options: --init --privileged # the tests of the installers make namespaces
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        part: ${{ fromJSON(inputs.long && '["usual", "exhaustive", "wine"]' || '["usual"]') }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Trust the checkout, which is another user's in the container
        run: git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none

      - if: matrix.part == 'usual'
        run: bash .ci/run
      - if: matrix.part == 'exhaustive'
        run: python3 scripts/check.py -m exhaustive
      - if: matrix.part == 'wine'
        run: python3 scripts/check.py tests/packaging/under_wine.py -m ''
